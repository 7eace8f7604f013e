"""Starts the programs that the benchmarks measure, on loopback, and ends them again."""

import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
BIN = Path(os.environ.get("STATEHIVE_BIN", ROOT / "build" / "bin"))
PEERS = BENCH / "peers"
NODE_ENV = {"NODE_ENV": "production", "RESTATE_LOGGING": "ERROR"}
START_LIMIT_S = 120
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def figures(*argv: object) -> dict[str, Any]:
    """Runs a program that prints one JSON object."""
    output = subprocess.check_output([str(word) for word in argv], env=os.environ | NODE_ENV)
    result: dict[str, Any] = json.loads(output)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def scratch_folder() -> "tempfile.TemporaryDirectory[str]":
    """On the checkout's disk, since /tmp may be memory, where a sync costs nothing."""
    return tempfile.TemporaryDirectory(dir=BIN.parent)


@contextlib.contextmanager
def running(
    argv: list[object], ready: Callable[[], object], env: dict[str, str], end: int = signal.SIGKILL
) -> Iterator[int]:
    """Runs a server from when `ready` stops raising OSError, and gives its process id."""
    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(
            [str(word) for word in argv], stdout=log, stderr=log, env=os.environ | env
        )
        try:
            deadline = time.monotonic() + START_LIMIT_S
            while not succeeds(ready):
                if process.poll() is not None or time.monotonic() > deadline:
                    log.seek(0)
                    raise RuntimeError(f"{argv[0]} did not start:\n{log.read().decode()}")
                time.sleep(0.005)
            yield process.pid
        except subprocess.CalledProcessError as error:
            log.seek(0)
            error.add_note(f"{argv[0]} (exit code {process.poll()}) said:\n{log.read().decode()}")
            raise
        finally:
            process.send_signal(end)
            process.wait()


def succeeds(attempt: Callable[[], object]) -> bool:
    try:
        attempt()
    except OSError:
        return False
    return True


def accepts(port: int) -> Callable[[], None]:
    return lambda: socket.create_connection(("127.0.0.1", port)).close()


@dataclass(frozen=True)
class Server:
    address: str
    metrics_address: str
    process_id: int

    @property
    def cli(self) -> list[object]:
        """The start of a command line that talks to it."""
        return [BIN / "statehive", "--server", self.address, "--json"]

    @property
    def port(self) -> int:
        return int(self.address.rpartition(":")[2])

    def run(self, *arguments: object) -> None:
        """Runs a command, without --json, and drops its output."""
        argv = [*self.cli[:-1], *arguments]
        subprocess.run([str(word) for word in argv], check=True, stdout=subprocess.DEVNULL)

    def metrics(self) -> dict[str, float]:
        """By name and labels, without the prefix."""
        with DIRECT.open(f"http://{self.metrics_address}/metrics") as page:
            series = re.findall(r"^statehive_(.*) (\S+)$", page.read().decode(), re.MULTILINE)
        return {name: float(value) for name, value in series}


@contextlib.contextmanager
def statehive(store: str, *flags: object) -> Iterator[Server]:
    """A server with default settings but for `flags`, which is killed afterwards."""
    port = free_port()
    address, metrics = f"127.0.0.1:{port}", f"127.0.0.1:{free_port()}"
    argv: list[object] = [BIN / "statehive-server", "--store", store, "--listen", address]
    with running([*argv, "--metrics-listen", metrics, *flags], accepts(port), {}) as process_id:
        yield Server(address, metrics, process_id)


@contextlib.contextmanager
def postgres() -> Iterator[str]:
    """Gives the URL. The settings are the defaults, but for one that the manual asks for."""
    port = free_port()
    url = f"postgresql://hive@127.0.0.1:{port}/postgres"

    def ready() -> None:
        if subprocess.run(["pg_isready", "--quiet", "--dbname", url], check=False).returncode:
            raise ConnectionError

    # Not in the checkout, which PostgreSQL's user may not be able to reach.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        argv: list[object] = [ROOT / "scripts/scratch-postgres", folder, port, "--max_wal_size=4GB"]
        with running(argv, ready, {}, end=signal.SIGQUIT):
            yield url


@contextlib.contextmanager
def restate(machine: Path) -> Iterator[int]:
    """Restate with default settings, serving the machine. Gives the port for events."""
    node, admin, ingress, service = (free_port() for _ in range(4))
    settings = {
        "RESTATE_DISABLE_TELEMETRY": "true",
        "RESTATE_ADMIN__BIND_ADDRESS": f"127.0.0.1:{admin}",
        "RESTATE_INGRESS__BIND_ADDRESS": f"127.0.0.1:{ingress}",
    }
    registration = urllib.request.Request(
        f"http://127.0.0.1:{admin}/deployments",
        json.dumps({"uri": f"http://127.0.0.1:{service}"}).encode(),
        {"content-type": "application/json"},
    )
    # The package's own launcher would leave the server running when it is killed.
    program = next(PEERS.glob("node_modules/@restatedev/restate-server-*/bin/restate-server"))
    serve: list[object] = ["node", PEERS / "restate-service.mjs", machine, service]
    with scratch_folder() as folder, running(serve, accepts(service), NODE_ENV):
        argv: list[object] = [program, "--base-dir", folder, "--listen-mode", "tcp"]
        argv += ["--bind-ip", "127.0.0.1", "--bind-port", node, "--advertised-host", "127.0.0.1"]
        with running(argv, lambda: (DIRECT.open(registration), accepts(ingress)()), settings):
            yield ingress
