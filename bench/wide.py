#!/usr/bin/env python3
"""Times each feature on a durable server, from few instances to many, and on unusual inputs."""

import argparse
import contextlib
import importlib
import json
import shutil
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import grpc
import inspector
from processes import ROOT, Server, figures, scratch_folder, statehive
from scale import three_digits

DOOR = ROOT / "examples" / "elevator-door.yaml"
DOORS = ["--definition", "elevator-door"]
Stopwatch = Callable[[str], contextlib.AbstractContextManager[None]]


def python_client(folder: str, server: Server) -> tuple[Any, Any]:
    """The messages and a stub, made from proto/."""
    plugin = f"--plugin=protoc-gen-grpc={shutil.which('grpc_python_plugin')}"
    outputs = [f"--python_out={folder}", f"--grpc_out={folder}", "statehive/v1/statehive.proto"]
    subprocess.run(["protoc", f"-I{ROOT / 'proto'}", plugin, *outputs], check=True)
    sys.path.insert(0, folder)
    service = importlib.import_module("statehive.v1.statehive_pb2_grpc")
    stub = service.StateHiveServiceStub(grpc.insecure_channel(server.address))
    return importlib.import_module("statehive.v1.statehive_pb2"), stub


def time_reading(server: Server, folder: str, timed: Stopwatch) -> None:
    with timed("Count"):
        server.run("count")
    with timed("Count with `where`"):
        server.run("count", "--where", "reopenings < 3")
    with timed("List, finding few"):
        server.run("list", "--where", "reopenings == 0", "--id-prefix", "door-9999")
    with timed("List all: CLI"):
        server.run("list")
    with timed("List all: CLI, as JSON"):
        server.run("list", "--json")
    pb, stub = python_client(folder, server)
    with timed("List all: Python"):
        request = pb.ListInstancesRequest(page_size=1000)
        while token := stub.ListInstances(request).next_page_token:
            request.page_token = token
    with timed("Watch all history: Python"):
        for _ in stub.WatchInstances(
            pb.WatchInstancesRequest(from_oldest=True, stop_when_caught_up=True)
        ):
            pass
    with timed("Watch all history: CLI"):
        server.run("watch", "--from-oldest", "--stop-when-caught-up")
    with timed("Watch history, filtered by state"):
        server.run("watch", "--from-oldest", "--stop-when-caught-up", "--state", "stuck")
    with timed("History of one"):
        server.run("history", "door-17")
    with timed("Scrape"):
        server.metrics()
    with inspector.serving(server.cli, folder) as link:
        with timed("Inspector: counts"):
            inspector.call(link, "stats", {})
        with timed("Inspector: a page"):
            inspector.call(link, "instances", {"pageSize": 50})
        with timed("Inspector: one instance"):
            inspector.call(link, "instance", {"instanceId": "door-17"})


def time_a_fleet(count: int, timed: Stopwatch) -> None:
    with scratch_folder() as folder:
        with statehive(f"{folder}/store") as server:
            server.run("put", DOOR)
            with timed("Create"):
                server.run("create", "elevator-door", "door", "--count", count)
            time_reading(server, folder, timed)
            with timed("Broadcast"):
                server.run("broadcast", "pause", *DOORS)
            second = Path(folder, DOOR.name)
            second.write_text(DOOR.read_text() + "# The second version.\n")
            server.run("put", second)
            with timed("Migrate"):
                server.run("migrate", *DOORS)
            with timed("Backup"):
                server.run("backup", f"{folder}/backup")
        with contextlib.ExitStack() as stack:
            with timed("Recovery after `kill -9`"):
                server = stack.enter_context(statehive(f"{folder}/store"))
            assert int(figures(*server.cli, "count", "--version", 2)["total"]) == count


def time_definitions(server: Server, folder: str, states: int, timed: Stopwatch) -> None:
    ring = Path(folder, "ring.json")
    chart = {f"s{n}": {"on": {"next": f"s{(n + 1) % states}"}} for n in range(states)}
    ring.write_text(json.dumps({"initial": "s0", "states": chart}))
    for command in ["put", "validate", "graph", "graph --format svg --around s50"]:
        with timed(f"`{command}` of a chart with {states:,} states"):
            server.run(*command.split(), ring)
    with inspector.serving(server.cli, folder) as link, timed("The inspector's diagram of it"):
        inspector.call(link, "diagram", {"name": "ring", "around": "s50"})

    pb, stub = python_client(folder, server)
    names = [f"door-{n}" for n in range(states // 10)]
    with timed(f"Putting {len(names):,} definitions"):
        for name in names:
            stub.PutDefinition(
                pb.PutDefinitionRequest(
                    name=name, files=[{"path": DOOR.name, "text": DOOR.read_text()}]
                )
            )
    with timed(f"Creating {100 * len(names):,} instances of them, with UUIDs, from Python"):
        for _ in range(100):
            commands = [
                {"instance_id": str(uuid.uuid4()), "create": {"definition": name}} for name in names
            ]
            stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands))
    with timed("A scrape then"):
        server.metrics()
    with timed("A count then"):
        server.run("count")


