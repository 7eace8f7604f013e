"""Each command of the `statehive` program, against a server."""

import json
import signal

import pytest

from harness import MACHINES, json_lines, wait_for

AMBER = (MACHINES / "light.yaml").read_text().replace("yellow", "amber")


@pytest.fixture
def lights(server):
    """The server, with light-1 yellow, light-2 red, and light-3 to light-12 green."""
    server.cli("create", "light", "light", "--count", 12)
    for name in ["light-1", "light-2", "light-2"]:
        server.cli("send", name, "cycle")
    return server


@pytest.fixture
def amber(tmp_path):
    """A second version of the light, in which a state is renamed."""
    path = tmp_path / "light.yaml"
    path.write_text(AMBER)
    return path


def test_put_makes_a_version_only_when_the_content_changes(server, amber):
    assert server.cli("put", amber).stdout.startswith("light v2\n")
    assert server.cli_json("put", amber)["definition"]["version"] == 2
    assert "amber" in server.cli("definitions", "show", "light").stdout
    assert "yellow" in server.cli("definitions", "show", "light", "--version", 1).stdout
    assert server.cli("definitions", "show", "light", "--source").stdout == AMBER


def test_put_as_a_dry_run_stores_nothing(server, amber):
    assert "amber" in server.cli("put", amber, "--dry-run").stdout
    assert server.cli_json("definitions", "show", "light")["definition"]["version"] == 1


def test_put_takes_a_name_and_bindings(server, tmp_path):
    export = tmp_path / "export.json"
    states = {"a": {"on": {"go": {"guard": "ready", "target": "b"}}}, "b": {}}
    export.write_text(json.dumps({"initial": "a", "states": states}))
    bindings = tmp_path / "bindings.yaml"
    bindings.write_text("context: {fuel: 5}\nguards: {ready: fuel > 0}\n")
    server.cli("put", "--with", bindings, export, "--name", "rocket")
    sent = server.cli_json("send", "r", "go", "--create-if-missing", "rocket")
    assert sent["instance"]["states"] == ["b"]


def test_a_definition_can_be_deleted_once_no_instance_runs_on_it(server):
    server.cli("create", "counter", "c")
    server.cli("definitions", "delete", "counter", code=1)
    assert "counter" in server.cli("definitions").stdout
    server.cli("delete", "c")
    assert server.cli("definitions", "delete", "counter").stdout == "deleted counter\n"
    names = {definition["name"] for definition in server.cli_lines("definitions", "list")}
    assert names == {"job", "light", "spinner"}


def test_create_takes_variables_and_a_version(server, amber):
    server.cli("put", amber)
    created = server.cli_json("create", "light", "a", "--version", 1, "--vars", '{"laps": 4}')
    assert (created["version"], created["variables"]["laps"]) == (1, 4)
    assert server.cli("create", "light", "b").stdout.startswith("b: light v2, running, revision 1")


def test_instances_with_one_seed_roll_the_same_numbers(server, tmp_path):
    dice = tmp_path / "dice.yaml"
    dice.write_text("context: {roll: 0}\non: {throw: {do: roll = random()}}\n")
    server.cli("put", dice)
    rolls = []
    for name, seed in [("a", 0), ("b", 0), ("c", -1)]:
        server.cli("create", "dice", name, "--seed", seed)
        rolls.append(server.cli_json("send", name, "throw")["instance"]["variables"]["roll"])
    assert rolls[0] == rolls[1] != rolls[2]


def test_create_with_a_count_goes_on_past_ids_that_exist(server):
    assert server.cli_json("create", "light", "x", "--count", 3) == {"created": 3, "existing": 0}
    again = server.cli_json("create", "light", "x", "--count", 2500, code=1)
    assert again == {"created": 2497, "existing": 3}
    assert server.count() == 2500


def test_send_prints_the_transition(lights):
    line = lights.cli("send", "light-3", "slowdown").stdout
    assert line.endswith("light-3  r2  green -> yellow  (event slowdown)  actions: flash\n")


def test_send_takes_data_and_an_event_named_like_a_command(lights):
    (change,) = lights.cli_json("send", "light-1", "stop", '{"why": "bus"}')["changes"]
    assert (change["states"], change["cause"]["data"]) == (["red"], {"why": "bus"})


