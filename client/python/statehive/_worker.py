"""Does remote tasks: claims each, renews its lease while the handler runs, and completes it."""

import asyncio
import concurrent.futures
import dataclasses
import inspect
import logging
import math
import threading
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ._connection import Connection
from ._error import StatehiveError
from ._pipeline import Pipeline
from ._watch import AsyncWatch
from .types import Command, Filter, Task

_log = logging.getLogger("statehive")


@dataclasses.dataclass(frozen=True)
class Job:
    """A claimed task."""

    instance_id: str
    task: Task
    # Set when the result is no longer wanted. An async handler is also cancelled.
    cancelled: threading.Event = dataclasses.field(default_factory=threading.Event)

    @property
    def input(self) -> Mapping[str, Any]:
        return self.task["input"]


Output = Mapping[str, Any] | None
Handler = Callable[[Job], Output | Awaitable[Output]]


@dataclasses.dataclass
class Worker:
    connection: Connection
    pipeline: Pipeline
    filter: Filter
    handler: Handler
    concurrency: int
    lease: float

    def __post_init__(self) -> None:
        if self.concurrency < 1 or self.lease <= 0:
            raise ValueError("a worker's concurrency and lease must be more than zero")
        self._name = f"python-{uuid.uuid4().hex}"
        self._slots = asyncio.Semaphore(self.concurrency)
        self._threads = concurrent.futures.ThreadPoolExecutor(self.concurrency)
        self._jobs: dict[str, dict[int, asyncio.Task[None]]] = {}

    async def run(self) -> None:
        """Runs until the client is closed, through outages of any length."""
        try:
            while not self.connection.closed:
                try:
                    await self._watch()
                except StatehiveError as error:
                    # After an outage longer than the history, start from what is pending now.
                    if error.code != "OUT_OF_RANGE" and not self.connection.closed:
                        raise
        finally:
            for instance_id in list(self._jobs):
                self._drop(instance_id)

    async def _watch(self) -> None:
        async with AsyncWatch(
            self.connection,
            {"filter": self.filter, "with_current": True, "skip_variable_only": True},
            math.inf,
        ) as watch:
            await watch.receive()
            for instance in watch.current:
                self._offer(instance["id"], instance["tasks"])
            watch.current.clear()
            async for change in watch:
                self._offer(change["instance_id"], change["started_tasks"])
                if change["deleted"] or change["left_filter"]:
                    self._drop(change["instance_id"])
                for task_id in change["cancelled_task_ids"]:
                    self._drop(change["instance_id"], task_id)

    def _offer(self, instance_id: str, tasks: list[Task]) -> None:
        for task in tasks:
            # A task that another worker holds comes back with a new id if that worker fails.
            is_ours = task["name"] == self.filter["task"] and not task["claimed_by"]
            if is_ours and task["id"] not in self._jobs.get(instance_id, ()):
                doing = asyncio.create_task(self._do(Job(instance_id, task)))
                self._jobs.setdefault(instance_id, {})[task["id"]] = doing

    def _drop(self, instance_id: str, task_id: int | None = None) -> None:
        jobs = self._jobs.get(instance_id, {})
        for dropped in list(jobs) if task_id is None else jobs.keys() & {task_id}:
            jobs.pop(dropped).cancel()
        if not jobs:
            self._jobs.pop(instance_id, None)

    async def _do(self, job: Job) -> None:
        try:
            async with self._slots:
                if not await self._claim(job):
                    return
                renewing = asyncio.create_task(self._renew(job))
                try:
                    await self._complete(job, *await self._handle(job))
                finally:
                    renewing.cancel()
        finally:
            job.cancelled.set()
            self._drop(job.instance_id, job.task["id"])

    async def _claim(self, job: Job) -> bool:
        claim: Command = {
            "instance_id": job.instance_id,
            "claim_task": {"task_id": job.task["id"], "worker": self._name, "lease": self.lease},
        }
        while True:
            try:
                await self.pipeline.submit(claim)
                return True
            except StatehiveError as error:
                # A paused instance publishes its unclaimed tasks again when it is resumed.
                if error.code in ("NOT_FOUND", "ALREADY_EXISTS", "FAILED_PRECONDITION"):
                    return False
                _log.warning("cannot claim a task of %r: %s", job.instance_id, error)
                await asyncio.sleep(1)

    async def _renew(self, job: Job) -> None:
        while True:
            await asyncio.sleep(self.lease / 3)
            await self._claim(job)

    async def _handle(self, job: Job) -> tuple[bool, Output]:
        """Returns whether the handler failed, and its output."""
        try:
            if inspect.iscoroutinefunction(self.handler):
                return False, await self.handler(job)
            loop = asyncio.get_running_loop()
            output = await loop.run_in_executor(self._threads, self.handler, job)
            return False, await output if isinstance(output, Awaitable) else output
        except Exception as error:
            _log.exception("the task %s of %r failed", job.task["name"], job.instance_id)
            return True, {"error": str(error)}

    async def _complete(self, job: Job, failed: bool, output: Output) -> None:
        while True:
            command: Command = {
                "instance_id": job.instance_id,
                "complete_task": {
                    "task_id": job.task["id"],
                    "worker": self._name,
                    "failed": failed,
                    "output": {} if output is None else output,
                },
            }
            try:
                await self.pipeline.submit(command)
                return
            except (TypeError, ValueError) as error:
                refusal = str(error)
            except StatehiveError as error:
                if error.code in ("NOT_FOUND", "ALREADY_EXISTS"):
                    return
                if failed or await self._may_pass(job, error):
                    await asyncio.sleep(min(self.lease / 3, 1))
                    continue
                refusal = error.message
            # The output can never be taken. Fail the task, so that the machine does not wait.
            failed, output = True, {"error": f"the task's output was refused: {refusal}"}

    async def _may_pass(self, job: Job, error: StatehiveError) -> bool:
        """Whether the same completion may be taken later, as when the instance is resumed."""
        if error.may_have_applied or error.overloaded:
            return True
        # A claim fails for the same passing reasons, and for none that lie in the output.
        return error.code == "FAILED_PRECONDITION" and not await self._claim(job)
