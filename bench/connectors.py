"""The ways in other than plain gRPC: HTTP, and the Python and TypeScript packages."""

import re
import subprocess

from processes import BENCH, ROOT, Server, figures, free_port, scratch_folder, statehive
from scale import FLAT, Figures, Scale
from through_grpc import bench

SENDERS = BENCH / "senders"
IN_FLIGHT = 64
INSTANCES = 1000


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
            "unary beside http": bench(server, scale, "unary")["sendEventPerSecond"],
        }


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
