"""What an operator does in the inspector. Each test runs on every kind of site in sites.py."""

import re

from selenium.webdriver.common.keys import Keys

from browser import COUNTS, LISTED, LIT, TAKEN, TITLES
from harness import wait_for
from views import chain_chart, ring_chart

# Its timer fails while it has no sensor.
METER = """
context: {sensor: {level: 1}, level: 0}
initial: warming
states:
  warming: {after: {1ms: {target: reading, do: level = sensor.level}}}
  reading: {}
"""
LIFT = """
context: {load: 0}
initial: idle
on: {weigh: {do: load = event.data.kg}}
states:
  idle: {on: {call: [{if: load <= 630, target: moving}, {target: overloaded}]}}
  moving: {on: {arrive: idle}}
  overloaded: {}
"""
# A restart and a fault each make a move that an arrow could have made.
PUMP = """
context: {sensor: null, level: 0}
initial: stopped
onFault: broken
states:
  stopped: {on: {start: running, probe: probing}}
  running: {on: {stop: stopped}}
  probing: {on: {break: broken}, after: {1ms: {target: broken, do: level = sensor.level}}}
  broken: {}
"""
TILL = """
context: {total: 0, sales: 0}
initial: open
states:
  open: {on: {sell: {do: "total += event.data?.cents ?? 0; sales += 1"}}}
"""
TEAM = """
initial: playing
states:
  playing: {entry: {do: "for (const name of ['ann', 'bob']) spawn('member', name)"}}
"""
MEMBER = "{initial: fit, states: {fit: {on: {hit: out}}, out: {type: final}}}"


def expect_taken(page, *events):
    page.expect_that(
        lambda: [text.split()[0] for text in page.texts(TAKEN)],
        lambda got: got == list(events),
        f"the arrows {events} to be lit",
    )


def expect_counts(page, *counts):
    page.expect_that(
        lambda: [text for text in page.texts(COUNTS) if text != "0"],
        lambda got: got == [str(count) for count in counts],
        f"the counts {counts}",
    )


def expect_no_way_to_write(page):
    page.expect("#caller", ["read"])
    page.expect("#role-note", "may only read")
    page.expect("#history .cause", "create by ops")
    assert set(page.each("#actions button", "element.ariaDisabled")) == {"true"}
    assert page.texts("#instance-body input:not([type='checkbox'])") == []


def test_a_faulted_instance_is_found_and_repaired(site, page):
    site.put("meter", METER)
    site.cli("create", "meter", "meter", "--count", 120)
    site.cli("create", "meter", "meter-cellar", "--vars", '{"sensor": null}')
    site.await_status("meter-cellar", "faulted")
    page.open(site.inspector, definition="meter")
    page.expect("#definitions [data-key='meter']", "1 faulted of 121")
    page.click("#fleet-statuses [data-key='faulted'] a")
    page.expect(LISTED, ["meter-cellar"])
    page.click("#instances a")
    page.expect("#instance-status", ["faulted"])
    page.expect("#instance-note", "level")
    if not site.may_write:
        expect_no_way_to_write(page)
        page.find("#resume").send_keys(Keys.ENTER)
        assert site.get("meter-cellar")["status"] == "RUN_STATUS_FAULTED"
        return
    page.click("#variables li:last-child")
    page.type("#variable-value", '{"level": 7}', Keys.ENTER)
    page.expect("#outcome", ["Set sensor."])
    page.click("#resume")
    page.expect(LIT, ["reading"])
    page.expect("#variables", "level7")
    page.type("#reason", "a new cable")
    page.click("#pause")
    page.expect("#instance-status", ["paused"])
    assert site.get("meter-cellar")["statusReason"] == "a new cable"
    page.driver.execute_script("confirm = (question) => question.includes('meter-cellar')")
    page.click("#restart")
    page.expect("#history .cause", "control restart")
    page.expect("#variables", "sensornull")


def test_each_version_has_its_own_diagram_and_counts(site, page):
    site.put("lamp", chain_chart(["dark", "dim"]))
    site.cli("create", "lamp", "old-lamp", "--count", 10)
    for number in [1, 2, 3]:
        site.cli("send", f"old-lamp-{number}", "dark")
    site.put("lamp", chain_chart(["dim", "bright"]), canary_percent=5)
    site.cli("create", "lamp", "new-lamp", "--count", 2, "--version", 2)
    page.open(site.inspector, definition="lamp")
    page.expect("#versions li", ["All versions12", "v110", "v2, canary at 5%2"])
    page.expect(TITLES, ["dark", "dim"])
    page.expect("#definition-kind", ["v1 statechart"])
    expect_counts(page, 7, 3)
    page.click("#versions [data-key='2'] a")
    page.expect(TITLES, ["dim", "bright"])
    page.expect("#definition-kind", ["v2 statechart"])
    expect_counts(page, 2)
    page.expect("#fleet-total", ["2"])
    page.expect(LISTED, ["new-lamp-1", "new-lamp-2"])
    # An instance is drawn on its own version, whichever was chosen.
    page.type("#filter-id", "old-lamp-1", Keys.ENTER)
    page.expect(TITLES, ["dark", "dim"])
    page.expect(LIT, ["dim"])


