"""The real server on a disk that fills up, or that must not."""

import contextlib
import re
import resource
from pathlib import Path

import grpc
import pytest

from harness import MACHINES, require_tool, wait_for

MIB = 1 << 20


def is_serving(server):
    return server.cli("health", code=None).returncode == 0


def add(server, pb, request_id):
    return server.stub.SendEvent(
        pb.SendEventRequest(instance_id="a", event="add", request_id=request_id)
    )


def limit_files(server, size):
    """A limit on the size of files fails writes as a full disk does, and needs no privileges."""
    resource.prlimit(
        server.process.popen.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY)
    )


def disk_use(folder):
    total = 0
    for file in folder.iterdir():
        with contextlib.suppress(FileNotFoundError):
            total += file.stat().st_blocks * 512
    return total


@pytest.mark.parametrize("torn", [False, True], ids=["no byte fits", "part of a write fits"])
def test_a_full_disk_acknowledges_nothing_and_recovers(durable_server, pb, tmp_path, torn):
    server = durable_server
    server.cli("create", "counter", "a")
    add(server, pb, "before")
    health = server.channel.unary_stream("/grpc.health.v1.Health/Watch")(b"")
    serving, not_serving = b"\x08\x01", b"\x08\x02"
    assert next(health) == serving
    log = max((tmp_path / "store").glob("*.log"))
    limit_files(server, log.stat().st_size + 20 if torn else 0)

    with pytest.raises(grpc.RpcError) as first:
        add(server, pb, "during")
    assert first.value.code() == grpc.StatusCode.UNAVAILABLE
    limit_files(server, 0)
    with pytest.raises(grpc.RpcError) as second:
        add(server, pb, "during")
    assert second.value.code() == grpc.StatusCode.UNAVAILABLE
    wait_for(lambda: not is_serving(server), "health to turn")
    assert next(health) == not_serving
    assert server.process.popen.poll() is None

    limit_files(server, resource.RLIM_INFINITY)
    wait_for(lambda: is_serving(server), "health to come back")
    assert next(health) == serving
    assert server.count("--where", "count == 1") == 1
    add(server, pb, "during")
    add(server, pb, "before")
    server.crash_and_restart()
    assert len(server.cli_lines("history", "a")) == 3
    assert server.count("--where", "count == 2") == 1


def test_disk_use_levels_off_under_steady_load(start_server, pb, tmp_path):
    retention, written = 32 * MIB, 640 * MIB
    # RocksDB's own log, and the tables that it can only drop whole.
    allowance = 96 * MIB
    store = tmp_path / "store"
    server = start_server(store=store, definitions=MACHINES, retention=f"{retention}B")
    server.cli("create", "counter", "c", "--count", 100)
    ids = [instance["id"] for instance in server.cli_lines("list")]
    event = pb.Event(name="add")
    event.data["filler"] = "x" * (MIB // len(ids))
    batch = pb.ApplyCommandsRequest(commands=[pb.Command(instance_id=i, event=event) for i in ids])

    sizes = []
    for _ in range(written // MIB):
        server.stub.ApplyCommands(batch)
        sizes.append(disk_use(store))
    quarter = len(sizes) // 4
    peaks = [max(sizes[start : start + quarter]) for start in range(0, len(sizes), quarter)]
    print("peak MiB in each quarter of the run:", [peak // MIB for peak in peaks])
    assert retention < max(peaks) < retention + allowance

    server.crash_and_restart()
    assert server.count("--where", f"count == {len(sizes)}") == len(ids)


@pytest.fixture
def small_disk(spawn, tmp_path):
    """A file system of 200 MiB, in a mount namespace of its own."""
    folder = tmp_path / "disk"
    folder.mkdir()
    script = 'mount -t tmpfs -o size=200m none "$0" && echo mounted >&2 && exec sleep infinity'
    holder = spawn(require_tool("unshare"), "-rm", "sh", "-c", script, folder)
    holder.await_log("mounted")
    return Path(f"/proc/{holder.popen.pid}/root{folder}")


def test_a_smaller_retention_frees_a_disk_that_is_full(start_server, pb, small_disk):
    flags = {"store": small_disk / "store", "definitions": MACHINES}
    server = start_server(**flags)
    server.cli("create", "counter", "a")
    request = pb.SendEventRequest(instance_id="a", event="add")
    request.data["filler"] = "x" * (MIB // 2)
    for _ in range(260):
        server.stub.SendEvent(request)
    added = 260
    # Only what is archived can be dropped. A real disk fills slowly enough for that to keep up.
    server.cli("create", "light", "marker")
    for _ in range(8):
        server.stub.SendEvent(request)
        added += 1
    archived = re.compile(r'^statehive_history_bytes{definition="light"} [1-9]', re.MULTILINE)
    wait_for(lambda: archived.search(server.metrics()), "the archive to reach the marker")
    with pytest.raises(grpc.RpcError):
        while True:
            server.stub.SendEvent(request)
            added += 1
    server.process.kill()
    with pytest.raises(OSError), (small_disk / "other").open("wb", buffering=0) as other:
        while True:
            other.write(bytes(4096))

    server = start_server(**flags, retention="8MiB")
    assert server.count("--where", f"count >= {added}") == 1
    server.stub.SendEvent(request)
