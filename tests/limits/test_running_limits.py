"""The limits in docs/limits.md on requests, steps and the server."""

import re

import grpc
import pytest
from shapes import each, native, on_go, scxml

import harness

INVALID = grpc.StatusCode.INVALID_ARGUMENT
EXHAUSTED = grpc.StatusCode.RESOURCE_EXHAUSTED
MIB = 1 << 20


def refusal(call, *arguments):
    with pytest.raises(grpc.RpcError) as refused:
        call(*arguments)
    return refused.value.code(), refused.value.details()


def put(server, pb, name, files):
    sources = [pb.SourceFile(path=path, text=text) for path, text in files.items()]
    server.stub.PutDefinition(pb.PutDefinitionRequest(name=name, files=sources))


def send(pb, instance="a", event="go", data=None, definition="counter", **more):
    request = pb.SendEventRequest(
        instance_id=instance, event=event, create_if_missing={"definition": definition}, **more
    )
    request.data.update(data or {})
    return request


def deep(levels):
    return {"v": deep(levels - 1) if levels > 1 else 0}


# A SendEvent's fields for a size, a size that is taken, one that is not, and the refusal.
FIELDS = {
    "instance id": (lambda n: {"instance": "i" * n}, 255, 256, "255 bytes"),
    "request id": (lambda n: {"request_id": "r" * n}, 255, 256, "255 bytes"),
    "client id": (
        lambda n: {"batch_id": {"client_id": "c" * n, "sequence": 1}},
        255,
        256,
        "255 bytes",
    ),
    "event name": (lambda n: {"event": "e" * n}, 1024, 1025, "1024 bytes"),
    "value size": (lambda n: {"data": {"v": "x" * n}}, 999_900, 1_000_000, "1000000 bytes"),
    "value nesting": (lambda n: {"data": deep(n)}, 24, 25, "limit of 24"),
}


@pytest.mark.parametrize("limit", FIELDS)
def test_a_field_is_taken_up_to_the_limit(server, pb, limit):
    fields, fits, too_much, message = FIELDS[limit]
    assert server.stub.SendEvent(send(pb, **fields(fits))).outcome == pb.OUTCOME_UNHANDLED
    code, details = refusal(server.stub.SendEvent, send(pb, **fields(too_much)))
    assert code == INVALID and message in details


def test_a_batch_has_ten_thousand_commands(server, pb):
    def create(count):
        commands = [
            {"instance_id": f"i{n}", "create": {"definition": "counter"}} for n in range(count)
        ]
        return server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands))

    assert refusal(create, 10_001) == (INVALID, "a batch has at most 10000 commands; split it")
    assert {result.outcome for result in create(10_000).results} == {pb.OUTCOME_APPLIED}


def test_a_request_has_sixteen_megabytes(server, pb):
    def apply(size):
        command = pb.Command(instance_id="none", event={"name": "go"})
        command.event.data["v"] = "x" * (size // 32)
        return server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=[command] * 32))

    assert len(apply(16 * MIB - 2000).results) == 32
    code, details = refusal(apply, 16 * MIB)
    assert code == EXHAUSTED and str(16 * MIB) in details


COUNT_DOWN = "x = event.data.n"
# A definition whose `go` does work in step with `n`; an n that works, one too many, the refusal.
STEPS = {
    "work": (
        on_go("for (let i = 0; i < event.data.n; i++) {}"),
        100_000,
        1_000_001,
        "budget of 1000000",
    ),
    "calls": (
        on_go("function f(n) { return n ? f(n - 1) : 0 } f(event.data.n)"),
        400,
        3000,
        "limit of 3000",
    ),
    "value": (on_go("y = 'x'.repeat(event.data.n).length"), 999_900, 1_000_001, "1000000 bytes"),
    "instance": (
        on_go("x = y = 'x'.repeat(event.data.n)"),
        490_000,
        500_001,
        "instance would be larger than the limit of 1000000",
    ),
    "change": (
        on_go("const s = 'x'.repeat(event.data.n); emit('a', {s}); emit('b', {s})"),
        490_000,
        500_001,
        "change would be larger than the limit of 1000000",
    ),
    "transitions": (
        on_go(COUNT_DOWN, "initial: a\nstates: {a: {always: {if: x > 0, do: x -= 1}}}"),
        9990,
        10_001,
        "budget of 10000 transitions",
    ),
    "raised events": (
        on_go(
            "for (let i = 0; i < event.data.n; i++) raise('e')",
            "stateTree: {children: [{name: a}]}",
        ),
        9990,
        10_001,
        "budget of 10000 raised events",
    ),
    "tag hooks": (
        on_go(
            COUNT_DOWN + "; addTag('T')",
            "tagRules: {T: {onAdd: \"if (--x > 0) removeTag('T')\", onRemove: \"addTag('T')\"}}",
        ),
        490,
        1001,
        "budget of 1000 rounds",
    ),
    "messages": (
        on_go("for (let i = 0; i < event.data.n; i++) send('other', 'e')"),
        15_000,
        16_385,
        "limit of 4194304 bytes",
    ),
}


