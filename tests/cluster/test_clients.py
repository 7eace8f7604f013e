"""A client that knows every node sees one node's fault as a pause, and as nothing else."""

import contextlib
import copy
import json

import faults
import pytest
from relay import Relay

from harness import BIN, MACHINES, run, wait_for

LEASE_SECONDS = 3


def progress_of(client):
    assert client.popen.poll() is None, client.stderr
    lines = client.stdout.split("\n")[:-1]
    return json.loads(lines[-1]) if lines else {}


def await_progress(client):
    before = wait_for(lambda: progress_of(client), "the client to start")
    wait_for(
        lambda: all(
            now["count"] > before[kind]["count"] + 30 for kind, now in progress_of(client).items()
        ),
        "the client to go on",
    )


@pytest.mark.parametrize(
    "fault",
    [
        faults.kill,
        faults.freeze,
        faults.cut_off_from_the_database,
        faults.hide_from_the_other_nodes,
        faults.cut_off_from_the_other_nodes,
        "cut_off_from_everything",
    ],
)
def test_no_error_and_no_pause_over_the_lease_and_seven_seconds(start_cluster, spawn, fault):
    cluster = start_cluster(3, definitions=MACHINES, lease=f"{LEASE_SECONDS}s")
    cluster.servers[0].cli("create", "counter", "c", "--count", 100)
    victim = cluster.nodes[0]
    ways = [Relay(int(server.address.split(":")[1])) for server in cluster.servers]
    target = "ipv4:" + ",".join(f"127.0.0.1:{way.port}" for way in ways)
    # This one can reach only the victim at first, so its stream and its watch begin there.
    for way in ways[1:]:
        way.cut()
    clients = [spawn(BIN / "steady-client", target)]
    await_progress(clients[0])
    for way in ways[1:]:
        way.mend()
    clients.append(spawn(BIN / "steady-client", target))
    await_progress(clients[1])

    with contextlib.ExitStack() as lasting:
        if fault == "cut_off_from_everything":
            ways[0].cut()
            lasting.enter_context(faults.cut_off_from_the_database(cluster, victim))
            fault = faults.cut_off_from_the_other_nodes
        lasting.enter_context(fault(cluster, victim))
        for client in clients:
            await_progress(client)
    ways[0].mend()
    cluster.await_balance()
    for client in clients:
        await_progress(client)
        pauses = {kind: seen["pause"] for kind, seen in progress_of(client).items()}
        print(pauses)
        assert max(pauses.values()) < LEASE_SECONDS + 7


def test_no_error_when_the_database_falls_silent_at_one_of_its_addresses(
    start_cluster, postgres, spawn
):
    at_two = copy.copy(postgres)
    at_two.url_through = lambda port: postgres.url_through(f"{port},127.0.0.1:{postgres.port}")
    cluster = start_cluster(2, at_two, definitions=MACHINES, lease=f"{LEASE_SECONDS}s")
    cluster.servers[0].cli("create", "counter", "c", "--count", 100)
    client = spawn(BIN / "steady-client", "ipv4:" + ",".join(s.address for s in cluster.servers))
    await_progress(client)
    for node in cluster.nodes:
        node.to_database.cut()
    await_progress(client)
    print(progress_of(client))
    assert max(seen["pause"] for seen in progress_of(client).values()) < LEASE_SECONDS + 7


def test_the_command_line_passes_over_a_node_that_has_lost_the_database(start_cluster):
    cluster = start_cluster(2, definitions=MACHINES, lease="1s")
    first, second = cluster.nodes
    with faults.cut_off_from_the_database(cluster, first):
        cluster.await_balance([second])
        first.server.process.await_log("not serving")
        both = f"ipv4:{first.server.address},{second.server.address}"
        for number in range(5):
            created = run(BIN / "statehive", "--server", both, "create", "counter", f"c-{number}")
            assert "retrying" not in created.stderr
        assert "up but not serving" in first.server.cli("health", code=1).stderr
