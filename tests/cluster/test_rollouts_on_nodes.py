"""All nodes divide the ids between two versions alike, and as a single server does."""

import grpc
from test_rollouts import CHANGED, COUNT, RENAMED, Gates, series


def test_a_rollout_holds_on_every_node_and_on_one_that_joins(
    start_cluster, start_server, tmp_path, pb
):
    alone = Gates(start_server(), tmp_path)
    alone.put(CHANGED, "--canary", "25%")
    alone.create()
    share = alone.on(2)

    cluster = start_cluster(2)
    one, two = (Gates(server, tmp_path) for server in cluster.servers)
    one.create()
    two.put(CHANGED, "--canary", "25%", "--migrate")
    assert one.on(2) == share

    three = Gates(cluster.add_node().server, tmp_path)
    cluster.await_balance()
    three.delete_all()
    one.create()
    assert three.on(2) == share
    on_nodes = [series(server, "version_instances")["2", "running"] for server in cluster.servers]
    assert sum(on_nodes) == len(share) and min(on_nodes) > 0
    (stats,) = two.server.stub.GetStats(pb.GetStatsRequest(definition="gate")).definitions
    assert [own.by_status["running"] for own in stats.versions] == [COUNT - len(share), len(share)]

    three.server.cli("rollback", "gate")
    one.create("later")
    assert two.on(2) == set()

    one.put(RENAMED, "--canary", "1%")
    assert one.server.process.stop() == 0
    cluster.await_balance(cluster.nodes[1:])
    two.server.cli("promote", "gate", "--migrate")
    one.server.start()
    cluster.await_balance()
    one.create("last")
    assert len(three.on(3)) == 3 * COUNT
    assert one.roles() == ["1", "2 (withdrawn)", "3"]


def test_of_two_verdicts_at_once_one_wins(start_cluster, tmp_path, pb):
    cluster = start_cluster(2)
    one, two = (Gates(server, tmp_path) for server in cluster.servers)
    one.put(CHANGED, "--canary", "25%")
    promote, roll_back = (
        gates.server.stub.FinishRollout.future(
            pb.FinishRolloutRequest(name="gate", verdict=verdict, canary_version=2)
        )
        for gates, verdict in [(one, "VERDICT_PROMOTE"), (two, "VERDICT_ROLL_BACK")]
    )
    codes = {promote.code(), roll_back.code()}
    assert codes == {grpc.StatusCode.OK, grpc.StatusCode.FAILED_PRECONDITION}
    second = "2" if promote.code() == grpc.StatusCode.OK else "2 (withdrawn)"
    assert one.roles() == two.roles() == ["1", second]
