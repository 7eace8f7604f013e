"""Does remote tasks: takes what the server hands over, renews each lease, and completes it."""

import asyncio
import collections
import concurrent.futures
import dataclasses
import functools
import inspect
import logging
import math
import threading
import uuid
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from ._connection import LONGEST_SILENCE, Backoff, Connection
from ._error import StatehiveError
from ._pipeline import Pipeline
from .types import Command, CompleteTask, HeldTask, Task

_log = logging.getLogger("statehive")
_GONE_OR_TAKEN = ("NOT_FOUND", "ALREADY_EXISTS")
_LONGEST_ERROR = 10_000


class NoRetry(Exception):
    """A handler raises this to fail its task for good, whatever the task's `retry` says."""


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


def _failure(message: str, no_retry: bool) -> CompleteTask:
    text = message[:_LONGEST_ERROR].encode(errors="replace").decode()
    return {"failed": True, "no_retry": no_retry, "output": {"error": text}}


def _key_of(held: HeldTask) -> tuple[str, int]:
    return held["instance_id"], held["task"]["id"]


@dataclasses.dataclass
class Worker:
    connection: Connection
    pipeline: Pipeline
    task: str
    definition: str
    handler: Handler
    concurrency: int
    lease: float

    def __post_init__(self) -> None:
        if self.concurrency < 1 or self.lease <= 0:
            raise ValueError("a worker's concurrency and lease must be more than zero")
        self._name = f"python-{uuid.uuid4().hex}"
        self._threads = concurrent.futures.ThreadPoolExecutor(self.concurrency)
        self._jobs: dict[tuple[str, int], asyncio.Task[None]] = {}
        self._completed: collections.OrderedDict[tuple[str, int], bool] = collections.OrderedDict()

    async def run(self) -> None:
        """Runs until the client is closed, through outages of any length."""
        request = {
            "task": self.task,
            "definition": self.definition,
            "worker": self._name,
            "concurrency": self.concurrency,
            "lease": self.lease,
        }
        backoff = Backoff(math.inf)
        try:
            while True:
                await self.connection.reach(backoff.deadline)
                stream = self.connection.open("StreamTasks", request)
                try:
                    while (news := await stream.read(LONGEST_SILENCE)) is not None:
                        backoff = Backoff(math.inf)
                        self._take(news["tasks"], news["cancelled"])
                    raise StatehiveError("UNAVAILABLE", "the server ended the stream of tasks")
                except StatehiveError as failure:
                    await backoff.pause(failure)
                finally:
                    stream.cancel()
        except StatehiveError:
            if not self.connection.closed:
                raise
        finally:
            for doing in self._jobs.values():
                doing.cancel()

    def _take(self, tasks: list[HeldTask], cancelled: list[HeldTask]) -> None:
        for held in tasks:
            # A new stream begins with the tasks that this worker is doing, or has just completed.
            key = _key_of(held)
            if not self._completed.pop(key, False) and key not in self._jobs:
                doing = asyncio.create_task(self._do(Job(held["instance_id"], held["task"])))
                doing.add_done_callback(functools.partial(self._jobs.pop, key))
                self._jobs[key] = doing
        for held in cancelled:
            if unwanted := self._jobs.get(_key_of(held)):
                unwanted.cancel()

    async def _do(self, job: Job) -> None:
        renewing = asyncio.create_task(self._renew(job))
        try:
            await self._complete(job, await self._handle(job))
        finally:
            renewing.cancel()
            job.cancelled.set()

    async def _claim(self, job: Job) -> str:
        """Gives the code of the error, or nothing if the lease was renewed."""
        command: Command = {
            "instance_id": job.instance_id,
            "claim_task": {"task_id": job.task["id"], "worker": self._name, "lease": self.lease},
        }
        try:
            await self.pipeline.submit(command)
        except StatehiveError as error:
            return error.code
        return ""

    async def _renew(self, job: Job) -> None:
        while True:
            await asyncio.sleep(self.lease / 3)
            if await self._claim(job) in _GONE_OR_TAKEN:
                self._jobs[job.instance_id, job.task["id"]].cancel()

    async def _handle(self, job: Job) -> CompleteTask:
        try:
            result: Output | Awaitable[Output]
            loop, handler = asyncio.get_running_loop(), self.handler
            # An async function returns at once, so it needs no thread.
            if inspect.iscoroutinefunction(self.handler):
                result = handler(job)
            else:
                result = await loop.run_in_executor(self._threads, lambda: handler(job))
            output = await result if isinstance(result, Awaitable) else result
        except Exception as error:
            _log.exception("the task %s of %r failed", self.task, job.instance_id)
            return _failure(str(error), no_retry=isinstance(error, NoRetry))
        return {"output": {} if output is None else output}

    async def _complete(self, job: Job, completion: CompleteTask) -> None:
        while True:
            completion["task_id"], completion["worker"] = job.task["id"], self._name
            try:
                await self.pipeline.submit(
                    {"instance_id": job.instance_id, "complete_task": completion}
                )
                return self._note_completed(job)
            except (TypeError, ValueError) as error:
                refusal = str(error)
            except StatehiveError as error:
                if error.code == "NOT_FOUND":
                    return self._note_completed(job)
                if error.code == "ALREADY_EXISTS":
                    return
                if completion.get("failed") or await self._may_pass(job, error):
                    await asyncio.sleep(min(self.lease / 3, 1))
                    continue
                refusal = error.message
            # The output can never be taken. Fail the task, so that the machine does not wait.
            completion = _failure(f"the task's output was refused: {refusal}", no_retry=False)

    def _note_completed(self, job: Job) -> None:
        self._completed[job.instance_id, job.task["id"]] = True
        if len(self._completed) > self.concurrency:
            self._completed.popitem(last=False)

    async def _may_pass(self, job: Job, error: StatehiveError) -> bool:
        """Whether the same completion may be taken later, as when the instance is resumed."""
        if error.may_have_applied or error.overloaded:
            return True
        # A claim fails for the same passing reasons, and for none that lie in the output.
        return error.code == "FAILED_PRECONDITION" and await self._claim(job) != ""
