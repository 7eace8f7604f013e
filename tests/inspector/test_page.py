"""The inspector's page, on a server for each test. test_incidents.py has an operator's jobs, and
e2e/test_inspector_http.py who may call it."""

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import harness
from browser import LISTED, LIT, TAKEN, TITLES
from harness import EXAMPLES, wait_for
from views import HOSTILE_NAMES, Inspector, chain_chart, ring_chart, write_chart


@pytest.fixture
def hive(start_server, tmp_path):
    server = start_server(clock="manual", definitions=EXAMPLES, store=tmp_path / "store")
    server.cli("create", "elevator-door", "door", "--count", 120)
    return server


@pytest.fixture
def inspect(spawn, tmp_path):
    return lambda server, **variables: Inspector(spawn, server, tmp_path, **variables)


def test_on_the_demo_a_button_moves_the_lit_state(start_server, inspect, page):
    server = start_server(definitions=EXAMPLES)
    server.spawn_cli("demo", "--count", 200).await_log("the demo is running")
    # The demo sends events to its own doors, but leaves this one to us.
    server.cli("create", "elevator-door", "lobby")
    page.open(inspect(server))
    page.click("#definitions [data-key='elevator-door'] a")
    page.expect("#fleet-total", ["51"])
    page.find("#filter-id").send_keys("lob")
    page.expect(LISTED, ["lobby"])
    page.click("#instances a")
    page.expect(LIT, ["closed"])
    page.send("open")
    page.expect(LIT, ["opening"])
    page.expect("#history .cause", ["event open", "create"])
    page.expect("#diagram .edge.active text", ["open"])
    assert server.cli_json("get", "lobby")["states"] == ["opening"]


def test_hostile_names_show_as_text(hive, inspect, page, tmp_path):
    first = "<img src=x onerror=alert(1)>"
    chart = chain_chart(HOSTILE_NAMES) | {"context": {"note": first}, "tags": [first]}
    hive.cli("put", write_chart(tmp_path, "hostile", chart), "--name", "hostile")
    hive.cli("create", "hostile", f"{first}&#%")
    page.open(inspect(hive), instance=f"{first}&#%")
    page.expect(TITLES, list(HOSTILE_NAMES.values()))
    page.expect(LIT, [first])
    for selector in ["#active-states", "#events", "#variables", "#tags", "#history", "#instances"]:
        page.expect(selector, first)
    page.send(first)
    page.expect(LIT, [list(HOSTILE_NAMES)[1]])
    page.click("#show-outline")
    page.expect("#outline-rows", first)
    assert len(page.driver.find_elements(By.TAG_NAME, "img")) == 1  # The logo.


def test_counts_are_live_and_a_state_filters_the_list(hive, inspect, page):
    page.open(inspect(hive))
    page.expect("#diagram .count[visibility='visible']", ["120"])
    hive.cli("send", "door-7", "open")
    page.expect("#diagram .count[data-of='state-1']", ["119"])
    page.click("#diagram [aria-label^='opening,']")
    page.expect(LISTED, ["door-7"])


def test_a_parallel_state_counts_each_instance_once(hive, inspect, page):
    hive.cli("create", "quest", "quest-1")
    hive.cli("send", "quest-1", "accept")
    page.open(inspect(hive), instance="quest-1")
    page.expect(LIT, ["active (parallel)", "herbs", "wolf", "gathering", "hunting"])
    page.expect("#diagram .count[visibility='visible']", ["1"] * 5)
    page.expect(TAKEN, "accept")
    hive.cli("send", "quest-1", "killed", '{"enemy": "wolf"}')
    page.expect(TAKEN, "killed")
    assert len(page.texts(TAKEN)) == 1


