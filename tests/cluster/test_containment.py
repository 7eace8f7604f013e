"""One shard, node or definition that has gone wrong leaves the rest of the cluster serving."""

import contextlib
import re
import signal
import socket
from datetime import UTC, datetime, timedelta
from pathlib import Path

import faults
import grpc
import pytest
from cluster_harness import free_port

from harness import BIN, EXAMPLES, MACHINES, PATIENCE_SECONDS, Server, run, server_command, wait_for

IDS = [f"c-{n}" for n in range(1, 401)]
DATA_LOSS = grpc.StatusCode.DATA_LOSS


def add_to_all(server, pb):
    commands = [{"instance_id": name, "event": {"name": "add"}} for name in IDS]
    return server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands)).results


def shard_counts(cluster, node):
    members = node.server.cli_json("cluster")["nodes"]
    by_address = {member["address"]: len(member.get("shards", [])) for member in members}
    return [by_address.get(each.advertised) for each in cluster.nodes]


@pytest.mark.parametrize(
    "damage",
    ["substring(bytes, 1, length(bytes) - 3)", r"overlay(bytes PLACING '\x7f' FROM 6)"],
    ids=["cut short", "a wrong position"],
)
def test_a_damaged_checkpoint_costs_its_shard_alone_until_it_is_restored(
    start_cluster, pb, tmp_path, damage
):
    cluster = start_cluster(2, definitions=MACHINES)
    one, two = cluster.servers
    one.cli("create", "counter", "c", "--count", len(IDS))
    one.cli("backup", tmp_path / "backup")
    add_to_all(one, pb)
    restore = server_command(store=cluster.postgres.url, restore=tmp_path / "backup")
    for server in cluster.servers:
        assert server.process.stop() == 0
    cluster.postgres.sql(f"UPDATE statehive.parts SET bytes = {damage} WHERE key = 'checkpoint/5'")
    for server in cluster.servers:
        server.start()
    wait_for(lambda: shard_counts(cluster, cluster.nodes[1]) == [32, 31], "the other 63 shards")

    def is_connected(node):
        """Only a call shows a channel that its connection from before the restart is gone."""
        with contextlib.suppress(grpc.RpcError):
            return cluster.view(node)

    wait_for(lambda: is_connected(cluster.nodes[1]), "a new connection")
    lost = [result for result in add_to_all(two, pb) if result.code != 0]
    assert 0 < len(lost) < 20
    assert {result.code for result in lost} == {DATA_LOSS.value[0]}
    assert "--restore-shard 5" in lost[0].message
    assert "shard 5 is set aside" in two.cli("cluster").stdout
    assert "statehive_shards_damaged 1\n" in two.metrics()
    assert two.stub.CountInstances.future(pb.CountInstancesRequest()).code() == DATA_LOSS
    assert "not serving" not in one.process.stderr + two.process.stderr

    assert "not set aside" in run(*restore, "--restore-shard", 6, code=1).stderr
    run(*restore, "--restore-shard", 5)
    cluster.await_balance()
    assert one.count("--where", "count == 1") == len(lost)
    assert one.count("--where", "count == 2") == len(IDS) - len(lost)


def test_a_node_that_no_other_can_reach_gives_its_shards_up(start_cluster, pb):
    cluster = start_cluster(3, definitions=MACHINES, lease="1s")
    hidden, other, _ = cluster.nodes
    other.server.cli("create", "counter", "c", "--count", len(IDS))
    with faults.hide_from_the_other_nodes(cluster, hidden):
        wait_for(lambda: shard_counts(cluster, other) == [0, 32, 32], "its shards to move")
        assert "unreachable" in other.server.cli("cluster").stdout
        assert [server.count() for server in cluster.servers] == [len(IDS)] * 3
        stats = other.server.stub.GetStats(pb.GetStatsRequest(definition="counter"))
        assert stats.missing_nodes == [hidden.advertised]
        assert stats.definitions[0].by_state["counting"] == len(IDS)
    cluster.await_balance()