def test_send_fails_when_its_event_is_not_applied(lights):
    assert "slowdown" in lights.cli("send", "light-3", "stop", code=1).stderr
    assert lights.cli_json("send", "light-3", "stop", code=1)["outcome"] == "OUTCOME_UNHANDLED"
    assert lights.cli_json("send", "light-2", "go", code=1)["outcome"] == "OUTCOME_GUARD_REFUSED"


def test_send_with_one_request_id_is_applied_once(server):
    send = ["send", "c", "add", "--create-if-missing", "counter", "--request-id", "first"]
    assert "duplicate" not in server.cli_json(*send)
    assert server.cli_json(*send)["duplicate"]
    assert server.cli_json("get", "c")["variables"]["count"] == 1


def test_send_checks_the_expected_revision(lights):
    assert (
        "revision"
        in lights.cli("send", "light-1", "cycle", "--expected-revision", 1, code=1).stderr
    )
    lights.cli("send", "light-1", "cycle", "--expected-revision", 2)


def test_set_changes_what_a_guard_says(lights):
    assert "laps=1" in lights.cli("set", "light-2", '{"laps": 1}').stdout
    assert "red -> green" in lights.cli("send", "light-2", "go").stdout


def test_a_task_is_claimed_by_one_worker_and_completed_once(server):
    (task,) = server.cli_json("create", "job", "j")["tasks"]
    assert "claimed by ann" in server.cli("claim", "j", "Square", "--worker", "ann").stdout
    server.cli("claim", "j", task["id"], "--worker", "bob", code=1)
    done = server.cli_json("complete", "j", task["id"], "success", '{"square": 9}')["instance"]
    assert (done["states"], done["variables"]["result"]) == (["done"], {"square": 9})
    server.cli("complete", "j", task["id"], code=1)
    assert server.cli_json("get", "j") == done


def test_a_task_whose_lease_ran_out_comes_back_under_a_new_id(server):
    (task,) = server.cli_json("create", "job", "j")["tasks"]
    server.cli("claim", "j", "Square", "--worker", "ann", "--lease", "5s")
    server.cli("advance", "6s")
    server.cli("complete", "j", task["id"], code=1)
    assert "waiting for: Square" in server.cli("complete", "j", "Cube", code=1).stderr
    assert server.cli_json("complete", "j", "Square", "failure")["instance"]["states"] == ["failed"]


def test_pause_freezes_timers_until_resume(lights):
    assert "road works" in lights.cli("pause", "light-3", "--reason", "road works").stdout
    assert "road works" in lights.cli("send", "light-3", "cycle", code=1).stderr
    lights.cli("advance", "1h")
    assert lights.cli_json("resume", "light-3")["instance"]["states"] == ["green"]
    assert lights.cli("advance", "50s").stdout.startswith("the time is ")
    assert lights.cli_json("get", "light-3")["states"] == ["yellow"]


def test_stop_restart_and_delete(lights):
    assert lights.cli_json("stop", "light-2")["instance"]["status"] == "RUN_STATUS_STOPPED"
    restarted = lights.cli_json("restart", "light-2")["instance"]
    assert (restarted["status"], restarted["states"]) == ("RUN_STATUS_RUNNING", ["green"])
    assert lights.cli("delete", "light-2").stdout == "light-2: deleted\n"
    lights.cli("get", "light-2", code=1)


def test_list_is_a_table_in_natural_order(lights):
    header, *rows = [line.split() for line in lights.cli("list").stdout.splitlines()]
    assert header == ["ID", "DEFINITION", "STATUS", "SINCE", "STATE"]
    assert [row[0] for row in rows] == [f"light-{n}" for n in range(1, 13)]
    assert [row[-1] for row in rows[:3]] == ["yellow", "red", "green"]


def test_a_long_list_has_one_header_and_every_instance(server):
    server.cli("create", "counter", "c", "--count", 25_000)
    header, *rows = [line.split() for line in server.cli("list").stdout.splitlines()]
    assert header[0] == "ID" and {row[-1] for row in rows} == {"counting"}
    assert sorted(row[0] for row in rows) == sorted(f"c-{n}" for n in range(1, 25_001))


