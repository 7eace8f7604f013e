#!/usr/bin/env python3
"""Times `statehive graph` on a large chart, and the inspector's calls on a large fleet."""

import contextlib
import functools
import http.client
import json
import os
import statistics
import subprocess
import time
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path

import processes

STATES = 10_000
INSTANCES = 1_000_000
RUNS = 7
DOORS = {"definition": "elevator-door"}
CALLS: list[tuple[str, str, dict[str, object]]] = [
    ("counts of every state", "stats", {}),
    ("a page of the list", "instances", {"filter": DOORS, "pageSize": 50}),
    ("a state that matches none", "instances", {"filter": DOORS | {"state": "stuck"}}),
    ("an id that matches one", "instances", {"filter": DOORS | {"idPrefix": "door-999999"}}),
    ("one instance", "instance", {"instanceId": "door-17"}),
    ("its whole history", "changes", {"filter": {"ids": ["door-17"]}, "fromOldest": True}),
    ("an event", "event", {"instanceId": "door-17", "event": "open"}),
    ("the door's diagram", "diagram", {"name": "elevator-door"}),
    ("the large chart's states", "machine", {"name": "ring"}),
    ("a part of the large chart", "diagram", {"name": "ring", "around": "s5000"}),
]


def report(what: str, action: Callable[[], object]) -> None:
    times = []
    for _ in range(RUNS):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    print(f"{statistics.median(times) * 1000:8.1f} ms  {what}")


def run(*argv: object) -> None:
    subprocess.run([str(word) for word in argv], check=True, stdout=subprocess.DEVNULL)


def write_ring(path: Path) -> None:
    states = {f"s{i}": {"on": {"next": f"s{(i + 1) % STATES}"}} for i in range(STATES)}
    path.write_text(json.dumps({"initial": "s0", "states": states}))


@contextlib.contextmanager
def inspector(cli: list[object], folder: str) -> Iterator[urllib.parse.SplitResult]:
    argv = [str(word) for word in [*cli, "inspect", "--port", 0]]
    env = os.environ | {"XDG_STATE_HOME": folder}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env) as app:
        assert app.stdout is not None
        try:
            yield urllib.parse.urlsplit(json.loads(app.stdout.readline())["url"])
        finally:
            app.terminate()


def call(link: urllib.parse.SplitResult, name: str, request: dict[str, object]) -> None:
    connection = http.client.HTTPConnection(link.netloc)
    key = {"Authorization": "Bearer " + link.fragment.removeprefix("key=")}
    connection.request("POST", f"/api/{name}", json.dumps(request), key)
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, answer


def main() -> None:
    with processes.scratch_folder() as folder, processes.statehive(f"{folder}/store") as cli:
        ring = Path(folder) / "ring.json"
        write_ring(ring)
        for flags in ["--format mermaid", "--format dot", "--format svg --around s5000"]:
            report(f"graph {flags}", functools.partial(run, *cli, "graph", ring, *flags.split()))
        run(*cli, "put", ring)
        run(*cli, "put", processes.ROOT / "examples" / "elevator-door.yaml")
        run(*cli, "create", "elevator-door", "door", "--count", INSTANCES)
        with inspector(cli, folder) as link:
            for what, name, request in CALLS:
                report(f"inspect: {what}", functools.partial(call, link, name, request))


if __name__ == "__main__":
    main()