def test_the_list_has_pages_and_filters(hive, inspect, page):
    for event in ["open", "fully-open", "close", "obstacle"] + [
        "fully-open",
        "close",
        "obstacle",
    ] * 3:
        hive.cli("send", "door-9", event)
    page.open(inspect(hive), definition="elevator-door")
    seen = set()
    for total in [50, 100, 120]:
        wait_for(lambda: seen.update(page.texts(LISTED)) or len(seen) == total, "a page")  # noqa: B023
        page.driver.execute_script("document.getElementById('next-page').click()")
    page.click("#fleet-tags [data-key='needs-service'] a")
    page.expect(LISTED, ["door-9"])
    page.find("#filter-state").send_keys("stuk")
    page.expect("#list-note", "stuck")


def test_an_instance_shows_variables_timers_tasks_and_tags(hive, inspect, page):
    hive.cli("create", "guard", "guard-1", "--vars", '{"enemyDistance": 1}')
    page.open(inspect(hive), instance="guard-1")
    page.expect(LIT, ["combat", "melee"])
    page.expect("#tasks", "Attack #")
    page.expect("#tags", "hostile")
    page.expect("#timers", "in 5.0s")
    hive.cli("advance", "2s")
    page.expect("#timers", "in 3.0s")
    page.find("#event-data").send_keys('{"damage": 25')
    page.send("hit")
    page.expect("#outcome", "must be a JSON object")
    page.find("#event-data").send_keys("}")
    page.send("hit")
    page.expect("#variables", "hp75")
    page.expect("#history .cause", "event hit(damage = 25)")


def test_a_behavior_tree_lights_the_way_to_its_running_leaf(hive, inspect, page):
    hive.cli("create", "enemy", "enemy-1", "--vars", '{"hp": 5}')
    hive.cli("advance", "100ms")
    page.open(inspect(hive), instance="enemy-1")
    page.expect(LIT, ["Repeat", "ForceSuccess", "ReactiveFallback", "Sequence", "Retreat"])


def test_it_works_by_keyboard(hive, inspect, page):
    page.open(inspect(hive))
    page.expect(LISTED, "door-")
    page.press("/", "door-17", Keys.ENTER)
    page.expect(LIT, ["closed"])
    page.tab_to("open")
    page.press(Keys.ENTER)
    page.expect(LIT, ["opening"])
    wait_for(lambda: len(page.texts(LISTED)) == 50, "the list to drop the id that was typed")
    page.press(Keys.ESCAPE)
    page.expect("#fleet-total", ["120"])
    page.press(Keys.ARROW_DOWN, Keys.ENTER)
    page.expect("#instance-id", [page.texts(LISTED)[1]])


def test_the_diagram_pans_zooms_and_fits(hive, inspect, page):
    page.open(inspect(hive))
    shape = page.find("#diagram .state")
    fitted = shape.rect
    page.find("#diagram").send_keys("+")
    assert shape.rect["width"] > fitted["width"] * 1.2
    left = shape.rect["x"]
    page.actions().drag_and_drop_by_offset(shape, 80, 0).perform()
    assert shape.rect["x"] == pytest.approx(left + 80, abs=1)
    assert "state=" not in page.driver.current_url
    page.click("#zoom-fit")
    assert shape.rect == pytest.approx(fitted, abs=1)


def test_it_reconnects_to_the_server_and_to_the_cli(hive, inspect, page):
    inspector = inspect(hive)
    page.open(inspector, instance="door-1")
    page.expect(LIT, ["closed"])
    hive.process.kill()
    page.expect("#connection", "Reconnecting")
    hive.start()
    hive.cli("send", "door-1", "open")
    page.expect(LIT, ["opening"])
    assert inspector.process.stop() == 0
    page.expect("#connection", "is not running")
    hive.cli("send", "door-1", "fully-open")
    inspector.start()
    page.expect(LIT, ["open"])
    page.expect("#connection", "Live")
    page.expect("#history .cause", ["event fully-open", "event open", "create"])


def test_the_key_leaves_the_address_and_is_needed(hive, inspect, page):
    page.open(inspect(hive), instance="door-1")
    page.expect(LIT, ["closed"])
    assert "key" not in page.driver.current_url
    page.driver.refresh()
    page.expect(LIT, ["closed"])
    page.driver.execute_script("localStorage.clear()")
    page.expect("#connection", "open the whole link")


