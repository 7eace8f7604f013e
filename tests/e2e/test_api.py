"""The gRPC API, through clients that know nothing but proto/ or what reflection tells them."""

import json

import grpc
import pytest
from grpc import StatusCode

from harness import PATIENCE_SECONDS, ROOT, require_tool, run


def failure(method, request, **options):
    """The error of a call that must fail."""
    with pytest.raises(grpc.RpcError) as caught:
        list(method(request, **options))
    return caught.value


def create(pb, name, definition="counter"):
    return pb.Command(instance_id=name, create=pb.Create(definition=definition))


def add(pb, name):
    return pb.Command(instance_id=name, event=pb.Event(name="add"))


def apply(server, pb, commands, **fields):
    return server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands, **fields)).results


def get(server, pb, name):
    return server.stub.GetInstance(pb.GetInstanceRequest(instance_id=name)).instance


def put_request(pb, path, text):
    return pb.PutDefinitionRequest(files=[pb.SourceFile(path=path, text=text)])


def test_the_proto_passes_buf_lint():
    assert run(require_tool("buf"), "lint", ROOT / "proto").stdout == ""


def test_python_puts_creates_sends_and_watches(server, pb):
    text = "initial: off\nstates: {off: {on: {flip: on}}, on: {}}"
    assert server.stub.PutDefinition(put_request(pb, "lamp.yaml", text)).definition.name == "lamp"
    watch = server.stub.WatchInstances(pb.WatchInstancesRequest(), timeout=PATIENCE_SECONDS)
    assert next(watch).resume_token

    request = pb.CreateInstanceRequest(instance_id="a", create=pb.Create(definition="lamp"))
    assert server.stub.CreateInstance(request).instance.states == ["off"]
    sent = server.stub.SendEvent(pb.SendEventRequest(instance_id="a", event="flip"))
    assert (sent.outcome, sent.instance.states) == (pb.OUTCOME_APPLIED, ["on"])

    changes = (change for response in watch for change in response.changes)
    assert next(changes).cause.kind == pb.Cause.KIND_CREATE
    assert next(changes) == sent.changes[0]


def test_grpcurl_finds_its_way_through_reflection(server):
    grpcurl = [require_tool("grpcurl"), "-plaintext"]
    services = run(*grpcurl, server.address, "list").stdout.split()
    assert {"statehive.v1.StateHiveService", "grpc.health.v1.Health"} <= set(services)
    request = {"instance_id": "a", "event": "cycle", "create_if_missing": {"definition": "light"}}
    method = "statehive.v1.StateHiveService/SendEvent"
    response = json.loads(run(*grpcurl, "-d", json.dumps(request), server.address, method).stdout)
    assert response["instance"]["states"] == ["yellow"]


def test_the_standard_health_check_says_serving(server):
    status_serving = b"\x08\x01"
    assert server.channel.unary_unary("/grpc.health.v1.Health/Check")(b"") == status_serving
    other_service = b"\n\x05other"
    unknown = failure(server.channel.unary_unary("/grpc.health.v1.Health/Check"), other_service)
    assert unknown.code() == StatusCode.NOT_FOUND
    watch = server.channel.unary_stream("/grpc.health.v1.Health/Watch")
    assert next(watch(b"")) == status_serving
    assert next(watch(other_service)) == b"\x08\x03"  # SERVICE_UNKNOWN


def test_each_command_of_a_batch_has_its_own_result(server, pb):
    results = apply(server, pb, [create(pb, "a"), add(pb, "nobody"), add(pb, "a"), create(pb, "a")])
    codes = [StatusCode.OK, StatusCode.NOT_FOUND, StatusCode.OK, StatusCode.ALREADY_EXISTS]
    assert [result.code for result in results] == [code.value[0] for code in codes]
    assert get(server, pb, "a").variables["count"] == 1


def test_a_batch_can_ask_for_the_changes_of_each_command(server, pb):
    commands = [create(pb, "a"), add(pb, "a"), add(pb, "nobody")]
    created, added, refused = apply(server, pb, commands, return_changes=True)
    assert [change.entered for change in created.changes] == [["counting"]]
    assert [change.variables["count"] for change in added.changes] == [1]
    assert not refused.changes and not added.HasField("instance")
    assert not apply(server, pb, [add(pb, "a")])[0].changes


def test_streamed_batches_are_answered_in_order(server, pb):
    apply(server, pb, [create(pb, "a")])
    batches = (pb.StreamCommandsRequest(commands=[add(pb, "a")] * n) for n in range(50))
    responses = list(server.stub.StreamCommands(batches))
    assert [len(response.results) for response in responses] == list(range(50))
    revisions = [result.revision for response in responses for result in response.results]
    assert revisions == list(range(2, 2 + sum(range(50))))


