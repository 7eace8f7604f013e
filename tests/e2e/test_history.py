"""History, explanations and subscriptions, as the command line and the API give them."""

import pytest

from harness import BIN, run, wait_for

LIFT = """
id: lift
retention: 400d
context: {load: 0}
initial: idle
on: {weigh: {do: load = event.data.kg}}
states:
  idle: {on: {call: {if: load <= 630, target: moving}}}
  moving:
    entry: {do: "send('panel', 'show')"}
    invoke: {src: drive, onDone: {target: idle, actions: chime}}
"""
PANEL = "{id: panel, on: {show: {actions: light-up}}}"
TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"


@pytest.fixture
def lifts(durable_server, tmp_path):
    for name, text in ("lift", LIFT), ("panel", PANEL):
        (tmp_path / f"{name}.yaml").write_text(text)
        durable_server.cli("put", tmp_path / f"{name}.yaml")
        durable_server.cli("create", name, name)
    return durable_server


def have_a_morning(server):
    """Revisions 2 to 5, an hour apart, with a call refused after the first."""
    for command in [
        ["send", "lift", "weigh", '{"kg": 700}'],
        ["send", "lift", "weigh", '{"kg": 80}'],
        ["send", "lift", "call"],
        ["complete", "lift", "drive"],
    ]:
        server.cli("advance", "1h")
        server.cli(*command)
        if "700" in command[-1]:
            assert "load <= 630" in server.cli("send", "lift", "call", code=1).stderr
    server.crash_and_restart()
    server.cli("health", "--wait")


def test_history_up_to_a_revision(lifts, pb):
    have_a_morning(lifts)
    request = pb.ReadHistoryRequest(instance_id="lift", until_revision=2, with_instance=True)
    then = lifts.stub.ReadHistory(request)
    assert [change.revision for change in then.changes] == [1, 2]  # The refusal came afterwards.
    assert then.instance.variables["load"] == 700
    assert not then.instance_may_be_older
    assert not then.earlier_changes_gone
    request.until_revision = 3
    assert [change.revision for change in lifts.stub.ReadHistory(request).changes] == [1, 2, 2, 3]
    request = pb.ReadHistoryRequest(instance_id="lift", until_revision=2, as_scenario=True)
    assert lifts.stub.ReadHistory(request).scenario.count("- send: ") == 1


def test_history_by_time_and_count_with_the_refused_events(lifts):
    have_a_morning(lifts)

    def revisions(*flags):
        changes = lifts.cli_lines("history", "lift", *flags)
        return [int(one["revision"]) * (-1 if "refusal" in one else 1) for one in changes]

    assert revisions() == [1, 2, -2, 3, 4, 5]
    assert revisions("--limit", 2) == [4, 5]
    assert revisions("--since", "1970-01-01T00:30Z", "--until", "1970-01-01T02:00Z") == [2, -2, 3]
    assert "load <= 630" in lifts.cli("history", "lift").stdout
    assert lifts.cli_json("get", "lift", "--at", "1970-01-01T01:30Z")["variables"] == {"load": 700}
    assert "no history" in lifts.cli("history", "nobody", code=1).stderr
    lifts.cli("advance", f"{400 * 24 - 1}h")
    assert revisions() == [4, 5]
    assert "earlier changes are no longer kept" in lifts.cli("history", "lift").stderr


def test_explain_and_a_scenario_of_what_happened(lifts, tmp_path):
    have_a_morning(lifts)
    told = lifts.cli("explain", "lift", "--revision", 4).stdout
    assert "load <= 630" in told and "80" in told
    assert "no revision 9" in lifts.cli("explain", "lift", "--revision", 9, code=1).stderr
    scenario = lifts.cli("history", "lift", "--as-scenario").stdout
    (tmp_path / "lift.test.yaml").write_text(scenario)
    run(BIN / "statehive", "test", tmp_path / "lift.test.yaml")
    (tmp_path / "lift.test.yaml").write_text(scenario.replace("<= 630", "<= 50"))
    run(BIN / "statehive", "test", tmp_path / "lift.test.yaml", code=1)


def test_a_dry_run_replays_real_history_on_the_new_version(lifts, tmp_path):
    have_a_morning(lifts)

    def rehearse(most, duration, code):
        (tmp_path / "lift.yaml").write_text(LIFT.replace("630", str(most)))
        lifts.cli("put", tmp_path / "lift.yaml")
        flags = ["--definition", "lift", "--dry-run", "--replay", duration]
        result = lifts.cli("migrate", *flags, code=code)
        return result.stdout + result.stderr

    rehearse(600, "5h", code=0)
    assert "T01:00:00.000Z it was unchanged; it would have been" in rehearse(800, "5h", code=1)
    rehearse(800, "90m", code=0)
    assert lifts.cli_json("get", "lift")["version"] == 1


def test_a_purge_leaves_nothing_on_the_disk(lifts, tmp_path):
    # No compression can hide a text with no repeats.
    name = "Zq8xWv3Jk7Yb2Np5"

    def files_with_it():
        files = [path for path in (tmp_path / "store").iterdir() if path.is_file()]
        try:
            return [path.name for path in files if name.encode() in path.read_bytes()]
        except FileNotFoundError:
            return ["one that was being replaced"]

    lifts.cli("create", "lift", name)
    lifts.cli("send", name, "call")
    assert files_with_it()
    lifts.cli("delete", name, "--purge")
    lifts.cli("history", name, code=1)
    watch = ["watch", name, "--from-oldest", "--stop-when-caught-up"]
    wait_for(lambda: not lifts.cli_lines(*watch), "watches to leave it out")
    wait_for(lambda: lifts.cli("advance", "1h") and not files_with_it(), "it to be erased")
    assert len(lifts.cli_lines("history", "lift")) == 1


def test_a_trace_reaches_changes_tasks_and_messages_and_is_no_part_of_a_retry(lifts, pb):
    request = pb.SendEventRequest(instance_id="lift", event="call", request_id="one")
    first = lifts.stub.SendEvent(request, metadata=[("traceparent", TRACE)])
    assert first.changes[0].traceparent == TRACE
    other = TRACE.replace("0af7", "1111")
    assert lifts.stub.SendEvent(request, metadata=[("traceparent", other)]).duplicate
    request = pb.SendEventRequest(instance_id="panel", event="show")
    malformed = lifts.stub.SendEvent(request, metadata=[("traceparent", "no trace")])
    assert malformed.changes[0].traceparent == ""
    lifts.crash_and_restart()
    assert lifts.cli_json("get", "lift", "--wait")["tasks"][0]["traceparent"] == TRACE
    lifts.cli("advance", "1s")
    assert TRACE in [change.get("traceparent") for change in lifts.cli_lines("history", "panel")]


def test_subscribe_makes_prints_acknowledges_lists_and_deletes(lifts):
    def drain(*flags):
        changes = lifts.cli_lines("subscribe", "bell", *flags, "--stop-when-caught-up")
        return [change["deliveryId"] for change in changes]

    assert drain("--definition", "lift", "--action", "chime") == []
    have_a_morning(lifts)
    assert drain() == ["lift@5"]
    assert drain("--definition", "lift", "--action", "chime") == []
    assert "other settings" in lifts.cli("subscribe", "bell", "--action", "x", code=1).stderr
    assert "sound" in lifts.cli("subscriptions").stdout
    assert 'statehive_subscription_broken{subscription="bell"} 0' in lifts.metrics()
    lifts.cli("subscriptions", "delete", "bell")
    assert lifts.cli_lines("subscriptions") == []
