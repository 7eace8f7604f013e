"""What test_client_faults.py asks of a client, with the Python package. It gives the rules."""

import asyncio
import itertools
import os
import sys
import time
from typing import Any

import statehive

mode, name = sys.argv[1:]
options = statehive.Options(timeout=float(os.environ.get("TIMEOUT_SECONDS", 30)))


def say(*words: object) -> None:
    os.write(1, (" ".join(map(str, words)) + "\n").encode())


async def send() -> None:
    async with statehive.AsyncClient(options=options) as hive:
        for turn in itertools.count():
            sends = [
                hive.send(f"{name}-{counter}", "next", {"n": n}, create_if_missing="ordered")
                for n in range(turn * 10 + 1, turn * 10 + 11)
                for counter in range(10)
            ]
            await asyncio.gather(*sends)
            await hive.get(f"{name}-0")
            say("sent", turn * 10 + 10)
            if os.path.exists(os.environ["STOP_FILE"]):
                return
            await asyncio.sleep(0.02)


def watch() -> None:
    changes = statehive.Client(options=options).watch({"id_prefix": name})
    say("watching")
    for change in changes:
        say(change["instance_id"], change["revision"])


def subscribe() -> None:
    with statehive.Client(options=options).subscribe(name, {"id_prefix": name}, lease=1) as changes:
        say("subscribed")
        for change in changes:
            say(change["instance_id"], change["revision"], change["delivery_id"])
            while change["cause"]["name"] == os.environ.get("HANG_AT"):
                time.sleep(1)


def work() -> None:
    hive = statehive.Client(options=options)

    @hive.task("Chore", concurrency=4, lease=0.6)
    def chore(job: statehive.Job) -> dict[str, Any]:
        say("started", job.instance_id)
        how = job.input["how"]
        while how == "wait" and not os.path.exists(os.environ["STOP_FILE"]):
            if job.cancelled.is_set():
                say("cancelled", job.instance_id)
                return {}
            time.sleep(0.01)
        if how == "fail":
            raise RuntimeError("it broke")
        return {"square": "x" * 2_000_000 if how == "flood" else job.input["n"] ** 2}

    hive.work()


try:
    {"send": lambda: asyncio.run(send()), "watch": watch, "subscribe": subscribe, "work": work}[
        mode
    ]()
except statehive.StatehiveError as error:
    sys.exit(f"{error.code}: {error.message}")
