"""A real server with default settings, through its clients."""

import contextlib
import subprocess
import time
from typing import Any

from processes import (
    BIN,
    PEERS,
    ROOT,
    Server,
    figures,
    postgres,
    restate,
    scratch_folder,
    statehive,
)
from scale import FLAT, MACHINES, Figures, Scale


def bench(server: Server, scale: Scale, only: str, *flags: object) -> dict[str, Any]:
    work = ["--instances", scale.count(100_000), "--duration", f"{scale.seconds}s"]
    if "--window" not in flags:
        work += ["--window", 32]
    return figures(*server.cli, "bench", *work, "--only", only, *flags)


def stream_rate(server: Server, scale: Scale, *flags: object) -> float:
    return float(bench(server, scale, "stream", *flags)["streamCommandsPerSecond"])


def streams(scale: Scale) -> Figures:
    with statehive("memory") as server:
        result = {"memory stream": stream_rate(server, scale)}
    variants: dict[str, list[object]] = {
        "stream": [],
        "stream with watchers": ["--watchers", scale.count(1000)],
        "stream with data": ["--with-data"],
        "stream watched": ["--watch-all"],
    }
    for name, flags in variants.items():
        with scratch_folder() as folder, statehive(folder) as server:
            result[name] = stream_rate(server, scale, *flags)
    return result


def plain_calls(port: int, in_flight: int, scale: Scale, flat_charts: int = 0) -> float:
    """The rate of SendEvent from the generated C++ stub."""
    argv = [BIN / "empty-grpc", "call", port, in_flight, scale.seconds, flat_charts]
    return float(figures(*argv)["callsPerSecond"])


def beside_restate(scale: Scale) -> Figures:
    with scratch_folder() as folder, statehive(folder) as server:
        result = {"unary": bench(server, scale, "unary")["sendEventPerSecond"]}
        result["latency"] = bench(server, scale, "unary", "--in-flight", 1)["sendEventP50Ms"]
    for name, instances, in_flight, key in (
        ("restate", 10_000, 64, "eventsPerSecond"),
        ("restate latency", 500, 1, "medianMs"),
    ):
        with restate(FLAT) as port:
            load = [PEERS / "restate-load.mjs", port, "next", scale.count(instances), in_flight]
            result[name] = figures("node", *load, scale.seconds)[key]
    return result


def restart(scale: Scale) -> Figures:
    count = scale.count(1_000_000)
    with scratch_folder() as folder:
        with statehive(folder) as server:
            server.run("put", ROOT / "examples" / "traffic-light.yaml")
            started = time.monotonic()
            server.run("create", "traffic-light", "light", "--count", count)
            creating = time.monotonic() - started
        started = time.monotonic()
        with statehive(folder) as server:
            restarting = time.monotonic() - started
            require_count(server, count)
    return {"create": creating, "restart": restarting}


def require_count(server: Server, count: int) -> None:
    if int(figures(*server.cli, "count")["total"]) != count:
        raise RuntimeError("instances were lost")


def growth_while_running(file: str, count: int, seconds: int) -> Figures:
    """By how much each metric grows while the instances run, scraped every 2 s as the demo is."""
    with scratch_folder() as folder, statehive(folder) as server:
        server.run("put", MACHINES / file, "--name", "machine")
        server.run("create", "machine", "light", "--count", count)
        time.sleep(1)
        before = after = server.metrics()
        for _ in range(max(seconds // 2, 1)):
            time.sleep(2)
            after = server.metrics()
    return {name: value - before.get(name, 0) for name, value in after.items()}


def late_timers(file: str, scale: Scale, seconds: int) -> float:
    growth = growth_while_running(file, scale.count(1_000_000), seconds)
    on_time = growth['timer_lateness_seconds_bucket{le="0.02"}']
    return 100 - 100 * on_time / growth["timer_lateness_seconds_count"]


def million_timers(scale: Scale) -> Figures:
    return {"late of a million": late_timers("blinker.yaml", scale, 4 * scale.seconds)}


def on_the_clock(scale: Scale) -> Figures:
    # Long enough for two rounds of checkpoints.
    result = {"late timers": late_timers("cycling-light.yaml", scale, 8 * scale.seconds)}
    for file in ("npc-state-tree.yaml", "npc-behavior-tree.xml"):
        npcs = growth_while_running(file, scale.count(100_000), 2 * scale.seconds)
        result[file] = 100 * npcs["tick_overruns_total"] / npcs["tick_duration_seconds_count"]
    return result


def await_even_shares(node: Server, nodes: int) -> None:
    while True:
        shares = [len(each.get("shards", [])) for each in figures(*node.cli, "cluster")["nodes"]]
        if len(shares) == nodes and sum(shares) == 64 and max(shares) - min(shares) <= 1:
            return
        time.sleep(0.05)


def commit_costs(url: str, node: Server, scale: Scale) -> Figures:
    def read() -> list[float]:
        journal = "SELECT statehive.merge(), pg_current_wal_lsn() - '0/0'"

        sizes = subprocess.check_output(["psql", "-XAt", "-c", journal, url], text=True)
        return [*map(float, sizes.split("|")), node.metrics()["commit_duration_seconds_sum"]]

    before = read()
    measured = bench(node, scale, "stream")
    journal, log, seconds = (late - early for late, early in zip(read(), before, strict=True))
    # The bench also creates and deletes each instance.
    changes = measured["streamCommandsCount"] + 2 * measured["instances"]
    return {
        "postgres stream": measured["streamCommandsPerSecond"],
        "journal bytes": journal / changes,
        "log bytes": log / changes,
        "commit rate": journal / seconds / 1e6,
    }


def on_postgres(scale: Scale) -> Figures:
    with postgres() as url, statehive(url) as node:
        result = commit_costs(url, node, scale)
        result["postgres unary"] = bench(node, scale, "unary")["sendEventPerSecond"]
        result["postgres latency"] = bench(node, scale, "unary", "--in-flight", 1)["sendEventP50Ms"]
    with postgres() as url, statehive(url) as node, statehive(url), contextlib.ExitStack() as third:
        third.enter_context(statehive(url))
        await_even_shares(node, 3)
        result["forwarded stream"] = stream_rate(node, scale)
        # Two calls in three are forwarded, so the median call is.
        result["forwarded latency"] = bench(node, scale, "unary", "--in-flight", 1)[
            "sendEventP50Ms"
        ]
        count = scale.count(1_000_000)
        node.run("put", ROOT / "examples" / "traffic-light.yaml")
        node.run("create", "traffic-light", "light", "--count", count)
        started = time.monotonic()
        third.close()
        require_count(node, count)
        result["failover"] = time.monotonic() - started
    return result