def test_list_says_when_its_limit_hides_instances(lights):
    assert len(lights.cli_lines("list", "--limit", 5)) == 5
    assert "--limit" in lights.cli("list", "--limit", 11).stderr
    assert lights.cli("list", "--limit", 12).stderr == ""


def test_every_field_of_a_filter_is_a_flag(lights, amber):
    lights.cli("put", amber)
    lights.cli("advance", "5s")
    lights.cli("create", "light", "new", "--vars", '{"laps": 7}')
    lights.cli("create", "job", "j")
    lights.cli("pause", "light-4")

    def ids(*flags):
        return {instance["id"] for instance in lights.cli_lines("list", *flags)}

    assert ids("--definition", "job") == ids("--task", "Square") == {"j"}
    assert ids("--definition", "light", "--version", 2) == {"new"}
    assert ids("--id", "j", "--id", "new", "--id", "nobody") == {"j", "new"}
    assert ids("--id-prefix", "light-1") == {"light-1", "light-10", "light-11", "light-12"}
    assert ids("--state", "red") == ids("--with-tag", "halted") == {"light-2"}
    assert ids() - ids("--without-tag", "halted") == {"light-2"}
    assert ids("--status", "paused") == {"light-4"}
    assert ids("--definition", "light", "--where", "laps > 5") == {"new"}
    assert ids() - ids("--no-transition-for", "3s") == {"j", "new"}


def test_count_is_by_state(lights):
    rows = [line.split() for line in lights.cli("count").stdout.splitlines()]
    assert rows == [["total", "12"], ["green", "10"], ["red", "1"], ["yellow", "1"]]


def test_watch_prints_changes_until_interrupted(lights):
    watch = lights.spawn_cli("watch", "light-3")
    watch.await_log("watching")
    lights.cli("send", "light-4", "cycle")
    lights.cli("send", "light-3", "cycle")
    wait_for(lambda: "light-3  r2  green -> yellow" in watch.stdout, "the transition")
    assert watch.stop(signal.SIGINT) == 0
    assert len(watch.stdout.splitlines()) == 1


def test_a_later_watch_goes_on_from_a_printed_token(lights):
    watch = ["watch", "--state", "red", "--stop-when-caught-up"]
    first = lights.cli(*watch, "--with-current", "--print-token", "--json")
    assert [instance["id"] for instance in json_lines(first.stdout)] == ["light-2"]
    lights.cli("send", "light-2", "cycle")
    (change,) = lights.cli_lines(*watch, "--resume-token", first.stderr.split()[-1])
    assert (change["instanceId"], change["leftFilter"]) == ("light-2", True)


def test_watch_can_begin_with_the_oldest_change(lights):
    assert len(lights.cli_lines("watch", "--from-oldest", "--stop-when-caught-up")) == 12 + 3


def test_history_tells_what_happened_and_why(lights):
    lights.cli("set", "light-1", '{"laps": 2}')
    lights.cli("advance", "10s")
    lights.cli("delete", "light-1", "--reason", "torn down")
    lines = lights.cli("history", "light-1").stdout.splitlines()
    expected = ["(create", "(event cycle)", "set: laps=2", "yellow -> red  (timer", "torn down"]
    for line, part in zip(lines, expected, strict=True):
        assert part in line
    assert len(lights.cli_lines("history", "light-1", "--skip-variable-only")) == 4
    assert "nobody" in lights.cli("history", "nobody", code=1).stderr


def test_broadcast_sends_events_variables_and_controls(lights):
    sent = lights.cli("broadcast", "event", "slowdown", "--state", "green")
    assert sent.stdout == "10 of 10 applied\n"
    lights.cli("broadcast", "--state", "yellow", "set", '{"laps": 3}')
    lights.cli("broadcast", "stop", "--definition", "light", "--where", "laps == 3")
    assert lights.count("--status", "stopped") == 11


def test_a_broadcast_with_one_request_id_is_applied_once(server):
    server.cli("create", "counter", "c", "--count", 3)
    for _ in range(2):
        server.cli("broadcast", "event", "add", "--definition", "counter", "--request-id", "once")
    assert server.count("--definition", "counter", "--where", "count == 1") == 3


