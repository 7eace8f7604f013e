"""The JSON Schemas against the loaders, which list the keys that they take at a wrong one."""

import json
import re

import jsonschema
import pytest
import yaml

from harness import BIN, EXAMPLES, MACHINES, ROOT, run

DEFINITION = json.loads((ROOT / "schema" / "definition.schema.json").read_text())
SCENARIO = json.loads((ROOT / "schema" / "scenario.schema.json").read_text())
IGNORED = {"description", "meta"}
WRONG = "qqqqqqqqqqqq: 1"
ANY_NODE = set(DEFINITION["definitions"]["node"]["properties"])

# For each map in the schema: a file with @ inside such a map, and the keys that the loader also
# lists there only because they would make it another kind of map.
DEFINITION_MAPS = {
    "statechartFile": ("{@}", {"stateTree", "behaviorTree"}),
    "stateTreeFile": ("{stateTree: {}, @}", set()),
    "behaviorTreeFile": ("{behaviorTree: A, @}", set()),
    "computed": ("{behaviorTree: {wait: {expr: 1, @}}}", set()),
    "actionBinding": ("{actions: {a: {do: '1', @}}}", set()),
    "options": ("{options: {@}}", set()),
    "codeAction": ("{entry: {do: '1', @}}", set()),
    "verify": ("{verify: {@}}", set()),
    "assumption": ("{verify: {assume: {never: send, @}}}", set()),
    "response": ("{verify: {leadsTo: {if: a, then: b, within: 1, @}}}", set()),
    "retry": ("{invoke: {src: A, retry: {@}}}", set()),
    "fullType": ("{contextTypes: {a: {@}}}", set()),
    "retention": ("{retention: {transitions: 1d, @}}", set()),
    "tagRule": ("{tagRules: {A: {@}}}", set()),
    "system": ("{systems: {do: '1', @}}", set()),
    "state": ("{initial: a, states: {a: {@}}}", set()),
    "initialTransition": ("{initial: {target: a, @}, states: {a: {}}}", set()),
    "fullTransition": ("{always: {@}}", set()),
    "invoke": ("{invoke: {src: A, @}}", set()),
    "handler": ("{stateTree: {}, on: {e: {@}}}", set()),
    "treeRoot": ("{stateTree: {@}}", set()),
    "treeState": ("{stateTree: {children: {name: a, @}}}", set()),
    "subtree": ("{stateTree: {children: {name: a, link: s}}, subtrees: {s: {@}}}", set()),
    "evaluator": ("{stateTree: {evaluators: {tick: '1', @}}}", set()),
    "namedTask": ("{stateTree: {tasks: {task: A, @}}}", set()),
    "waitTask": ("{stateTree: {tasks: {wait: 1, @}}}", set()),
    "inlineTask": ("{stateTree: {tasks: {@}}}", {"task", "file", "wait"}),
    "treeTransition": ("{stateTree: {transitions: {on: tick, target: none, @}}}", set()),
    "taskLeaf": ("{behaviorTree: {task: A, @}}", ANY_NODE),
    "conditionLeaf": ("{behaviorTree: {if: true, @}}", ANY_NODE),
    "actionLeaf": ("{behaviorTree: {do: '1', @}}", ANY_NODE),
    "waitLeaf": ("{behaviorTree: {wait: 1, @}}", ANY_NODE),
}
# The schema leaves these open, since what they take depends on another key.
LOOSE_MAPS = [
    "{entry: {@}}",
    "{timezone: {expr: 1, @}}",
    "{entry: {type: xstate.choose, conds: [{@}]}}",
    "{nodes: {A: {as: task, @}}}",
    "{nodes: {A: {as: Timeout, msec: {expr: 1, @}}}}",
]
STEPS = {"create": "a", "send": "a", "set": "{}", "tag": "+A", "complete": "A", "fail": "A"}
STEPS |= {"control": "stop", "advance": "1s", "tick": "1", "claim": "A"}
STEPS |= {"fire": "a", "deliver": "a"}
SCENARIO_MAPS = {
    "scenarioFile": ("{definition: a, scenarios: {s: [tick: 1]}, @}", set()),
    "fullUse": ("{definition: {file: a, @}, scenarios: {s: [tick: 1]}}", set()),
    "verify": ("{definition: a, verify: {@}}", set()),
    "assumption": ("{definition: a, verify: {assume: {never: send, @}}}", set()),
    "response": ("{definition: a, verify: {leadsTo: {if: a, then: b, within: 1, @}}}", set()),
    "expectation": ("{definition: a, scenarios: {s: [expect: {@}]}}", set()),
    "expectStep": ("{definition: a, scenarios: {s: [{expect: {in: a}, @}]}}", set(STEPS)),
} | {
    f"{verb}Step": (f"{{definition: a, scenarios: {{s: [{{{verb}: {value}, @}}]}}}}", set())
    for verb, value in STEPS.items()
}


