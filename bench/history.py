"""The archive and subscriptions, on a durable server with default settings."""

import json
import random
import statistics
import time
from pathlib import Path

from processes import ROOT, Server, scratch_folder, statehive
from scale import MACHINES, Figures, Scale
from through_grpc import stream_rate
from wide import python_client

DAY = 24 * 3600
TRANSITIONS_OF_A_TRIP = 4
SECONDS_OF_A_TRIP = 180  # On average, with the wait for the next passenger.


def run_doors(server: Server, folder: str, doors: int, seconds: int, grain: float) -> float:
    """Has passengers use the example's door. Gives the archive's bytes for each transition."""
    door = Path(folder) / "door.yaml"
    door.write_text((ROOT / "examples/elevator-door.yaml").read_text() + "retention: 400d\n")
    server.run("put", door)
    server.run("put", MACHINES / "passengers.yaml")
    server.run("create", "elevator-door", "door", "--count", doors)
    server.run(
        "create", "passengers", "people", "--count", doors, "--vars", json.dumps({"grain": grain})
    )
    for left in range(seconds, 0, -DAY):
        server.run("advance", f"{min(left, DAY)}s")
    size = 'history_bytes{definition="elevator-door"}'
    last = None
    while last != (last := (metrics := server.metrics())[size]):
        time.sleep(3)  # Until the merges are done.
    moves = 'transitions_total{definition="elevator-door"'
    return metrics[size] / sum(value for name, value in metrics.items() if name.startswith(moves))


def archive(scale: Scale) -> Figures:
    # The manual clock commits at each moment, so this is in memory, and the fleet keeps to seconds.
    with scratch_folder() as folder, statehive("memory", "--clock", "manual") as server:
        result = {"year of a door": run_doors(server, folder, 1, scale.count(365 * DAY), 0.001)}
    doors = scale.count(100_000)
    with scratch_folder() as folder, statehive(f"{folder}/store", "--clock", "manual") as server:
        seconds = scale.count(100_000_000) // doors * SECONDS_OF_A_TRIP // TRANSITIONS_OF_A_TRIP
        result["fleet of doors"] = run_doors(server, folder, doors, seconds, 1000)
        pb, stub = python_client(folder, server)
        times = []
        for number in random.sample(range(1, doors + 1), 100):
            started = time.perf_counter()
            page = stub.ReadHistory(pb.ReadHistoryRequest(instance_id=f"door-{number}", limit=100))
            times.append(1000 * (time.perf_counter() - started))
            assert len(page.changes) == 100
    return result | {"last 100": statistics.median(times)}


def subscriber(scale: Scale) -> Figures:
    with scratch_folder() as folder, statehive(folder) as server:
        return {"stream subscribed": stream_rate(server, scale, "--subscribe")}