def test_a_huge_chart_is_drawn_around_the_instance(hive, inspect, page, tmp_path):
    hive.cli("put", write_chart(tmp_path, "ring", ring_chart(10_000) | {"initial": "s5000"}))
    hive.cli("create", "ring", "ring-1")
    page.open(inspect(hive), instance="ring-1")
    page.expect(LIT, ["s5000"])
    page.expect("#stage-note", "Showing 40 of 10,000 states")
    for _ in range(25):
        hive.cli("send", "ring-1", "next")
    page.expect(LIT, ["s5025"])
    page.click("#show-outline")
    page.expect("#outline-rows .active", "s5025")
    page.find("#outline-search").send_keys("s9999")
    page.expect(TITLES, ["s9999"])


def test_an_instance_that_is_deleted_says_so_and_keeps_its_history(hive, inspect, page):
    page.open(inspect(hive), instance="door-1")
    page.expect(LIT, ["closed"])
    hive.cli("delete", "door-1")
    page.expect("#instance-note", "door-1")
    page.expect("#history b", ["deleted", "→ closed"])
    page.expect(LIT, [])


def test_a_definition_with_cpp_nodes_has_an_outline(start_server, inspect, page, monkeypatch):
    usual = harness.server_command
    program = harness.BIN / "custom-nodes-server"
    monkeypatch.setattr(harness, "server_command", lambda **flags: [program, *usual(**flags)[1:]])
    server = start_server(clock="manual")
    server.cli("put", EXAMPLES / "custom-nodes" / "satellite.yaml")
    state = server.cli_json("create", "satellite", "sputnik")["states"]
    page.open(inspect(server), instance="sputnik")
    page.expect("#stage-note", "needs C++ that only its server has")
    page.expect(LIT, state)


def test_a_command_that_got_no_answer_goes_once_when_it_is_tried_again(start_server, inspect, page):
    server = start_server(definitions=harness.MACHINES)
    server.cli("create", "counter", "tally")
    page.open(inspect(server), instance="tally")
    page.expect(LIT, ["counting"])
    # The first answer is lost on its way back.
    page.driver.execute_script("""
        const real = fetch;
        fetch = async (path, options) => {
            const response = await real(path, options);
            if (path !== "api/command") return response;
            fetch = real;
            throw new TypeError("lost");
        }""")
    page.send("add")
    page.expect("#outcome", "No answer")
    page.send("add")
    page.expect("#outcome", ["Sent add."])
    assert server.cli_json("get", "tally")["variables"]["count"] == 1


def test_stepping_back_goes_past_the_first_page_of_history(start_server, inspect, page, pb):
    server = start_server(definitions=harness.MACHINES)
    server.cli("create", "counter", "tally")
    add = pb.Command(instance_id="tally", event=pb.Event(name="add"))
    server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=[add] * 250))
    page.open(inspect(server), instance="tally")
    page.expect("#history", "r251")
    page.click("#history li:last-child a")
    page.expect("#instance-age", "revision 152")
    page.click("#step-back")
    page.expect("#variables li:first-child", ["count150"])
    page.expect("#history [aria-current='true']", "r151")
    page.click("#earlier-changes")
    page.expect("#instance-age", "revision 101")


