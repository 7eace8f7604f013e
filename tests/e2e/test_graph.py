"""`statehive graph`: what its diagrams show, and that the committed ones are current."""

import json
import re
import xml.etree.ElementTree as ET

import pytest

from harness import BIN, EXAMPLES, ROOT, require_tool, run
from views import HOSTILE_NAMES, chain_chart, ring_chart, write_chart

SVG = "{http://www.w3.org/2000/svg}"
DIAGRAMS = ROOT / "docs" / "images" / "examples"


def graph(*arguments, code=0, **variables):
    return run(BIN / "statehive", "graph", *arguments, code=code, **variables)


def draw(*arguments):
    require_tool("dot")
    return graph(*arguments, "--format", "svg").stdout


def parts(svg):
    """The lines of text of each state, arrow and branch and of the caption, by its id."""
    groups = ET.fromstring(svg).iter(f"{SVG}g")
    return {g.get("id"): [text.text.strip() for text in g.findall(f"{SVG}text")] for g in groups}


def states(svg):
    return {lines[0]: lines[1:] for key, lines in parts(svg).items() if key.startswith("state-")}


def arrows(svg):
    """The label of each arrow, by the titles at its ends."""
    found = parts(svg)
    return {
        tuple(found.get(f"state-{end}", ["root"])[0] for end in key.split("-")[1:]): label
        for key, label in found.items()
        if key.startswith("arrow-")
    }


def test_a_statechart_has_its_guards_delays_and_actions_on_arrows():
    found = arrows(draw(EXAMPLES / "elevator-door.yaml"))
    assert found["open", "closing"] == ["close, after 5s"]
    assert found["closing", "opening"] == ["open", "obstacle [reopenings < 3]", "/ reopenings += 1"]
    assert found["closing", "stuck"] == ["obstacle [else]"]


def test_nested_and_parallel_states_are_boxes_within_boxes():
    dot = graph(EXAMPLES / "quest.yaml", "--format", "dot").stdout
    shape = "".join(re.findall(r"subgraph|^  }|^  s\d+ \[", dot, re.MULTILINE))
    shape = re.sub(r"  s\d+ \[", "o", shape).replace("subgraph", "(").replace("  }", ")")
    assert shape == "o((oo)(oo))oooo"
    found = states(draw(EXAMPLES / "quest.yaml"))
    assert "active (parallel)" in found
    assert found["gathering"] == ["herb-picked / herbs += 1"]
    assert found["slain"] == ["final"]


def test_history_and_transitions_between_a_state_and_its_own_children(tmp_path):
    inner = {
        "a": {"on": {"up": "#top"}},
        "h": {"type": "history", "history": "deep", "target": "a"},
    }
    top = {"id": "top", "initial": "a", "states": inner, "on": {"down": ".a"}}
    chart = {"initial": "top", "on": {"back": ".top.h"}, "states": {"top": top}}
    svg = draw(write_chart(tmp_path, "inner", chart))
    assert states(svg)["h"] == ["deep history"]
    assert arrows(svg) == {
        ("root", "h"): ["back"],
        ("top", "a"): ["down"],
        ("a", "top"): ["up"],
        ("h", "a"): ["default"],
    }


def test_a_state_tree_has_conditions_tasks_and_transitions_in_its_boxes():
    found = states(draw(EXAMPLES / "guard.yaml"))
    assert "if enemyDistance < 2" in found["melee"]
    assert any("Attack" in line for line in found["melee"])
    assert "on noise → calm.investigate" in found["calm"]


def test_a_behavior_tree_shows_every_node_also_of_its_subtrees():
    svg = draw(EXAMPLES / "courier" / "deliver.xml")
    titles = [lines[0] for key, lines in parts(svg).items() if key.startswith("state-")]
    assert titles.count("DriveTo") == 2
    assert states(svg)["RecoveryNode"] == ["number_of_retries=2"]


def test_mermaid_is_the_default(tmp_path):
    chart = {"initial": "off", "states": {"off": {"on": {"flip": "on"}}, "on": {"entry": ["glow"]}}}
    assert graph(write_chart(tmp_path, "lamp", chart)).stdout == (
        "stateDiagram-v2\n"
        "  [*] --> s1\n"
        '  state "off" as s1\n'
        '  state "on" as s2\n'
        "  s2 : entry / glow\n"
        "  s1 --> s2 : flip\n"
    )
    assert "\nflowchart LR\n" in graph(EXAMPLES / "enemy.yaml").stdout
    assert "\nflowchart TB\n" in graph(EXAMPLES / "enemy.yaml", "--direction", "down").stdout


