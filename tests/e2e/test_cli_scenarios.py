"""`statehive test`. The examples' own scenarios, which ctest runs, show what passes."""

import json
import textwrap
from xml.etree import ElementTree

import pytest

from harness import BIN, json_lines, run

DOOR = """\
id: door
context: {n: 0, share: 0.1}
invariants: [n < 9]
initial: closed
states:
  closed:
    on:
      open:
        - {if: n == 0, target: open}
        - {if: n == 1, target: open}
      kick: {target: broken, do: n = 9}
      add: {do: share += 0.2}
  open:
    tags: [Lit]
    entry: [{type: chime, params: {loud: true}}]
    invoke: {src: Hold, input: {force: 2}, onDone: closed}
    after: {5s: {do: n = 9}}
  broken: {}
"""


@pytest.fixture
def check(tmp_path, monkeypatch):
    """check(steps, flag, ...) runs one scenario on door.yaml, and gives what is printed."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "door.yaml").write_text(DOOR)

    def run_steps(steps, *flags, code=0, definition="door.yaml"):
        steps = textwrap.indent(textwrap.dedent(steps).strip(), "    ")
        text = f"definition: {definition}\nscenarios:\n  a <name>:\n{steps}\n"
        (tmp_path / "door.test.yaml").write_text(text)
        result = run(BIN / "statehive", "test", "door.test.yaml", *flags, code=code)
        return result.stdout + result.stderr

    return run_steps


def unreached(output):
    return [
        (line["coverage"], gap["line"], gap["label"])
        for line in json_lines(output)
        for gap in line.get("unreached", [])
    ]


def test_a_failure_gives_the_place_both_values_and_what_led_there(check):
    output = check("- advance: 2s\n- send: open\n  expect: {state: opne}\n- send: x", code=1)
    assert output.startswith(
        "FAIL  door.test.yaml: a <name>\n"
        'door.test.yaml:6:16: state of "door" after `send: open`, at 2s\n'
        "  expected  opne\n"
        "  got       open\n"
        '  note      the definition has no state "opne"; did you mean "open"?\n'
        "The latest changes:\n"
    )
    assert "closed -> open  (event open)" in output
    assert "send: x" not in output


@pytest.mark.parametrize(
    ("right", "wrong", "got"),
    [
        ("state: open", "state: [open, closed]", "open"),
        ("in: open", "in: closed", "open"),
        ("variables: {n: 0}", "variables: {n: '0'}", "0"),
        ("variables: {share: 0.1}", "variables: {m: null}", "(unset)"),
        ("where: n < 1", "where: n > 1", "false"),
        ("tags: Lit", "tags: []", "Lit"),
        ("stacks: {Lit: 1}", "stacks: {Lit: 0}", "1"),
        ("tasks: [Hold]", "tasks: []", 'Hold {"force":2}'),
        ("tasks: [Hold: {force: 2}]", "tasks: [Hold: {force: 3}]", 'Hold {"force":2}'),
        ("timers: [open/after/5s]", "timers: []", "open/after/5s"),
        ("status: running", "status: paused", "running"),
        ("accepting: false", "accepting: true", "false"),
        ("exists: true", "exists: false", "true"),
        ("actions: chime", "actions: [chime, chime]", 'chime {"loud":true}'),
        ("actions: [chime: {loud: true}]", "actions: [chime: {}]", 'chime {"loud":true}'),
        ("entered: open", "entered: []", "open"),
        ("exited: closed", "exited: open", "closed"),
        ("outcome: applied", "outcome: refused", "applied"),
        ("in: open", "message: why", "(none)"),
        ("in: open", "reason: why", "(none)"),
    ],
)
def test_each_expectation_can_hold_and_can_fail(check, right, wrong, got):
    check(f"- {{send: open, expect: {{{right}}}}}")
    assert f"  got       {got}\n" in check(f"- {{send: open, expect: {{{wrong}}}}}", code=1)


def test_fractions_are_compared_with_a_tolerance(check):
    check("- {send: add, expect: {variables: {share: 0.3}}}")
    check("- {send: add, expect: {variables: {share: 0.300001}}}", code=1)


@pytest.mark.parametrize(
    ("steps", "expectation"),
    [
        ("- send: shut", "outcome: unhandled"),
        ("- set: {n: 2}\n- send: open", "outcome: refused"),
        ("- send: kick", "outcome: error, message: invariant"),
        ("- complete: Hold", "outcome: error"),
        ("- send: open\n- advance: 5s", "status: faulted, reason: invariant"),
    ],
)
def test_refusals_errors_and_faults_fail_unless_they_are_expected(check, steps, expectation):
    check(steps, code=1)
    check(f"{steps}\n  expect: {{{expectation}}}")


def test_a_misspelled_id_cannot_pass(check):
    output = check("- expect: {id: dor, actions: []}", code=1)
    assert 'no step has created "dor"; did you mean "door"?' in output


def test_explain_gives_the_reasoning_of_the_step_that_failed(check):
    assert '"n == 1" is false, with n = 2' in check(
        "- set: {n: 2}\n- send: open", "--explain", code=1
    )


def test_coverage_tells_transitions_between_the_same_states_apart(check):
    gaps = unreached(check("- set: {n: 1}\n- send: open", "--json"))
    assert ("door.yaml", 9, "closed --open [n == 0]--> open") in gaps
    assert not [gap for gap in gaps if gap[1] in (10, 13)]


def test_a_step_that_is_rolled_back_covers_nothing(check):
    gaps = unreached(check("- {send: kick, expect: {outcome: error}}", "--json"))
    assert ("door.yaml", 11, "closed --kick--> broken") in gaps
    assert ("door.yaml", 18, "broken") in gaps


def test_coverage_goes_into_the_files_that_tasks_run(check, tmp_path):
    (tmp_path / "main.yaml").write_text("invoke: [{file: door.yaml}, {file: tree.yaml}]")
    (tmp_path / "tree.yaml").write_text("behaviorTree:\n  Sequence:\n    - Walk\n    - Sit\n")
    gaps = unreached(check("- send: open\n- tick: 1", "--json", definition="main.yaml"))
    assert [gap for gap in gaps if gap[0] == "tree.yaml"] == [("tree.yaml", 4, "Sit")]
    assert [gap[1] for gap in gaps if gap[0] == "door.yaml"] == [10, 11, 12, 16, 17, 18]


def test_only_require_coverage_fails_on_gaps(check):
    assert "door.yaml:18:3: no scenario reached the state broken" in check("- send: open")
    check("- send: open", "--require-coverage", code=1)


def test_folders_are_searched_and_coverage_is_summed_over_files(tmp_path):
    (tmp_path / "deep" / ".hidden").mkdir(parents=True)
    (tmp_path / "m.yaml").write_text("on: {a: {}, b: {}}")
    (tmp_path / "a.test.yml").write_text("{definition: m.yaml, scenarios: {first: [send: a]}}")
    second = {"definition": "../m.yaml", "scenarios": {"second": [{"send": "b"}]}}
    (tmp_path / "deep" / "B.TEST.JSON").write_text(json.dumps(second))
    (tmp_path / "deep" / ".hidden" / "c.test.yaml").write_text("{")
    test = [BIN / "statehive", "test", tmp_path]
    assert run(*test, "--require-coverage").stdout.endswith("\n2 passed, 0 failed\n")
    assert run(*test, "--filter", "sec").stdout.endswith("\n1 passed, 0 failed\n")
    assert "no scenario has" in run(*test, "--filter", "third", code=1).stderr


def test_a_folder_with_no_scenarios_is_an_error(tmp_path):
    assert ".test.yaml" in run(BIN / "statehive", "test", tmp_path, code=1).stderr


def test_junit_has_failures_and_files_that_did_not_load(check, tmp_path):
    (tmp_path / "bad.test.yaml").write_text("{")
    check('- send: "<\\e]]>"', "bad.test.yaml", "--junit", "out.xml", code=1)
    failed, broken = ElementTree.parse(tmp_path / "out.xml").getroot()
    assert (failed.get("tests"), failed.get("failures"), broken.get("errors")) == ("1", "1", "1")
    assert failed[0].get("name") == "a <name>"
    assert "unhandled" in failed.find("testcase/failure").text
    assert "bad.test.yaml:" in broken.find("testcase/error").text
    assert "cannot write" in check("- tick: 1", "--junit", "no/such/folder.xml", code=1)


@pytest.mark.parametrize(
    ("steps", "complaint"),
    [
        ("- snd: open", '4:7: a step has no key "snd"; did you mean "send"?'),
        ("- send open", "4:7: a step is a map such as `send: open`"),
        ("- send: open\n  advance: 1s", "4:7: this step has both `send` and `advance`"),
        ("- send: open\n  expct: {}", '5:7: a step with `send` has no key "expct"'),
        ("- expect: {}", "4:15: this expects nothing"),
        ("- expect: {tags: }", '"tags" has no value'),
        ("- advance: soon", '4:16: "soon" is not a duration'),
        ("- tag: Lit", "4:12: `tag` takes +NAME"),
        ("- {set: 3}", '"set" takes a map'),
        ("send: open", "takes a list of steps"),
    ],
)
def test_a_wrong_file_is_refused_with_its_place(check, steps, complaint):
    assert complaint in check(steps, code=1)


def test_a_missing_definition_is_an_error_where_it_is_named(check):
    assert "door.test.yaml:1:13: cannot read gone.yaml" in check(
        "- tick: 1", definition="gone.yaml", code=1
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_works(tmp_path, encoding):
    (tmp_path / "m.yaml").write_text("on: {开: {actions: [é]}}")
    text = "definition: m.yaml\nscenarios:\n  s:\n    - send: 开\n      expect: {actions: é}\n"
    (tmp_path / "m.test.yaml").write_text(text, encoding=encoding, newline="\r\n")
    run(BIN / "statehive", "test", tmp_path, "--require-coverage")
