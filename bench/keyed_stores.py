"""Durable events beside Redis and Tarantool, from one call at a time up to large batches."""

import os
import re
import subprocess
import time

from processes import BIN, PEERS, accepts, figures, free_port, running, scratch_folder, statehive
from scale import FLAT, Figures, Scale
from through_grpc import bench, plain_calls, stream_rate

BATCHES = (10, 100, 1000)
BATCHES_IN_FLIGHT = 8


def bare_sync(scale: Scale) -> float:
    """Appends a second, each of them small and synced."""
    with scratch_folder() as folder, open(f"{folder}/log", "wb", buffering=0) as log:
        start, count = time.monotonic(), 0
        while time.monotonic() < start + scale.seconds / 2:
            log.write(bytes(100))
            os.fdatasync(log.fileno())
            count += 1
        return count / (time.monotonic() - start)


def with_redis(scale: Scale) -> Figures:
    port = free_port()
    server = ["-h", "127.0.0.1", "-p", str(port)]

    def events_so_far() -> int:
        info = subprocess.check_output(["redis-cli", *server, "XINFO", "STREAM", "changes"])
        return int(re.findall(rb"entries-added\n(\d+)", info)[0])

    def run(calls: int, connections: int, pipeline: int, keys: int) -> float:
        load = ["-n", calls, "-c", connections, "-P", pipeline, "-r", scale.count(100_000)]
        call = ["FCALL", "step", keys, *["flat-__rand_int__"] * keys, "next"]
        argv = ["redis-benchmark", "--csv", *server, *load, *call]
        report = subprocess.check_output([str(word) for word in argv], text=True)
        return keys * float(report.splitlines()[-1].split(",")[1].strip('"'))

    def rate(connections: int, pipeline: int = 1, keys: int = 1) -> float:
        # The tool takes a count and not a time, so a short run finds the count.
        in_flight = connections * pipeline
        guess = run(max(4 * in_flight, 1000 // keys), connections, pipeline, keys)
        calls = max(round(guess * scale.seconds / keys / in_flight), 1) * in_flight
        before = events_so_far()
        measured = run(calls, connections, pipeline, keys)
        if events_so_far() - before < calls * keys:
            raise RuntimeError("Redis did not take every step")
        return measured

    durable: list[object] = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
    with scratch_folder() as folder:
        argv: list[object] = ["redis-server", "--bind", "127.0.0.1", "--port", port]
        # With no rewrite of its log, which would take the second core now and then.
        argv += ["--dir", folder, *durable, "--auto-aof-rewrite-percentage", 0]
        with running(argv, accepts(port), {}):
            library = (PEERS / "redis-step.lua").read_text()
            subprocess.check_output(["redis-cli", *server, "FUNCTION", "LOAD", library])
            result = {"redis 1": rate(1), "redis 64": rate(64)}
            result["redis pipelined"] = max(rate(1, pipeline=64), rate(4, pipeline=16))
            for size in BATCHES:
                result[f"redis batch {size}"] = rate(BATCHES_IN_FLIGHT, keys=size)
            return result


def with_tarantool(scale: Scale) -> Figures:
    port, count = free_port(), scale.count(100_000)

    def rate(in_flight: int, batch: int) -> float:
        load = [PEERS / "tarantool-load.lua", port, count, in_flight, batch, scale.seconds]
        return float(figures("tarantool", *load)["eventsPerSecond"])

    with scratch_folder() as folder:
        argv: list[object] = ["tarantool", PEERS / "tarantool-server.lua", folder, port, count]
        with running(argv, accepts(port), {}):
            result = {"tarantool 1": rate(1, 1), "tarantool 64": rate(64, 1)}
            for size in BATCHES:
                result[f"tarantool batch {size}"] = rate(BATCHES_IN_FLIGHT, size)
            return result


def with_statehive(scale: Scale) -> Figures:
    count = scale.count(100_000)
    with scratch_folder() as folder, statehive(folder) as server:
        server.run("put", FLAT)
        server.run("create", "flat", "flat", "--count", count)
        result = {}
        for in_flight in (1, 64):
            result[f"plain {in_flight}"] = plain_calls(server.port, in_flight, scale, count)
            sends = bench(server, scale, "unary", "--in-flight", in_flight)
            result[f"sends {in_flight}"] = sends["sendEventPerSecond"]
        for size in BATCHES:
            flags = ["--batch", size, "--window", BATCHES_IN_FLIGHT]
            result[f"batch {size}"] = stream_rate(server, scale, *flags)
        return result


def keyed_stores(scale: Scale) -> Figures:
    result = with_redis(scale) | with_tarantool(scale) | with_statehive(scale)
    port = free_port()
    with running([BIN / "empty-grpc", "serve", port], accepts(port), {}):
        result |= {
            f"empty {in_flight}": plain_calls(port, in_flight, scale) for in_flight in (1, 64)
        }
    result["sync"] = bare_sync(scale)
    result["empty and sync"] = 1 / (1 / result["empty 1"] + 1 / result["sync"])
    result["best 64"] = max(
        result[name] for name in ("redis 64", "redis pipelined", "tarantool 64")
    )
    for size in BATCHES:
        result[f"best batch {size}"] = max(
            result[f"{peer} batch {size}"] for peer in ("redis", "tarantool")
        )
    return result