def test_a_definition_on_the_server_is_drawn_like_its_file(server):
    server.cli("put", EXAMPLES / "courier" / "courier.yaml")
    from_file = graph(EXAMPLES / "courier" / "courier.yaml").stdout
    assert server.cli("graph", "courier").stdout == from_file
    assert server.cli_json("graph", "courier", "--version", 1) == {"mermaid": from_file}
    assert "nothing-so-named" in server.cli("graph", "nothing-so-named", code=1).stderr


def test_hostile_names_are_text_in_svg(tmp_path):
    svg = draw(write_chart(tmp_path, "hostile", chain_chart(HOSTILE_NAMES)))
    assert list(states(svg)) == list(HOSTILE_NAMES.values())
    assert [label for (label,) in arrows(svg).values()] == list(HOSTILE_NAMES.values())
    drawn_with = {element.tag.removeprefix(SVG) for element in ET.fromstring(svg).iter()}
    assert drawn_with <= {"svg", "g", "title", "polygon", "path", "ellipse", "text"}


def test_hostile_names_are_entities_in_mermaid(tmp_path):
    mermaid = graph(write_chart(tmp_path, "hostile", chain_chart(HOSTILE_NAMES))).stdout
    labels = re.findall(r'^  state "(.*)" as s\d+$', mermaid, re.MULTILINE)
    decoded = [re.sub(r"#(\d+);", lambda code: chr(int(code[1])), label) for label in labels]
    assert decoded == list(HOSTILE_NAMES.values())
    assert not re.search(r'["<>&;#%`*\\\[{]|direction', re.sub(r"#\d+;", "", "".join(labels)))
    assert len(mermaid.splitlines()) == 2 + 2 * len(HOSTILE_NAMES)


@pytest.mark.parametrize(("form", "arrow"), [("mermaid", "--> s"), ("dot", "-> s")])
def test_ten_thousand_states_are_written_whole(tmp_path, form, arrow):
    ring = write_chart(tmp_path, "ring", ring_chart(10_000))
    assert graph(ring, "--format", form).stdout.count(arrow) == 10_001


def test_a_part_is_the_states_nearest_to_one(tmp_path):
    ring = write_chart(tmp_path, "ring", ring_chart(10_000))
    found = states(draw(ring, "--around", "s5000", "--max-states", 3))
    assert found == {"s4999": [], "s5000": [], "s5001": ["next → s5002"]}
    assert 'did you mean "s5000"' in graph(ring, "--around", "s5000_", code=1).stderr


def test_a_layout_that_takes_too_long_is_stopped(tmp_path):
    require_tool("dot")
    ring = write_chart(tmp_path, "ring", ring_chart(10_000))
    refusal = graph(ring, "--format", "svg", "--timeout", "50ms", code=1)
    assert "no layout within 50ms; draw a part with --around" in refusal.stderr


def test_only_svg_needs_graphviz(tmp_path):
    door = EXAMPLES / "elevator-door.yaml"
    assert graph(door, "--format", "dot", PATH=str(tmp_path)).stdout.startswith("digraph")
    assert "apt install graphviz" in graph(door, "--format=svg", code=1, PATH=str(tmp_path)).stderr


def test_a_wrong_file_is_reported_with_its_place(tmp_path):
    path = tmp_path / "wrong.json"
    path.write_text(json.dumps({"initial": "nowhere", "states": {"here": {}}}))
    assert f"{path}:1:" in graph(path, code=1).stderr


def committed_diagrams():
    """The files that scripts/draw-examples draws, each with its picture."""
    listed = run(ROOT / "scripts" / "draw-examples", "--list").stdout.splitlines()
    return [tuple(ROOT / path for path in line.split()) for line in listed]


def test_the_committed_diagrams_are_current():
    """Compares the words and what is joined, since a layout depends on Graphviz and the fonts."""
    pairs = committed_diagrams()
    assert {picture for _, picture in pairs} == set(DIAGRAMS.iterdir()), "run scripts/draw-examples"
    for source, picture in pairs:
        assert parts(picture.read_text()) == parts(draw(source)), "run scripts/draw-examples"
