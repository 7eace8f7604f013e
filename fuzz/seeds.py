"""Writes the first inputs and a dictionary for each fuzz target: seeds.py FOLDER.

They come from the examples and from the strings in the tests and the parsers, so they keep up with
the formats by themselves.
"""

import hashlib
import json
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parent.parent
LITERAL = re.compile(
    r"""R"(\w*)\((.*?)\)\1"|"((?:[^"\\\n]|\\.)*)"|'(?:[^'\\]|\\.)'|//[^\n]*""", re.S
)
SCXML = "<scxml xmlns='http://www.w3.org/2005/07/scxml'>{}</scxml>"
TREE = "<root BTCPP_format='4'>{}</root>"
BINDINGS = """
==> with.yaml
context: {n: 0}
constants: {LOW: 2}
guards: {IsOpen: params.door == LOW}
actions: {say: {do: n += params.by, params: {by: 1}}}
nodes: {A: instant, B: {if: n > 0}, Patience: {as: Timeout, msec: {expr: params.seconds}}}
"""


def strings(*patterns: str) -> Iterator[str]:
    """The string literals of some C++ files, with adjacent ones joined."""
    for path in sorted(path for pattern in patterns for path in ROOT.glob(pattern)):
        code = path.read_text()
        text, end = "", 0
        for match in LITERAL.finditer(code):
            if code[end : match.start()].strip() and text:
                yield text
                text = ""
            text += match[2] or re.sub(r"\\(.)", r"\1", (match[3] or "").replace("\\n", "\n"))
            end = match.end()
        yield text


def examples(suffix: str) -> Iterator[str]:
    """Each with the files that it names, in the form that definition.h describes."""
    for path in sorted([*ROOT.glob(f"examples/**/*{suffix}"), *ROOT.glob(f"bench/*/*{suffix}")]):
        text = path.read_text()
        named = [other for other in sorted(path.parent.iterdir()) if other.suffix == ".xml"]
        yield text + "".join(f"\n==> {o.name}\n{o.read_text()}" for o in named if o.name in text)


def expression_seeds() -> Iterator[str]:
    yield from strings("tests/engine/expr/*.cc")
    yield from [
        "1h30m",
        "1.5 s",
        "24h,1GiB",
        "x := 1; r = x > 0 ? 'a' .. s : ~n",
        "\x08\x01\x07\x01a",
    ]


def native_seeds() -> Iterator[str]:
    folders = ["machine", "statechart", "statetree", "behavior", "tags", "formats"]
    for text in [*examples(".yaml"), *strings(*(f"tests/{name}/*.cc" for name in folders))]:
        if ": " in text and not text.startswith("<"):
            yield f"# YAML\n{text}"
    yield from (
        text for text in strings("tests/engine/formats/xstate_test.cc") if text.startswith("{")
    )
    for text in examples(".yaml"):
        # The base loader leaves `on` a string, as the server does.
        yield json.dumps(yaml.load(text.split("\n==> ")[0], yaml.BaseLoader))


INCLUDES = """<state id='a' src='part.scxml#b'>
<onentry><var name='n' expr='1 gt 0'/></onentry></state>
<xi:include xmlns:xi='http://www.w3.org/2001/XInclude' href='part.xml'>
<xi:fallback/></xi:include>"""
PARTS = f"""
==> part.scxml
{SCXML.format("<state id='b'><transition event='go' cond='ready()' target='c'/></state>")}
==> part.xml
<state xmlns='http://www.w3.org/2005/07/scxml' id='c'/>
==> with.yaml
code: {{"ready()": "true"}}
"""


def scxml_seeds() -> Iterator[str]:
    yield SCXML.format(INCLUDES) + PARTS
    yield from examples(".scxml")
    for text in map(str.strip, strings("tests/engine/scxml/*.cc")):
        if text.startswith("<scxml"):
            yield text
        elif re.search("<(state|parallel|final)", text):
            yield SCXML.format(text)
            yield SCXML.format(text) + BINDINGS
        elif text.startswith("<"):
            yield SCXML.format(f"<state id='s'><onentry>{text}</onentry></state>")


def behavior_seeds() -> Iterator[str]:
    yield from examples(".xml")
    for text in map(str.strip, strings("tests/engine/behavior/*.cc")):
        if text.startswith("<root"):
            yield text
        elif "<BehaviorTree" in text:
            yield TREE.format(text)
        elif text.startswith("<"):
            yield TREE.format(f"<BehaviorTree ID='Main'>{text}</BehaviorTree>")
            yield f"<root><BehaviorTree ID='Main'>{text}</BehaviorTree></root>{BINDINGS}"


def stored_seeds() -> Iterator[str]:
    """The undamaged backup, with its checkpoints and without."""
    yield from ["\0", "\1"]


def snapshot_seeds() -> Iterator[str]:
    yield from map(chr, range(4))  # Each sample, undamaged.


def message_seeds() -> Iterator[str]:
    """A batch with each kind of command."""

    def field(number: int, *parts: str) -> str:
        return chr(number << 3 | 2) + chr(len("".join(parts))) + "".join(parts)

    struct = field(1, field(1, "k"), field(2, field(6, field(1, field(3, "text")))))
    for kind in range(5, 13):
        for body in [field(1, "name") + field(2, struct), struct, "\x08\x01" + field(3, struct)]:
            yield field(1, field(1, "id"), field(kind, body)) + field(3, field(1, "c"), "\x10\x01")


def scenario_seeds() -> Iterator[str]:
    yield from examples(".test.yaml")


# Each target's seeds, and the sources that hold its keywords.
TARGETS: dict[str, tuple[Callable[[], Iterator[str]], list[str]]] = {
    "expression": (expression_seeds, ["expr/*"]),
    "native": (
        native_seeds,
        ["formats/native_*", "formats/xstate_*", "formats/bindings.*", "behavior/*"],
    ),
    "scxml": (scxml_seeds, ["formats/scxml_*", "scxml/*"]),
    "behavior": (
        behavior_seeds,
        ["formats/xml_*", "formats/b*", "formats/element_*", "formats/tree_*", "behavior/*"],
    ),
    "stored": (stored_seeds, []),
    "snapshot": (snapshot_seeds, []),
    "messages": (message_seeds, []),
    "scenario": (scenario_seeds, ["../client/cli/scenario/*"]),
}


def main(folder: Path) -> None:
    for target, (seeds, sources) in TARGETS.items():
        (folder / target).mkdir(parents=True, exist_ok=True)
        for seed in map(str.encode, seeds()):
            (folder / target / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
        texts = strings(*(f"server/{source}" for source in sources))
        words = {text for text in texts if re.fullmatch(r"[!#-\[\]-~]{2,24}", text)}
        words.add("\\xff\\xff\\xff\\xff\\x0f")  # The largest 32-bit varint.
        (folder / f"{target}.dict").write_text("".join(f'"{word}"\n' for word in sorted(words)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
