"""The client that blocks. It runs an AsyncClient on an event loop that all such clients share."""

import asyncio
import functools
import os
import threading
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from ._client import AsyncClient
from ._connection import Options
from ._subscriber import AsyncSubscriber
from ._watch import AsyncWatch
from .types import Change, Filter, Instance

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")

_starting = threading.Lock()


@functools.cache
def _loop_of(_process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="statehive", daemon=True).start()
    return loop


def _run(work: Coroutine[Any, Any, T]) -> T:
    with _starting:
        loop = _loop_of(os.getpid())
    if threading.current_thread().name == "statehive":
        work.close()
        raise RuntimeError("an async handler cannot wait for a Client; use an AsyncClient")
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # As after Ctrl-C.


def _iterate(items: AsyncIterator[T]) -> Iterator[T]:
    async def next_item() -> T | None:
        return await anext(items, None)

    while (item := _run(next_item())) is not None:
        yield item


def _blocking(
    method: Callable[Concatenate[AsyncClient, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["Client", P], T]:
    def call(self: "Client", /, *arguments: P.args, **named: P.kwargs) -> T:
        return _run(method(self._client, *arguments, **named))

    return functools.update_wrapper(call, method)


class _Changes:
    def __init__(self, source: AsyncWatch | AsyncSubscriber) -> None:
        self._source = source
        self._changes = _iterate(source)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Change:
        return next(self._changes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Ends it, and any loop over it."""
        _run(self._source.close())


class Watch(_Changes):
    """An iterator of changes, with no gap and no repeat across outages."""

    def __init__(self, watch: AsyncWatch) -> None:
        super().__init__(watch)
        self._watch = watch
        # With `with_current`, the instances that matched at the start.
        self.current = watch.current

    @property
    def resume_token(self) -> str:
        """A watch that starts here misses no change that this one has yet to give."""
        return self._watch.resume_token


class Subscriber(_Changes):
    """An iterator of changes. A batch is acknowledged when the loop asks for what follows it."""


def _then_wrap(
    method: Callable[P, Coroutine[Any, Any, T]], wrap: Callable[[T], U]
) -> Callable[P, Coroutine[Any, Any, U]]:
    async def call(*arguments: P.args, **named: P.kwargs) -> U:
        return wrap(await method(*arguments, **named))

    return functools.update_wrapper(call, method)


class Client:
    """Retries through outages, and applies each command once. Threads may share it."""

    def __init__(self, address: str | None = None, options: Options | None = None) -> None:
        self._client = AsyncClient(address, options)
        self.address = self._client.address
        self.task = self._client.task

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def instances(
        self, filter: Filter | None = None, *, order_by: str = "", descending: bool = False
    ) -> Iterator[Instance]:
        """Each instance that matches, from every page."""
        return _iterate(self._client.instances(filter, order_by=order_by, descending=descending))

    advance = _blocking(AsyncClient.advance)
    apply = _blocking(AsyncClient.apply)
    broadcast = _blocking(AsyncClient.broadcast)
    call = _blocking(AsyncClient.call)
    close = _blocking(AsyncClient.close)
    count = _blocking(AsyncClient.count)
    create = _blocking(AsyncClient.create)
    get = _blocking(AsyncClient.get)
    put = _blocking(AsyncClient.put)
    send = _blocking(AsyncClient.send)
    send_and_wait = _blocking(AsyncClient.send_and_wait)
    subscribe = _blocking(_then_wrap(AsyncClient.subscribe, Subscriber))
    wait = _blocking(AsyncClient.wait)
    watch = _blocking(_then_wrap(AsyncClient.watch, Watch))
    work = _blocking(AsyncClient.work)
