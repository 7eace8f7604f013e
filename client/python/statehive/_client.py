"""The client for asyncio. The blocking one runs this on a thread."""

import asyncio
import datetime
import os
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from ._connection import Backoff, Connection, Options
from ._error import report_filter_errors
from ._pipeline import Pipeline
from ._subscriber import AsyncSubscriber
from ._watch import AsyncWatch
from ._worker import Handler, Worker
from .types import (
    BroadcastCommandResponse,
    Command,
    Create,
    Definition,
    Event,
    Filter,
    Instance,
    PullChangesRequest,
    Result,
    SendEventResponse,
    SourceFile,
    WaitInstanceResponse,
    WatchInstancesRequest,
)

Values = Mapping[str, Any]
H = TypeVar("H", bound=Handler)
_WAIT_SECONDS = 30


def _as_create(create: str | Create) -> Create:
    return {"definition": create} if isinstance(create, str) else create


def _read_files(paths: Sequence[str | Path]) -> list[SourceFile]:
    return [{"path": str(path), "data": Path(path).read_bytes()} for path in paths]


class AsyncClient:
    """Retries through outages, and applies each command once. Use it on one event loop."""

    def __init__(self, address: str | None = None, options: Options | None = None) -> None:
        self.address = address or os.environ.get("STATEHIVE_SERVER") or "127.0.0.1:50051"
        self._connection = Connection(self.address, options or Options())
        self._pipeline = Pipeline(self._connection)
        self._workers: list[Worker] = []
        self._subscribers: set[AsyncSubscriber] = set()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Waits for the commands that are under way, and ends all loops and workers."""
        await asyncio.gather(*(subscriber.close() for subscriber in self._subscribers))
        await self._pipeline.close()
        await self._connection.close()

    async def put(self, *files: str | Path, with_files: Sequence[str | Path] = ()) -> Definition:
        """Stores a definition: its main file, and then any that it includes."""
        request = {"files": _read_files(files), "with_files": _read_files(with_files)}
        definition: Definition = (await self.call("PutDefinition", request))["definition"]
        return definition

    async def create(
        self, definition: str, instance_id: str, variables: Values | None = None
    ) -> Instance:
        create: Create = {"definition": definition, "variables": variables or {}}
        return (await self.apply({"instance_id": instance_id, "create": create}))["instance"]

    async def send(
        self,
        instance_id: str,
        event: str,
        data: Values | None = None,
        *,
        create_if_missing: str | Create | None = None,
        request_id: str | None = None,
        expected_revision: int | None = None,
        source: str = "",
        sequence: int = 0,
    ) -> Result:
        """Sends an event. A machine that declines it is no error, so look at the outcome."""
        sent: Event = {"name": event} if data is None else {"name": event, "data": data}
        if source or sequence:
            sent["source"], sent["sequence"] = source, sequence
        command: Command = {"instance_id": instance_id, "event": sent}
        if create_if_missing:
            command["create_if_missing"] = _as_create(create_if_missing)
        if request_id:
            command["request_id"] = request_id
        if expected_revision:
            command["expected_revision"] = expected_revision
        return await self._pipeline.submit(command)

    async def send_and_wait(
        self,
        instance_id: str,
        event: str,
        data: Values | None = None,
        *,
        state: str = "",
        where: str = "",
        timeout: float = _WAIT_SECONDS,
        create_if_missing: str | Create | None = None,
        request_id: str | None = None,
    ) -> SendEventResponse:
        """Sends an event, and if it is applied, waits as `wait` does."""
        request = {
            "instance_id": instance_id,
            "event": event,
            "data": data,
            "create_if_missing": create_if_missing and _as_create(create_if_missing),
            "request_id": request_id or uuid.uuid4().hex,
            "until": {"state": state, "where": where, "timeout": timeout},
        }
        response: SendEventResponse = await self._connection.call(
            "SendEvent", request, True, timeout
        )
        return response

    async def wait(
        self, instance_id: str, *, state: str = "", where: str = "", timeout: float = _WAIT_SECONDS
    ) -> WaitInstanceResponse:
        """Waits for a state or a condition, or with neither for the end. Look at `reached`."""
        request = {
            "instance_id": instance_id,
            "until": {"state": state, "where": where, "timeout": timeout},
        }
        response: WaitInstanceResponse = await self._connection.call(
            "WaitInstance", request, True, timeout
        )
        return response

    async def apply(self, command: Command) -> Result:
        """Runs a command of any kind."""
        return await self._pipeline.submit(command)

    async def broadcast(self, filter: Filter, command: Command) -> BroadcastCommandResponse:
        """Runs a command on each instance that matches. It is not retried."""
        await self._connection.reach(Backoff(self._connection.options.timeout).deadline)
        stream = self._connection.open("BroadcastCommand", {"filter": filter, "command": command})
        summary: BroadcastCommandResponse = {"applied": 0, "total": 0, "not_applied": {}}
        while progress := await stream.read():
            summary["applied"], summary["total"] = progress["applied"], progress["total"]
            summary["not_applied"] |= progress["not_applied"]
        return summary

    async def get(self, instance_id: str) -> Instance:
        response = await self.call("GetInstance", {"instance_id": instance_id})
        instance: Instance = response["instance"]
        return instance

    async def instances(
        self, filter: Filter | None = None, *, order_by: str = "", descending: bool = False
    ) -> AsyncIterator[Instance]:
        """Each instance that matches, from every page."""
        request: dict[str, Any] = {
            "filter": filter,
            "page_size": 1000,
            "order_by": order_by,
            "descending": descending,
        }
        while request.get("page_token") != "":
            page = await self.call("ListInstances", request)
            report_filter_errors(page["filter_errors"])
            request["page_token"] = page["next_page_token"]
            for instance in page["instances"]:
                yield instance

    async def count(self, filter: Filter | None = None) -> int:
        response = await self.call("CountInstances", {"filter": filter})
        report_filter_errors(response["filter_errors"])
        return int(response["total"])

    async def watch(
        self,
        filter: Filter | None = None,
        *,
        with_current: bool = False,
        from_oldest: bool = False,
        resume_token: str | None = None,
        skip_variable_only: bool = False,
        stop_when_caught_up: bool = False,
    ) -> AsyncWatch:
        """Returns once the watch has begun, so it sees the effect of any later call."""
        request: WatchInstancesRequest = {
            "filter": filter or {},
            "with_current": with_current or None,
            "from_oldest": from_oldest or None,
            "resume_token": resume_token or None,  # The last of the three wins.
            "skip_variable_only": skip_variable_only,
            "stop_when_caught_up": stop_when_caught_up,
        }
        watch = AsyncWatch(self._connection, request, self._connection.options.timeout)
        await watch.receive()
        return watch

    async def subscribe(
        self,
        name: str,
        filter: Filter | None = None,
        *,
        actions: Sequence[str] = (),
        skip_variable_only: bool = False,
        lease: float = 30,
        max_changes: int = 100,
        stop_when_caught_up: bool = False,
    ) -> AsyncSubscriber:
        """Joins a subscription. With a filter or another setting, first makes it if it is new."""
        if filter is not None or actions or skip_variable_only:
            subscription = {
                "name": name,
                "filter": filter or None,
                "actions": actions,
                "skip_variable_only": skip_variable_only,
            }
            await self.call("PutSubscription", {"subscription": subscription})
        request: PullChangesRequest = {
            "subscription": name,
            "lease": lease,
            "max_changes": max_changes,
        }
        subscriber = AsyncSubscriber(
            self._connection, request, stop_when_caught_up, self._subscribers.discard
        )
        await subscriber.pull(wait=0)
        self._subscribers.add(subscriber)
        return subscriber

    def task(
        self, name: str, *, definition: str = "", concurrency: int = 1, lease: float = 30
    ) -> Callable[[H], H]:
        """Makes a function the handler of the remote tasks of this name. `work` runs them."""

        def register(handler: H) -> H:
            self._workers.append(
                Worker(
                    self._connection, self._pipeline, name, definition, handler, concurrency, lease
                )
            )
            return handler

        return register

    async def work(self) -> None:
        """Does tasks until the client is closed."""
        if not self._workers:
            raise ValueError("there is no work to do: decorate a function with task() first")
        running = [asyncio.create_task(worker.run()) for worker in self._workers]
        try:
            await asyncio.gather(*running)
        finally:
            for task in running:
                task.cancel()

    async def advance(self, seconds: float) -> datetime.datetime:
        """Moves a manual clock, and returns its time."""
        response = await self.call("AdvanceClock", {"duration": seconds})
        time: datetime.datetime = response["clock_time"]
        return time

    async def call(self, method: str, request: Values | None = None) -> Any:
        """Makes any call of the API that has one answer. Reads and puts are retried."""
        may_repeat = method.startswith(("Get", "List", "Count", "Read", "Explain", "Put"))
        return await self._connection.call(method, request or {}, retry=may_repeat)
