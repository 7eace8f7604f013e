"""The client of statehive. `Client` blocks, and `AsyncClient` is for asyncio.

with statehive.Client() as hive:
    hive.create("traffic-light", "corner")
    print(hive.send("corner", "slowdown")["instance"]["states"])
"""

from ._blocking import Client, Subscriber, Watch
from ._client import AsyncClient
from ._connection import Options
from ._error import StatehiveError
from ._subscriber import AsyncSubscriber
from ._watch import AsyncWatch
from ._worker import Job, NoRetry

__all__ = [
    "AsyncClient",
    "AsyncSubscriber",
    "AsyncWatch",
    "Client",
    "Job",
    "NoRetry",
    "Options",
    "StatehiveError",
    "Subscriber",
    "Watch",
]
