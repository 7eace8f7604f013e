"""Any node takes any call, and answers as a single server would."""

import importlib
import json
import re

import grpc
import pytest
from cluster_harness import Postgres, free_port

from harness import EXAMPLES, MACHINES, run, server_command, wait_for

COUNT = 400
IDS = sorted(f"c-{n}" for n in range(1, COUNT + 1))


@pytest.fixture
def cluster(start_cluster):
    started = start_cluster(3, definitions=MACHINES)
    started.servers[0].cli("create", "counter", "c", "--count", COUNT)
    return started


def total(metric, servers):
    pattern = re.compile(rf"^statehive_{metric} (\S+)$", re.MULTILINE)
    return [sum(map(float, pattern.findall(server.metrics()))) for server in servers]


def test_queries_span_all_nodes_and_their_tokens_are_good_on_any(cluster, pb):
    one, two, three = cluster.servers
    two.cli("broadcast", "event", "add", "--id-prefix", "c-1")
    assert [server.count("--where", "count == 1") for server in cluster.servers] == [111] * 3

    listed, request = [], pb.ListInstancesRequest(page_size=37)
    while not listed or request.page_token:
        page = cluster.servers[len(listed) % 3].stub.ListInstances(request)
        listed += [instance.id for instance in page.instances]
        request.page_token = page.next_page_token
    assert sorted(listed) == IDS

    watch = pb.WatchInstancesRequest(with_current=True, stop_when_caught_up=True)
    responses = list(three.stub.WatchInstances(watch))
    assert sorted(each.id for response in responses for each in response.current) == IDS
    two.cli("broadcast", "event", "add", "--definition", "counter")
    watch.resume_token = responses[-1].resume_token
    changes = [each for response in one.stub.WatchInstances(watch) for each in response.changes]
    assert sorted(change.instance_id for change in changes) == IDS


def test_a_watch_of_some_ids_hears_of_what_other_nodes_do(cluster):
    one, two, _ = cluster.servers
    watch = one.spawn_cli("watch", "--json", *[f"--id={name}" for name in IDS[:30]])
    watch.await_log("watching")
    two.cli("broadcast", "event", "add", "--definition", "counter")
    wait_for(lambda: watch.stdout.count("\n") == 30, "the changes")
    assert sorted(json.loads(line)["instanceId"] for line in watch.stdout.splitlines()) == IDS[:30]


def test_every_kind_of_command_is_answered_alike_wherever_it_runs(start_cluster, start_server, pb):
    def answers(server):
        request = pb.ApplyCommandsRequest(return_instances=True)
        for n in range(20):
            job = {"instance_id": f"job-{n}"}
            for command in [
                {"create": {"definition": "job", "seed": -n}, "request_id": "r"},
                {"create": {"definition": "job", "seed": -n}, "request_id": "r"},
                {"event": {"name": "nonsense"}},
                {"claim_task": {"task_id": 1, "worker": "w", "lease": {"seconds": 500}}},
                {"complete_task": {"task_id": 1}, "expected_revision": 77},
                {"complete_task": {"task_id": 1, "failed": True}},
                {"change_tags": {"add": ["no-such-tag"]}},
                {"migrate": {"state_map": {"a": "b"}}},
                {"control": {"operation": "OPERATION_PAUSE", "reason": "ünï"}},
                {},
            ]:
                request.commands.add(**job, **command)
            request.commands.add(
                instance_id=f"new-{n}", create_if_missing={"definition": "counter"}
            ).set_variables["note"] = "x" * 300_000
        results = [
            server.stub.ApplyCommands(
                pb.ApplyCommandsRequest(
                    commands=request.commands[at : at + 55], return_instances=True
                )
            ).results
            for at in range(0, 220, 55)
        ]
        for result in (flat := [result for some in results for result in some]):
            result.instance.ClearField("transition_time")
            for timer in result.instance.timers:
                timer.ClearField("due_time")
        return flat

    alone = answers(start_server(definitions=MACHINES))
    assert answers(start_cluster(3, definitions=MACHINES).servers[1]) == alone


