"""What release 0.1.0 stored opens whole, however the first starts of this build end.

That release wrote all that is in released/, so never change it. In each store it made eight
diaries, sent d-3 four events with request ids, gave out the resume token in tokens.json, sent a
fifth, and was killed.
"""

import json
import shutil
from pathlib import Path

import pytest
from cluster_harness import free_port

from harness import run, server_command, wait_for

RELEASED = Path(__file__).parent / "released"
TOKENS = json.loads((RELEASED / "tokens.json").read_text())
FOR_EVER = {"retention": "1GiB", "dedup_window": "36500d", "lease": "1s"}
ALONE = {name: value for name, value in FOR_EVER.items() if name != "lease"}


def assert_whole(server, token):
    counts = {each["id"]: each["variables"]["count"] for each in server.cli_lines("list")}
    assert counts == {f"d-{n}": 5 if n == 3 else 0 for n in range(1, 9)}
    history = server.cli_lines("history", "d-3")
    assert [len(change["variables"]["pages"]) for change in history] == [0, 1, 2, 3, 4, 5]
    retry = server.cli_json("send", "d-3", "add", "--request-id", "r2")
    assert (retry["duplicate"], retry["changes"][0]["revision"]) == (True, "3")
    for _ in range(2):
        server.cli("send", "d-3", "add")
    server.crash_and_restart()
    start = ["--resume-token", token] if token else ["--from-oldest"]
    resumed = server.cli_lines("watch", "d-3", "--stop-when-caught-up", *start)
    first = 5 if token else 0
    assert [len(change["variables"]["pages"]) for change in resumed] == list(range(first, 8))


def kill_at(spawn, line, **flags):
    process = spawn(*server_command(listen=f"127.0.0.1:{free_port()}", **flags))
    process.await_log(line)
    process.kill()


def load_dump(postgres):
    run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", RELEASED / "database.sql", postgres.url)


@pytest.mark.parametrize("stage", ["", "upgrading the store", "serving gRPC"])
def test_a_folder(stage, tmp_path, spawn, start_server):
    store = shutil.copytree(RELEASED / "folder", tmp_path / "store")
    kill_at(spawn, stage, store=store, **ALONE)
    assert_whole(start_server(store=store, **ALONE), TOKENS["folder"])


def test_a_backup_into_a_folder_and_into_a_database(tmp_path, postgres, start_server):
    for store, flags in (tmp_path / "store", ALONE), (postgres.url, FOR_EVER):
        run(*server_command(store=store, restore=RELEASED / "backup"))
        assert_whole(start_server(store=store, listen=f"127.0.0.1:{free_port()}", **flags), None)


def test_a_database_is_left_alone_while_its_old_nodes_run(postgres):
    load_dump(postgres)
    postgres.sql("UPDATE statehive.nodes SET lease_end = now() + '1h'")
    command = server_command(store=postgres.url, listen=f"127.0.0.1:{free_port()}")
    assert "stop them all" in run(*command, code=1).stderr
    assert postgres.sql("SELECT schema_version FROM statehive.cluster") == "1"


def test_a_database(postgres, spawn, start_cluster):
    load_dump(postgres)
    # The upgrade alters `parts` after the journal, so this lock stops it half way.
    holder = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    spawn("psql", "-c", "LOCK statehive.parts; SELECT pg_sleep(600)", postgres.url)
    wait_for(lambda: postgres.sql(f"SELECT count(*) {holder}") == "1", "the lock")
    first = spawn(*server_command(store=postgres.url, listen=f"127.0.0.1:{free_port()}"))
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'relation'"
    wait_for(lambda: postgres.sql(waiting) == "1", "the upgrade to wait")
    first.kill()
    wait_for(lambda: postgres.sql(waiting) == "0", "the upgrade to end")
    assert postgres.sql("SELECT schema_version FROM statehive.cluster") == "1"
    postgres.sql(f"SELECT pg_terminate_backend(pid) {holder}")

    for stage in "upgrading the store", "joined the cluster", "serves 4":
        kill_at(spawn, stage, store=postgres.url, **FOR_EVER)
    server = start_cluster(2, **FOR_EVER).servers[0]
    assert "upgrading" not in server.process.stderr
    assert_whole(server, TOKENS["database"])