def python_rates(server: Server, folder: str, seconds: float) -> Iterator[tuple[str, float]]:
    pb, stub = python_client(folder, server)
    source = "context: {note: '', order: {}}\non: {keep: {do: order = event.data}}"
    source += "\ninitial: a\nstates: {a: {}}"
    stub.PutDefinition(
        pb.PutDefinitionRequest(name="keeper", files=[{"path": "keeper.yaml", "text": source}])
    )
    server.run("create", "keeper", "keeper", "--count", 1000)

    def batch(turn: int, kind: str) -> Any:
        request = pb.StreamCommandsRequest()
        for n in range(1, 1001):
            command = request.commands.add(instance_id=f"keeper-{n}")
            if kind == "string":
                command.set_variables["note"] = f"{turn} {n:>200}"
            else:
                command.event.name = "keep"
                command.event.data.update({"turn": turn, "items": [{"sku": f"s{n}", "n": 2}] * 3})
        return request

    def until_time(items: list[Any]) -> Iterator[Any]:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            yield from items

    for kind, what in [
        ("string", "sets a string of 200 bytes"),
        ("object", "keeps a nested object"),
    ]:
        batches = [batch(turn, kind) for turn in range(2)]
        started = time.monotonic()
        applied = sum(len(answer.results) for answer in stub.StreamCommands(until_time(batches)))
        yield f"A Python stream that {what}", applied / (time.monotonic() - started)
    event = pb.SendEventRequest(instance_id="keeper-1", event="keep")
    sent = sum(1 for request in until_time([event]) if stub.SendEvent(request))
    yield "SendEvent from Python, one at a time", sent / seconds


def cpp_rates(server: Server, most: int, seconds: float) -> Iterator[tuple[str, float]]:
    for what, instances, id_bytes in [
        ("one hot instance", 1, 1),
        ("ids as long as a UUID", most // 100, 36),
        ("ids of 255 bytes", most // 100, 255),
        (f"{most:,} instances", most, 1),
    ]:
        work = ["--instances", instances, "--id-bytes", id_bytes, "--duration", f"{seconds}s"]
        measured = figures(*server.cli, "bench", "--only", "stream", "--window", 32, *work)
        yield f"A C++ stream to {what}", measured["streamCommandsPerSecond"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--most", type=int, default=10_000_000, help="instances in the largest fleet"
    )
    parser.add_argument("--quick", action="store_true", help="small sizes; figures mean nothing")
    args = parser.parse_args()
    most = 10_000 if args.quick else args.most
    times: dict[str, list[float]] = defaultdict(list)

    @contextlib.contextmanager
    def timed(what: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        times[what].append(1000 * (time.perf_counter() - started))

    def print_times(*headings: str) -> None:
        print(f"| {' | '.join(headings)} |\n|---{'|--:' * (len(headings) - 1)}|")
        for what, samples in times.items():
            print(f"| {what} | {' | '.join(map(three_digits, samples))} |")
        print(flush=True)
        times.clear()

    sizes = [size for size in (10_000, 100_000, 1_000_000, 10_000_000) if size <= most]
    for size in sizes:
        time_a_fleet(size, timed)
    print_times("Milliseconds, with instances:", *[f"{size:,}" for size in sizes])
    with scratch_folder() as folder, statehive(f"{folder}/store") as server:
        time_definitions(server, folder, 100 if args.quick else 10_000, timed)
    print_times("Large definitions, and many", "ms")
    print("| Unusual work | events/s |\n|---|--:|")
    seconds = 0.2 if args.quick else 3
    with scratch_folder() as folder, statehive(f"{folder}/store") as server:
        for what, rate in [
            *python_rates(server, folder, seconds),
            *cpp_rates(server, most, seconds),
        ]:
            print(f"| {what} | {three_digits(rate)} |")


if __name__ == "__main__":
    main()
