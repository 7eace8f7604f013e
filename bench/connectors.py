"""The ways in other than plain gRPC: HTTP, the Python and TypeScript packages, and the bridge."""

import json
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path

from mqtt_publisher import packets_of, publish
from processes import (
    BENCH,
    DIRECT,
    ROOT,
    Server,
    accepts,
    figures,
    free_port,
    running,
    scratch_folder,
    statehive,
)
from scale import FLAT, Figures, Scale
from through_grpc import plain_calls

SENDERS = BENCH / "senders"
IN_FLIGHT = 64
INSTANCES = 1000
MESSAGES_AHEAD = 2000


def create_flat_charts(server: Server) -> None:
    server.run("put", FLAT)
    server.run("create", "flat", "flat", "--count", INSTANCES)


def http(scale: Scale) -> Figures:
    address = f"127.0.0.1:{free_port()}"
    with scratch_folder() as folder, statehive(folder, "--http-listen", address) as server:
        create_flat_charts(server)
        url = f"http://{address}/statehive.v1.StateHiveService/SendEvent"
        load = ["--threads=1", f"--connections={IN_FLIGHT}", f"--duration={scale.seconds}"]
        report = subprocess.check_output(["wrk", *load, "--script", SENDERS / "send.lua", url])
        rate = re.search(rb"Requests/sec:\s+(\S+)", report)
        assert rate and b"Non-2xx" not in report, report
        return {
            "http": float(rate[1]),
            "unary beside http": plain_calls(server.port, IN_FLIGHT, scale, INSTANCES),
        }


def bridge(scale: Scale) -> Figures:
    """From the first message that is published until the subscriber has taken the last."""
    count, port, metrics = scale.count(300_000), free_port(), free_port()
    packets = packets_of((f"in/flat-{n % INSTANCES + 1}", b'{"n": %d}' % n) for n in range(count))

    def rate(has_all: Callable[[], bool]) -> float:
        time.sleep(0.5)  # For it to subscribe.
        start = time.monotonic()
        publish(port, packets)
        while not has_all():
            assert time.monotonic() < start + 300, "some messages never came"
            time.sleep(0.01)
        return count / (time.monotonic() - start)

    def bridge_has_all() -> bool:
        with DIRECT.open(f"http://127.0.0.1:{metrics}/metrics") as page:
            return f'"delivered"}} {count}\n' in page.read().decode()

    with scratch_folder() as name, statehive(f"{name}/store") as server:
        create_flat_charts(server)
        config, routes = Path(name, "mosquitto.conf"), Path(name, "bridge.json")
        config.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nmax_queued_messages 0")
        to = {"instance": "${id}", "event": "next", "sequence": "${payload.n}"}
        settings = {"name": "bench", "mqtt": {"url": f"mqtt://127.0.0.1:{port}"}}
        routes.write_text(
            json.dumps(settings | {"routes": {"in": {"from": {"mqtt": "in/+id"}, "to": to}}})
        )
        with running(["/usr/sbin/mosquitto", "-c", config], accepts(port), {}):
            # It lets the broker send as many messages ahead as the bridge does.
            subscriber = f"mosquitto_sub -h 127.0.0.1 -p {port} -V 5 -q 1 -t in/+ -C {count} -F %q"
            subscriber += f" -D connect receive-maximum {MESSAGES_AHEAD}"
            with subprocess.Popen(subscriber.split(), stdout=subprocess.DEVNULL) as idle:
                result = {"mosquitto": rate(lambda: idle.poll() is not None)}
            command = [*server.cli, "bridge", routes, "--metrics-listen", f"127.0.0.1:{metrics}"]
            with running(command, accepts(metrics), {}):
                return result | {"bridge": rate(bridge_has_all)}


def packages(scale: Scale) -> Figures:
    subprocess.run([ROOT / "scripts/build-clients"], check=True)
    programs: dict[str, list[object]] = {
        "python": [
            "env",
            f"PYTHONPATH={ROOT}/client/python",
            "/usr/bin/python3",
            SENDERS / "send.py",
        ],
        "node": ["node", SENDERS / "send.mjs"],
    }
    with scratch_folder() as folder, statehive(folder) as server:
        create_flat_charts(server)
        work = [server.address, IN_FLIGHT, INSTANCES, scale.seconds]
        return {
            f"{language} {way}": figures(*program, way, *work)["eventsPerSecond"]
            for language, program in programs.items()
            for way in ["stubs", "package"]
        }