def test_a_batch_is_applied_once_and_refused_after_it_was_answered(server, pb):
    apply(server, pb, [create(pb, "a")])
    first = pb.BatchId(client_id="me", sequence=1)
    assert not apply(server, pb, [add(pb, "a")], batch_id=first)[0].duplicate
    assert apply(server, pb, [add(pb, "a")], batch_id=first)[0].duplicate
    second = pb.BatchId(client_id="me", sequence=2, answered_through=1)
    apply(server, pb, [add(pb, "a")], batch_id=second)
    (late,) = apply(server, pb, [add(pb, "a")], batch_id=first)
    assert late.outcome == pb.OUTCOME_ERROR
    assert get(server, pb, "a").variables["count"] == 2


def test_pages_hold_each_instance_once(server, pb):
    names = [f"c-{n}" for n in range(23_456)]
    for first in range(0, len(names), 10_000):
        apply(server, pb, [create(pb, name) for name in names[first : first + 10_000]])
    assert len(server.stub.ListInstances(pb.ListInstancesRequest()).instances) == 100
    request = pb.ListInstancesRequest(page_size=50_000)
    seen = []
    while True:
        page = server.stub.ListInstances(request)
        ids = [instance.id for instance in page.instances]
        assert len(ids) <= 10_000
        assert ids == sorted(ids)
        seen += ids
        request.page_token = page.next_page_token
        if not request.page_token:
            break
    assert sorted(seen) == sorted(names)


def test_definitions_come_in_pages(server, pb):
    first = server.stub.ListDefinitions(pb.ListDefinitionsRequest(page_size=3))
    rest = server.stub.ListDefinitions(pb.ListDefinitionsRequest(page_token=first.next_page_token))
    assert (len(first.definitions), len(rest.definitions), rest.next_page_token) == (3, 1, "")


def test_a_deadline_ends_a_watch_and_the_server_goes_on(server, pb):
    error = failure(server.stub.WatchInstances, pb.WatchInstancesRequest(), timeout=0.2)
    assert error.code() == StatusCode.DEADLINE_EXCEEDED
    assert apply(server, pb, [create(pb, "a")])[0].outcome == pb.OUTCOME_APPLIED


def test_an_event_that_missed_its_deadline_can_be_retried_safely(server, pb):
    apply(server, pb, [create(pb, "a")])
    request = pb.SendEventRequest(instance_id="a", event="add", request_id="once")
    server.process.freeze()
    assert (
        failure(server.stub.SendEvent, request, timeout=0.1).code() == StatusCode.DEADLINE_EXCEEDED
    )
    server.process.thaw()
    assert server.stub.SendEvent(request).outcome == pb.OUTCOME_APPLIED
    assert get(server, pb, "a").variables["count"] == 1


def test_a_wrong_definition_is_refused_with_its_place_and_not_stored(server, pb):
    text = "initial: closed\nstates:\n  closed: {on: {open: openning}}\n  opening: {}\n"
    error = failure(server.stub.PutDefinition, put_request(pb, "door.yaml", text))
    assert error.code() == StatusCode.INVALID_ARGUMENT
    assert error.details().startswith("door.yaml:3:")
    assert '"openning"' in error.details()
    missing = failure(server.stub.GetDefinition, pb.GetDefinitionRequest(name="door"))
    assert missing.code() == StatusCode.NOT_FOUND


@pytest.mark.parametrize(
    ("name", "definition", "variables", "code", "mention"),
    [
        ("taken", "light", {}, StatusCode.ALREADY_EXISTS, "taken"),
        ("new", "lihgt", {}, StatusCode.NOT_FOUND, "lihgt"),
        ("new", "light", {"lpas": 1}, StatusCode.INVALID_ARGUMENT, "lpas"),
        ("", "light", {}, StatusCode.INVALID_ARGUMENT, "id"),
        pytest.param("x" * 256, "light", {}, StatusCode.INVALID_ARGUMENT, "255", id="long id"),
    ],
)
def test_a_wrong_create_gets_the_fitting_code(
    server, pb, name, definition, variables, code, mention
):
    apply(server, pb, [create(pb, "taken")])
    request = pb.CreateInstanceRequest(instance_id=name, create=pb.Create(definition=definition))
    request.create.variables.update(variables)
    error = failure(server.stub.CreateInstance, request)
    assert error.code() == code
    assert mention in error.details()
    assert server.count() == 1


