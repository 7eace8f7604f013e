"""Clients that keep a cluster busy through any fault, and write down all that they are told."""

import collections
import concurrent.futures
import contextlib
import functools
import itertools
import queue
import random
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import grpc

from harness import Server, wait_for

ACCOUNTS = [f"account-{n}" for n in range(96)]
BEAT_SECONDS = 0.4
# Less than a lease, so that a client goes elsewhere while a frozen node still has its request.
CALL_SECONDS = 1.5
RETRIED = {
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.CANCELLED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
}
RETRIED_NUMBERS = {code.value[0] for code in RETRIED}


@dataclass
class Seen:
    """One account, as a call between those two times found or left it."""

    account: str
    revision: int
    began: float
    ended: float


@dataclass
class History:
    adds: list[Seen] = field(default_factory=list)
    steps: list[Seen] = field(default_factory=list)
    reads: list[Seen] = field(default_factory=list)
    changes: list[Any] = field(default_factory=list)
    final: dict[str, Any] = field(default_factory=dict)
    retries: int = 0


def call(method: str, request: Any, seconds: float, stub: Any) -> Any:
    return getattr(stub, method)(request, timeout=seconds)


def partner_of(account: str) -> str:
    return ACCOUNTS[(ACCOUNTS.index(account) + 1) % len(ACCOUNTS)]


