"""How the `statehive` program behaves in a shell: help, mistakes, pipes and terminals."""

import os
import pty
import re
import socket
import subprocess
import time

import pytest

from harness import BIN, MACHINES, PATIENCE_SECONDS, environment, json_lines, run

STATEHIVE = BIN / "statehive"


@pytest.fixture
def refusing_address():
    """A port of our own on which nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{reserved.getsockname()[1]}"


def test_every_command_has_help_with_an_example():
    commands = re.findall(r"^  ([a-z]+)  +[A-Z]", run(STATEHIVE, "--help").stdout, re.MULTILINE)
    assert {"put", "send", "migrate", "bench", "run"} <= set(commands)
    for command in commands:
        assert f"Examples:\n  statehive {command}" in run(STATEHIVE, command, "--help").stdout


def test_version():
    assert re.fullmatch(r"statehive \d+\.\d+\.\d+\n", run(STATEHIVE, "--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "Usage"),
        (["sned"], "sned"),
        (["send", "light-1"], "EVENT"),
        (["send", "light-1", "go", "{oops"], "JSON object"),
        (["send", "light-1", "go", "--vars", "{}"], "--create-if-missing"),
        (["set", "light-1", "[1]"], "JSON object"),
        (["get", b"\xff"], "UTF-8"),
        (["advance", "soon"], "DURATION"),
        (["create", "light", "x", "--count", "0"], "--count"),
        (["list", "--status", "asleep"], "faulted"),
        (["migrate", "x", "--map", "yellow"], "OLD=NEW"),
        (["complete", "x", "1", "{}"], "success or failure"),
        (["watch", "--with-current", "--from-oldest"], "excludes"),
        (["broadcast", "--state", "red"], "event"),
    ],
)
def test_a_usage_error_exits_2_and_says_what_is_wrong(refusing_address, arguments, complaint):
    assert complaint in run(STATEHIVE, "--server", refusing_address, *arguments, code=2).stderr


def test_a_file_that_cannot_be_sent_is_named(server, tmp_path):
    assert (
        "missing.yaml: No such file" in server.cli("put", tmp_path / "missing.yaml", code=1).stderr
    )
    assert "Is a directory" in server.cli("put", tmp_path, code=1).stderr
    (tmp_path / "huge.yaml").write_bytes(b"#" * (17 << 20))
    assert "16 MB" in server.cli("put", tmp_path / "huge.yaml", code=1).stderr


@pytest.mark.parametrize("command", ["list", "watch", "demo"])
def test_no_server_is_a_quick_and_helpful_error(refusing_address, command):
    start = time.monotonic()
    result = run(STATEHIVE, command, "--server", refusing_address, code=1)
    assert f"cannot connect to {refusing_address}" in result.stderr
    assert time.monotonic() - start < 5


def test_wait_outlasts_a_server_that_is_starting(server):
    server.process.stop()
    health = server.spawn_cli("health", "--wait")
    server.start()
    assert health.wait() == 0


def test_timeout_bounds_the_wait_for_a_frozen_server(server):
    server.process.freeze()
    assert server.address in server.cli("count", "--timeout", "200ms", code=1).stderr


def test_the_server_flag_overrides_the_variable(server, refusing_address):
    assert run(STATEHIVE, "health", STATEHIVE_SERVER=server.address).stdout == "serving\n"
    run(STATEHIVE, "health", "--server", server.address, STATEHIVE_SERVER=refusing_address)


def test_users_text_cannot_drive_the_terminal(server):
    name = "红灯\x1b[2J\n\x9b\u202e"
    results = [
        server.cli("create", "light", name, "--vars", '{"note": "\\u001b[2J\\u009b"}'),
        server.cli("pause", name, "--reason", name),
        server.cli("list"),
        server.cli("history", name),
        server.cli("send", name, "cycle", code=1),
    ]
    for result in results:
        assert not re.search("[\x1b\x9b\u202e]", result.stdout + result.stderr)
    assert results[0].stdout.startswith("红灯\\u001b[2J\\n\\u009b\\u202e: light")
    assert server.cli_json("get", name)["id"] == name


@pytest.mark.parametrize("command", [["list"], ["list", "--json"], ["watch", "--with-current"]])
def test_a_closed_pipe_is_no_error(server, command):
    server.cli("create", "light", "light", "--count", 5000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(server.cli_command(*command), env=environment(), **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert process.wait(PATIENCE_SECONDS) == 0
        assert b"statehive:" not in process.stderr.read()


def test_output_that_cannot_be_written_is_an_error(server):
    with open("/dev/full", "w") as full:
        result = subprocess.run(server.cli_command("count"), stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


def test_progress_shows_only_on_a_terminal(server):
    bench = ["bench", "--instances", "100", "--duration", "300ms"]
    assert server.cli(*bench).stderr == ""
    screen, terminal = pty.openpty()
    subprocess.run(
        server.cli_command(*bench), stdout=subprocess.DEVNULL, stderr=terminal, check=True
    )
    os.set_blocking(screen, False)
    shown = os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)
    assert b"StreamCommands: " in shown


def test_validate_needs_no_server(tmp_path):
    assert "green" in run(STATEHIVE, "validate", MACHINES / "light.yaml").stdout
    broken = tmp_path / "broken.yaml"
    broken.write_text("initial: a\nstates:\n  a: {on: {go: nowhere}}\n")
    assert "broken.yaml:3:" in run(STATEHIVE, "validate", broken, code=1).stderr


def test_run_needs_no_server():
    command = [STATEHIVE, "run", MACHINES / "light.yaml", "--vars", '{"laps": 1}', "--seed", 7]
    script = "advance 60s\nsend go\n"
    steps = json_lines(run(*command, "--json", stdin=script).stdout)
    assert [step["instance"]["states"] for step in steps] == [["green"], ["red"], ["green"]]
    explained = run(*command, "--explain", stdin=script)
    assert "laps > 0" in explained.stdout + explained.stderr


def test_json_has_its_keys_in_order_so_that_runs_can_be_compared(tmp_path):
    file = tmp_path / "many.yaml"
    file.write_text("context: {" + ", ".join(f"{name}: 1" for name in "qwertyuiop") + "}")
    (started,) = json_lines(run(STATEHIVE, "run", file, "--json").stdout)
    assert list(started["instance"]["variables"]) == sorted("qwertyuiop")