@pytest.mark.parametrize("limit", STEPS)
def test_a_step_past_the_limit_changes_nothing(server, pb, limit):
    files, fits, too_much, message = STEPS[limit]
    put(server, pb, "d", files)
    before = server.cli_json("create", "d", "a")
    code, details = refusal(server.stub.SendEvent, send(pb, data={"n": too_much}, definition="d"))
    assert code == EXHAUSTED and message in details
    assert server.cli_json("get", "a") == before
    assert (
        server.stub.SendEvent(send(pb, data={"n": fits}, definition="d")).outcome
        == pb.OUTCOME_APPLIED
    )


def test_timers_with_no_delay_fire_a_thousand_times_in_a_row(server, pb):
    again = "{0ms: {target: a, reenter: true, if: x > 0, do: x -= 1}}"
    put(
        server,
        pb,
        "d",
        native(f"{{context: {{x: 0}}, initial: a, states: {{a: {{after: {again}}}}}}}"),
    )
    for count in (999, 1010):
        server.cli("create", "d", count, "--vars", f'{{"x": {count}}}')
    server.cli("advance", "1s")
    assert "faulted" not in server.cli("get", 999).stdout
    assert "more than 1000 times in a row" in server.cli("get", 1010).stdout


def test_an_scxml_chart_that_sends_to_itself_for_ever_is_stopped(server, pb):
    loop = "<transition event='go'><send event='go'/></transition>"
    put(server, pb, "d", scxml(f"<state id='s'>{loop}</state>"))
    code, details = refusal(server.stub.SendEvent, send(pb, definition="d"))
    assert code == EXHAUSTED and re.search(r"budget of \d+", details)


def test_request_ids_fill_their_memory_and_are_not_forgotten_early(start_server, pb):
    server = start_server(clock="manual", definitions=harness.MACHINES, dedup_memory="64KiB")
    requests = (send(pb, request_id=f"{n:0200}") for n in range(10_000))
    server.stub.SendEvent(first := next(requests))
    code, details = refusal(list, map(server.stub.SendEvent, requests))
    assert code == EXHAUSTED and "share of --dedup-memory" in details
    assert server.stub.SendEvent(first).duplicate


def test_a_page_has_ten_thousand_instances(server, pb):
    server.cli("create", "counter", "c", "--count", 10_001)
    page = server.stub.ListInstances(pb.ListInstancesRequest(page_size=50_000))
    assert len(page.instances) == 10_000 and page.next_page_token


def test_a_hundred_ids_are_tracked(start_server):
    assert start_server(track=each(100, "i#", ",")).metrics()
    refused = harness.run(*harness.server_command(track=each(101, "i#", ",")), code=2)
    assert "at most 100 ids" in refused.stderr


def test_four_thousand_watchers_with_little_memory(start_server, pb):
    server = start_server(max_memory="480MiB")

    def watch():
        stream = server.stub.WatchInstances(pb.WatchInstancesRequest())
        next(stream)
        return stream

    watchers = [watch() for _ in range(4000)]
    code, details = refusal(watch)
    assert code == EXHAUSTED and "limit of 4000 watchers" in details
    watchers.pop().cancel()
    harness.wait_for(lambda: "\nstatehive_watchers 3999\n" in server.metrics(), "a place")
    watchers.append(watch())


def large_instance(server, pb):
    """Makes the instance "a", of nearly a megabyte, and gives a command that changes it."""
    put(server, pb, "d", on_go("y = y || 'x'.repeat(990000); x += 1"))
    server.cli("create", "d", "a")
    return pb.Command(instance_id="a", event={"name": "go"})


def test_a_batch_may_add_any_amount_to_the_journal(server, pb):
    request = pb.ApplyCommandsRequest(commands=[large_instance(server, pb)] * 275)
    before = server.process.resident_bytes()
    results = server.stub.ApplyCommands(request).results
    assert {result.outcome for result in results} == {pb.OUTCOME_APPLIED}
    assert server.process.resident_bytes() - before < 200 * MIB


def test_a_batch_does_250_million_units_of_work(server, pb):
    put(server, pb, "d", on_go("for (;;) {}"))
    server.cli("create", "d", "a")
    commands = [pb.Command(instance_id="a", event={"name": "go"})] * 255
    results = server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands)).results
    assert ["250000000 units" in result.message for result in results] == [False] * 250 + [True] * 5


def test_an_answer_has_64_mib_of_instances(server, pb):
    commands = [large_instance(server, pb)] * 70
    channel = grpc.insecure_channel(server.address, [("grpc.max_receive_message_length", -1)])
    request = pb.ApplyCommandsRequest(commands=commands, return_instances=True)
    results = type(server.stub)(channel).ApplyCommands(request).results
    assert all(result.HasField("instance") for result in results[:67])
    assert results[-1].outcome == pb.OUTCOME_APPLIED and "has 64 MiB" in results[-1].message


