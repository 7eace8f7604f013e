"""Three nodes under load keep every promise, whatever befalls them or their database.

STATEHIVE_FAULT_SEEDS="7 8 9" chooses the order of the faults, their pairs and their victims.
"""

import contextlib
import os
import random
from pathlib import Path

import faults
import grpc
import pytest
from checker import check, check_ledgers
from cluster_harness import PooledPostgres, ReplicatedPostgres
from workload import ACCOUNTS, Workload

from harness import BIN, MACHINES, run, server_command, wait_for

ACCOUNT = Path(__file__).parent / "machines"
each_seed = pytest.mark.parametrize(
    "seed", [int(seed) for seed in os.environ.get("STATEHIVE_FAULT_SEEDS", "1").split()]
)


def await_every_account_moving_on(nodes, pb):
    """Until one of the nodes can read them all, and each has changed since it first could."""
    request = pb.ApplyCommandsRequest(
        commands=[{"instance_id": account, "set_variables": {}} for account in ACCOUNTS]
    )

    def revisions():
        for node in nodes:
            with contextlib.suppress(grpc.RpcError):
                results = node.server.stub.ApplyCommands(request, timeout=0.5).results
                if not any(result.code for result in results):
                    return [result.revision for result in results]
        return []

    first = wait_for(revisions, "every shard to be served")
    wait_for(
        lambda: (now := revisions()) and all(a < b for a, b in zip(first, now, strict=True)),
        "every account to change",
    )


def run_with(rounds, cluster, pb, seed=1):
    """The faults of a round strike different nodes, and last until all is served again."""
    victims = random.Random(seed)
    with Workload(cluster.servers, pb) as workload:
        workload.await_progress()
        for together in rounds:
            struck = list(zip(together, victims.sample(cluster.nodes, len(together)), strict=True))
            print("faults:", [(fault.__name__, node.advertised) for fault, node in struck])
            with contextlib.ExitStack() as lasting:
                for fault, node in struck:
                    lasting.enter_context(fault(cluster, node))
                silent = [node for fault, node in struck if fault in faults.SILENCING]
                await_every_account_moving_on(cluster.others(*silent), pb)
            cluster.await_balance()
            workload.await_progress()
        return workload.finish()


def assert_no_promise_broken(rounds, cluster, pb, seed=1):
    history = run_with(rounds, cluster, pb, seed)
    print({name: len(seen) for name, seen in vars(history).items() if isinstance(seen, list)})
    assert history.retries > 0
    assert check(history) == []


def test_a_backup_under_load_is_one_cut_across_the_logs(start_cluster, start_server, pb, tmp_path):
    cluster = start_cluster(3, definitions=ACCOUNT)
    with Workload(cluster.servers, pb) as workload:
        for _ in range(3):
            workload.await_progress()
        cluster.servers[0].cli("backup", tmp_path / "backup")
        workload.finish()
    run(*server_command(store=tmp_path / "store", restore=tmp_path / "backup"))
    copy = start_server(store=tmp_path / "store")

    def has_every_note_once():
        accounts = {each["id"]: each["variables"] for each in copy.cli_lines("list")}
        return all(
            own["adds"] == accounts[own["partner"]]["notes"] and not own["misordered"]
            for own in accounts.values()
        )

    wait_for(has_every_note_once, "the messages that were under way")
    request = pb.WatchInstancesRequest(from_oldest=True, stop_when_caught_up=True)
    changes = [
        change for response in copy.stub.WatchInstances(request) for change in response.changes
    ]
    assert max(change.variables["adds"] for change in changes if change.cause.name == "add") > 3
    assert list(check_ledgers(changes)) == []


@each_seed
def test_no_fault_breaks_a_promise(start_cluster, pb, seed):
    rounds = [[fault] for fault in random.Random(seed).sample(faults.FAULTS, len(faults.FAULTS))]
    assert_no_promise_broken(
        rounds, start_cluster(3, definitions=ACCOUNT, lease="1500ms"), pb, seed
    )


@each_seed
def test_no_two_faults_at_a_time_break_a_promise(start_cluster, pb, seed):
    choices = random.Random(seed)
    rounds = [choices.choices(faults.FAULTS, k=2) for _ in range(6)]
    assert_no_promise_broken(
        rounds, start_cluster(3, definitions=ACCOUNT, lease="1500ms"), pb, seed
    )


