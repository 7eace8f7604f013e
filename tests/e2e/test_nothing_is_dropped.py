"""An unknown key, attribute or element, put at each place of each example in turn, is reported or
shows in what the definition is."""

import copy
import json
import shutil
from xml.dom import minidom

import pytest
import yaml

from harness import BIN, EXAMPLES, run

STRAY = "qqqqqqqq"
# Under these any key is the user's: data, or a name that a binding or a tag rule is for.
OPEN_MAPS = {"context", "constants", "input", "params", "meta", "guards", "delays", "tagRules"}
FILES = [
    file
    for file in sorted(EXAMPLES.rglob("*"))
    if file.suffix in (".yaml", ".scxml", ".xml")
    and not {"tests", "custom-nodes", "node_modules", "nav2", "shared"}
    & set(file.relative_to(EXAMPLES).parts)
]


def maps_in(node):
    if isinstance(node, dict):
        yield node
        node = [value for key, value in node.items() if key not in OPEN_MAPS]
    if isinstance(node, list):
        for item in node:
            yield from maps_in(item)


def yaml_variants(text):
    original = yaml.load(text, yaml.BaseLoader)
    for place, _ in enumerate(maps_in(original)):
        document = copy.deepcopy(original)
        list(maps_in(document))[place][STRAY] = STRAY
        yield json.dumps(document)


def xml_variants(text):
    def add_attribute(name):
        return lambda element: element.setAttribute(name, "1")

    def add_element(name):
        return lambda element: element.appendChild(element.ownerDocument.createElement(name))

    changes = [add_attribute(name) for name in (STRAY, f"_{STRAY}", f"x:{STRAY}")]
    changes += [add_element(name) for name in (STRAY, f"x:{STRAY}")]
    for place in range(len(minidom.parseString(text).getElementsByTagName("*"))):
        for change in changes:
            document = minidom.parseString(text)
            change(document.getElementsByTagName("*")[place])
            yield document.toxml()


def what_is_said(file):
    result = run(BIN / "statehive", "validate", file, code=None)
    drawn = (
        "" if result.returncode else run(BIN / "statehive", "graph", file, "--format", "dot").stdout
    )
    return result.stdout + result.stderr + drawn


@pytest.mark.parametrize("example", FILES, ids=lambda file: file.name)
def test_a_stray_part_is_reported_or_carried_out(tmp_path, example):
    shutil.copytree(
        example.parent, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("clients")
    )
    file = tmp_path / example.name
    variants = yaml_variants if example.suffix == ".yaml" else xml_variants
    assert " loads\n" in what_is_said(file)
    for variant in variants(example.read_text()):
        file.write_text(variant)
        said = what_is_said(file)
        # A refusal or a warning may name the element that has the stray child, and not the child.
        assert STRAY in said or " loads\n" not in said, variant
