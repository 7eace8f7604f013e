"""The inspector's page, in headless Chromium. test_inspector_http.py has who may call it."""

import os
import urllib.parse

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

import harness
from harness import EXAMPLES, require_tool, wait_for
from views import HOSTILE_NAMES, Inspector, chain_chart, ring_chart, write_chart

CHROMIUM_FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-dev-shm-usage",
    "--window-size=1400,900",
]
LIT = "#diagram .state.active text:first-of-type"
TITLES = "#diagram .state text:first-of-type"
LISTED = "#instances a span:first-child"


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, inspector, **route):
        self.driver.get(f"{inspector.link}&{urllib.parse.urlencode(route)}")

    def texts(self, selector):
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((element) => element.checkVisibility()).map((element) => element.textContent)"""
        return self.driver.execute_script(script, selector)

    def expect(self, selector, wanted):
        """Waits for the elements' texts to be a list, or for one of them to contain a string."""

        def holds():
            texts = self.texts(selector)
            return texts == wanted if isinstance(wanted, list) else wanted in "\n".join(texts)

        try:
            wait_for(holds, selector)
        except AssertionError:
            pytest.fail(f"{selector} has {self.texts(selector)}, and not {wanted!r}")

    def find(self, selector):
        return wait_for(lambda: self.driver.find_elements(By.CSS_SELECTOR, selector), selector)[0]

    def send(self, event):
        self.find(f"#events [data-key='{event}'][aria-disabled='false']").click()

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def tab_to(self, text):
        for _ in range(60):
            self.press(Keys.TAB)
            if self.driver.switch_to.active_element.text == text:
                return
        pytest.fail(f"Tab never reaches {text}")


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    require_tool("dot")
    options = webdriver.ChromeOptions()
    options.binary_location = require_tool("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in [*CHROMIUM_FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(service=Service(require_tool("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def page(driver):
    """Fails a test in which a script threw, or the Content-Security-Policy blocked something."""
    yield Page(driver)
    driver.get("about:blank")
    assert [entry for entry in driver.get_log("browser") if entry["source"] != "network"] == []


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
    page.find("#definitions [data-key='elevator-door'] a").click()
    page.expect("#fleet-total", ["51"])
    page.find("#filter-id").send_keys("lob")
    page.expect(LISTED, ["lobby"])
    page.find("#instances a").click()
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
    page.find("#show-outline").click()
    page.expect("#outline-rows", first)
    assert len(page.driver.find_elements(By.TAG_NAME, "img")) == 1  # The logo.


def test_counts_are_live_and_a_state_filters_the_list(hive, inspect, page):
    page.open(inspect(hive))
    page.expect("#diagram .count[visibility='visible']", ["120"])
    hive.cli("send", "door-7", "open")
    page.expect("#diagram .count[data-of='state-1']", ["119"])
    page.find("#diagram [aria-label^='opening,']").click()
    page.expect(LISTED, ["door-7"])


def test_a_parallel_state_counts_each_instance_once(hive, inspect, page):
    hive.cli("create", "quest", "quest-1")
    hive.cli("send", "quest-1", "accept")
    page.open(inspect(hive), instance="quest-1")
    page.expect(LIT, ["active (parallel)", "herbs", "wolf", "gathering", "hunting"])
    page.expect("#diagram .count[visibility='visible']", ["1"] * 5)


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
    page.find("#fleet-tags [data-key='needs-service'] a").click()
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
    page.find("summary").click()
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
    webdriver.ActionChains(page.driver).drag_and_drop_by_offset(shape, 80, 0).perform()
    assert shape.rect["x"] == pytest.approx(left + 80, abs=1)
    assert "state=" not in page.driver.current_url
    page.find("#zoom-fit").click()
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


def test_a_read_only_token_is_refused_at_a_button(start_server, inspect, page, tmp_path):
    reader, writer = "r" * 16, "w" * 16
    (tmp_path / "tokens").write_text(f"read {reader}\nwrite {writer}\n")
    (tmp_path / "writer").write_text(writer)
    server = start_server(definitions=EXAMPLES, tokens=tmp_path / "tokens")
    server.cli("--token-file", tmp_path / "writer", "create", "elevator-door", "door-1")
    page.open(inspect(server, STATEHIVE_TOKEN=reader), instance="door-1")
    page.send("open")
    page.expect("#outcome", "Refused: ")
    page.expect("#outcome", "write")
    page.expect(LIT, ["closed"])


def test_a_huge_chart_is_drawn_around_the_instance(hive, inspect, page, tmp_path):
    hive.cli("put", write_chart(tmp_path, "ring", ring_chart(10_000) | {"initial": "s5000"}))
    hive.cli("create", "ring", "ring-1")
    page.open(inspect(hive), instance="ring-1")
    page.expect(LIT, ["s5000"])
    page.expect("#stage-note", "Showing 40 of 10,000 states")
    for _ in range(25):
        hive.cli("send", "ring-1", "next")
    page.expect(LIT, ["s5025"])
    page.find("#show-outline").click()
    page.expect("#outline-rows .active", "s5025")
    page.find("#outline-search").send_keys("s9999")
    page.expect("#outline-rows span:first-child", ["s9999"])


def test_without_graphviz_there_is_an_outline(hive, inspect, page, tmp_path):
    page.open(inspect(hive, PATH=str(tmp_path)), instance="door-1")
    page.expect("#stage-note", "apt install graphviz")
    page.send("open")
    page.expect("#outline-rows .active span:first-child", ["opening"])


def test_an_instance_is_drawn_on_its_own_version(hive, inspect, page, tmp_path):
    hive.cli("put", write_chart(tmp_path, "ring", ring_chart(2)))
    hive.cli("create", "ring", "ring-1")
    hive.cli("put", write_chart(tmp_path, "ring", ring_chart(3)))
    page.open(inspect(hive), instance="ring-1")
    page.expect(TITLES, ["s0", "s1"])
    page.find("#close-instance").click()
    page.expect(TITLES, ["s0", "s1", "s2"])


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
    page.expect("#outline-rows .active span:first-child", state)


def test_a_server_with_no_definitions_says_what_to_do(start_server, inspect, page):
    server = start_server()
    page.open(inspect(server))
    page.expect("#no-definitions", "statehive put FILE")
    server.cli("put", EXAMPLES / "traffic-light.yaml")
    page.expect(TITLES, ["green", "yellow", "red"])
    page.expect("#no-definitions", [])
