"""Three nodes under load keep every promise, whatever befalls them or their database.

STATEHIVE_FAULT_ROUNDS=10 goes through the faults ten times, each time in another order.
"""

import os
import random
import time
from pathlib import Path

import grpc
from checker import check
from workload import Workload

from harness import MACHINES, wait_for

ACCOUNT = Path(__file__).parent / "machines"


def others(cluster, node):
    return [other for other in cluster.nodes if other is not node]


def kill(cluster, node):
    node.server.process.kill()
    cluster.await_balance(others(cluster, node))
    node.server.start()


def kill_and_restart_at_once(cluster, node):
    node.server.crash_and_restart()


def stop(cluster, node):
    assert node.server.process.stop() == 0
    node.server.start()


def freeze_past_the_lease(cluster, node):
    node.server.process.freeze()
    cluster.await_balance(others(cluster, node))
    time.sleep(1)  # So that the new owners move on, and what it remembers is stale.
    node.server.process.thaw()


def cut_off_from_the_database(cluster, node, both_ways=True):
    node.to_database.cut(both_ways)
    cluster.await_balance(others(cluster, node))
    time.sleep(1)
    node.to_database.mend()


def hold_up_a_commit_past_the_lease(cluster, node):
    cut_off_from_the_database(cluster, node, both_ways=False)


def cut_off_from_the_other_nodes(cluster, node):
    node.from_nodes.cut()
    time.sleep(2.5)
    node.from_nodes.mend()


def crash_the_database(cluster, node):
    cluster.postgres.crash()
    cluster.postgres.start()


FAULTS = [
    kill,
    kill_and_restart_at_once,
    stop,
    freeze_past_the_lease,
    cut_off_from_the_database,
    hold_up_a_commit_past_the_lease,
    cut_off_from_the_other_nodes,
    crash_the_database,
]


def run_with(faults, cluster, pb):
    victims = random.Random(1)
    with Workload(cluster.servers, pb) as workload:
        workload.await_progress()
        for fault in faults:
            print("fault:", fault.__name__)
            fault(cluster, victims.choice(cluster.nodes))
            cluster.await_balance()
            workload.await_progress()
        return workload.finish()


def test_no_fault_breaks_a_promise(start_cluster, pb):
    rounds = int(os.environ.get("STATEHIVE_FAULT_ROUNDS", "1"))
    faults = [f for seed in range(rounds) for f in random.Random(seed).sample(FAULTS, len(FAULTS))]
    history = run_with(faults, start_cluster(3, definitions=ACCOUNT, lease="1500ms"), pb)
    print({name: len(seen) for name, seen in vars(history).items() if isinstance(seen, list)})
    assert history.retries > 0
    assert check(history) == []


def test_without_the_epoch_check_the_checker_finds_broken_promises(start_cluster, pb):
    cluster = start_cluster(3, definitions=ACCOUNT, lease="1500ms")
    cluster.postgres.sql(
        "CREATE OR REPLACE FUNCTION statehive.check_epoch(writer bigint) RETURNS void "
        "LANGUAGE sql AS ''"
    )
    problems = check(run_with([hold_up_a_commit_past_the_lease] * 3, cluster, pb))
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
            survivor = others(cluster, node)[0].server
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
    wait_for(
        lambda: survivor.stub.GetStats.future(pb.GetStatsRequest()).exception(), "its death to show"
    )
    time.sleep(0.2)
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
