"""Prometheus scrapes a server that runs the demo, and answers each query of the dashboard."""

import json
import re
import time
import urllib.parse
import urllib.request

import pytest
import yaml

import harness
from harness import BIN, EXAMPLES, ROOT, run, wait_for

DEPLOY = ROOT / "deploy"
DASHBOARD = json.loads((DEPLOY / "grafana/dashboards/statehive.json").read_text())
PANELS = {panel["title"]: panel for panel in DASHBOARD["panels"] if panel["type"] != "row"}
# The panels that are empty for a definition with one version.
OF_VERSIONS = {title for title in PANELS if "statehive_version_" in str(PANELS[title]["targets"])}
POPULATION = {
    "traffic-light": 1000,
    "player": 500,
    "elevator-door": 1250,
    "guard": 1250,
    "enemy": 500,
    "two-ones": 500,
}
ID_PREFIX = {
    "traffic-light": "light",
    "elevator-door": "door",
    "guard": "guard",
    "player": "player",
    "enemy": "enemy",
    "two-ones": "acceptor",
}
# A move that each definition makes within seconds of the demo's start.
COMMON_MOVE = {
    "traffic-light": "green → yellow",
    "elevator-door": "opening → open",
    "guard": "calm.patrol → calm.investigate",
    "player": "alive.normal → alive.dodge",
    "enemy": "idle → Chase",
    "two-ones": "none → one",
}
TAGGED = {"elevator-door", "guard", "player"}
FAULTY = """
id: faulty
context: {n: 0}
invariants: [n == 0]
initial: waiting
states:
  waiting: {after: {10ms: {target: done, do: n = 1}}}
  done: {}
"""


class Prometheus:
    def __init__(self, address):
        self.address = address
        self.started = time.time()

    def get(self, path, **parameters):
        url = f"http://{self.address}/api/v1/{path}?{urllib.parse.urlencode(parameters)}"
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url) as response:
            return json.load(response)["data"]

    def query(self, expression):
        return self.get("query", query=expression)["result"]

    def await_scrapes(self, count):
        def scrapes():
            found = self.query("count_over_time(statehive_serving[5m])")
            return int(found[0]["value"][1]) if found else 0

        enough = scrapes() + count
        wait_for(lambda: time.sleep(0.2) or scrapes() >= enough, f"{count} scrapes")

    def panel(self, title, definition="traffic-light", window="2m"):
        """The newest value of each line that Grafana would draw, by its name in the legend."""
        lines = {}
        for target in PANELS[title]["targets"]:
            expression = target["expr"].replace("$definition", definition)
            for series in self.query(expression.replace("$__rate_interval", window)):
                name = target.get("legendFormat", "{{instance_id}} {{state}}")
                for label, value in series["metric"].items():
                    name = name.replace("{{" + label + "}}", value)
                assert "{{" not in name and name not in lines
                lines[name] = float(series["value"][1])
        return lines


