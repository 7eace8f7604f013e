"""Below the limits, time and memory grow in step with the input. Run with -s for the figures.

Each size gets a fresh server, which loads the definition, runs an instance and is scraped. Ten
times the size would cost a hundred times as much if any part were quadratic.
"""

import re
import time
from pathlib import Path

import grpc
import pytest
from shapes import each, native, nested, nested_states, on_go, scxml, tree


def chart(states):
    return native("initial: s0\nstates:\n" + states)


def state_tree(children, more=""):
    return native(more + "stateTree:\n children:\n" + children)


def in_one_state(body):
    return scxml(f"<state id='s'>{body}</state>")


# A large usual size, and the definition for a size.
DEFINITIONS = {
    "states": (2000, lambda n: chart(each(n, " s#: {on: {go: s@}}\n") + f" s{n}:")),
    "regions": (
        1000,
        lambda n: native(
            "type: parallel\nstates:\n"
            + each(n, " r#: {initial: a, states: {a: {on: {go: b}}, b: {}}}\n")
        ),
    ),
    "final regions": (
        1000,
        lambda n: native(
            "type: parallel\nstates:\n"
            + each(n, " r#: {initial: a, states: {a: {on: {go: b}}, b: {type: final}}}\n")
        ),
    ),
    "histories": (
        500,
        lambda n: chart(
            each(n, " s#: {initial: a, on: {go: s@.h}, states: {a: {}, h: {type: history}}}\n")
            + f" s{n}: {{initial: a, states: {{a: {{}}, h: {{type: history}}}}}}"
        ),
    ),
    "depth": (6, lambda n: chart(each(100, " s#: " + nested_states(n) + "\n"))),
    "transitions": (2000, lambda n: chart(" s0:\n  on:\n" + each(n, "   e#: s0\n"))),
    "guards": (
        2000,
        lambda n: chart(" s0:\n  on:\n   go:\n" + each(n, "   - {if: '# < 0', target: s0}\n")),
    ),
    "named guards": (
        2000,
        lambda n: chart(" s0:\n  on:\n" + each(n, "   e#: {guard: g#, target: s0}\n")),
    ),
    "actions": (2000, lambda n: chart(" s0:\n  entry:\n" + each(n, "  - a#\n"))),
    "timers": (200, lambda n: chart(" s0:\n  after:\n" + each(n, "   @s: {}\n"))),
    "tasks": (100, lambda n: native("invoke:\n" + each(n, "- {src: t#, input: {n: #}}\n"))),
    "variables": (
        2000,
        lambda n: native(
            "context:\n"
            + each(n, " v#: 0\n")
            + "on:\n go:\n  actions:\n"
            + each(n, "  - {do: v# += 1}\n")
        ),
    ),
    "transient variables": (
        2000,
        lambda n: native("context:\n" + each(n, " v#: 0\n") + "transient:\n" + each(n, "- v#\n")),
    ),
    "tags": (
        1000,
        lambda n: native(
            "tagRules:\n"
            + each(n, " t#: {maxStacks: 2, onAdd: x += 1}\n")
            + "context: {x: 0}\non:\n go:\n  actions:\n"
            + each(n, "  - {do: addTag('t#')}\n")
        ),
    ),
    "systems": (
        200,
        lambda n: native(
            "context: {x: 0}\nsystems:\n"
            + each(n, "- {name: s#, without: [t#], every: 10ms, do: x += 1}\n")
        ),
    ),
    "expression length": (600, lambda n: on_go(each(n, "x += #;"))),
    "locals": (400, lambda n: on_go(each(n, "let v# = x;"))),
    "object members": (2000, lambda n: on_go(f"x = {{}}; for (let i = 0; i < {n}; i++) x[i] = i")),
    "aliases": (2000, lambda n: chart(" s0: &a {on: {go: s0}}\n" + each(n, " s@: *a\n"))),
    "merge keys": (2000, lambda n: chart(" s0: &a {on: {go: s0}}\n" + each(n, " s@: {<<: *a}\n"))),
    "tree states": (
        2000,
        lambda n: state_tree(each(n, " - {name: s#, if: '# < 0'}\n") + " - {name: last}"),
    ),
    "linked subtrees": (
        1000,
        lambda n: state_tree(
            each(n, " - {name: s#, link: t#}\n"),
            "subtrees:\n" + each(n, " t#: {tasks: [{wait: 1s}]}\n"),
        ),
    ),
    "tree nodes": (1500, lambda n: tree("<Fallback>" + "<AlwaysFailure/>" * n + "<A/></Fallback>")),
    "tree subtrees": (
        500,
        lambda n: tree(
            "<Sequence>" + each(n, "<SubTree ID='S#' _autoremap='true'/>") + "</Sequence>",
            each(n, "<BehaviorTree ID='S#'><Script code='v# := 1'/></BehaviorTree>"),
        ),
    ),
    "tree depth": (
        12,
        lambda n: tree(
            "<Parallel>" + nested("<Inverter>", "<A/>", "</Inverter>", n) * 100 + "</Parallel>"
        ),
    ),
    "embedded files": (
        99,
        lambda n: (
            native("invoke:\n" + each(n, "- {id: c#, file: c#.yaml}\n"))
            | {f"c{i}.yaml": "on: {go: {}}" for i in range(n)}
        ),
    ),
    "SCXML states": (
        2000,
        lambda n: scxml(
            each(n, "<state id='s#'><transition event='go' target='s@'/></state>")
            + f"<final id='s{n}'/>"
        ),
    ),
    "SCXML data": (
        2000,
        lambda n: scxml(
            "<datamodel>" + each(n, "<data id='v#' expr='#'/>") + "</datamodel><state id='s'/>"
        ),
    ),
    "SCXML sends": (
        100,
        lambda n: in_one_state(
            "<onentry>" + each(n, "<send event='e#' delay='1h'/>") + "</onentry>"
        ),
    ),
}


