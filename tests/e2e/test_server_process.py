"""The server as a process: starting, stopping, its store, and its memory."""

import queue
import time

import grpc
import pytest

from harness import MACHINES, PATIENCE_SECONDS, json_lines, run, server_command


def test_sigterm_ends_open_streams_and_exits_cleanly(durable_server, pb):
    stub = durable_server.stub
    watch = stub.WatchInstances(pb.WatchInstancesRequest(), timeout=PATIENCE_SECONDS)
    next(watch)
    batches = queue.Queue()
    commands = stub.StreamCommands(iter(batches.get, None), timeout=PATIENCE_SECONDS)
    create = pb.Command(instance_id="a", create=pb.Create(definition="light"))
    batches.put(pb.StreamCommandsRequest(commands=[create]))
    next(commands)

    start = time.monotonic()
    assert durable_server.process.stop() == 0
    assert time.monotonic() - start < 5
    for stream in [watch, commands]:
        with pytest.raises(grpc.RpcError) as caught:
            list(stream)
        assert caught.value.code() == grpc.StatusCode.UNAVAILABLE
    batches.put(None)
    durable_server.start()
    assert durable_server.count() == 1


def populate(server):
    """Makes one of each thing that a store keeps."""
    server.cli("create", "light", "light", "--count", 300, "--vars", '{"note": "红灯"}')
    server.cli("create", "job", "j")
    server.cli("advance", "20s")
    server.cli("claim", "j", "Square", "--worker", "ann", "--lease", "1h")
    server.cli("send", "light-1", "cycle", "--request-id", "once")
    server.cli("pause", "light-2", "--reason", "road works")
    server.cli("delete", "light-3")


def contents(server):
    instances = {instance["id"]: instance for instance in server.cli_lines("list")}
    return instances, server.cli_lines("definitions"), server.cli_json("advance", "0s")


def test_everything_comes_back_after_a_kill(durable_server):
    populate(durable_server)
    before = contents(durable_server), durable_server.cli_lines("history", "light-1")
    durable_server.crash_and_restart()
    assert (contents(durable_server), durable_server.cli_lines("history", "light-1")) == before
    assert durable_server.cli_json("send", "light-1", "cycle", "--request-id", "once")["duplicate"]
    durable_server.cli("advance", "30s")
    assert durable_server.count("--state", "yellow") == 297


def test_a_backup_restores_into_an_empty_store(durable_server, start_server, tmp_path):
    populate(durable_server)
    before = contents(durable_server)
    backup = tmp_path / "hive.backup"
    assert durable_server.cli_json("backup", backup)["bytes"] == backup.stat().st_size
    durable_server.cli("delete", "light-1")

    run(*server_command(restore=backup, store=tmp_path / "restored"))
    restored = start_server(store=tmp_path / "restored", clock="manual")
    assert contents(restored) == before


def test_restore_refuses_a_store_with_data_and_a_backup_cut_short(durable_server, tmp_path):
    populate(durable_server)
    backup = tmp_path / "hive.backup"
    durable_server.cli("backup", backup)
    durable_server.process.stop()
    assert "empty" in run(*server_command(restore=backup, store=tmp_path / "store"), code=1).stderr
    backup.write_bytes(backup.read_bytes()[:-20])
    assert "backup" in run(*server_command(restore=backup, store=tmp_path / "new"), code=1).stderr


def test_a_failed_backup_leaves_the_old_one(server, tmp_path):
    folder = tmp_path / "backups"
    folder.mkdir()
    (folder / "hive.backup").write_text("yesterday's")
    assert "not a regular file" in server.cli("backup", folder, code=1).stderr
    server.process.stop()
    server.cli("backup", folder / "hive.backup", code=1)
    assert [path.read_text() for path in folder.iterdir()] == ["yesterday's"]


def test_a_changed_file_is_a_new_version_and_a_broken_one_stops_start_up(start_server, tmp_path):
    folder = tmp_path / "definitions"
    folder.mkdir()
    file = folder / "light.yaml"
    file.write_text((MACHINES / "light.yaml").read_text())
    flags = {"definitions": folder, "store": tmp_path / "store"}
    server = start_server(**flags)
    server.cli("create", "light", "old")
    server.crash_and_restart()
    assert server.cli_json("create", "light", "unchanged")["version"] == 1

    file.write_text(file.read_text().replace("50s", "40s"))
    server.crash_and_restart()
    assert server.cli_json("create", "light", "new")["version"] == 2
    assert server.cli_json("get", "old")["version"] == 1

    server.process.stop()
    file.write_text("initial: a\nstates:\n  a: {on: {go: nowhere}}\n")
    assert "light.yaml:3:" in run(*server_command(**flags), code=1).stderr


def test_a_store_in_use_is_refused(durable_server, tmp_path):
    assert "in use" in run(*server_command(store=tmp_path / "store"), code=1).stderr
    durable_server.cli("create", "light", "a")


def test_a_port_in_use_is_refused(server):
    assert server.address in run(*server_command(listen=server.address), code=1).stderr
    taken = server.metrics_address
    assert taken in run(*server_command(metrics_listen=taken), code=1).stderr


def test_a_watcher_that_stops_reading_costs_no_memory_and_misses_nothing(durable_server, pb):
    server = durable_server
    server.cli("create", "counter", "c", "--count", 100)
    event = pb.Event(name="add")
    event.data["padding"] = "x" * 4000
    commands = [pb.Command(instance_id=f"c-{n}", event=event) for n in range(1, 101)]

    def write_200_megabytes():
        batch = pb.ApplyCommandsRequest(commands=commands)
        return max(server.stub.ApplyCommands(batch).results[0].revision for _ in range(500))

    write_200_megabytes()  # Fills the server's own buffers, which have limits.
    watch = server.stub.WatchInstances(pb.WatchInstancesRequest(), timeout=4 * PATIENCE_SECONDS)
    next(watch)
    first = write_200_megabytes() - 499
    before = server.process.resident_bytes()
    last = write_200_megabytes()
    assert server.process.resident_bytes() - before < 32 << 20

    changes = (change for response in watch for change in response.changes)
    revisions = (change.revision for change in changes if change.instance_id == "c-1")
    assert [next(revisions) for _ in range(1000)] == list(range(first, last + 1))


def test_json_logs_are_one_object_a_line_whatever_a_message_holds(spawn, tmp_path):
    folder = tmp_path / 'a "quoted\n\x1b[2J name'
    process = spawn(*server_command(store=folder, log_format="json"))
    process.await_log("serving metrics")
    assert process.stop() == 0
    lines = json_lines(process.stderr)
    assert {tuple(line) for line in lines} == {("time", "level", "message")}
    assert lines[0]["message"].endswith(str(folder))
    assert lines[-1] | {"time": ""} == {"time": "", "level": "info", "message": "stopping"}
