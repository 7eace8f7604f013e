"""Sends the commands of concurrent calls in shared batches, on one stream, once and in order."""

import asyncio
import collections
import dataclasses
import math
import time
import uuid

from . import _codec
from ._connection import Backoff, Connection, Stream
from ._error import StatehiveError, error_of_result
from .types import Command, Result

_WINDOW_BATCHES = 4
_BATCH_COMMANDS = 500
_BATCH_BYTES = 1 << 20
_LARGEST_COMMAND = 14 << 20  # With a full batch before it, it still fits in a request.
_OPEN_SECONDS = 0.1  # A batch's commands share a deadline, so they must be about as old.
_UNAVAILABLE = 14


@dataclasses.dataclass
class _Batch:
    sequence: int
    started: float
    # Protobuf parses concatenated messages as one, so each command is a request of its own.
    data: bytearray = dataclasses.field(default_factory=bytearray)
    answers: list[asyncio.Future[Result]] = dataclasses.field(default_factory=list)
    sends: int = 0


class Pipeline:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._client_id = uuid.uuid4().hex
        self._sequence = 0
        self._unanswered: collections.deque[_Batch] = collections.deque()
        self._sent = 0  # How many of them are on the stream.
        self._stream: Stream | None = None
        self._may_write = asyncio.Event()
        self._writer: asyncio.Task[None] | None = None
        self._reader: asyncio.Task[None] | None = None

    def submit(self, command: Command) -> asyncio.Future[Result]:
        data = _codec.encode("StreamCommandsRequest", {"commands": [command]})
        if len(data) > _LARGEST_COMMAND:
            raise StatehiveError(
                "RESOURCE_EXHAUSTED", f"a command of {len(data)} bytes is too large"
            )
        now = time.monotonic()
        batch = self._unanswered[-1] if self._unanswered else None
        if (
            batch is None
            or batch.sends
            or len(batch.answers) >= _BATCH_COMMANDS
            or len(batch.data) >= _BATCH_BYTES
            or now - batch.started > _OPEN_SECONDS
        ):
            self._sequence += 1
            self._unanswered.append(batch := _Batch(self._sequence, now))
            self._may_write.set()
        batch.data += data
        batch.answers.append(asyncio.get_running_loop().create_future())
        if self._reader is None:
            self._reader = asyncio.create_task(self._run())
        return batch.answers[-1]

    async def _run(self) -> None:
        """Runs while any batch is unanswered. The stream stays open for the next ones."""
        backoff = Backoff(math.inf)
        try:
            while self._unanswered:
                batch = self._unanswered[0]
                backoff.deadline = batch.started + self._connection.options.timeout
                try:
                    await self._connection.reach(backoff.deadline)
                    try:
                        await self._settle(batch, backoff.deadline)
                        backoff = Backoff(math.inf)
                    except StatehiveError as failure:
                        self._disconnect()
                        await backoff.pause(failure)
                except StatehiveError as failure:
                    self._fail(self._unanswered.popleft(), failure)
        finally:
            self._reader = None
            while self._unanswered:
                self._disconnect()
                self._fail(self._unanswered.popleft(), StatehiveError("CANCELLED", "cancelled"))

    async def _settle(self, batch: _Batch, deadline: float) -> None:
        if self._stream is None:
            self._stream = self._connection.open("StreamCommands")
            self._writer = asyncio.create_task(self._write(self._stream))
        response = await self._stream.read(deadline - time.monotonic())
        if response is None:
            raise StatehiveError("UNAVAILABLE", "the server ended the stream of commands")
        results: list[Result] = response["results"]
        for result in results:
            # An overloaded server does not look whether an earlier try took effect.
            if result["code"] == _UNAVAILABLE or (result["overloaded"] and batch.sends > 1):
                raise StatehiveError("UNAVAILABLE", result["message"])
        self._unanswered.popleft()
        self._sent -= 1
        self._may_write.set()
        for answer, result in zip(batch.answers, results, strict=True):
            if answer.done():
                continue
            if result["outcome"] == "error":
                answer.set_exception(error_of_result(result))
            else:
                answer.set_result(result)

    async def _write(self, stream: Stream) -> None:
        while True:
            self._may_write.clear()
            if self._sent >= min(len(self._unanswered), _WINDOW_BATCHES):
                await self._may_write.wait()
                continue
            batch = self._unanswered[self._sent]
            self._sent += 1
            batch.sends += 1
            batch_id = {
                "client_id": self._client_id,
                "sequence": batch.sequence,
                "answered_through": self._unanswered[0].sequence - 1,
            }
            head = {"batch_id": batch_id, "return_instances": True}
            await stream.write(_codec.encode("StreamCommandsRequest", head) + batch.data)

    def _disconnect(self) -> None:
        if self._stream and self._writer:
            self._writer.cancel()
            self._stream.cancel()
        self._stream, self._writer, self._sent = None, None, 0

    @staticmethod
    def _fail(batch: _Batch, failure: StatehiveError) -> None:
        # A refusal of the last try says nothing of those before it.
        if batch.sends > 1 and failure.overloaded:
            failure = StatehiveError("UNAVAILABLE", failure.message)
        for answer in batch.answers:
            if not answer.done():
                answer.set_exception(StatehiveError(*failure.args))

    async def close(self) -> None:
        """Waits for the commands that are under way."""
        if self._reader:
            await asyncio.wait([self._reader])
        self._disconnect()
