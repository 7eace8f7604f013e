"""Children, retries, task streams and waits across the nodes of a cluster."""

import random

import faults
from crews import CrewWorkload
from test_faults import ACCOUNT, each_seed


@each_seed
def test_no_fault_leaves_an_orphan_or_doubles_a_child_or_a_task(start_cluster, pb, seed):
    cluster = start_cluster(3, definitions=ACCOUNT, lease="1500ms")
    choices = random.Random(seed)
    with CrewWorkload(cluster.servers, pb) as workload:
        workload.await_progress()
        for fault in choices.sample(faults.FAULTS, len(faults.FAULTS)):
            node = choices.choice(cluster.nodes)
            print("fault:", fault.__name__, node.advertised)
            with fault(cluster, node):
                workload.await_progress()
            cluster.await_balance()
        problems = workload.settle()
    print(len(workload.completions), "completions;", workload.history.retries, "retries")
    assert workload.history.retries > 0
    assert problems == []


def test_any_node_waits_groups_and_declines_stale_events(start_cluster):
    first, second = start_cluster(2, definitions=ACCOUNT).servers
    first.cli("create", "crew", "crew", "--count", 8)
    waits = [
        second.spawn_cli("wait", f"crew-{n}", "--until-where", "done.length") for n in range(1, 9)
    ]
    for n in range(1, 9):
        first.cli("wait", f"crew-{n}", "--until-where", "children().length == 3")
        reading = ["send", f"crew-{n}", "nothing", "--source", "s", "--sequence", 1]
        outcomes = [node.cli_json(*reading, code=1)["outcome"] for node in [first, second]]
        assert outcomes == ["OUTCOME_UNHANDLED", "OUTCOME_STALE"]
        first.cli("stop", f"crew-{n}/0")
    assert [wait.wait() for wait in waits] == [0] * 8
    groups = second.cli_json("count", "--definition", "hand", "--group-by", "parent")["byGroup"]
    assert groups == {f"crew-{n}": "3" for n in range(1, 9)}
    assert second.count("--parent", "crew-3", "--state", "working", "--in-state-for", "1ms") == 3