def test_promoting_a_synchronous_standby_breaks_no_promise(start_cluster, pb):
    @contextlib.contextmanager
    def promote(cluster, node):
        cluster.postgres.fail_over()
        yield

    with ReplicatedPostgres() as database:
        cluster = start_cluster(3, database, definitions=ACCOUNT, lease="1500ms")
        assert_no_promise_broken([[faults.freeze, promote], [faults.kill]], cluster, pb)


def test_pgbouncer_breaks_no_promise(start_cluster, pb):
    rounds = [[faults.freeze], [faults.hold_up_its_commits], [faults.crash_the_database]]
    with PooledPostgres() as database:
        cluster = start_cluster(3, database, definitions=ACCOUNT, lease="1500ms")
        assert_no_promise_broken(rounds, cluster, pb)


def test_a_rolling_change_to_another_build_breaks_no_promise(start_cluster, pb):
    cluster = start_cluster(3, definitions=ACCOUNT, lease="1500ms")
    left = list(cluster.nodes)

    @contextlib.contextmanager
    def upgrade_the_next(cluster, _):
        node = left.pop()
        with faults.stop(cluster, node):
            node.server.program = BIN / "custom-nodes-server"
        yield

    assert_no_promise_broken([[upgrade_the_next]] * 3, cluster, pb)
    assert cluster.postgres.sql("SELECT count(DISTINCT program) FROM statehive.nodes") == "1"


def test_without_the_epoch_check_the_checker_finds_broken_promises(start_cluster, pb):
    cluster = start_cluster(3, definitions=ACCOUNT, lease="1500ms")
    cluster.postgres.sql(
        "CREATE OR REPLACE FUNCTION statehive.check_epoch(writer bigint) RETURNS void "
        "LANGUAGE sql AS ''"
    )
    # The log of an evicted node is closed, which would hide its late commits too.
    cluster.postgres.sql("CREATE RULE keep AS ON DELETE TO statehive.open_logs DO INSTEAD NOTHING")
    problems = check(run_with([[faults.hold_up_its_commits]] * 3, cluster, pb))
    assert any("the watch has a repeat" in problem for problem in problems), problems


def test_a_rolling_restart_shows_the_cpp_client_no_error(start_cluster):
    cluster = start_cluster(3, definitions=MACHINES)
    first = cluster.servers[0]
    first.cli("create", "counter", "c", "--count", 3000)
    watch = first.spawn_cli("watch", "--definition", "counter", "--json")
    watch.await_log("watching")
    # It makes unary calls and then streams, and checks that every event was applied once.
    load = first.spawn_cli(
        "bench", "--duration", "3s", "--instances", 500, "--batch", 20, "--in-flight", 4
    )
    wait_for(lambda: first.count() > 3000, "the load to begin")
    sent = 0
    while load.popen.poll() is None:
        for node in cluster.nodes:
            assert node.server.process.stop() == 0
            survivor = cluster.others(node)[0].server
            assert len(survivor.cli_lines("list", "--definition", "counter")) == 3000
            node.server.start()
            first.cli("send", "c-7", "add")
            sent += 1
    assert load.wait() == 0, load.stderr
    wait_for(lambda: watch.stdout.count("\n") == sent, "the watch to catch up")
    assert watch.stop() == 0


def test_a_call_waits_for_the_shards_of_a_node_that_died(start_cluster, pb):
    cluster = start_cluster(2, definitions=MACHINES, lease="1500ms")
    survivor, victim = cluster.servers
    survivor.cli("create", "counter", "c", "--count", 500)
    victim.process.kill()
    # What was sent to the dead node before this would have an unknown outcome.
    survivor.process.await_log("is out of reach")
    commands = [{"instance_id": f"c-{n}", "event": {"name": "add"}} for n in range(1, 501)]
    results = survivor.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands)).results
    assert [result.revision for result in results] == [2] * 500


def test_a_node_without_its_database_answers_no_read(start_cluster, pb):
    cluster = start_cluster(1, definitions=MACHINES, lease="1s")
    (node,) = cluster.nodes
    node.server.cli("create", "counter", "c")
    node.to_database.cut()
    node.server.process.await_log("not serving")
    stub = node.server.stub
    for call, request in [
        (stub.GetInstance, pb.GetInstanceRequest(instance_id="c")),
        (stub.GetDefinition, pb.GetDefinitionRequest(name="counter")),
        (stub.ListDefinitions, pb.ListDefinitionsRequest()),
        (stub.CountInstances, pb.CountInstancesRequest(filter={"definition": "put-meanwhile"})),
    ]:
        assert call.future(request).code() == grpc.StatusCode.UNAVAILABLE
    node.to_database.mend()
    cluster.await_balance()
    assert node.server.cli_json("get", "c")["revision"] == "1"