def test_of_two_nodes_cut_off_from_each_other_the_older_serves_all(start_cluster):
    cluster = start_cluster(2, definitions=MACHINES, lease="1s")
    older, younger = cluster.nodes
    with faults.cut_off_from_the_other_nodes(cluster, older):
        wait_for(lambda: shard_counts(cluster, older) == [64, 0], "the shards to move")
        wait_for(lambda: younger.server.cli("health", code=None).returncode, "its health to fail")
        older.server.cli("health")
    cluster.await_balance()
    younger.server.cli("health", "--wait")


def test_a_node_with_a_wrong_address_is_left_with_no_shard(start_cluster):
    cluster = start_cluster(1, definitions=MACHINES, lease="1s")
    cluster.add_node(advertise=f"127.0.0.1:{free_port()}")
    first = cluster.servers[0]
    first.process.await_log("is out of reach")
    first.cli("create", "counter", "c", "--count", len(IDS), "--timeout", "10s")


def test_figures_come_without_a_node_that_has_died(start_cluster, pb):
    cluster = start_cluster(2, definitions=MACHINES, lease="1m")
    cluster.servers[1].process.kill()
    stats = cluster.servers[0].stub.GetStats(pb.GetStatsRequest())
    assert stats.missing_nodes == [cluster.nodes[1].advertised]


def test_an_old_file_in_the_folder_reverts_nothing(start_cluster, tmp_path):
    light = (MACHINES / "light.yaml").read_text()
    for name, text in [("old", light), ("new", light.replace("50s", "40s"))]:
        (tmp_path / name).mkdir()
        (tmp_path / name / "light.yaml").write_text(text)
    cluster = start_cluster(1, definitions=tmp_path / "old")
    (old,) = cluster.servers

    def versions():
        return [definition["version"] for definition in old.cli_lines("definitions")]

    def restart():
        assert old.process.stop() == 0
        old.start()

    (tmp_path / "old/light.yaml").write_text((tmp_path / "new/light.yaml").read_text())
    restart()
    (tmp_path / "old/light.yaml").write_text(light)
    restart()
    assert versions() == [1, 2]
    old.cli("definitions", "delete", "light", "--version", 1)
    restart()
    assert versions() == [2]
    assert "statehive put" in old.process.stderr
    old.cli("put", tmp_path / "old/light.yaml")
    assert versions() == [2, 3]


def test_a_put_that_another_build_could_not_run_is_refused(start_cluster, spawn):
    def with_custom_nodes(**flags):
        return Server(lambda _, *rest: spawn(BIN / "custom-nodes-server", *rest), **flags)

    cluster = start_cluster(1)
    (stock,), custom = cluster.servers, cluster.add_node(with_custom_nodes).server
    cluster.await_balance()
    satellite = EXAMPLES / "custom-nodes/satellite.yaml"
    refused = custom.cli("put", satellite, "--timeout", "10s", code=1).stderr
    assert f"{cluster.nodes[0].advertised} runs another build" in refused
    custom.cli("put", MACHINES / "counter.yaml")
    stock.cli("create", "counter", "c", "--count", 50)
    assert "not serving" not in stock.process.stderr
    assert stock.process.stop() == 0
    custom.cli("put", satellite)


def test_a_node_of_another_protocol_does_not_join(start_cluster):
    cluster = start_cluster(1, lease="1s")
    cluster.postgres.sql("UPDATE statehive.nodes SET protocol = protocol + 1")
    command = server_command(
        store=cluster.postgres.url, listen=f"127.0.0.1:{free_port()}", lease="500ms"
    )
    assert "stop them all" in run(*command, code=1).stderr


def opening_of_streams(count):
    """In HTTP/2, by hand: Python's gRPC would need a thread for each."""

    def frame(kind, flags, stream, payload):
        return len(payload).to_bytes(3) + bytes([kind, flags]) + stream.to_bytes(4) + payload

    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": "/statehive.v1.StateHiveService/StreamCommands",
        ":authority": "hive",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    block = "".join(f"\0{chr(len(k))}{k}{chr(len(v))}{v}" for k, v in headers.items()).encode()
    settings = frame(4, 0, 0, b"") + frame(4, 1, 0, b"")
    streams = [frame(1, 4, 2 * number + 1, block) for number in range(count)]
    return b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + settings + b"".join(streams)