class Workload:
    def __init__(self, servers: list[Server], pb: Any) -> None:
        self._servers, self._pb = servers, pb
        self.history = History()
        self._stop_clients = threading.Event()
        self._stop_watch = threading.Event()
        self._pool = concurrent.futures.ThreadPoolExecutor(8)

    def __enter__(self) -> "Workload":
        request = self._pb.ApplyCommandsRequest()
        for account in ACCOUNTS:
            create = request.commands.add(instance_id=account).create
            create.definition = "account"
            create.variables["partner"] = partner_of(account)
        self._servers[0].stub.ApplyCommands(request)
        clients: list[Callable[[], None]] = [
            lambda: self._add("in-bulk", 30),
            lambda: self._add("one-by-one", 1),
            lambda: self._add("by-request-id", 5),
            self._stream,
            self._read,
        ]
        self._clients = [self._pool.submit(client) for client in clients]
        self._watcher = self._pool.submit(self._watch)
        return self

    def __exit__(self, *_: object) -> None:
        self._stop_clients.set()
        self._stop_watch.set()
        self._pool.shutdown(wait=False)

    def await_progress(self) -> None:
        """Waits until every kind of client has been answered a good many times more."""
        lists = [self.history.adds, self.history.steps, self.history.reads, self.history.changes]
        targets = [len(seen) + more for seen, more in zip(lists, [300, 300, 30, 300], strict=True)]

        def has_progressed() -> bool:
            for client in [*self._clients, self._watcher]:
                assert not client.done(), client.exception()
            return all(len(seen) >= target for seen, target in zip(lists, targets, strict=True))

        wait_for(has_progressed, "the load to go on")

    def finish(self) -> History:
        """Lets all that is under way end, and reads the accounts."""
        self._stop_clients.set()
        for client in self._clients:
            client.result(timeout=60)
        stub, pb = self._servers[0].stub, self._pb
        stub.ApplyCommands(
            pb.ApplyCommandsRequest(
                commands=[
                    {"instance_id": account, "event": {"name": "close"}} for account in ACCOUNTS
                ]
            )
        )

        def has_settled() -> bool:
            final = {one.id: one for one in stub.ListInstances(pb.ListInstancesRequest()).instances}
            self.history.final = final
            watched = {change.instance_id: change.revision for change in list(self.history.changes)}
            return all(
                one.variables["adds"] == final[partner_of(one.id)].variables["notes"]
                and watched.get(one.id) == one.revision
                for one in final.values()
            )

        # If it never does, the checker says which promise that breaks.
        with contextlib.suppress(AssertionError):
            wait_for(has_settled, "the last sends and changes", seconds=10)
        self._stop_watch.set()
        self._watcher.result(timeout=60)
        return self.history

    def _try(self, attempt: Callable[[Any], Any], choices: random.Random) -> Any:
        """Makes the call on any node. Gives None after an error that says to try again."""
        try:
            return attempt(choices.choice(self._servers).stub)
        except grpc.RpcError as error:
            if error.code() not in RETRIED:
                raise
        self.history.retries += 1
        time.sleep(0.02)
        return None

    def _is_settled(self, response: Any) -> bool:
        if response is None or any(result.code in RETRIED_NUMBERS for result in response.results):
            return False
        assert all(result.outcome == self._pb.OUTCOME_APPLIED for result in response.results), (
            response
        )
        return True

    def _add(self, name: str, size: int) -> None:
        choices = random.Random(name)
        for sequence in itertools.count(1):
            if self._stop_clients.wait(0.005):
                return
            request = self._pb.ApplyCommandsRequest()
            for index, account in enumerate(choices.choices(ACCOUNTS, k=size)):
                request_id = f"{sequence}-{index}" if name == "by-request-id" else ""
                request.commands.add(
                    instance_id=account, request_id=request_id, event={"name": "add"}
                )
            if name != "by-request-id":
                request.batch_id.CopyFrom(
                    self._pb.BatchId(
                        client_id=name, sequence=sequence, answered_through=sequence - 1
                    )
                )
            began, response = time.monotonic(), None
            while not self._is_settled(response) and not self._stop_watch.is_set():
                response = self._try(
                    functools.partial(call, "ApplyCommands", request, CALL_SECONDS), choices
                )
            self.history.adds += self._seen(request, response, began)

    @staticmethod
    def _seen(request: Any, response: Any, began: float) -> list[Seen]:
        pairs = zip(request.commands, response.results, strict=True)
        return [
            Seen(command.instance_id, result.revision, began, time.monotonic())
            for command, result in pairs
        ]

    def _stream(self) -> None:
        """Keeps several batches under way, whose numbered steps must arrive in order."""
        choices = random.Random("stream")
        unanswered: collections.deque[tuple[Any, float]] = collections.deque()
        numbers = itertools.count(1)
        steps: collections.Counter[str] = collections.Counter()

        def new_batch() -> Any:
            sequence = next(numbers)
            request = self._pb.StreamCommandsRequest(
                batch_id={
                    "client_id": "stream",
                    "sequence": sequence,
                    "answered_through": sequence - 1 - len(unanswered),
                }
            )
            for account in choices.sample(ACCOUNTS, 24):
                steps[account] += 1
                request.commands.add(instance_id=account, event={"name": "step"}).event.data[
                    "n"
                ] = steps[account]
            unanswered.append((request, time.monotonic()))
            return request

        def converse(stub: Any) -> None:
            outgoing: queue.Queue[Any] = queue.Queue()
            for request, _ in unanswered:
                outgoing.put(request)
            responses = stub.StreamCommands(iter(outgoing.get, None), timeout=2 * CALL_SECONDS)
            try:
                while True:
                    while len(unanswered) < 4 and not self._stop_clients.wait(0.01):
                        outgoing.put(new_batch())
                    if not unanswered or not self._is_settled(response := next(responses)):
                        return
                    request, began = unanswered.popleft()
                    self.history.steps += self._seen(request, response, began)
            finally:
                outgoing.put(None)
                responses.cancel()

        while (unanswered or not self._stop_clients.is_set()) and not self._stop_watch.is_set():
            self._try(converse, choices)

    def _read(self) -> None:
        choices = random.Random("read")
        while not self._stop_clients.wait(0.003):
            request = self._pb.GetInstanceRequest(instance_id=choices.choice(ACCOUNTS))
            began = time.monotonic()
            if response := self._try(functools.partial(call, "GetInstance", request, 0.3), choices):
                self.history.reads.append(
                    Seen(request.instance_id, response.instance.revision, began, time.monotonic())
                )

    def _watch(self) -> None:
        """Goes from node to node, each time with the token that the last one gave."""
        choices = random.Random("watch")
        request = self._pb.WatchInstancesRequest(from_oldest=True)

        def follow(stub: Any) -> None:
            responses: Iterator[Any] = stub.WatchInstances(request, timeout=0.7)
            for response in responses:
                self.history.changes += response.changes
                request.resume_token = response.resume_token

        while not self._stop_watch.is_set():
            self._try(follow, choices)