class Yaml12(yaml.SafeLoader):
    """PyYAML reads YAML 1.1, in which `on` is true."""


Yaml12.yaml_implicit_resolvers = {
    first: [(tag, form) for tag, form in resolvers if "bool" not in tag or first in "tTfF"]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}


def problems(schema, text):
    document = json.loads(json.dumps(yaml.load(text, Yaml12)))  # Keys become text.
    return [error.message for error in jsonschema.Draft7Validator(schema).iter_errors(document)]


def complaints(tmp_path, command, text):
    file = tmp_path / "probe.yaml"
    file.write_text(text)
    result = run(BIN / "statehive", command, file, code=1)
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    ("schema", "maps", "command"),
    [(DEFINITION, DEFINITION_MAPS, "validate"), (SCENARIO, SCENARIO_MAPS, "test")],
    ids=["definition", "scenario"],
)
def test_each_map_has_the_keys_that_the_loader_takes(tmp_path, schema, maps, command):
    jsonschema.Draft7Validator.check_schema(schema)
    parts = schema["definitions"]
    assert set(maps) == {name for name in parts if parts[name].get("additionalProperties") is False}
    for name, (text, others) in maps.items():
        wrong = text.replace("@", WRONG)
        taken = re.search("it takes: (.*)", complaints(tmp_path, command, wrong))[1].split(", ")
        assert set(taken) == set(parts[name]["properties"]) - IGNORED | others, name
        assert problems(schema, wrong), name
        assert name == "expectation" or not problems(schema, text.replace("@", "meta: 1")), name


def test_the_loader_has_no_kind_of_map_that_the_schema_lacks(tmp_path):
    source = "".join(file.read_text() for file in (ROOT / "engine" / "formats").rglob("*.cc"))
    kinds = set(re.findall(r'(?:CheckMap\([^,()]+,\s*|check\()"([^"]+)"', source))
    texts = [text for text, _ in DEFINITION_MAPS.values()] + LOOSE_MAPS
    probed = "".join(complaints(tmp_path, "validate", text.replace("@", WRONG)) for text in texts)
    assert len(kinds) > 15
    # These two have some of the keys of a definition.
    assert {kind for kind in kinds if f"{kind} has no key" not in probed} == {
        "a --with file",
        "an imported file",
    }


def test_each_built_in_node_has_the_ports_that_the_loader_takes(tmp_path):
    for node in DEFINITION["definitions"]["builtInNode"]["anyOf"]:
        name, *required = node["required"]
        said = complaints(tmp_path, "validate", f"behaviorTree: {{{name}: null, {WRONG}}}")
        taken = set(re.search("; it takes (.*)", said)[1].split(", ")) - {"none"}
        assert taken == set(node["properties"]) - {name}, name
        if "$ref" in node["properties"][name]:  # A leaf's ports may also stand inside it.
            assert set(re.findall(r'needs the port "(\w+)"', said)) == set(required), name


def test_each_list_of_words_is_the_loaders(tmp_path):
    for schema, maps, command in [
        (DEFINITION, DEFINITION_MAPS, "validate"),
        (SCENARIO, SCENARIO_MAPS, "test"),
    ]:
        for name, (text, _) in maps.items():
            for key, rule in schema["definitions"][name]["properties"].items():
                # `history` also takes booleans, and only a history state reads it.
                if "enum" not in rule or key == "history":
                    continue
                wrong = re.sub(rf"\b{key}: \w+, ", "", text).replace("@", f"{key}: qqqqqqqqqqqq")
                said = complaints(tmp_path, command, wrong)
                assert re.search("is one of (.*)", said)[1].split(", ") == rule["enum"], key


@pytest.mark.parametrize(
    "file",
    sorted([*EXAMPLES.rglob("*.yaml"), *MACHINES.glob("*.yaml")]),
    ids=lambda file: file.name,
)
def test_the_examples_are_valid(file):
    assert not problems(SCENARIO if ".test." in file.name else DEFINITION, file.read_text())


@pytest.mark.parametrize(
    "text",
    [
        "states: {a: {type: paralel}}",
        "deleteAfterDone: soon",
        "stateTree: {children: [{tasks: []}]}",
        "behaviorTree: {Sequnce: [A]}",
        "behaviorTree: {Timeout: A}",
        "behaviorTree: {task: A, _skipif: true}",
    ],
)
def test_common_slips_are_refused_by_both(tmp_path, text):
    assert problems(DEFINITION, text)
    assert "probe.yaml:1:" in complaints(tmp_path, "validate", text)