def test_streams_leave_threads_for_the_other_nodes(start_cluster):
    cluster = start_cluster(1, definitions=MACHINES)
    (crowded,) = cluster.servers
    crowded.cli("create", "counter", "c", "--count", len(IDS))
    with socket.create_connection(crowded.address.split(":"), PATIENCE_SECONDS) as crowd:
        crowd.sendall(opening_of_streams(5050))
        heard = b""
        while b"grpc-status" not in heard:
            heard += (piece := crowd.recv(1 << 16))
            assert piece
        newcomer = cluster.add_node().server
        newcomer.process.await_log("serves 32")
        assert newcomer.count("--timeout", "10s") == len(IDS)
        assert b"statehive-overloaded" in heard


def test_nodes_with_no_certificate_still_encrypt_all_that_they_say(start_cluster, pb):
    cluster = start_cluster(1, definitions=MACHINES)
    first = cluster.nodes[0]
    first.from_nodes.recording = bytearray()
    second = cluster.add_node().server
    cluster.await_balance()
    second.cli("create", "counter", "c", "--count", 100, "--vars", '{"note": "top secret"}')
    secret = cluster.postgres.sql("SELECT node_secret FROM statehive.cluster")
    said = bytes(first.from_nodes.recording)
    assert len(said) > 1000
    assert b"top secret" not in said and secret.encode() not in said

    in_clear = second.channel.unary_unary("/statehive.peer.v1.PeerService/GetNodeStats")
    with pytest.raises(grpc.RpcError, match="only for the nodes"):
        in_clear(b"", metadata=[("authorization", f"Bearer {secret}")])


def test_a_node_whose_clock_is_30_days_ahead_fires_no_timer(start_cluster, spawn):
    def a_month_ahead(**flags):
        (library,) = Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1")
        ahead = {"LD_PRELOAD": str(library), "FAKETIME": "+30d", "DONT_FAKE_MONOTONIC": "1"}
        return Server(lambda *command: spawn(*command, **ahead), **flags)

    cluster = start_cluster(1, definitions=MACHINES)
    (right,) = cluster.servers
    right.cli("create", "light", "light", "--count", 200)
    fast = cluster.add_node(a_month_ahead).server
    fast.process.await_log("serves 32")
    assert datetime.fromisoformat(fast.process.stderr.split()[0]) > datetime.now(UTC) + timedelta(
        29
    )

    right.cli("broadcast", "set", '{"note": "seen"}', "--definition", "light")
    fast.process.kill()
    cluster.await_balance(cluster.nodes[:1])
    right.cli("broadcast", "set", '{"note": "seen again"}', "--definition", "light")
    changes = right.cli_lines("watch", "--from-oldest", "--stop-when-caught-up")
    assert {change["cause"]["kind"] for change in changes} == {"KIND_CREATE", "KIND_VARIABLES"}
    latest = max(datetime.fromisoformat(change["changeTime"]) for change in changes)
    assert abs(latest - datetime.now(UTC)) < timedelta(minutes=1)


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL], ids=["checkpoints", "journal"])
def test_a_node_takes_no_shards_that_it_has_no_memory_for(start_cluster, postgres, pb, how):
    limit = 160 << 20
    cluster = start_cluster(1, definitions=MACHINES, lease="2s", shards=16, store=postgres.url)
    (roomy,) = cluster.servers
    for number in range(2000):
        create = pb.CreateInstanceRequest(
            instance_id=f"c-{number}", create={"definition": "counter"}
        )
        create.create.variables["note"] = f"{number:>100000}"
        roomy.stub.CreateInstance(create)
    small = cluster.add_node(max_memory=f"{limit >> 20}MiB")
    assert roomy.process.stop(how) in (0, -how)

    def has_tried_every_shard():
        told = re.findall(r"(?:left|took) (\d+) shards", small.server.process.stderr)
        return sum(map(int, told)) >= 16 and shard_counts(cluster, small)[0] is None

    wait_for(has_tried_every_shard, "the small node to take what it can", seconds=90)
    assert 0 < shard_counts(cluster, small)[1] < 16
    roomy.start()
    assert small.server.count() == 2000
    status = Path(f"/proc/{small.server.process.popen.pid}/status").read_text()
    assert int(re.search(r"VmHWM:\s+(\d+)", status)[1]) << 10 < limit * 10 / 9
    assert "not serving" not in small.server.process.stderr
