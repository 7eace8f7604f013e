"""`statehive validate`. tests/analysis has the rules behind its warnings."""

import json

from harness import BIN, EXAMPLES, json_lines, run

VALIDATE = [BIN / "statehive", "validate"]


def expects(file):
    (report,) = json_lines(run(*VALIDATE, file, "--json").stdout)
    return {(need["kind"], need["name"]): need for need in report["expects"]}


def test_the_examples_have_no_warnings():
    files = [
        file
        for suffix in ("yaml", "scxml", "xml")
        for file in EXAMPLES.rglob(f"*.{suffix}")
        if "node_modules" not in file.parts
        and file.parent.name not in ("tests", "custom-nodes", "shared")
    ]
    assert len(files) > 15
    assert run(*VALIDATE, *files, "--strict").stderr == ""


def test_a_warning_fails_only_with_strict(tmp_path):
    file = tmp_path / "m.yaml"
    file.write_text("initial: a\nstates:\n  a: {}\n  b: {}\n")
    assert f'{file}:4:3: warning: the state "b" is unreachable' in run(*VALIDATE, file).stderr
    report = json.loads(run(*VALIDATE, file, "--strict", "--json", code=1).stdout)
    assert [warning["line"] for warning in report["warnings"]] == [4]


def test_files_after_a_wrong_one_are_still_checked(tmp_path):
    result = run(*VALIDATE, tmp_path / "gone.yaml", EXAMPLES / "two-ones.yaml", code=1)
    assert "gone.yaml" in result.stderr
    assert "two-ones loads" in result.stdout


def test_it_lists_what_clients_supply_with_lines(tmp_path):
    file = tmp_path / "m.yaml"
    file.write_text("""\
context: {hp: 3}
entry: [hello]
invoke: {src: Fetch}
on:
  poke: {guard: ready, do: "emit('ouch'); raise('hurt')"}
  hurt: {}
  statehive.undelivered: {}
""")
    needs = expects(file)
    assert {key: need["line"] for key, need in needs.items()} == {
        ("variable", "hp"): 1,
        ("action", "hello"): 2,
        ("task", "Fetch"): 3,
        ("event", "poke"): 5,
        ("input", "ready"): 5,
        ("action", "ouch"): 5,
        ("event", "hurt"): 6,
    }
    assert "raises" in needs["event", "hurt"]["note"]
    assert "note" not in needs["event", "poke"]


def test_it_does_so_for_scxml_and_for_included_trees():
    kettle = expects(EXAMPLES / "kettle.scxml")
    assert kettle["variable", "degrees"]["line"] == 5
    assert "raises" in kettle["event", "warmer"]["note"]
    honk = expects(EXAMPLES / "courier" / "courier.yaml")["task", "Honk"]
    assert (honk["path"], honk["line"]) == (str(EXAMPLES / "courier" / "travel.xml"), 7)
