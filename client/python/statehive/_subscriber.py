"""A member of a subscription, which acknowledges what its loop has finished with."""

import asyncio
import collections
import contextlib
from collections.abc import Callable
from typing import Self

from ._connection import Connection
from ._error import StatehiveError
from .types import Change, PullChangesRequest, PullChangesResponse

_WAIT_SECONDS = 1
_SECONDS_TO_LEAVE = 3


class AsyncSubscriber:
    """An iterator of changes. A batch is acknowledged when the loop asks for what follows it."""

    def __init__(
        self,
        connection: Connection,
        request: PullChangesRequest,
        stop_when_caught_up: bool,
        on_close: Callable[["AsyncSubscriber"], None],
    ) -> None:
        self._connection = connection
        self._request = request
        self._stops_when_caught_up = stop_when_caught_up
        self._on_close = on_close
        self._changes: collections.deque[Change] = collections.deque()
        self._turn = asyncio.Lock()  # A member has one call at a time.
        self._caught_up = False
        self._ended = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Change:
        while not self._ended:
            if self._changes:
                return self._changes.popleft()
            self._request["give_back"] = False
            if self._caught_up and self._stops_when_caught_up:
                await self.close()
            else:
                await self.pull(0.1 if self._stops_when_caught_up else _WAIT_SECONDS)
        raise StopAsyncIteration

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Ends any loop over it, and lets others take over. An unfinished batch comes again."""
        self._ended = True
        # If this fails, the lease runs out.
        with contextlib.suppress(StatehiveError, TimeoutError):
            async with asyncio.timeout(_SECONDS_TO_LEAVE), self._turn:
                request = self._request | {"leave": True}
                if self._request.pop("receipt", None):
                    await self._connection.call("PullChanges", request, retry=False)
        self._on_close(self)

    async def pull(self, wait: float) -> None:
        """Acknowledges the last batch, and takes the next."""
        async with self._turn:
            try:
                response: PullChangesResponse = await self._connection.call(
                    "PullChanges", self._request | {"wait": wait}, True, wait
                )
            except StatehiveError as failure:
                if failure.code == "ABORTED":  # The lease ran out, so join again.
                    del self._request["receipt"]
                elif not self._ended:
                    raise
                return
            self._request["receipt"], self._request["give_back"] = response["receipt"], True
            self._caught_up = response["caught_up"]
            self._changes += response["changes"]