def test_a_move_counts_for_the_arrows_that_could_have_made_it(hive, inspect, page, tmp_path):
    regions = {name: {"initial": "first", "states": {"first": {}}} for name in ["left", "right"]}
    regions["left"]["states"]["first"] = {"on": {"quit": "#idle"}}
    states = {
        "idle": {"id": "idle", "on": {"go": "busy"}},
        "busy": {"type": "parallel", "states": regions, "on": {"abort": "idle"}},
    }
    hive.cli("put", write_chart(tmp_path, "split", {"initial": "idle", "states": states}))
    page.open(inspect(hive), definition="split")
    moves = [
        {"from": "idle", "to": "busy.left.first", "rate": 3},
        {"from": "idle", "to": "busy.right.first", "rate": 3},
        {"from": "busy.left.first", "to": "idle", "rate": 2},
    ]
    script = """
        const modules = ["api", "arrows", "state_tree"].map((name) => import(`./${name}.js`));
        return Promise.all(modules).then(async ([{call}, arrows, {StateTree}]) => {
            const machine = await call("machine", {name: "split"});
            const rates = arrows.arrowRates(new StateTree(machine), arguments[0]);
            return machine.arrows.map((arrow) =>
                [arrow.triggers, arrows.formatArrowRate(rates.get(arrows.arrowKey(arrow)))]);
        })"""
    rates = dict(page.driver.execute_script(script, moves))
    assert rates == {"go": "3/s", "abort": "≤ 2/s", "quit": "≤ 2/s"}


def test_a_scoped_token_sees_and_changes_only_its_own(start_server, inspect, page, tmp_path):
    admin, roads = "admin-0123456789abcdef", "roads-0123456789abcdef"
    tokens = tmp_path / "tokens"
    scope = "definitions=elevator-door,traffic-* ids=eu/"
    tokens.write_text(f"admin {admin} name=ops\nwrite {roads} name=roads {scope}\n")
    server = start_server(clock="manual", definitions=EXAMPLES, tokens=tokens)
    for new in [("elevator-door", "eu/door"), ("elevator-door", "us/door"), ("quest", "eu/quest")]:
        harness.run(*server.cli_command("create", *new), STATEHIVE_TOKEN=admin)
    page.open(inspect(server, STATEHIVE_TOKEN=roads))
    page.expect("#caller", ["roads · write · elevator-door, traffic-* · ids eu/…"])
    page.expect("#definitions a", ["elevator-door1", "traffic-light0"])
    page.expect(LISTED, ["eu/door"])
    page.expect("#rates-note", "outside this token's scope")
    page.click("#instances a")
    page.send("open")
    page.expect("#history .cause", ["event open by roads", "create by ops"])
    page.expect(TAKEN, "open")
    page.click("#step-back")
    page.expect(LIT, ["closed"])
    for foreign in ["us/door", "eu/quest"]:
        page.type("#filter-id", foreign)
        page.expect("#list-note", ["No instance matches."])
        page.press(Keys.ENTER)
        page.expect("#instance-id", [foreign])
        page.expect("#instance-note", "scope")
        assert page.texts("#history li, #actions") == []
        page.expect(LISTED, ["eu/door"])


def test_a_rollout_is_followed_to_its_end(start_server, inspect, page, tmp_path):
    server = start_server()
    server.cli("put", write_chart(tmp_path, "lamp", chain_chart(["dark", "dim"])))
    canary = write_chart(tmp_path, "lamp", chain_chart(["dark", "bright"]))
    server.cli("put", canary, "--canary", "5%")
    page.open(inspect(server))
    # With no instances, it is the stable version that is drawn.
    page.expect("#versions .name", ["All versions", "v1", "v2, canary at 5%"])
    page.expect(TITLES, ["dark", "dim"])
    server.cli("create", "lamp", "lamp-1", "--version", 2)
    page.click("#instances a")
    page.expect(TITLES, ["dark", "bright"])
    server.cli("rollback", "lamp", "--no-migrate")
    page.expect("#definition-kind", ["v2 statechart, withdrawn"])
    server.cli("migrate", "--definition", "lamp")
    page.expect(TITLES, ["dark", "dim"])
    page.expect("#history li:first-child", "now on v1")
    page.click("#step-back")
    page.expect(TITLES, ["dark", "bright"])


def test_a_server_with_no_definitions_says_what_to_do(start_server, inspect, page):
    server = start_server()
    page.open(inspect(server))
    page.expect("#no-definitions", "statehive put FILE")
    server.cli("put", EXAMPLES / "traffic-light.yaml")
    page.expect(TITLES, ["green", "yellow", "red"])
    page.expect("#no-definitions", [])