@pytest.mark.parametrize(
    ("commands", "size", "fit", "message"),
    [(10_000, 0, 99, "limit of 1000000 commands"), (10, 900_000, 7, f"limit of {64 * MIB} bytes")],
)
def test_the_queue_is_bounded(start_server, pb, commands, size, fit, message):
    server = start_server(threads=1)
    put(server, pb, "d", on_go("for (;;) x = Math.sin(x + 1e99)"))
    server.cli("create", "d", "a")
    apply = server.channel.unary_unary("/statehive.v1.StateHiveService/ApplyCommands")
    # Streams are never refused, and these keep the worker busy for longer than the test lasts.
    spin = pb.Command(instance_id="a", event={"name": "go"})
    batch = pb.StreamCommandsRequest(commands=[spin] * 500)
    busy = [server.stub.StreamCommands(iter([batch])) for _ in range(20)]
    next(busy[0])
    if size:
        spin.event.data["v"] = "x" * size
    request = pb.ApplyCommandsRequest(commands=[spin] * commands).SerializeToString()
    calls = [apply.future(request) for _ in range(fit + 3)]
    harness.wait_for(lambda: sum(call.done() for call in calls) >= 2, "refusals")
    refused = [call for call in calls if call.done()]
    assert all(call.code() == EXHAUSTED and message in call.details() for call in refused)
    assert len(refused) <= 3


def test_timers_that_are_due_together_share_a_limit_on_work(server, pb):
    # Each step writes 480,000 to 720,000 bytes, which count as 30,000 to 45,000 units.
    context = f"context: {{x: 0, y: {'y' * 240_000}, z: {'z' * 240_000}}}"
    for count in (180, 300):
        swap = "x += 1; const old = y; y = z; z = old"
        again = f"{{0ms: {{target: a, reenter: true, if: x < {count}, do: '{swap}'}}}}"
        states = f"initial: a\nstates: {{a: {{after: {again}}}}}"
        put(server, pb, f"d{count}", native(f"{context}\n{states}"))
        server.cli("create", f"d{count}", count)
        server.cli("advance", "1s")
    assert "faulted" not in server.cli("get", 180).stdout
    assert "limit of 8500000 units" in server.cli("get", 300).stdout


def test_a_filter_does_ten_thousand_units_of_work_for_an_instance(server, pb):
    def count(length):
        where = f"'x'.repeat({length} + count).length > 0"
        return server.stub.CountInstances(pb.CountInstancesRequest(filter={"where": where}))

    server.cli("create", "counter", "a")
    assert count(70_000).total == 1
    response = count(90_000)
    assert response.total == 0 and "limit of 10004 units" in str(response.filter_errors)


def test_the_server_has_its_most_instances(start_server, pb):
    server = start_server(clock="manual", definitions=harness.MACHINES, max_instances=3)
    for instance in "abc":
        server.stub.SendEvent(send(pb, instance))
    code, details = refusal(server.stub.SendEvent, send(pb, "d"))
    assert code == EXHAUSTED and "limit of 3 instances" in details
    server.cli("delete", "a")
    assert server.stub.SendEvent(send(pb, "d")).instance.id == "d"


def series(server):
    """The series in a scrape, and how many it says that it left out."""
    lines = [line for line in server.metrics().splitlines() if line.startswith("statehive_")]
    (dropped,) = (line for line in lines if line.startswith("statehive_dropped_series "))
    return lines, float(dropped.split()[1])


def with_tags(count, prefix="t"):
    return native("tagRules: {" + each(count, prefix + "#: {}", ",") + "}")


def test_a_definition_has_ten_thousand_series_and_crowds_out_no_other(server, pb):
    put(server, pb, "a", with_tags(10_000))
    assert series(server)[1] == 0
    put(server, pb, "a", with_tags(10_007))
    lines, dropped = series(server)
    assert dropped == 7
    assert sum('tag_instances{definition="a"' in line for line in lines) == 10_000
    assert any('state_instances{definition="light"' in line for line in lines)


def test_a_scrape_has_a_hundred_thousand_series_and_keeps_the_totals(server, pb):
    for number in range(11):
        put(server, pb, f"a{number}", with_tags(10_000))
    lines, dropped = series(server)
    assert 100_000 <= len(lines) < 100_500 and 10_000 < dropped < 10_500
    assert any(line.startswith('statehive_instances{definition="light"') for line in lines)
    assert "statehive_serving 1" in lines


def test_long_labels_count_for_more(server, pb):
    put(server, pb, "a", with_tags(3000, prefix="t" * 1000))
    assert series(server)[1] > 0
    assert len(server.metrics()) < 3_000_000
