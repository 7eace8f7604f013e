"""`statehive verify`. tests/engine/verify compares it with random real runs."""

import importlib
import json
import re
import shutil
import textwrap

import pytest

from harness import BIN, EXAMPLES, ROOT, run

STATEHIVE = BIN / "statehive"
CODES = {"holds": 0, "violated": 1, "incomplete": 3}


def verify(file, verdict, *flags):
    output = run(STATEHIVE, "verify", file, "--json", *flags, code=CODES[verdict]).stdout
    result = json.loads(output.splitlines()[-1])
    assert result["verdict"] == verdict
    return result


def commands(result):
    trace = result["violations"][0]["trace"]
    return [line for line in trace if not line.lstrip().startswith("#")]


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="m.yaml"):
        (tmp_path / name).write_text(textwrap.dedent(text))
        return tmp_path / name

    return write_file


@pytest.fixture
def refute(tmp_path):
    """Expects a violation whose counterexample fails under `statehive test`."""

    def expect_violation(file, *flags):
        scenario = tmp_path / "found" / "flaw.test.yaml"
        scenario.parent.mkdir(exist_ok=True)
        result = verify(file, "violated", "--counterexample", scenario, *flags)
        assert "0 passed, 1 failed" in run(STATEHIVE, "test", scenario, code=1).stdout
        assert "It fails" in run(STATEHIVE, "graph", scenario, "--format", "dot").stdout
        return result

    return expect_violation


# The timer of `left` is armed a moment after that of `right`, or at the same moment.
RACE = """
    type: parallel
    invariants: ["!(In('left.done') && In('right.timing'))"]
    states:
      right:
        initial: idle
        states: {idle: {on: {a: timing}}, timing: {after: {%s: done}}, done: {}}
      left:
        initial: idle
        states:
          idle: {on: {b: {if: "In('right.timing')", target: timing}}}
          timing: {after: {2s: done}}
          done: {}
"""


def test_time_is_exact_to_the_microsecond(write, refute):
    verify(write(RACE % "2s"), "holds")
    file = write(RACE % "2000001us")
    trace = commands(refute(file))
    assert trace == ["send a", "send b", "advance 2s"]
    assert "faulted" in run(STATEHIVE, "run", file, stdin="\n".join(trace)).stdout


@pytest.mark.outside_cases
def test_the_reported_crossings(refute):
    folder = ROOT.parent / "shared" / "cases" / "reported" / "safety"
    assert "walkNS.walk" in refute(folder / "crossing-flawed.yaml")["violations"][0]["message"]
    verify(folder / "crossing-sound.yaml", "holds")


VIOLATED = {
    "an event that the server would only refuse": (
        "{context: {n: 0}, invariants: [n < 3], on: {add: {do: n += 1}}}",
        ["send add"] * 3,
    ),
    "a value of event data": (
        """
        context: {n: 0}
        contextTypes: {n: {type: integer, maximum: 6}}
        events: {put: {n: {type: integer, minimum: 0, maximum: 7}}}
        on: {put: {do: n = event.data.n}}
        """,
        ['send put {"n":7}'],
    ),
    "two variables that are set at once": (
        """
        context: {a: false, b: false}
        initial: none
        states:
          none: {always: [{if: a && b, target: both}, {if: a || b, target: one}]}
          one: {type: final}
          both: {}
        verify: {set: [a, b], never: In('both')}
        """,
        ['set {"a":true,"b":true}'],
    ),
    "a task whose failure nothing handles": (
        "{initial: a, states: {a: {invoke: {src: Pay, onDone: b}}, b: {}}}",
        ["complete Pay failure"],
    ),
    "an output of a task": (
        """
        initial: a
        states:
          a: {invoke: {src: Pay, onDone: [{if: event.data.ok, target: b}, c], onError: b}}
          b: {}
          c: {}
        verify: {outputs: {Pay: [{ok: true}, {ok: false}]}, never: In('c')}
        """,
        ['complete Pay success {"ok":false}'],
    ),
    "an error that the fault state takes": (
        """
        context: {a: null}
        initial: up
        onFault: down
        states: {up: {after: {1s: {do: a.b.c = 1}}}, down: {}}
        """,
        ["advance 1s"],
    ),
    "timers that leave no time to pass": (
        "{initial: a, states: {a: {after: {0s: b}}, b: {after: {0s: a}}}}",
        ["advance 0s"],
    ),
    "one chance in a billion": (
        """
        initial: a
        states: {a: {on: {go: {if: random() < 0.000000001, target: b}}}, b: {}}
        verify: {never: In('b')}
        """,
        ["send go"],
    ),
    "a tag": (
        "{tagRules: {Wet: {}}, verify: {try: [tag Wet], never: hasTag('Wet')}}",
        ["tag +Wet"],
    ),
    "a dead end in which only an input changes": (
        """
        initial: a
        states: {a: {on: {go: {guard: ready, target: b}}}, b: {}}
        verify: {noDeadEnd: true}
        """,
        ["send go"],
    ),
    "an answer that comes too late": (
        """
        initial: idle
        states:
          idle: {on: {ask: busy}}
          busy: {after: {5s: idle}, on: {ask: {target: busy, reenter: true}}}
        verify: {leadsTo: {if: In('busy'), then: In('idle'), within: 7s}}
        """,
        None,
    ),
    "a behavior tree": (
        """
        context: {armed: false}
        behaviorTree: {Sequence: [{task: Aim}, {do: armed = true}, {wait: 1s}]}
        verify: {never: armed}
        """,
        ["tick", "complete Aim success", "tick"],
    ),
}


