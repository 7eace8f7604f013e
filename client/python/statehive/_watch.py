"""A watch that resumes by itself."""

import collections
from typing import Self

from ._connection import LONGEST_SILENCE, Backoff, Connection, Stream
from ._error import StatehiveError, report_filter_errors
from .types import Change, Instance, WatchInstancesRequest, WatchInstancesResponse


class AsyncWatch:
    """An iterator of changes, with no gap and no repeat across outages."""

    def __init__(self, connection: Connection, request: WatchInstancesRequest, timeout: float):
        # With `with_current`, the instances that matched at the start.
        self.current: list[Instance] = []
        # A watch that starts here misses no change that this one has yet to give.
        self.resume_token = request.get("resume_token") or ""
        self._connection = connection
        self._request = request
        self._timeout = timeout
        self._stream: Stream | None = None
        self._changes: collections.deque[Change] = collections.deque()
        self._ended = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Change:
        while not self._changes:
            self.resume_token = self._request.get("resume_token") or ""
            if self._is_over():
                raise StopAsyncIteration
            await self.receive()
        return self._changes.popleft()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends the watch, and any loop over it."""
        self._ended = True
        if self._stream:
            self._stream.cancel()

    async def receive(self) -> None:
        """Reads up to the next resume token."""
        backoff = None
        while not self._is_over():
            await self._connection.reach((backoff or Backoff(self._timeout)).deadline)
            try:
                return await self._read_to_token()
            except StatehiveError as failure:
                self._stream = None
                if not self._is_over():
                    backoff = backoff or Backoff(self._timeout)
                    await backoff.pause(failure)

    def _is_over(self) -> bool:
        return self._ended or self._connection.closed

    async def _read_to_token(self) -> None:
        stream = self._stream or self._connection.open("WatchInstances", self._request)
        self._stream = stream
        # What came with no token would come again after a reconnect, so it is held back.
        held: list[WatchInstancesResponse] = []
        while not (held and held[-1]["resume_token"]):
            # Gathering the current instances may take any time.
            silence = LONGEST_SILENCE if self._request.get("resume_token") else None
            if (response := await stream.read(silence)) is not None:
                held.append(response)
            elif self._request.get("stop_when_caught_up"):
                self._ended = True
                break
            else:
                raise StatehiveError("UNAVAILABLE", "the server ended the watch")
        for part in held:
            self.current += part["current"]
            self._changes += part["changes"]
            report_filter_errors(part["filter_errors"])
            if part["resume_token"]:
                self._request["resume_token"] = part["resume_token"]
                self._request["with_current"] = self._request["from_oldest"] = None
