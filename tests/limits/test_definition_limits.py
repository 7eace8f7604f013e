"""Each limit on a definition in docs/limits.md: one size loads, and the next is refused by name."""

import grpc
import pytest
from shapes import each, native, nested, nested_states, on_go, padded, scxml, tree

import harness

MIB = 1 << 20
LONG = "n" * 1000


def embedded(depth):
    files = {f"{n}.yaml": f"invoke: {{file: {n + 1}.yaml}}" for n in range(depth)}
    return files | {f"{depth}.yaml": "context: {}"}


def invoked(depth):
    def chart(body):
        return scxml(f"<state id='s'>{body}</state>")["main.scxml"]

    files = {f"{n}.scxml": chart(f"<invoke src='{n + 1}.scxml'/>") for n in range(depth)}
    return files | {f"{depth}.scxml": chart("")}


def states_below_a_long_path(count):
    return native(
        f"initial: {LONG}\nstates:\n {LONG}:\n  initial: s0\n  states:\n" + each(count, "   s#:\n")
    )


def linked_subtree(links):
    subtree = f"subtrees: {{s: {{if: \"'{'x' * 10_000}' == ''\"}}}}\n"
    return native(subtree + "stateTree:\n children:\n" + each(links, " - {name: s#, link: s}\n"))


def children_with_tasks(count):
    child = "invoke: [" + each(100, "{src: t#}", ",") + "]"
    return native("invoke: [" + each(count, "{id: c#, file: c.yaml}", ",") + "]") | {
        "c.yaml": child
    }


def used_file(uses):
    return native("invoke: [" + each(uses, "{id: c#, file: c.yaml}", ",") + "]") | {
        "c.yaml": padded(1_000_000)
    }


