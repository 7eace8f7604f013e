"""Spawning and task streams, on a durable server with default settings."""

import time

from processes import BIN, figures, scratch_folder, statehive
from scale import FLAT, MACHINES, Figures, Scale


def spawns_and_tasks(scale: Scale) -> Figures:
    parents = scale.count(10_000)
    with scratch_folder() as folder, statehive(folder) as server:
        server.run("put", FLAT, "--name", "child")
        server.run("put", MACHINES / "spawner.yaml")
        started = time.monotonic()
        # In parts, since a definition may have only so many messages under way.
        for part in range(10):
            server.run("create", "spawner", f"p{part}", "--count", parents // 10)
        while int(figures(*server.cli, "count", "--definition", "child")["total"]) < 100 * parents:
            time.sleep(0.05)
        result = {"spawns": 100 * parents / (time.monotonic() - started)}
    with scratch_folder() as folder, statehive(folder) as server:
        server.run("put", MACHINES / "busy.yaml")
        server.run("create", "busy", "b", "--count", scale.count(100_000))
        workers = figures(BIN / "task-workers", server.address, 100, 100, scale.seconds)
        return result | {"tasks": workers["tasksPerSecond"]}