@pytest.mark.parametrize("name", VIOLATED)
def test_a_violation_has_a_shortest_trace_that_fails(write, refute, name):
    text, trace = VIOLATED[name]
    result = refute(write(text))
    assert trace in (None, commands(result))


COUNTER = "{context: {n: 0}, on: {go: {%s}}, verify: {%s}}"
INCOMPLETE = {
    'the variable "n" keeps growing': COUNTER % ("do: n += 1", ""),
    "a guard or other code reads it": COUNTER % ("if: n < 5, do: n += 1", "ignore: n"),
    "reads the clock": COUNTER % ("if: now() < 0, do: n = 1", ""),
    "uses random()": COUNTER % ("do: n = random()", ""),
    "under `events`": COUNTER % ("if: event.data.size > 3, do: n = 1", ""),
    "under `contextTypes`": COUNTER % ("do: n = 0", "set: n"),
    "declare it under `events`": """
        events: {go: {a: boolean}}
        on: {go: {if: event.data.b, actions: hello}}
        """,
    'the field "a" of the event "go" has too many': """
        events: {go: {a: number}}
        on: {go: {if: event.data.a > 3, actions: hello}}
        """,
    "reads dt": "{context: {n: 0}, systems: [{do: n = dt}]}",
    "takes endlessly many": "{on: {'*': {if: event.name == 'x', actions: hello}}}",
    "`verify.outputs`": """
        initial: a
        states: {a: {invoke: {src: A, onDone: {if: event.data.ok, target: b}, onError: b}}, b: {}}
        """,
    "is spawned": "{entry: {do: \"spawn('other', 'kid')\"}}",
    "keep growing": "{on: {go: {do: \"send('other', 'hello')\"}}, verify: {latency: 0s}}",
    "may keep growing": "{on: {go: {do: \"raise('x', null, {delay: '1s'})\"}}}",
    "holds for an instant": """
        initial: a
        states: {a: {after: {1s: b}}, b: {after: {0s: c}}, c: {}}
        verify: {never: In('b')}
        """,
    'the field "at.z"': """
        events: {go: {at: {properties: {x: boolean}}}}
        on: {go: {if: event.data.at.z, actions: hello}}
        """,
    "could not be played": """
        initial: a
        states: {a: {at: {'0 2 * * *': b}}, b: {}}
        verify: {never: In('b')}
        """,
}


@pytest.mark.parametrize("cause", INCOMPLETE)
def test_what_is_not_covered_is_named(write, cause):
    result = verify(write(INCOMPLETE[cause]), "incomplete", "--max-depth", "12")
    assert [gap for gap in result["notCovered"] if cause in gap]
    assert result["neverReached"] == []


@pytest.mark.parametrize("limit", [("--max-time", "50ms"), ("--max-memory", "100KB")])
def test_each_limit_names_what_grows(write, limit):
    file = write("{context: {log: '', on: true}, on: {a: {do: log += 'a'}, b: {do: log += 'b'}}}")
    (gap,) = verify(file, "incomplete", *limit)["notCovered"]
    assert limit[0] in gap
    assert '"log" keeps growing' in gap


def test_the_clock_may_go_into_a_variable_that_is_left_out(write):
    file = write(COUNTER % ("do: \"n += now() + random(); emit('seen', {n})\"", "ignore: n"))
    assert verify(file, "holds")["states"] == 1