def test_on_a_phone_an_opened_instance_shows_its_header(site, page):
    site.put("phone", ring_chart(30))
    site.cli("create", "phone", "phone", "--count", 50)
    page.resize(390, 700)
    page.open(site.inspector, definition="phone")
    page.expect(LISTED, "phone-50")
    page.expect(TITLES, "s29")
    page.click("#instances [data-key='phone-50'] a")
    page.expect_in_view("#instance-id", "phone-50")
    page.expect_in_view(LIT, "s0", frame="main")
    # Now the list is at the foot of the page.
    page.expect("#history .cause", "create")
    page.click("#instances [data-key='phone-49'] a")
    page.expect_in_view("#instance-id", "phone-49")
    assert page.each("html", "element.scrollWidth <= element.clientWidth") == [True]


def test_a_list_follows_its_filter_or_says_that_it_is_held(site, page):
    site.put("gate", ring_chart(2))
    site.cli("create", "gate", "gate", "--count", 2)
    page.open(site.inspector, definition="gate", state="s0")
    page.expect(LISTED, ["gate-1", "gate-2"])
    page.point_at("#instances a")
    page.expect("#list-state", ["Held"])
    site.cli("send", "gate-1", "next")
    page.expect("#instances .gone", ["gate-1s1"])
    # A click leaves the focus in the list, which must not hold it.
    page.find("#instances [data-key='gate-2'] a").click()
    page.point_at("header")
    page.expect(LISTED, ["gate-2"])
    page.expect("#list-state", ["1"])
    page.expect("#instance-id", ["gate-2"])
    page.press(Keys.ESCAPE)
    page.expect("#list-state", ["Held"])


def test_no_arrow_lights_after_a_restart_or_a_fault(site, page):
    site.put("pump", PUMP)
    site.cli("create", "pump", "pump")
    site.cli("send", "pump", "start")
    page.open(site.inspector, instance="pump")
    expect_taken(page, "start")
    for command, state, reason in [
        (["restart", "pump"], "stopped", "nothing to decide"),
        (["send", "pump", "probe"], "broken", "the step failed"),
    ]:
        site.cli(*command)
        page.expect(LIT, [state])
        page.expect("#history li:first-child b", f"→ {state}")
        # Arrows are lit from this answer, so once it shows, none is still to come.
        page.click("#history li:first-child summary")
        page.expect("#history li:first-child pre", reason)
        assert page.texts(TAKEN) == []


def test_a_send_shows_as_pending_and_goes_once_with_its_data(site, page):
    site.put("till", TILL)
    site.cli("create", "till", "till", "--count", 2)
    page.open(site.inspector, instance="till-1")
    page.expect(LIT, ["open"])
    if not site.may_write:
        expect_no_way_to_write(page)
        page.find("#events button").send_keys(Keys.ENTER)
        assert site.get("till-1")["revision"] == "1"
        return
    page.type("#event-data", '{"cents": 250}')
    site.inspector.process.freeze()
    try:
        page.actions().double_click(page.find("#events button")).perform()
        page.expect("#outcome", ["Sending sell…"])
        page.find("#events button[aria-disabled='true']").click()
    finally:
        site.inspector.process.thaw()
    page.expect("#outcome", ["Sent sell."])
    assert site.get("till-1")["variables"] == {"total": 250, "sales": 1}
    assert page.value("#event-data") == ""

    page.type("#event-data", '{"cents": 9}')
    page.click("#instances [data-key='till-2'] a")
    page.expect("#instance-id", ["till-2"])
    page.send("sell")
    page.expect("#outcome", ["Sent sell."])
    # The answer may come between the two halves of a double click.
    page.click("#events button", count=2)
    page.type("#event-data", '{"cents": 5}')
    page.send("sell")
    page.expect("#variables", "total5")
    assert site.get("till-2")["variables"] == {"total": 5, "sales": 2}


def test_the_id_box_finds_any_instance(site, page):
    for name in ["fox", "hen"]:
        site.put(name, chain_chart([f"{name}-asleep"]))
        site.cli("create", name, f"{name}-1")
    page.open(site.inspector, definition="fox", state="fox-asleep")
    page.expect(LISTED, ["fox-1"])
    page.type("#filter-id", "hen-1 ")
    page.expect("#instances a", ["hen-1hen: hen-asleep"])
    page.press(Keys.ENTER)
    page.expect("#instance-id", ["hen-1"])
    page.expect(LIT, ["hen-asleep"])
    page.expect("#definition-name", ["hen"])


def test_a_large_definition_opens_readable(site, page):
    site.put("long", ring_chart(100))
    site.put("far", ring_chart(100) | {"initial": "s0", "on": {"jump": ".s70"}})
    site.cli("create", "far", "far-1")
    site.cli("send", "far-1", "jump")
    leaves = [{"task": f"Job{number}"} for number in range(100)]
    site.put("wide", {"behaviorTree": {"Sequence": leaves}})
    for definition, first in [("wide", "Sequence"), ("far", "s70"), ("long", "s0")]:
        page.open(site.inspector, definition=definition)
        page.expect("#definition-name", [definition])
        page.expect_in_view(TITLES, first, frame="main")
    page.press(Keys.TAB)  # From now on, focus counts as the keyboard's.
    page.each("#diagram [aria-label^='s90,'], #outline a[title^='s90 ']", "element.focus()")
    page.expect_in_view(TITLES, "s90", frame="main")