def test_a_wrong_send_gets_the_fitting_code(server, pb):
    apply(server, pb, [create(pb, "a")])
    unknown = failure(server.stub.SendEvent, pb.SendEventRequest(instance_id="nobody", event="add"))
    assert unknown.code() == StatusCode.NOT_FOUND
    assert "nobody" in unknown.details()
    stale = pb.SendEventRequest(instance_id="a", event="add", expected_revision=7)
    assert failure(server.stub.SendEvent, stale).code() == StatusCode.ABORTED


def test_stop_changes_nothing_on_a_green_light_and_lists_its_events(server, pb):
    apply(server, pb, [create(pb, "a", "light")])
    before = get(server, pb, "a")
    response = server.stub.SendEvent(pb.SendEventRequest(instance_id="a", event="stop"))
    assert response.outcome == pb.OUTCOME_UNHANDLED
    assert "cycle, slowdown" in response.message
    assert get(server, pb, "a") == before


def test_an_endless_loop_fails_that_one_step(server, pb):
    apply(server, pb, [create(pb, "a", "spinner")])
    error = failure(server.stub.SendEvent, pb.SendEventRequest(instance_id="a", event="spin"))
    assert "ping" in error.details() or "pong" in error.details()
    response = server.stub.SendEvent(pb.SendEventRequest(instance_id="a", event="rest"))
    assert (response.instance.states, response.instance.revision) == (["resting"], 2)


def test_requests_past_a_limit_are_refused(server, pb):
    too_many = pb.ApplyCommandsRequest(commands=[create(pb, f"c-{n}") for n in range(10_001)])
    assert "10000" in failure(server.stub.ApplyCommands, too_many).details().replace(",", "")
    too_large = put_request(pb, "huge.yaml", "#" * (17 << 20))
    assert failure(server.stub.PutDefinition, too_large).code() == StatusCode.RESOURCE_EXHAUSTED
    assert server.count() == 0


def test_tokens_that_the_server_did_not_give_are_refused(server, start_server, pb):
    page = failure(server.stub.ListInstances, pb.ListInstancesRequest(page_token="?"))
    assert page.code() == StatusCode.INVALID_ARGUMENT
    token = next(start_server().stub.WatchInstances(pb.WatchInstancesRequest())).resume_token
    request = pb.WatchInstancesRequest(resume_token=token, stop_when_caught_up=True)
    assert failure(server.stub.WatchInstances, request).code() == StatusCode.OUT_OF_RANGE


def test_a_watch_cannot_filter_on_a_transient_variable(server, tmp_path):
    (tmp_path / "dot.yaml").write_text("{context: {x: 9}, transient: [x]}")
    server.cli("put", tmp_path / "dot.yaml")
    server.cli("create", "dot", "dot-1")
    chosen = ["--definition", "dot", "--where", "x > 5"]
    assert server.count(*chosen) == 1
    assert "is transient" in server.cli("watch", *chosen, code=1).stderr


def test_an_undelivered_send_is_counted_even_when_its_sender_is_gone(server, tmp_path):
    end = {"type": "final", "entry": {"do": "send('ghost', 'bye')"}}
    brief = {"deleteAfterDone": 0, "initial": "end", "states": {"end": end}}
    (tmp_path / "brief.yaml").write_text(str(brief))
    server.cli("put", tmp_path / "brief.yaml")
    server.cli("create", "brief", "brief-1")
    assert 'undelivered_sends_total{definition=""} 1' in server.metrics()


def test_a_request_in_pieces_is_merged_and_one_that_is_broken_is_refused(server, pb):
    def field(number, *parts):
        return bytes([number << 3 | 2, len(b"".join(parts))]) + b"".join(parts)

    def call(request):
        apply = server.channel.unary_unary("/statehive.v1.StateHiveService/ApplyCommands")
        return pb.ApplyCommandsResponse.FromString(apply(request)).results

    server.cli("create", "counter", "c")
    pieces = [pb.Command(instance_id="other"), pb.Command(control={}), pb.Command(), pb.Command()]
    pieces[2].set_variables.update({"count": 1, "note": "first"})
    pieces[3].set_variables.update({"note": "last"})
    unknown = field(15, b"of a later release")
    whole = [piece.SerializeToString() for piece in pieces] + [unknown, field(1, b"c")]
    merged, not_text = call(field(1, *whole) + field(1, field(1, b"\xff"), field(6)))
    assert merged.outcome == pb.OUTCOME_APPLIED
    assert server.cli_json("get", "c")["variables"] == {"count": 1, "note": "last"}
    assert not_text.message == "a string is not valid UTF-8"
    with pytest.raises(grpc.RpcError, match="not a valid protobuf message"):
        call(field(1, *whole)[:-1])