def test_an_assumption_rules_out_a_command_and_is_listed(write):
    text = """
        initial: shut
        states: {shut: {on: {go: moving}}, moving: {on: {open: {target: loose}}}, loose: {}}
        verify: {never: In('loose'), assume: [{never: send %s, while: In('moving')}]}
        """
    result = verify(write(text % "open"), "holds")
    assert any("no `send open` comes while" in line for line in result["heldFixed"])
    assert [line.split(": ")[1] for line in result["neverReached"]] == [
        "the transition moving --open--> loose",
        "the state loose",
    ]
    said = run(STATEHIVE, "verify", write(text % "opne"), code=1).stderr
    assert re.search(r'm.yaml:4:\d+: .*did you mean "send open"', said)


def test_a_condition_that_cannot_be_reached_is_a_violation(write):
    text = "{context: {n: 0}, on: {go: {do: n = (n + 2) %% 6}}, verify: {reach: n == %d}}"
    verify(write(text % 4), "holds")
    assert "never reached" in verify(write(text % 3), "violated")["violations"][0]["message"]


def test_a_pause_is_tried_only_when_asked_for(write, refute):
    file = write("""
        initial: a
        states: {a: {after: {5s: b}}, b: {}}
        verify: {leadsTo: {if: In('a'), then: In('b'), within: 5s}}
        """)
    assert any("never pause" in line for line in verify(file, "holds")["heldFixed"])
    assert commands(refute(file, "--try", "pause")) == ["pause", "advance 6s"]


def test_scxml_takes_its_verify_key_from_a_with_file(write, refute):
    rules = write("verify: {never: In('on')}", "rules.yaml")
    chart = write(
        """<scxml xmlns="http://www.w3.org/2005/07/scxml">
          <state id="off"><onentry><send event="wake" delay="3s"/></onentry>
            <transition event="wake" target="on"/></state><state id="on"/></scxml>""",
        "chart.scxml",
    )
    refute(chart, "--with", rules)


def test_messages_of_two_senders_come_in_any_order_and_those_of_one_in_order(write, refute):
    write("{id: relay, on: {pass: {do: \"send('sink', 'second')\"}}}", "relay.yaml")
    write(
        "{id: sink, initial: a, states: {a: {on: {first: b, second: bad}}, b: {}, bad: {}}}",
        "sink.yaml",
    )
    scenario = write(
        """
        definition: [relay.yaml, sink.yaml, source.yaml]
        setup:
          - {create: relay}
          - {create: sink, definition: sink}
          - {create: source, definition: source}
        verify: {assume: {never: send}, never: {sink: In('bad')}}
        """,
        "all.test.yaml",
    )
    source = "{id: source, entry: {do: \"send('sink', 'first'); send(%s)\"}}"
    write(source % "'sink', 'second'", "source.yaml")
    verify(scenario, "holds")
    write(source % "'relay', 'pass'", "source.yaml")
    assert commands(refute(scenario))[-1] == "sink: deliver second from relay"


@pytest.mark.parametrize(
    ("file", "old", "new", "last_command"),
    [
        ("light", "event.sender == controller", "'true'", "ew: send go"),
        ("controller", "initial: starting", "initial: north-south", "crossing: restart"),
    ],
)
def test_the_crossing_needs_both_of_its_safeguards(tmp_path, refute, file, old, new, last_command):
    shutil.copytree(EXAMPLES / "crossing", tmp_path / "crossing")
    shutil.copytree(EXAMPLES / "tests", tmp_path / "tests")
    path = tmp_path / "crossing" / f"{file}.yaml"
    text = path.read_text().replace(old, new)
    path.write_text(text.replace("eastWestOpen: true", "eastWestOpen: false"))
    assert last_command in commands(refute(tmp_path / "tests" / "crossing.test.yaml"))


def test_the_answer_is_the_same_on_any_number_of_threads(write, bench):
    models = bench("models")
    for model, code in [(models.philosophers(8), 1), (models.fischer(5, 2), 0)]:
        file = write(models.as_statechart(model), "m.json")
        outputs = {
            run(STATEHIVE, "verify", file, "--threads", count, code=code).stdout
            for count in (1, 2, 7)
        }
        assert len(outputs) == 1


@pytest.fixture
def bench(monkeypatch):
    """Imports a module of bench/."""
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module


