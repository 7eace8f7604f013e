"""The cluster's Compose file, and the dashboard as Prometheus answers it for three nodes."""

import json

import yaml
from deploy.test_dashboard import DEPLOY, start_prometheus

from harness import MACHINES, require_tool, run, wait_for


def test_compose_runs_three_nodes_that_prometheus_scrapes():
    compose = [require_tool("docker-compose"), "--file", DEPLOY / "compose.cluster.yaml"]
    services = json.loads(run(*compose, "config", "--format", "json").stdout)["services"]
    nodes = {name: service for name, service in services.items() if name.startswith("node-")}
    assert [node["hostname"] for node in nodes.values()] == list(nodes)
    assert len({node["environment"]["STATEHIVE_STORE"] for node in nodes.values()}) == 1
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}
    assert "ports" not in services["postgres"]

    config = DEPLOY / "prometheus/cluster.yml"
    run("promtool", "check", "config", config)
    targets = yaml.safe_load(config.read_text())["scrape_configs"][0]["static_configs"][0][
        "targets"
    ]
    assert targets == [f"{name}:9464" for name in nodes]


def test_the_dashboard_counts_each_instance_once_before_and_after_a_death(
    start_cluster, spawn, tmp_path
):
    cluster = start_cluster(3, definitions=MACHINES, lease="1500ms")
    cluster.servers[0].cli("create", "counter", "c", "--count", 900)
    prometheus = start_prometheus(
        spawn, tmp_path, *[server.metrics_address for server in cluster.servers]
    )

    def await_shards(*counts):
        wait_for(
            lambda: sorted(prometheus.panel("Shards per node").values()) == [0, *counts],
            "the shards",
        )
        assert prometheus.panel("Instances per state", "counter") == {"counting": 900}
        assert sum(prometheus.panel("Instances per node").values()) == 900

    await_shards(21, 21, 22)
    cluster.servers[2].process.kill()
    await_shards(32, 32)
