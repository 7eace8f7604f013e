"""Starts the built programs, and talks to them as a user would.

The programs are found in STATEHIVE_BIN (default build/bin). conftest.py has the fixtures.
"""

import importlib
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import grpc
import pytest

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
MACHINES = Path(__file__).parent / "machines"
BIN = Path(os.environ.get("STATEHIVE_BIN", ROOT / "build" / "bin")).resolve()
# Only a failing test waits this long.
PATIENCE_SECONDS = 30

T = TypeVar("T")


def environment(**extra: str) -> dict[str, str]:
    """The caller's environment, without the variables that would configure our programs."""
    return {k: v for k, v in os.environ.items() if not k.startswith("STATEHIVE_")} | extra


def require_tool(name: str) -> str:
    """The path of an optional tool. Without it the test skips."""
    path = shutil.which(name)
    if path is None:
        pytest.skip(f"{name} is not on PATH")
    return path


def wait_for(probe: Callable[[], T | None], what: str, seconds: float = PATIENCE_SECONDS) -> T:
    """Polls until `probe` returns something true, and returns that."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"waited {seconds} s in vain for {what}"
        time.sleep(0.01)
    return value


def generate_stubs(folder: Path) -> None:
    """Makes the package statehive.v1 from proto/ alone, and lets it be imported."""
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    outputs = [f"--python_out={folder}", f"--grpc_out={folder}"]
    source = "statehive/v1/statehive.proto"
    subprocess.run(["protoc", f"-I{ROOT / 'proto'}", plugin, *outputs, source], check=True)
    sys.path.insert(0, str(folder))


def run(
    *command: object, code: int | None = 0, stdin: str = "", **variables: str
) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end, and checks its exit code unless `code` is None."""
    result = subprocess.run(
        [os.fsdecode(part) if isinstance(part, bytes) else str(part) for part in command],
        input=stdin,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
        env=environment(**variables),
    )
    assert code in (None, result.returncode), f"{result.returncode}: {result.stdout}{result.stderr}"
    return result


def json_lines(text: str) -> list[Any]:
    return [json.loads(line) for line in text.splitlines()]


class Process:
    """A program in the background. Its output goes to files, so it never blocks on a pipe."""

    def __init__(self, log_stem: Path, *command: object, **variables: str) -> None:
        self._stdout = log_stem.with_suffix(".out")
        self._stderr = log_stem.with_suffix(".err")
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self.popen = subprocess.Popen(
                [str(part) for part in command],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=environment(**variables),
            )

    @property
    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    def await_log(self, pattern: str) -> re.Match[str]:
        """Waits for `pattern` on stderr, and fails at once if the program ends without it."""

        def find() -> re.Match[str] | None:
            ended = self.popen.poll() is not None
            match = re.search(pattern, self.stderr)
            assert match or not ended, f"exit code {self.popen.returncode}: {self.stderr}"
            return match

        return wait_for(find, pattern)

    def wait(self) -> int:
        return self.popen.wait(PATIENCE_SECONDS)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        """Sends a signal, and returns the exit code."""
        self.popen.send_signal(how)
        return self.wait()

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def freeze(self) -> None:
        self.popen.send_signal(signal.SIGSTOP)
        os.waitpid(self.popen.pid, os.WUNTRACED)

    def thaw(self) -> None:
        self.popen.send_signal(signal.SIGCONT)

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.popen.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")


Spawn = Callable[..., Process]


def server_command(**flags: object) -> list[object]:
    """A command line on free ports and a memory store. dedup_window="1m" is --dedup-window 1m."""
    anywhere = "127.0.0.1:0"
    defaults = {"listen": anywhere, "metrics_listen": anywhere, "store": "memory", "threads": 2}
    command: list[object] = [BIN / "statehive-server"]
    for name, value in (defaults | flags).items():
        command += ["--" + name.replace("_", "-"), *([] if value is True else [value])]
    return command


class Server:
    """A running statehive-server, with `stub` for the Python client and `cli` for the other."""

    def __init__(self, spawn: Spawn, **flags: object) -> None:
        self._spawn = spawn
        self._flags = flags
        self.program = server_command()[0]  # The next start may be of another build.
        self.start()
        self._connect()

    def _connect(self) -> None:
        backoff = [
            ("grpc.initial_reconnect_backoff_ms", 100),
            ("grpc.max_reconnect_backoff_ms", 100),
        ]
        self.channel = grpc.insecure_channel(
            self.address, [*backoff, ("grpc.use_local_subchannel_pool", 1)]
        )
        service = importlib.import_module("statehive.v1.statehive_pb2_grpc")
        self.stub = service.StateHiveServiceStub(self.channel)

    def start(self) -> None:
        """Starts the process. After a stop or a kill, it comes back on the same gRPC port."""
        self.process = self._spawn(self.program, *server_command(**self._flags)[1:])
        self.address = self.process.await_log(r"serving gRPC on (\S+)\s")[1]
        self.metrics_address = self.process.await_log(r"serving metrics on (\S+)\s")[1]
        self._flags["listen"] = self.address

    def crash_and_restart(self) -> None:
        self.process.kill()
        self.start()
        self._connect()  # The old channel may not have noticed, and would fail its next call.

    def cli_command(self, *arguments: object) -> list[object]:
        return [BIN / "statehive", "--server", self.address, *arguments]

    def cli(self, *arguments: object, code: int | None = 0) -> subprocess.CompletedProcess[str]:
        return run(*self.cli_command(*arguments), code=code)

    def cli_lines(self, *arguments: object, code: int = 0) -> list[Any]:
        """Runs a command with --json, and returns the objects that it prints."""
        return json_lines(self.cli(*arguments, "--json", code=code).stdout)

    def cli_json(self, *arguments: object, code: int = 0) -> Any:
        """The same, for a command that prints one."""
        (only,) = self.cli_lines(*arguments, code=code)
        return only

    def spawn_cli(self, *arguments: object) -> Process:
        return self._spawn(*self.cli_command(*arguments))

    def count(self, *filter_flags: object) -> int:
        return int(self.cli_json("count", *filter_flags).get("total", 0))

    def metrics(self) -> str:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.metrics_address}/metrics") as response:
            return str(response.read().decode())