def test_definitions_are_the_same_on_every_node_at_once(cluster, pb):
    source = (MACHINES / "counter.yaml").read_text()
    puts = [
        server.stub.PutDefinition.future(
            pb.PutDefinitionRequest(
                name="new", files=[{"path": "n.yaml", "text": f"{source}# {n}"}]
            )
        )
        for n, server in enumerate(cluster.servers * 2)
    ]
    assert sorted(put.result().definition.version for put in puts) == [1, 2, 3, 4, 5, 6]
    one, two, three = cluster.servers
    two.cli("create", "new", "n", "--count", 50)
    assert three.count("--definition", "new", "--version", 6) == 50

    with pytest.raises(grpc.RpcError, match="has 50 instances"):
        one.stub.DeleteDefinition(pb.DeleteDefinitionRequest(name="new"))
    delete = pb.Command(control={"operation": "OPERATION_DELETE"})
    list(
        two.stub.BroadcastCommand(
            pb.BroadcastCommandRequest(filter={"definition": "new"}, command=delete)
        )
    )
    one.stub.DeleteDefinition(pb.DeleteDefinitionRequest(name="new"))
    assert "no definition" in three.cli("create", "new", "again", code=1).stderr


def test_figures_add_up_with_no_double_counting(cluster, pb):
    cluster.servers[1].cli("broadcast", "event", "add", "--definition", "counter")
    cluster.add_node()
    cluster.await_balance()
    instances = total(r'instances\{definition="counter",status="running"\}', cluster.servers)
    assert sum(instances) == COUNT and min(instances) > 0
    assert total("shards_served", cluster.servers) == [16] * 4
    (stats,) = (
        cluster.servers[2].stub.GetStats(pb.GetStatsRequest(definition="counter")).definitions
    )
    assert (stats.by_state["counting"], stats.events["applied"]) == (COUNT, COUNT)
    table = cluster.servers[0].cli("cluster").stdout
    assert re.search(rf"{cluster.nodes[0].advertised} +1 +serving, answering +16 ", table), table


def test_a_single_server_grows_into_a_cluster_and_back(
    start_server, start_cluster, postgres, tmp_path
):
    alone = start_server(store=tmp_path / "alone", definitions=MACHINES)
    alone.cli("create", "counter", "c", "--count", COUNT)
    alone.cli("send", "c-7", "add")
    alone.cli("backup", tmp_path / "backup")
    run(*server_command(store=postgres.url, restore=tmp_path / "backup"))

    def contents(server):
        return sorted(server.cli_lines("list"), key=str), server.cli_lines("history", "c-7")

    one, two = start_cluster(2).servers
    assert contents(two) == contents(alone)
    assert (
        "not empty"
        in run(*server_command(store=postgres.url, restore=tmp_path / "backup"), code=1).stderr
    )

    one.cli("broadcast", "event", "add", "--definition", "counter")
    two.cli("backup", tmp_path / "backup")
    run(*server_command(store=tmp_path / "again", restore=tmp_path / "backup"))
    assert contents(start_server(store=tmp_path / "again")) == contents(one)


def test_a_backup_with_no_history_left_restores_into_a_cluster_that_loses_nothing(
    start_server, start_cluster, postgres, tmp_path
):
    alone = start_server(store=tmp_path / "alone", definitions=MACHINES, retention="1s")
    alone.cli("create", "counter", "old")
    wait_for(lambda: alone.cli_lines("history", "old") == [], "its history to be trimmed")
    alone.cli("backup", tmp_path / "backup")
    run(*server_command(store=postgres.url, restore=tmp_path / "backup"))
    (node,) = start_cluster(1, lease="1s").servers
    node.cli("create", "counter", "new")
    node.crash_and_restart()
    assert [instance["id"] for instance in sorted(node.cli_lines("list"), key=str)] == [
        "new",
        "old",
    ]


def test_a_node_that_cannot_be_reached_is_handed_nothing(start_cluster):
    cluster = start_cluster(1, lease="1s")
    (node,) = cluster.nodes
    same_address = server_command(store=cluster.postgres.url, advertise=node.advertised)
    assert "give each its own --advertise" in run(*same_address, code=1).stderr
    same_port = server_command(store=cluster.postgres.url, listen=node.server.address)
    assert "cannot listen" in run(*same_port, code=1).stderr
    assert "handed over" not in node.server.process.stderr