def test_broadcast_names_those_that_refuse(lights):
    result = lights.cli("broadcast", "event", "stop", "--id", "light-1", "--id", "light-3", code=1)
    refusal, summary = result.stdout.splitlines()
    assert refusal.startswith("light-3: ")
    assert summary == "1 of 2 applied"


def test_broadcast_deletes_nothing_in_a_dry_run_or_without_a_filter(lights):
    result = lights.cli("broadcast", "delete", "--definition", "light", "--dry-run")
    assert result.stdout == "dry run: 12 of 12 would be applied\n"
    assert "filter" in lights.cli("broadcast", "delete", code=1).stderr
    lights.cli("broadcast", "delete", "--definition", "light", "--id-prefix", "", code=2)
    assert lights.count() == 12


def test_migrate_gives_a_reason_for_each_refusal_and_takes_a_state_map(lights, amber):
    lights.cli("put", amber)
    dry_run = lights.cli("migrate", "--definition", "light", "--dry-run", code=1)
    refusal, summary = dry_run.stdout.splitlines()
    assert refusal.startswith("light-1: ")
    assert "yellow" in refusal
    assert summary == "dry run: 11 of 12 would be migrated"
    assert lights.count("--definition", "light", "--version", 2) == 0

    migrated = lights.cli("migrate", "--definition", "light", "--map", "yellow=amber")
    assert migrated.stdout == "12 of 12 migrated\n"
    assert lights.cli_json("get", "light-1")["states"] == ["amber"]


def test_migrate_takes_one_id(lights, amber):
    lights.cli("put", amber)
    lights.cli("migrate", "light-2", "--to-version", 2, "--vars", '{"laps": 9}')
    (moved,) = lights.cli_lines("list", "--definition", "light", "--version", 2)
    assert (moved["id"], moved["variables"]["laps"]) == ("light-2", 9)
    assert "nobody" in lights.cli("migrate", "nobody", code=1).stderr


def test_advance_needs_a_manual_clock(start_server):
    assert "manual" in start_server(clock="real").cli("advance", "1s", code=1).stderr


def test_health_is_an_exit_code(server):
    assert server.cli("health").stdout == "serving\n"
    server.process.stop()
    server.cli("health", code=1)


def test_bench_measures_and_leaves_nothing_behind(start_server):
    server = start_server()
    figures = server.cli_json("bench", "--instances", 1500, "--duration", "200ms")
    assert figures["sendEventPerSecond"] > 0
    assert figures["streamCommandsCount"] >= 1000
    assert 0 < figures["sendEventP50Ms"] <= figures["sendEventP99Ms"] <= figures["sendEventMaxMs"]
    assert (server.count(), server.cli_lines("definitions")) == (0, [])


def test_bench_can_send_data_and_watch(start_server):
    flags = ["--only", "stream", "--with-data", "--id-bytes", 36, "--watchers", 20, "--watch-all"]
    figures = start_server().cli_json("bench", "--instances", 700, "--duration", "200ms", *flags)
    assert (figures["sendEventCount"], figures["streamCommandsCount"] >= 1000) == (0, True)


def test_an_interrupted_bench_leaves_nothing_behind(start_server):
    server = start_server()
    bench = server.spawn_cli("bench", "--instances", 100, "--duration", "1h")
    wait_for(lambda: server.count("--state", "b"), "the first events")
    assert bench.stop(signal.SIGINT) == 130
    assert (server.count(), server.cli_lines("definitions")) == (0, [])


def test_event_data_may_be_any_json_value(server, tmp_path):
    chart = tmp_path / "dial.yaml"
    chart.write_text(
        "context: {speed: 0}\non: {turn: {do: speed = event.data}}\nstates: {a: {}}\ninitial: a"
    )
    server.cli("put", chart)
    server.cli("create", "dial", "d")
    assert "turn(250)" in server.cli("send", "d", "turn", "250").stdout
    assert server.cli_json("get", "d")["variables"]["speed"] == 250
    assert "JSON" in server.cli("send", "d", "turn", '9, "a": 1', code=2).stderr
