"""Streams and broadcasts go on through a shard's move, with no client library to retry them."""

import itertools
import threading

import pytest

from harness import MACHINES

IDS = [f"c-{number}" for number in range(1, 201)]


@pytest.mark.parametrize("fault", ["stop", "kill"])
def test_a_stream_waits_for_the_shards_of_a_node_that_goes(start_cluster, pb, fault):
    cluster = start_cluster(3, definitions=MACHINES, lease="1s")
    entry, victim = cluster.servers[:2]
    entry.cli("create", "counter", "c", "--count", len(IDS))
    commands = [{"instance_id": id, "event": {"name": "add"}} for id in IDS]
    enough, room = threading.Event(), threading.Semaphore(8)

    def requests():
        for sequence in itertools.count(1):
            room.acquire()
            if enough.is_set():
                return
            # After a kill, only a batch id makes it safe to send a command again.
            batch_id = {"client_id": "raw", "sequence": sequence} if fault == "kill" else None
            yield pb.StreamCommandsRequest(commands=commands, batch_id=batch_id)

    ending = threading.Thread(target=getattr(victim.process, fault))
    last = None
    for count, response in enumerate(entry.stub.StreamCommands(requests(), timeout=60), 1):
        # Revisions that rise by one show that nothing is lost, repeated or out of order.
        assert {(result.code, result.revision) for result in response.results} == {(0, count + 1)}
        if count == 20:
            ending.start()
        if last is None and count % 20 == 0 and len(cluster.view(cluster.nodes[0]).nodes) == 2:
            last = count + 20
        if count == last:
            enough.set()
        room.release()
    ending.join()
    assert count >= last


def test_a_broadcast_reaches_each_instance_once_though_a_node_dies(start_cluster, pb):
    cluster = start_cluster(3, definitions=MACHINES, lease="1s")
    entry, victim = cluster.nodes[:2]
    total = 200_000
    entry.server.cli("create", "counter", "c", "--count", total)
    request = pb.BroadcastCommandRequest(
        filter={"definition": "counter"}, command={"event": {"name": "add"}}
    )
    progress = entry.server.stub.BroadcastCommand(request, timeout=60)
    assert next(step for step in progress if step.applied > 0).applied < total
    victim.server.process.kill()
    steps = list(progress)
    assert steps[-1].applied == total
    assert not any(step.not_applied for step in steps)
    cluster.await_balance(cluster.others(victim))
    once = pb.CountInstancesRequest(filter={"definition": "counter", "where": "count == 1"})
    assert entry.server.stub.CountInstances(once).total == total