def test_more_nodes_than_shards_all_answer_and_all_stop_at_once(start_cluster):
    cluster = start_cluster(3, definitions=MACHINES, shards=2)
    cluster.servers[2].cli("create", "counter", "c", "--count", 20)
    assert [server.count() for server in cluster.servers] == [20] * 3
    for server in cluster.servers:
        server.process.popen.terminate()
    assert [server.process.wait() for server in cluster.servers] == [0] * 3
    assert cluster.postgres.sql("SELECT count(*) FROM statehive.nodes") == "0"


def test_the_journal_is_trimmed_while_one_node_is_idle(start_cluster, pb):
    cluster = start_cluster(2, definitions=MACHINES, retention="1MiB")
    busy = cluster.servers[0]
    busy.cli("create", "counter", "c")
    for n in range(100):
        busy.cli("set", "c", json.dumps({"note": f"{n:>100000}"}))
    size = "SELECT sum(length(bytes)) FROM statehive.entries"
    wait_for(lambda: int(cluster.postgres.sql(size)) < 3_000_000, "the journal to shrink")
    for server in cluster.servers:
        server.process.kill()
    busy.start()
    assert busy.cli_json("get", "c")["variables"]["note"].strip() == "99"


def test_roles_hold_for_forwarded_calls_and_nodes_use_tls(postgres, spawn, pb, tmp_path):
    key, certificate, tokens = (tmp_path / name for name in ["key", "certificate", "tokens"])
    self_signed = (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=node -addext subjectAltName=IP:127.0.0.1"
    )
    run("openssl", *self_signed.split(), "-keyout", key, "-out", certificate)
    tokens.write_text("read reader-0123456789abcdef\nadmin admin-0123456789abcdef\n")
    addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
    flags = {
        "tls_key": key,
        "tls_cert": certificate,
        "tls_client_ca": certificate,
        "tokens": tokens,
    }
    nodes = [
        spawn(*server_command(store=postgres.url, listen=address, definitions=EXAMPLES, **flags))
        for address in addresses
    ]
    nodes[1].await_log("serves 32")
    nodes[0].await_log("serving gRPC")
    pem = certificate.read_bytes()
    channel = grpc.secure_channel(
        addresses[0], grpc.ssl_channel_credentials(pem, key.read_bytes(), pem)
    )

    def bearer(role):
        return [("authorization", f"Bearer {role}-0123456789abcdef")]

    stub = importlib.import_module("statehive.v1.statehive_pb2_grpc").StateHiveServiceStub(channel)
    creates = pb.ApplyCommandsRequest(
        commands=[{"instance_id": name, "create": {"definition": "traffic-light"}} for name in IDS]
    )
    with pytest.raises(grpc.RpcError, match="needs the role write"):
        stub.ApplyCommands(creates, metadata=bearer("reader"))
    assert {
        result.revision for result in stub.ApplyCommands(creates, metadata=bearer("admin")).results
    } == {1}
    assert stub.CountInstances(pb.CountInstancesRequest(), metadata=bearer("reader")).total == COUNT

    for metadata in [[], bearer("admin")]:
        with pytest.raises(grpc.RpcError, match="only for the nodes"):
            list(
                channel.stream_stream("/statehive.peer.v1.PeerService/Exchange")(
                    iter([]), metadata=metadata
                )
            )
        with pytest.raises(grpc.RpcError, match="only for the nodes"):
            channel.unary_unary("/statehive.peer.v1.PeerService/GetNodeStats")(
                b"", metadata=metadata
            )
    secret = postgres.sql("SELECT node_secret FROM statehive.cluster")
    assert all(secret not in node.stderr for node in nodes)
    channel.close()


def test_a_database_that_does_not_sync_is_refused():
    with Postgres("fsync=off") as careless:
        command = server_command(store=careless.url, listen=f"127.0.0.1:{free_port()}")
        assert "with fsync = off a commit is not durable" in run(*command, code=1).stderr


def test_a_cluster_needs_the_real_clock_and_a_fixed_port(postgres):
    assert "fixed ports" in run(*server_command(store=postgres.url), code=2).stderr
    assert "real clock" in run(*server_command(store=postgres.url, clock="manual"), code=2).stderr