@pytest.mark.skipif(shutil.which("spin") is None, reason="needs spin")
@pytest.mark.parametrize(
    ("name", "arguments", "errors", "states"),
    [
        ("two_phase_commit", {"count": 4}, 0, 6**4 + 4**4 + 2**4),
        ("philosophers", {"count": 5}, 2, 3**5),
        ("peterson", {}, 0, None),
        ("peterson", {"yields": False}, 1, None),
        ("fischer", {"count": 3, "wait": 2}, 0, None),
        ("fischer", {"count": 2, "wait": 1}, 1, None),
        ("walk_signal", {"walk": 2}, 0, None),
        ("walk_signal", {"walk": 3}, 1, None),
    ],
    ids=str,
)
def test_counts_and_verdicts_agree_with_spin(tmp_path, bench, name, arguments, errors, states):
    model = getattr(bench("models"), name)(**arguments)
    ours = bench("verifying").with_statehive(model, tmp_path)
    spin = bench("verifying").with_spin(model, tmp_path, quickly=False)
    assert ours.errors == spin.errors == errors
    if errors == 1:  # Each stops at its first.
        return
    assert ours.states == spin.states == (states or spin.states)
    assert model.timed_regions() or ours.transitions == spin.transitions


HITS = "events: {hit: {damage: {enum: [10, 45]}}}\n"
# For each example, a --with file that narrows what it takes from clients to a few values.
NARROWED = {
    "elevator-door.yaml": "",
    "kettle.scxml": "",
    "lift/lift.yaml": "",
    "traffic-light.yaml": "",
    "two-ones.yaml": "",
    "tests/crossing.test.yaml": "",
    "tests/lift.test.yaml": "",
    "ball-robot/robot.yaml": "verify: {outputs: {FindBall: [{x: 1}]}}",
    "clients/order.yaml": """
        verify: {outputs: {PrintLabel: [L1]}, assume: {never: complete PrintLabel failure}}
        """,
    "courier/courier.yaml": """
        events: {order: {room: {enum: [a, b]}}}
        verify: {outputs: {DriveTo: [{}], HandOver: [{}]}, noDeadEnd: true}
        """,
    "enemy.yaml": HITS
    + "contextTypes: {playerDistance: {enum: [1, 5, 99]}}\nverify: {set: playerDistance}",
    "fleet/elevator.yaml": """
        events: {heartbeat: {floor: {enum: [0, 1]}}}
        verify:
          assume:
            - {never: send fault, while: recentFaults >= 3}
            - {never: send fault-expired}
            - {never: complete OpenTicket failure}
        """,
    "guard.yaml": HITS
    + "contextTypes: {enemyDistance: {enum: [1, 5, 99]}}\nverify: {set: enemyDistance}",
    "loan-decision.yaml": """
        contextTypes: {income: {enum: [0, 100]}, debt: {enum: [0, 40]}, defaults: {enum: [0, 1]}}
        verify: {set: [income, debt, defaults], reach: "In('eligible.clean-record.approve')"}
        """,
    "player.yaml": """
        events: {hit: {damage: {enum: [50]}}, steer: {degrees: {enum: [0, 90]}}}
        verify: {try: [tag Swim, tag Immune]}
        """,
    "quest.yaml": """
        events: {killed: {enemy: {enum: [wolf, rat]}}}
        verify: {outputs: {GrantReward: [{gold: 50}]}, noDeadEnd: true, reach: In('completed')}
        """,
}


@pytest.mark.parametrize("name", NARROWED)
def test_an_example_holds(write, name):
    flags = ["--with", write(NARROWED[name])] if NARROWED[name] else []
    verify(EXAMPLES / name, "holds", *flags)


def test_an_order_holds_with_its_children(write):
    write(
        """
        verify:
          assume: [{never: complete Release failure}, {never: complete Refund failure}]
          never: In('confirmed') && reserved.length < lines.length
          reach: [In('confirmed'), In('undoing')]
        """,
        "rules.yaml",
    )
    lines = [{"sku": "a", "count": 1}, {"sku": "b", "count": 2}]
    scenario = {
        "definition": [
            {"file": str(EXAMPLES / "orders" / "order.yaml"), "with": "rules.yaml"},
            str(EXAMPLES / "orders" / "order-line.yaml"),
        ],
        "setup": [{"create": "order", "vars": {"cents": 200_000, "lines": lines}}],
        "verify": {"noDeadEnd": True},
    }
    verify(write(json.dumps(scenario), "order.test.json"), "holds")


@pytest.mark.parametrize("name", ["villager.yaml", "tests/squad.test.yaml"])
def test_an_example_with_numbers_that_have_no_bounds_breaks_nothing_in_its_first_steps(name):
    verify(EXAMPLES / name, "incomplete", "--max-depth", "5")
