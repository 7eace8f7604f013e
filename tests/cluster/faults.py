"""What can befall a node or its database. Each fault lasts for the body of a `with`."""

import contextlib
from collections.abc import Iterator

from cluster_harness import Cluster, Node

Lasting = Iterator[None]


@contextlib.contextmanager
def kill(cluster: Cluster, node: Node) -> Lasting:
    node.server.process.kill()
    yield
    node.server.start()


@contextlib.contextmanager
def stop(cluster: Cluster, node: Node) -> Lasting:
    assert node.server.process.stop() == 0
    yield
    node.server.start()


@contextlib.contextmanager
def freeze(cluster: Cluster, node: Node) -> Lasting:
    node.server.process.freeze()
    yield
    node.server.process.thaw()


@contextlib.contextmanager
def cut_off_from_the_database(cluster: Cluster, node: Node) -> Lasting:
    node.to_database.cut()
    yield
    node.to_database.mend()


@contextlib.contextmanager
def hold_up_its_commits(cluster: Cluster, node: Node) -> Lasting:
    node.to_database.cut(both_ways=False)
    yield
    node.to_database.mend()


@contextlib.contextmanager
def hide_from_the_other_nodes(cluster: Cluster, node: Node) -> Lasting:
    """It can still reach them."""
    node.from_nodes.cut()
    yield
    node.from_nodes.mend()


@contextlib.contextmanager
def cut_off_from_the_other_nodes(cluster: Cluster, node: Node) -> Lasting:
    pid = node.server.process.popen.pid
    gates = [other.from_nodes.sender_gates[pid] for other in cluster.others(node)]
    for gate in gates:
        gate.clear()
    with hide_from_the_other_nodes(cluster, node):
        yield
    for gate in gates:
        gate.set()


@contextlib.contextmanager
def kill_and_restart_at_once(cluster: Cluster, node: Node) -> Lasting:
    node.server.crash_and_restart()
    yield


@contextlib.contextmanager
def crash_the_database(cluster: Cluster, node: Node) -> Lasting:
    cluster.postgres.crash()
    cluster.postgres.start()
    yield


# While one of these lasts, its node answers nothing.
SILENCING = [kill, stop, freeze, cut_off_from_the_database, hold_up_its_commits]
FAULTS = [
    *SILENCING,
    hide_from_the_other_nodes,
    cut_off_from_the_other_nodes,
    kill_and_restart_at_once,
    crash_the_database,
]
