"""What the load tests read off a running server, and how they connect to it."""

import os
import re
from pathlib import Path

import grpc

import harness

MB = 1_000_000
# The short forms take a few seconds each. STATEHIVE_LOAD=full gives the soak its ten minutes.
FULL = os.environ.get("STATEHIVE_LOAD") == "full"


def connect(server: harness.Server) -> grpc.Channel:
    """A channel with a connection of its own."""
    return grpc.insecure_channel(server.address, [("grpc.use_local_subchannel_pool", 1)])


def entries(server: harness.Server, folder: str) -> int:
    """The server's threads for "task", or its descriptors for "fd"."""
    return len(os.listdir(f"/proc/{server.process.popen.pid}/{folder}"))


def disk_bytes(folder: Path) -> int:
    return int(harness.run("du", "-sb", folder, code=None).stdout.split()[0])


def lateness(server: harness.Server) -> dict[float, float]:
    """For each bound in seconds, the number of timers that have fired within it."""
    pattern = r'^statehive_timer_lateness_seconds_bucket\{le="(.*)"\} (\S+)$'
    return {float(le): float(count) for le, count in re.findall(pattern, server.metrics(), re.M)}
