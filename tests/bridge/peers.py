"""What a bridge talks to: Debian's Mosquitto, and a web service that does as it is told."""

import http.server
import json
import re
import socket
import threading
import time
import urllib.request
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mqtt_publisher import packets_of, publish

from harness import Process, Spawn, require_tool, run, wait_for


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def counters(bridge: Process, route: str) -> dict[str, int]:
    """A route's counts of messages that are not 0, by outcome."""
    address = bridge.await_log(r"serving metrics on (\S+)\s")[1]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}/metrics") as page:
        found = re.findall(rf'{{route="{route}",outcome="(\w+)"}} ([1-9]\d*)', page.read().decode())
    return {outcome: int(count) for outcome, count in found}


def publish_all(port: int, messages: Iterable[tuple[str, bytes]]) -> None:
    publish(port, packets_of(messages))


class Broker:
    def __init__(self, spawn: Spawn, folder: Path, *settings: str) -> None:
        self._spawn = spawn
        self.port = free_port()
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.flags = ["-h", "127.0.0.1", "-p", str(self.port), "-q", "1"]
        self._config = folder / f"mosquitto-{self.port}.conf"
        # As root it would become a user who cannot read the test's files.
        usual = [f"listener {self.port} 127.0.0.1", "max_queued_messages 1000000", "user root"]
        logs = [f"log_type {kind}" for kind in ["information", "error", "subscribe"]]
        self._config.write_text(
            "\n".join([*usual, *logs, *(settings or ["allow_anonymous true"]), ""])
        )
        self.start()

    def start(self) -> None:
        self.process = self._spawn(require_tool("/usr/sbin/mosquitto"), "-c", self._config)
        self.process.await_log(" running")

    def publish(self, topic: str, payload: object) -> None:
        data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
        publish_all(self.port, [(topic, data)])

    def listen(self, pattern: str) -> "Listener":
        process = self._spawn("mosquitto_sub", *self.flags, "-t", pattern, "-F", "%t %p")
        self.process.await_log(f" 1 {re.escape(pattern)}\n")
        return Listener(process)

    def retained(self, pattern: str) -> dict[str, Any]:
        command = ["mosquitto_sub", *self.flags, "-t", pattern, "-v", "--retained-only", "-W", 1]
        lines = [line.split(" ", 1) for line in run(*command, code=None).stdout.splitlines()]
        return {topic: json.loads(payload) for topic, payload in lines}


@dataclass
class Listener:
    process: Process

    def take(self, count: int) -> list[tuple[str, Any]]:
        """Waits for that many messages, and gives all that have come. An empty one is None."""
        wait_for(lambda: self.process.stdout.count("\n") >= count, f"{count} messages")
        lines = [line.split(" ", 1) for line in self.process.stdout.split("\n")[:-1]]
        return [(topic, json.loads(payload or "null")) for topic, payload in lines]


@dataclass
class WebRequest:
    method: str
    path: str
    headers: Any
    body: bytes
    time: float


class WebService(http.server.ThreadingHTTPServer):
    """Gives the `answers` in turn, each a status, a body and headers, and then `usual`."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[WebRequest] = []
        self.answers: list[tuple[int, str, dict[str, str]]] = []
        self.usual: tuple[int, str, dict[str, str]] = (200, "{}", {})

    def __enter__(self) -> "WebService":
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def take(self, count: int) -> list[WebRequest]:
        wait_for(lambda: len(self.requests) >= count, f"{count} requests")
        return list(self.requests)


class _Handler(http.server.BaseHTTPRequestHandler):
    server: WebService

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status, text, headers = (
            self.server.answers.pop(0) if self.server.answers else self.server.usual
        )
        self.server.requests.append(
            WebRequest(self.command, self.path, self.headers, body, time.monotonic())
        )
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_PUT = do_POST

    def log_message(self, *_: object) -> None:
        pass
