"""Plays the reference cases through the C API, straight and with a new world before each step."""

import json
import re
import shlex

import pytest
from c_library import ONE_TICK, World

from harness import ROOT

CASES = ROOT.parent / "shared" / "cases"
# A verb, a word that is quoted as in a shell, and the rest.
COMMAND = re.compile(r"""(\w+) ?((?:"(?:[^"\\]|\\.)*"|'[^']*'|\S)*) ?(.*)""", re.DOTALL)

pytestmark = [
    pytest.mark.outside_cases,
    pytest.mark.skipif(not CASES.is_dir(), reason="there is no ../shared/cases"),
]


def files_of(case, folder):
    if "source" in case:
        return {case["name"] + case["suffix"]: case["source"].encode()}
    main = folder / case["file"]
    source = main.read_bytes()
    named = [p for p in main.parent.iterdir() if p != main and p.name.encode() in source]
    return {path.name: path.read_bytes() for path in [main, *named] if path.is_file()}


def perform(world, id, command):
    """Does a command of `statehive run`, and gives its outcome and the outputs."""
    verb, quoted, rest = COMMAND.fullmatch(command).groups()
    word = "" if verb == "set" else "".join(shlex.split(quoted))
    if verb == "tick":
        return "APPLIED", [out for _ in range(int(word or 1)) for out in world.frame(ONE_TICK)]
    if verb == "advance":
        number, unit = re.fullmatch(r"([\d.]+)(ms|s)", word).groups()
        return "APPLIED", world.frame(round(float(number) * {"ms": 1e3, "s": 1e6}[unit]))
    if verb == "send":
        outcome = world.send(id, word, rest or None)
    elif verb == "set":
        outcome = world.set(id, command.removeprefix("set "))
    else:
        verdict, _, output = rest.partition(" ")
        task = next((t["id"] for t in world.describe(id)["tasks"] if t["name"] == word), 0)
        outcome = world.complete(id, task, verdict == "failure", output or None)
    return outcome, world.frame(0)


def check(case, expected, instance, outcome, outputs):
    seen = {
        "outcome": outcome,
        "status": instance["status"].upper(),
        "accepting": instance["accepting"],
        "states": sorted(instance["states"]),
        "tags": sorted(instance["tags"]),
        "tasks": sorted(task["name"] for task in instance["tasks"]),
        "actions": [output.name for output in outputs if output.kind == "action"],
        "variables": {
            name: instance["variables"].get(name) for name in expected.get("variables", {})
        },
    }
    unordered = ("states", "tags", "tasks")
    wanted = {key: sorted(value) if key in unordered else value for key, value in expected.items()}
    assert {key: seen[key] for key in wanted} == wanted, case["name"]


@pytest.mark.parametrize("moves", [False, True], ids=["straight", "moving"])
@pytest.mark.parametrize("suite", ["xstate", "stately", "behavior", "w3c", "scion"])
def test_every_case_passes(suite, moves):
    with (CASES / suite / "cases.jsonl").open(encoding="utf-8") as lines:
        cases = [json.loads(line) for line in lines]
    assert cases
    for case in cases:
        files = files_of(case, CASES / suite)
        world = World()
        id = world.load(files)
        outcome = world.create(id, id, json.dumps(case.get("variables", {})))
        check(case, case.get("start", {}), world.describe(id), outcome, world.frame(0))
        for step in case["steps"]:
            if moves:
                snapshot, world = world.export(), World()
                world.load(files)
                world.import_(snapshot)
            outcome, outputs = perform(world, id, step["command"])
            check(case, step.get("expect", {}), world.describe(id), outcome, outputs)
