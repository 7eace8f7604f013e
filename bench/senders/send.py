"""Sends events from many tasks: send.py stubs|package ADDRESS IN_FLIGHT INSTANCES SECONDS."""

import asyncio
import json
import sys
import time
from typing import Any

import grpc
import statehive
from statehive.v1 import statehive_pb2, statehive_pb2_grpc

way, address = sys.argv[1:3]
in_flight, instances, seconds = map(int, sys.argv[3:])


async def main() -> None:
    stub = statehive_pb2_grpc.StateHiveServiceStub(grpc.aio.insecure_channel(address))
    hive = statehive.AsyncClient(address)
    sent = 0

    def send(instance_id: str) -> Any:
        if way == "package":
            return hive.send(instance_id, "next")
        return stub.SendEvent(statehive_pb2.SendEventRequest(instance_id=instance_id, event="next"))

    async def keep_sending() -> None:
        nonlocal sent
        while time.monotonic() < start + seconds:
            sent += 1
            await send(f"flat-{sent % instances + 1}")

    start = time.monotonic()
    await asyncio.gather(*(keep_sending() for _ in range(in_flight)))
    print(json.dumps({"eventsPerSecond": sent / (time.monotonic() - start)}))
    await hive.close()


asyncio.run(main())