# What makes a definition of a size, a size that loads, one that does not, and the refusal.
LIMITS = {
    "file": (lambda n: native(padded(n)), 4 * MIB, 4 * MIB + 1, "limit of 4 MB"),
    "XML file": (lambda n: tree("<A/>", " " * n), 4 * MIB - 200, 4 * MIB, "limit of 4 MB"),
    "all files": (
        lambda n: {f"{part}.yaml": padded(n) for part in range(4)},
        2 * MIB - 100,
        2 * MIB + 1,
        "limit of 8388608 bytes",
    ),
    "path": (
        lambda n: {"a/".ljust(n - 7, "a") + "/b.yaml": "context: {}"},
        1024,
        1025,
        "at most 1024",
    ),
    "definition name": (lambda n: native("id: " + "n" * n), 255, 256, "255 bytes"),
    "state name": (lambda n: scxml(f"<state id='{'n' * n}'/>"), 1024, 1025, "1024 bytes"),
    "event name": (lambda n: native(f"on: {{? {'n' * n} : {{}}}}"), 1024, 1025, "1024 bytes"),
    "YAML nesting": (
        lambda n: native("meta: " + nested("[", "", "]", n)),
        199,
        200,
        "limit of 200",
    ),
    "JSON nesting": (
        lambda n: {"main.json": '{"meta": ' + nested("[", "", "]", n) + "}"},
        199,
        200,
        "limit of 200",
    ),
    "XML nesting": (
        lambda n: scxml("<state id='s'/>" + nested("<a xmlns='other'>", "", "</a>", n)),
        200,
        201,
        "limit of 200",
    ),
    "aliases": (
        lambda n: native(f"meta: [&a {'x' * MIB}" + ", *a" * n + "]"),
        30,
        31,
        "limit of 32 MB",
    ),
    "states": (
        lambda n: native("initial: s0\nstates:\n" + each(n, " s#:\n")),
        99_999,
        100_001,
        "limit of 100000",
    ),
    "state nesting": (lambda n: native(nested_states(n)), 64, 65, "limit of 64"),
    "all paths": (states_below_a_long_path, 15_800, 16_000, "limit of 16000000 bytes"),
    "active paths": (lambda n: native(nested_states(n, LONG)), 31, 32, "limit of 500000 bytes"),
    "row": (
        lambda n: native("context:\n" + each(n, " v#: 0\n")),
        124_000,
        125_001,
        "limit of 1000000 bytes",
    ),
    "expression": (lambda n: on_go("x = 1".ljust(n)), 65_536, 65_537, "limit of 65536 bytes"),
    "all expressions": (
        lambda n: native(f"meta: &a '{'true'.ljust(50_000)}'\ninvariants: [" + "*a," * n + "]"),
        160,
        161,
        "limit of 8000000 bytes",
    ),
    "expression nesting": (lambda n: on_go("x = " + "!" * n + "y"), 195, 201, "limit of 200"),
    "script nesting": (
        lambda n: tree(f"<Script code='x := {'!' * n}1'/>"),
        195,
        201,
        "limit of 200",
    ),
    "default value": (
        lambda n: native("context: {x: " + nested("[", "", "]", n) + "}"),
        23,
        25,
        "limit of 24",
    ),
    "linked subtrees": (linked_subtree, 790, 800, "limit of 8000000 bytes"),
    "tree nodes": (
        lambda n: tree(
            "<Sequence>" + "<SubTree ID='S'/>" * n + "</Sequence>",
            "<BehaviorTree ID='S'><Sequence>"
            + "<AlwaysSuccess/>" * 98
            + "</Sequence></BehaviorTree>",
        ),
        199,
        201,
        "limit of 20000 nodes",
    ),
    "tree nesting": (
        lambda n: tree(nested("<Inverter>", "<A/>", "</Inverter>", n)),
        127,
        129,
        "limit of 128",
    ),
    "ports": (lambda n: tree("<A " + each(n, "p#='1' ") + "/>"), 1000, 1001, "limit of 1000"),
    "embedded files": (embedded, 8, 9, "limit of 8"),
    "embedded bytes": (used_file, 31, 33, "32000000 bytes"),
    "tasks of children": (children_with_tasks, 99, 101, "limit of 10000"),
    "invoked charts": (invoked, 7, 9, "limit of 8"),
    "events of a transition": (
        lambda n: scxml(f"<state id='s'><transition event='{each(n, 'e# ')}' target='s'/></state>"),
        5000,
        5001,
        "limit of 10000",
    ),
    "faulty expressions": (
        lambda n: scxml(
            "<state id='s'>" + each(n, "<transition event='e' cond='(#'/>") + "</state>"
        ),
        1000,
        1001,
        "more than 1000",
    ),
    "stacks": (lambda n: native(f"tagRules: {{T: {{maxStacks: {n}}}}}"), 255, 256, "1 to 255"),
    "duration": (lambda n: native(f"deleteAfterIdle: {n}d"), 36_500, 36_501, "100 years"),
}


@pytest.mark.parametrize("limit", LIMITS)
def test_a_definition_loads_up_to_the_limit_and_no_further(server, pb, limit):
    make, fits, too_much, refusal = LIMITS[limit]
    # The answer lists every state's path.
    channel = grpc.insecure_channel(server.address, [("grpc.max_receive_message_length", -1)])
    stub = type(server.stub)(channel)

    def put(size):
        files = [pb.SourceFile(path=path, text=text) for path, text in make(size).items()]
        return stub.PutDefinition(pb.PutDefinitionRequest(files=files), timeout=30)

    assert put(fits).definition.version == 1
    with pytest.raises(grpc.RpcError) as refused:
        put(too_much)
    assert refused.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert refusal in refused.value.details()


def test_a_definition_has_a_thousand_files(tmp_path):
    for number in range(1000):
        (tmp_path / f"{number}.yaml").write_text("context: {}")
    main = tmp_path / "main.yaml"
    main.write_text("invoke:\n" + each(999, "- {id: c#, file: #.yaml}\n"))
    harness.run(harness.BIN / "statehive", "validate", main)
    main.write_text("invoke:\n" + each(1000, "- {id: c#, file: #.yaml}\n"))
    refused = harness.run(harness.BIN / "statehive", "validate", main, code=1)
    assert "more files than the limit of 1000" in refused.stderr
