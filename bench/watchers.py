"""Very many watchers and waiters, on a durable server with default settings."""

import json
import re
import subprocess
from pathlib import Path

from processes import BIN, Server, scratch_folder, statehive
from scale import MACHINES, Figures, Scale
from through_grpc import stream_rate


def process_figure(server: Server, name: str) -> int:
    status = Path(f"/proc/{server.process_id}/status").read_text()
    return int(re.findall(rf"^{name}:\s*(\d+)", status, re.MULTILINE)[0])


def many_watchers(scale: Scale) -> Figures:
    count = scale.count(100_000)
    with scratch_folder() as folder, statehive(folder) as server:
        result = {"stream unwatched": stream_rate(server, scale)}
    with scratch_folder() as folder, statehive(folder) as server:
        for name, instances in (("lamp", count), ("siren", 1)):
            server.run("put", MACHINES / f"{name}.yaml")
            server.run("create", name, name, "--count", instances)
        kib_before = process_figure(server, "VmRSS")
        argv = [BIN / "many-watchers", server.address, count, 3 * scale.seconds]
        with subprocess.Popen([str(word) for word in argv], stdout=subprocess.PIPE) as watchers:
            try:
                assert watchers.stdout is not None
                result["hearing"] = json.loads(watchers.stdout.readline())["p99Ms"]
                kib = process_figure(server, "VmRSS") - kib_before
                result["watcher bytes"] = 1024 * kib / count
                result["watcher threads"] = process_figure(server, "Threads")
                result["stream beside watchers"] = stream_rate(server, scale)
                if watchers.poll() is not None:
                    raise RuntimeError("the watchers did not last")
            finally:
                watchers.kill()
    return result