def put(server, pb, name, files):
    sources = [pb.SourceFile(path=path, text=text) for path, text in files.items()]
    server.stub.PutDefinition(pb.PutDefinitionRequest(name=name, files=sources))


def load_and_run(server, pb, files):
    put(server, pb, "d", files)
    server.stub.CreateInstance(
        pb.CreateInstanceRequest(instance_id="a", create={"definition": "d"})
    )
    server.stub.SendEvent(pb.SendEventRequest(instance_id="a", event="go"))
    server.stub.AdvanceClock(pb.AdvanceClockRequest(duration={"nanos": 20_000_000}))
    instance = server.stub.GetInstance(pb.GetInstanceRequest(instance_id="a")).instance
    assert instance.status != pb.RUN_STATUS_FAULTED, instance.status_reason


def large_value(server, pb, size):
    load_and_run(server, pb, on_go("x = event.data"))
    request = pb.SendEventRequest(instance_id="a", event="go")
    request.data.update({f"key{n}": [n] for n in range(size)})
    server.stub.SendEvent(request)


def large_batch(server, pb, size):
    load_and_run(server, pb, on_go("x += 1"))
    create = {"event": {"name": "go"}, "create_if_missing": {"definition": "d"}}
    commands = [{"instance_id": f"i{n}", "request_id": f"r{n}", **create} for n in range(size)]
    server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands, return_instances=True))


def many_definitions(server, pb, count, name="d#"):
    for number in range(count):
        definition = name.replace("#", str(number))
        put(server, pb, definition, on_go(f"x = {number}"))
        create = pb.CreateInstanceRequest(
            instance_id=f"i{number}", create={"definition": definition}
        )
        server.stub.CreateInstance(create)


WORKLOADS = {
    name: (usual, lambda server, pb, size, make=make: load_and_run(server, pb, make(size)))
    for name, (usual, make) in DEFINITIONS.items()
} | {
    "value size": (1000, large_value),
    "batch": (1000, large_batch),
    "definitions": (200, many_definitions),
    "versions": (200, lambda server, pb, count: many_definitions(server, pb, count, "d")),
}


def usage(server):
    """The milliseconds of processor time, and the most megabytes of memory, so far."""
    pid = server.process.popen.pid
    cpu_clock = ~pid << 3 | 2  # As clock_getcpuclockid gives it.
    peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    return time.clock_gettime(cpu_clock) * 1000, int(peak) / 1000


@pytest.mark.parametrize("dimension", WORKLOADS)
def test_ten_times_the_size_costs_about_ten_times_as_much(start_server, pb, dimension):
    usual, work = WORKLOADS[dimension]
    costs = []
    for size in (usual, 10 * usual):
        server = start_server(clock="manual", threads=1)
        grpc.channel_ready_future(server.channel).result()
        before = usage(server)
        work(server, pb, size)
        server.metrics()
        costs.append([now - then for now, then in zip(usage(server), before, strict=True)])
    (ms, mb), (large_ms, large_mb) = costs
    print(f"\n| {dimension} | {usual:,} | {ms:.0f} | {large_ms:.0f} | {mb:.1f} | {large_mb:.1f} |")
    assert large_ms < 25 * ms
    assert large_mb < 15 * mb