def start_prometheus(spawn, folder, *targets):
    """With the shipped configuration, but for the server's address and shorter intervals."""
    config = yaml.safe_load((DEPLOY / "prometheus/prometheus.yml").read_text())
    config["global"] = {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["rule_files"] = [str(DEPLOY / "prometheus" / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"][0]["targets"] = targets
    (folder / "prometheus.yml").write_text(json.dumps(config))
    process = spawn(
        "prometheus",
        f"--config.file={folder / 'prometheus.yml'}",
        f"--storage.tsdb.path={folder / 'tsdb'}",
        "--web.listen-address=127.0.0.1:0",
    )
    process.await_log("Server is ready")
    return Prometheus(process.await_log(r'"Listening on" address=(\S+)\s')[1])


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory, request):
    """Has seen some seconds of the demo, and then a fault, a refused event and a failed call."""
    folder = tmp_path_factory.mktemp("dashboard")

    def spawn(*command):
        process = harness.Process(folder / f"process-{time.monotonic_ns()}", *command)
        request.addfinalizer(process.kill)
        return process

    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())
    track = compose["services"]["server"]["environment"]["STATEHIVE_TRACK"]
    server = spawn(
        *harness.server_command(definitions=EXAMPLES, store=folder / "store", track=track)
    )
    cli = [BIN / "statehive", "--server", server.await_log(r"serving gRPC on (\S+)\s")[1]]
    metrics_address = server.await_log(r"serving metrics on (\S+)\s")[1]
    (folder / "faulty.yaml").write_text(FAULTY)
    run(*cli, "put", folder / "faulty.yaml")
    run(*cli, "put", folder / "faulty.yaml", "--name", "tried")
    run(*cli, "put", EXAMPLES / "traffic-light.yaml", "--name", "tried", "--canary", "5%")
    run(*cli, "subscribe", "faults", "--definition", "faulty", "--stop-when-caught-up")
    spawn(*cli, "demo").await_log("the demo is running")
    prometheus = start_prometheus(spawn, folder, metrics_address)
    # Twice, since a rate needs a scrape before what it counts, and a series begins with its first.
    for number in (1, 2):
        run(*cli, "create", "faulty", f"faulty-{number}")
        run(*cli, "send", "light-1", "honk", code=1)
        run(*cli, "get", "nobody", code=1)
        prometheus.await_scrapes(3)
    return prometheus


def leaves_of(definition):
    """Read from the example's file, and not from the server."""

    def below(node, prefix):
        children = node.get("states") or {c["name"]: c for c in node.get("children", [])}
        for name, child in children.items():
            yield from list(below(child, f"{prefix}{name}.")) or [prefix + name]

    text = (EXAMPLES / f"{definition}.yaml").read_text()
    source = yaml.safe_load(text)
    if "behaviorTree" in source:
        return set(re.findall(r"(?:task|name): (\w+)", text))
    return set(below(source.get("stateTree", source), ""))


each_definition = pytest.mark.parametrize("definition", POPULATION)


def test_the_picker_offers_every_definition_and_starts_on_one_of_them(prometheus):
    _, picker = DASHBOARD["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", picker["query"]).groups()
    offered = prometheus.get(f"label/{label}/values", **{"match[]": metric})
    assert set(offered) >= {*POPULATION, "faulty"}
    assert picker["current"]["value"] in POPULATION


@each_definition
def test_every_query_of_every_panel_has_an_answer(prometheus, definition):
    for title, panel in PANELS.items():
        lines = prometheus.panel(title, definition)
        has_none = title == "Instances per tag" and definition not in TAGGED
        has_none = has_none or title in OF_VERSIONS
        assert (not lines) if has_none else len(lines) >= len(panel["targets"]), title
        assert all(value >= 0 for value in lines.values()), (title, lines)


@each_definition
def test_transitions_go_from_leaf_to_leaf(prometheus, definition):
    rates = prometheus.panel("Transitions", definition)
    assert rates[COMMON_MOVE[definition]] > 0
    assert {state for move in rates for state in move.split(" → ")} <= leaves_of(definition)


def test_a_light_makes_only_its_three_moves(prometheus):
    assert set(prometheus.panel("Transitions")) == {"green → yellow", "yellow → red", "red → green"}


@each_definition
def test_every_instance_is_running_and_in_one_leaf(prometheus, definition):
    by_state = prometheus.panel("Instances per state", definition)
    assert set(by_state) <= leaves_of(definition)
    by_status = prometheus.panel("Instances by status", definition)
    assert sum(by_state.values()) == sum(by_status.values()) == POPULATION[definition]
    assert by_status["running"] == POPULATION[definition]


@each_definition
def test_the_timeline_has_one_state_for_each_tracked_instance(prometheus, definition):
    cells = [name.split() for name in prometheus.panel("Tracked instances", definition)]
    assert sorted(id for id, _ in cells) == [f"{ID_PREFIX[definition]}-{n}" for n in (1, 2, 3)]
    assert {state for _, state in cells} <= leaves_of(definition)


def draw_cell(cell):
    """The text and color that the timeline's first matching value mapping gives it."""
    for mapping in PANELS["Tracked instances"]["fieldConfig"]["defaults"]["mappings"]:
        options = mapping["options"]
        if mapping["type"] == "regex" and (match := re.fullmatch(options["pattern"], cell)):
            return options["result"]["text"].replace("$1", match[1]), options["result"]["color"]
    return cell, None


def test_the_timeline_gives_each_state_of_any_definition_its_own_color(
    start_server, spawn, tmp_path
):
    states = [f"phase {n}" for n in range(20)]
    chart = {"id": "own", "initial": "phase 0", "states": {state: {} for state in states}}
    chart["on"] = {f"to-{n}": f".{state}" for n, state in enumerate(states)}
    (tmp_path / "own.json").write_text(json.dumps(chart))
    server = start_server(track=",".join(f"own-{n}" for n in range(1, 21)))
    server.cli("put", tmp_path / "own.json")
    server.cli("create", "own", "own", "--count", 20)
    for n in range(20):
        server.cli("send", f"own-{n + 1}", f"to-{n}")
    prometheus = start_prometheus(spawn, tmp_path, server.metrics_address)
    prometheus.await_scrapes(1)
    timeline = PANELS["Tracked instances"]
    cells = prometheus.query(timeline["targets"][0]["expr"].replace("$definition", "own"))
    field = timeline["transformations"][0]["options"]["valueField"]
    colors = dict(draw_cell(cell["metric"][field]) for cell in cells)
    assert set(colors) == set(states)
    assert len(set(colors.values()) - {None}) == len(states)


def test_moves_and_stays_are_at_zero_before_the_first(start_server):
    metrics = start_server(definitions=EXAMPLES).metrics()
    moves = re.findall(
        r'transitions_total\{definition="(.*)",from="(.*)",to="(.*)"\} 0$', metrics, re.M
    )
    assert {(name, f"{a} → {b}") for name, a, b in moves} >= set(COMMON_MOVE.items())
    assert [name for name, _, _ in moves].count("traffic-light") < 9
    assert 'duration_seconds_count{definition="traffic-light",state="green"} 0\n' in metrics


def test_the_first_moves_show_even_if_no_scrape_came_before_them(start_server, spawn, tmp_path):
    server = start_server(definitions=EXAMPLES, clock="manual")

    def move_100(name):
        server.cli("put", EXAMPLES / "traffic-light.yaml", "--name", name)
        server.cli("create", name, name, "--count", 100)
        server.cli("advance", "2s")
        server.cli("broadcast", "event", "slowdown", "--definition", name)

    def await_panels(name):
        wait_for(lambda: prometheus.panel("Transitions", name, "4s"), "a line")
        assert prometheus.panel("Transitions", name, "4s")["green → yellow"] > 1
        assert prometheus.panel("Time in state", name, "4s")["green"] == pytest.approx(2)

    move_100("before-prometheus")
    prometheus = start_prometheus(spawn, tmp_path, server.metrics_address)
    await_panels("before-prometheus")
    prometheus.await_scrapes(6)
    assert prometheus.panel("Transitions", "before-prometheus", "4s") == {"green → yellow": 0}
    move_100("between-scrapes")
    await_panels("between-scrapes")


def test_time_in_state_is_what_the_demo_gives_a_door_to_open(prometheus):
    assert 1.4 < prometheus.panel("Time in state", "elevator-door")["opening"] < 4


def test_the_oldest_stay_is_bounded_by_a_timer_or_else_grows(prometheus):
    oldest = prometheus.panel("Oldest in state", "elevator-door")
    assert 0 < oldest["open"] < 8
    assert oldest["closed"] > time.time() - prometheus.started - 3


def test_players_hold_tags_that_were_added_and_that_states_grant(prometheus):
    holders = prometheus.panel("Instances per tag", "player")
    assert set(holders) == {"Confusion", "Immune", "Invulnerable", "Poison", "Swim"}
    assert 0 < holders["Poison"] < POPULATION["player"]


def test_a_refused_event_shows(prometheus):
    refused = prometheus.panel("Refused events")
    assert refused["unhandled"] > 0
    assert "applied" not in refused


def test_a_fault_shows_for_its_own_definition_only(prometheus):
    assert prometheus.panel("Faults", "faulty")["faults"] > 0
    assert prometheus.panel("Instances by status", "faulty")["faulted"] == 2
    for definition in POPULATION:
        assert set(prometheus.panel("Faults", definition).values()) == {0}


def test_a_bad_canary_stands_out_from_the_stable_version(start_server, spawn, tmp_path):
    server = start_server(clock="manual")
    good = {"initial": "waiting", "states": {"waiting": {"after": {"1s": "done"}}, "done": {}}}
    (tmp_path / "job.json").write_text(json.dumps(good | {"on": {"poke": {"actions": "poked"}}}))
    (tmp_path / "faulty.yaml").write_text(FAULTY)
    server.cli("put", tmp_path / "job.json")
    server.cli("put", tmp_path / "faulty.yaml", "--name", "job", "--canary", "20%")
    server.cli("create", "job", "job", "--count", 200)
    prometheus = start_prometheus(spawn, tmp_path, server.metrics_address)
    prometheus.await_scrapes(1)
    server.cli("broadcast", "event", "poke", "--definition", "job", code=1)
    server.cli("advance", "2s")
    prometheus.await_scrapes(3)

    panels = {title: prometheus.panel(title, "job") for title in OF_VERSIONS}
    on_trial = server.count("--definition", "job", "--version", 2)
    faults = panels.pop("Faults by version")
    assert faults["v2"] > faults["v1"] == 0
    assert panels == {
        "Share of ids": {"v1": 0.8, "v2": 0.2},
        "Instances by version": {"v1": 200 - on_trial, "v2": on_trial},
        "States by version": {"waiting v1": 0, "done v1": 1, "waiting v2": 1, "done v2": 0},
        "Refusals by version": {"v1": 0, "v2": 1},
        "Faulted or failed by version": {"v1": 0, "v2": 1},
    }


@pytest.mark.parametrize("title", ["Tick time", "Timer lateness", "Commit time"])
def test_latencies_are_in_seconds(prometheus, title):
    latency = prometheus.panel(title)
    assert 0 < latency["median"] <= latency["99th percentile"]
    assert latency["median"] < 1


def test_calls_show_by_method_and_by_code(prometheus):
    assert prometheus.panel("RPC latency")["ApplyCommands"] > 0
    codes = prometheus.panel("RPCs by code")
    assert codes["OK"] > codes["NOT_FOUND"] > 0


def test_the_rules_read_metrics_that_exist_and_only_the_fault_is_noticed(prometheus):
    rules = [rule for group in prometheus.get("rules")["groups"] for rule in group["rules"]]
    assert {rule["health"] for rule in rules} == {"ok"}
    for metric in re.findall(r"statehive[_:]\w+", " ".join(rule["query"] for rule in rules)):
        assert prometheus.query(metric), metric
    # The overruns of a busy test machine are its own affair.
    alerts = prometheus.query('ALERTS{alertname!="StatehiveTicksOverrunning"}')
    assert [(a["metric"]["alertname"], a["metric"]["definition"]) for a in alerts] == [
        ("StatehiveInstancesFaulted", "faulty")
    ]


def test_the_stuck_rule_can_match_a_stay_with_its_states_record(prometheus):
    assert prometheus.query(
        "statehive_state_oldest_seconds"
        " / histogram_quantile(0.99, statehive_state_duration_seconds_bucket) > 0"
        " and statehive_state_duration_seconds_count >= 100"
    )


def test_the_documentation_lists_every_metric(prometheus):
    documented = set(re.findall(r"^\| `(\w+)` \|", (ROOT / "docs/monitoring.md").read_text(), re.M))
    served = {name for name in prometheus.get("metadata") if name.startswith("statehive_")}
    assert len(served) > 10
    assert {name.removeprefix("statehive_") for name in served} <= documented
