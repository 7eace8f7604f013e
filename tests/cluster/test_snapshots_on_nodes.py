"""Export and import reach the instances of all nodes, through any one of them."""

from harness import MACHINES

MANY = 200


def test_instances_go_from_one_server_to_a_cluster_and_back(start_cluster, start_server, tmp_path):
    alone = start_server(definitions=MACHINES)
    alone.cli("create", "counter", "a", "--count", MANY, "--vars", '{"count": 7}')
    alone.cli("export", outward := tmp_path / "outward.snapshot")

    cluster = start_cluster(3, definitions=MACHINES, lease="2s")
    one, two, three = cluster.servers
    assert one.cli("import", outward).stdout == f"imported {MANY}\n"
    assert two.cli("import", outward, code=1).stdout == "imported 0\n"
    three.cli("broadcast", "event", "add", "--definition", "counter")

    one.process.kill()
    cluster.await_balance(cluster.nodes[1:])
    home = tmp_path / "home.snapshot"
    assert two.cli("export", home).stdout == f"exported {MANY} to {home}\n"
    fresh = start_server(definitions=MACHINES)
    fresh.cli("import", home)
    assert fresh.count("--where", "count == 8") == MANY
