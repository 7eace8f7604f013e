"""The files in deploy/, checked by the tools that read them, and against each other."""

import json
import re
from pathlib import Path

import pytest
import yaml

from harness import ROOT, require_tool, run

HERE = Path(__file__).parent
DEPLOY = ROOT / "deploy"
DASHBOARD = DEPLOY / "grafana/dashboards/statehive.json"


def read_yaml(path):
    return yaml.safe_load(path.read_text())


@pytest.fixture(scope="module")
def services():
    compose = [require_tool("docker-compose"), "--file", DEPLOY / "compose.yaml"]
    return json.loads(run(*compose, "config", "--format", "json").stdout)["services"]


def mounted_from(service, path):
    """The file of ours that a container sees at `path`."""
    (mount,) = [m for m in service["volumes"] if Path(path).is_relative_to(m["target"])]
    return Path(mount["source"]) / Path(path).relative_to(mount["target"])


def test_promtool_accepts_the_configuration_and_its_rules():
    assert (
        "rules found"
        in run("promtool", "check", "config", DEPLOY / "prometheus/prometheus.yml").stdout
    )


def test_each_alert_fires_when_it_should_and_only_then():
    run("promtool", "test", "rules", HERE / "rules_test.yml")
    alerts = re.findall(r"alert: (\w+)", (DEPLOY / "prometheus/rules.yml").read_text())
    tested = re.findall(r"alertname: (\w+)", (HERE / "rules_test.yml").read_text())
    assert set(alerts) == set(tested)


def test_compose_pins_its_images_and_publishes_on_loopback_only(services):
    assert set(services) == {"server", "demo", "prometheus", "grafana"}
    for service in services.values():
        assert re.search(r":v?\d+\.\d+\.\d+$", service["image"])
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_the_demo_and_prometheus_are_pointed_at_the_images_ports(services):
    ports = dict(re.findall(r"(\w+LISTEN)=0\.0\.0\.0:(\d+)", (ROOT / "Dockerfile").read_text()))
    assert f"server:{ports['STATEHIVE_LISTEN']}" in services["demo"]["entrypoint"]
    config = read_yaml(mounted_from(services["prometheus"], "/etc/prometheus/prometheus.yml"))
    targets = config["scrape_configs"][0]["static_configs"][0]["targets"]
    assert targets == [f"server:{ports['STATEHIVE_METRICS_LISTEN']}"]


def test_grafana_is_given_the_dashboard_as_its_home_and_a_data_source_that_it_can_pick(services):
    grafana = services["grafana"]
    home = grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"]
    assert mounted_from(grafana, home) == DASHBOARD

    def provisioned(path):
        return read_yaml(mounted_from(grafana, f"/etc/grafana/provisioning/{path}"))

    (provider,) = provisioned("dashboards/statehive.yaml")["providers"]
    assert mounted_from(grafana, provider["options"]["path"]) == DASHBOARD.parent
    (source,) = provisioned("datasources/prometheus.yaml")["datasources"]
    dashboard = json.loads(DASHBOARD.read_text())
    picker, *others = dashboard["templating"]["list"]
    assert (picker["type"], picker["query"]) == ("datasource", source["type"])
    users = others + [panel for panel in dashboard["panels"] if panel["type"] != "row"]
    assert {user["datasource"]["uid"] for user in users} == {"${" + picker["name"] + "}"}
    scraping = read_yaml(DEPLOY / "prometheus/prometheus.yml")["global"]
    assert source["jsonData"]["timeInterval"] == scraping["scrape_interval"]


def test_the_dashboard_fits_grafanas_types_and_a_mistake_in_it_would_not(tmp_path, services):
    types = HERE / "grafana"
    tsc = require_tool(str(types / "node_modules/.bin/tsc"))
    version = json.loads((types / "package.json").read_text())["devDependencies"]["@grafana/schema"]
    assert services["grafana"]["image"].endswith(f":{version}")

    mistakes = {
        "dashboard_key": ('"refresh"', '"refreshEvery"'),
        "panel_key": ('"gridPos"', '"gridPosition"'),
        "panel_type": ('"state-timeline"', '"timeline"'),
        "option_key": ('"mergeValues"', '"merge"'),
        "option_value": ('"displayMode": "table"', '"displayMode": "grid"'),
        "field_key": ('"fillOpacity"', '"opacity"'),
        "numeric_enum": ('"graphTooltip": 1', '"graphTooltip": 7'),
    }
    text = DASHBOARD.read_text()
    versions = {"real": text} | {name: text.replace(*swap, 1) for name, swap in mistakes.items()}
    for name, dashboard in versions.items():
        (tmp_path / f"{name}.ts").write_text(
            f"import type {{ DashboardFile }} from {json.dumps(str(types / 'types'))};\n"
            f"export const dashboard: DashboardFile = {dashboard};"
        )
    flags = ["--noEmit", "--strict", "--lib", "es2020", "--skipDefaultLibCheck"]
    errors = run(tsc, *flags, *tmp_path.glob("*.ts"), code=None).stdout
    assert set(re.findall(r"(\w+)\.ts\(\d+,\d+\): error", errors)) == set(mistakes), errors


def test_no_container_reaches_another_through_the_hosts_proxy(services):
    assert services["demo"]["environment"]["no_proxy"] == "server"
    assert services["grafana"]["environment"]["NO_PROXY"] == "prometheus"


def test_the_unit_waits_for_the_clock_and_allows_the_threads_of_5000_streams():
    unit = dict(
        re.findall(r"^(\w+)=(.*)", (DEPLOY / "systemd/statehive.service").read_text(), re.M)
    )
    assert "time-sync.target" in set(unit["After"].split()) & set(unit["Wants"].split())
    assert int(unit["TasksMax"]) > 2 * 5000


def test_a_checkout_as_on_windows_has_the_same_bytes(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a Git checkout")
    git = ["git", "-c", "safe.directory=*", "-C", ROOT]
    for name in ["true", "false"]:
        checkout = ["checkout-index", "--all", f"--prefix={tmp_path / name}/"]
        run(*git, "-c", f"core.autocrlf={name}", *checkout)
    assert "g++" in run(tmp_path / "true/scripts/packages.sh", "--list", "build").stdout
    run("diff", "--recursive", "--brief", tmp_path / "true", tmp_path / "false")