def test_names_keep_their_direction_and_their_ends_and_history_has_dates(site, page):
    closed, opened = "סגור", "פתוח"
    long_id = "eu/" + "warehouse-" * 20 + "dock-17"
    site.put("dock", chain_chart([closed, opened]))
    site.cli("create", "dock", long_id)
    site.cli("send", long_id, closed)
    page.open(site.inspector, instance=long_id)
    page.expect("#history li:first-child b", [f"{closed} → {opened}"])
    lefts = page.each("#history li:first-child b bdi", "element.getBoundingClientRect().left")
    assert len(lefts) == 2
    assert lefts[0] < lefts[1]
    assert re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", page.texts("#history time")[0])
    page.expect_in_view("#instances .end", "-dock-17", frame=".name")
    page.expect_in_view("#instance-id", long_id, frame="aside")


def test_history_is_stepped_through_on_the_diagram(site, page):
    site.put("lift", LIFT)
    site.cli("create", "lift", "lift-past")
    for event in [["call"], ["arrive"], ["weigh", '{"kg": 700}'], ["call"]]:
        site.cli("send", "lift-past", *event)
    page.open(site.inspector, instance="lift-past")
    page.expect(LIT, ["overloaded"])
    page.click("#step-back")
    page.expect("#instance-age", "As it was at revision 4")
    page.expect(LIT, ["idle"])
    page.expect("#variables", ["load700"])
    expect_taken(page, "arrive")
    assert page.texts("#actions") == []
    page.press("[", "[")
    page.expect(LIT, ["moving"])
    page.expect("#variables", ["load0"])
    expect_taken(page, "call")
    page.driver.refresh()
    page.expect(LIT, ["moving"])
    page.click("#step-on")
    page.expect("#instance-age", "revision 3")
    page.click("#step-now")
    page.expect(LIT, ["overloaded"])


def test_any_change_says_why(site, page):
    site.put("lift", LIFT)
    site.cli("create", "lift", "lift-why")
    for event in [["weigh", '{"kg": 700}'], ["call"], ["weigh", '{"kg": 0}']]:
        site.cli("send", "lift-why", *event)
    page.open(site.inspector, instance="lift-why")
    page.click("#history li:nth-child(2) summary")
    page.expect("#history pre", '"load <= 630" is false, with load = 700')
    page.expect("#history pre", "won: idle --call--> overloaded")


def test_parents_and_children_lead_to_each_other(site, page):
    site.put("member", MEMBER)
    site.put("team", TEAM)
    site.cli("create", "team", "team")
    wait_for(lambda: len(site.cli("list", "--parent", "team")) == 2, "the children")
    site.cli("send", "bob", "hit")
    page.open(site.inspector, instance="team")
    page.expect("#family .name", ["ann", "List all its children"])
    page.click("#family [data-key='children'] a")
    page.expect("#instances a", ["annmember: fit", "bobmember: (succeeded)"])
    page.click("#family [data-key='child ann'] a")
    page.expect(LIT, ["fit"])
    page.click("#family [data-key='parent team'] a")
    page.expect(LIT, ["playing"])


def test_the_list_is_filtered_by_an_expression(site, page):
    site.put("crate", LIFT)
    site.cli("create", "crate", "crate", "--count", 60)
    site.cli("send", "crate-42", "weigh", '{"kg": 700}')
    page.open(site.inspector, definition="crate")
    page.type("#filter-where", "load > 630")
    page.expect(LISTED, ["crate-42"])
    page.type("#filter-where", "laod > 630")
    page.expect("#list-note", "laod")
    page.expect(LISTED, [])


def test_arrows_show_a_fleets_rates(site, page):
    states = {"dark": {"after": {"100ms": "lit"}}, "lit": {"after": {"100ms": "dark"}}, "dead": {}}
    states["lit"]["on"] = {"smash": "dead"}
    site.put("beacon", {"initial": "dark", "states": states})
    site.cli("create", "beacon", "beacon", "--count", 4)
    page.open(site.inspector, definition="beacon")
    rate = """[element.dataset.of ?? element.closest("li").dataset.key, element.textContent]"""
    page.expect_that(
        lambda: dict(page.each("#diagram .rate, #outline .arrow .value", rate)),
        lambda got: (
            {arrow: bool(re.fullmatch(r"[\d.]+/s", text)) for arrow, text in got.items()}
            == {"arrow-1-2": True, "arrow-2-1": True, "arrow-2-3": False}
        ),
        "a rate on the two arrows that are taken",
    )
    page.expect("#fleet-moves .name", ["dark → lit", "lit → dark"])
    site.cli("broadcast", "delete", "--definition", "beacon")
