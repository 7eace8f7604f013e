"""What grows, and what does not, with an instance's size, with their number, and with the nodes."""

import contextlib
import re
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from processes import (
    BENCH,
    Server,
    accepts,
    figures,
    free_port,
    postgres,
    running,
    scratch_folder,
    statehive,
)
from scale import FLAT, Figures, Scale
from through_grpc import await_even_shares, bench, require_count

LEASE_SECONDS = 2


def bytes_written(server: Server) -> int:
    return int(
        re.findall(r"^write_bytes: (\d+)", Path(f"/proc/{server.process_id}/io").read_text(), re.M)[
            0
        ]
    )


def large_instances(scale: Scale) -> Figures:
    result = {}
    large = ["--variable-bytes", 50_000]
    for name, flags in (
        ("small", ["--variable-bytes", 1]),
        ("count", large),
        ("append", [*large, "--append"]),
    ):
        with scratch_folder() as folder, statehive(folder) as server:
            command = [*server.cli, "bench", "--instances", scale.count(2000), *flags, "--only"]
            # The first run has next to no events, so it shows what creating and deleting write.
            figures(*command, "unary", "--duration", "1ms")
            overhead = bytes_written(server)
            run = figures(*command, "stream", "--window", 32, "--duration", f"{2 * scale.seconds}s")
            result[f"{name} bytes"] = (bytes_written(server) - 2 * overhead) / run[
                "streamCommandsCount"
            ]
            result[f"{name} stream"] = run["streamCommandsPerSecond"]
            run = figures(*command, "unary", "--duration", f"{scale.seconds}s")
            result[f"{name} unary"] = run["sendEventPerSecond"]
    return result


def create(server: Server, count: int) -> None:
    server.run("put", FLAT, "--name", "flat")
    server.run("create", "flat", "machine", "--count", count)


def many_instances(scale: Scale) -> Figures:
    result = {}
    for millions in 1, 10:
        count = scale.count(millions * 1_000_000)
        with scratch_folder() as folder:
            with statehive(folder) as server:
                create(server, count)
            started = time.monotonic()
            with statehive(folder) as server:
                result[f"restart {millions}"] = time.monotonic() - started
                require_count(server, count)
            # So short a retention has every piece written again each second or two.
            for name, retention in (
                [("calm", "1h"), ("checkpoints", "1s")] if millions == 10 else []
            ):
                with statehive(folder, "--retention", retention) as server:
                    time.sleep(scale.seconds)
                    run = bench(server, scale, "unary", "--in-flight", 1)
                    result[f"{name} p999"] = run["sendEventP999Ms"]
                    result[f"{name} max"] = run["sendEventMaxMs"]
    return result


@contextlib.contextmanager
def behind_slow_links(nodes: int, delay: float, rate: float) -> Iterator[Server]:
    """A cluster whose nodes each have their own link to the database. Gives one of them."""
    with postgres() as url, contextlib.ExitStack() as stack:
        for _ in range(nodes):
            port, target = free_port(), urlsplit(url).port
            link = [sys.executable, BENCH / "slow_link.py", port, target, delay, rate]
            stack.enter_context(running(link, accepts(port), {}))
            node = stack.enter_context(statehive(url.replace(f":{target}/", f":{port}/")))
        await_even_shares(node, nodes)
        yield node


def slow_links(scale: Scale) -> Figures:
    result = {}
    for nodes in 1, 6:
        with behind_slow_links(nodes, delay=0.001, rate=1e12) as node:
            result[f"far {nodes}"] = bench(node, scale, "unary", "--in-flight", 12)[
                "sendEventP50Ms"
            ]
    for nodes in 1, 4:
        with behind_slow_links(nodes, delay=0, rate=4e6) as node:
            result[f"narrow {nodes}"] = bench(node, scale, "stream")["streamCommandsPerSecond"]
    return result


def failovers(scale: Scale) -> Figures:
    result = {}
    for nodes in 2, 8:
        count = scale.count(500_000 * nodes)
        with postgres() as url, contextlib.ExitStack() as stack, contextlib.ExitStack() as last:
            lease = ["--lease", f"{LEASE_SECONDS}s"]
            node, *_ = [stack.enter_context(statehive(url, *lease)) for _ in range(nodes - 1)]
            last.enter_context(statehive(url, *lease))
            await_even_shares(node, nodes)
            create(node, count)
            started = time.monotonic()
            last.close()
            # Counting would take longer in the larger cluster, so look at who serves the shards.
            await_even_shares(node, nodes - 1)
            result[f"failover {nodes}"] = time.monotonic() - started
            require_count(node, count)
    return result
