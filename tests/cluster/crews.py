"""Clients that keep parents, children and workers busy through any fault, and their checker."""

import collections
import contextlib
import functools
import itertools
import random
from collections.abc import Iterator
from typing import Any

from workload import CALL_SECONDS, RETRIED_NUMBERS, Workload, call

from harness import Server, wait_for

CREWS = [f"crew-{n}" for n in range(24)]
WORKERS = ["w0", "w1", "w2"]


class CrewWorkload(Workload):
    """Creates, stops, restarts and deletes crews, while workers on any node do the hands' tasks."""

    def __init__(self, servers: list[Server], pb: Any) -> None:
        super().__init__(servers, pb)
        self.fates = dict.fromkeys(CREWS, "absent")
        self.holders: dict[tuple[str, int], set[str]] = collections.defaultdict(set)
        self.completions: list[tuple[str, int]] = []
        self._sequences = collections.defaultdict[str, Iterator[int]](lambda: itertools.count(1))

    def __enter__(self) -> "CrewWorkload":
        self._clients = [self._pool.submit(self._direct)]
        self._workers = [self._pool.submit(self._work, name) for name in WORKERS]
        return self

    def await_progress(self) -> None:
        target = len(self.completions) + 30

        def has_progressed() -> bool:
            for client in [*self._clients, *self._workers]:
                assert not client.done(), client.exception()
            return len(self.completions) >= target

        wait_for(has_progressed, "the workers to go on")

    def settle(self) -> list[str]:
        """Lets all that is under way end, and gives the promises that were broken."""
        self._stop_clients.set()
        self._clients[0].result(timeout=60)
        with contextlib.suppress(AssertionError):
            wait_for(lambda: not any(self._check()), "the last tasks")
        self._stop_watch.set()
        for worker in self._workers:
            worker.result(timeout=60)
        return list(self._check())

    def _check(self) -> Iterator[str]:
        request = self._pb.ListInstancesRequest(page_size=1000, order_by="self")
        found = {one.id: one for one in self._servers[0].stub.ListInstances(request).instances}
        for crew, fate in self.fates.items():
            hands = [f"{crew}/{n}" for n in range(3)]
            for name in [crew, *hands]:
                if (name in found) == (fate == "absent"):
                    yield f"{name} is {'an orphan' if name in found else 'missing'}"
            for hand in [found[name] for name in hands if name in found]:
                if hand.parent != crew or hand.status == self._pb.RUN_STATUS_RUNNING:
                    yield f"{hand.id} of {hand.parent} has not ended"
            if fate == "running" and crew in found:
                heard = found[crew].variables
                if sorted(heard["done"]) != [f"{hand} 2" for hand in hands] or heard["refused"]:
                    yield f"{crew} did not hear of each hand once: {heard}"
        yield from (
            f"{task} went to {names}"
            for task, names in list(self.holders.items())
            if len(names) > 1
        )
        if len(set(completions := list(self.completions))) != len(completions):
            yield "a task was completed twice"

    def _apply_once(self, client: str, commands: list[Any], choices: random.Random) -> Any:
        sequence = next(self._sequences[client])
        batch_id = {"client_id": client, "sequence": sequence, "answered_through": sequence - 1}
        request = self._pb.ApplyCommandsRequest(commands=commands, batch_id=batch_id)
        while not self._stop_watch.is_set():
            response = self._try(
                functools.partial(call, "ApplyCommands", request, CALL_SECONDS), choices
            )
            if response and not any(result.code in RETRIED_NUMBERS for result in response.results):
                return response.results
        return []

    def _direct(self) -> None:
        choices = random.Random("direct")
        outcomes = {"STOP": "stopped", "RESTART": "running", "DELETE": "absent"}
        while not self._stop_clients.wait(0.01):
            crew = choices.choice(CREWS)
            operation, fate = choices.choice(list(outcomes.items()))
            command: dict[str, Any] = {"control": {"operation": f"OPERATION_{operation}"}}
            if self.fates[crew] == "absent":
                command, fate = {"create": {"definition": "crew"}}, "running"
            (result,) = self._apply_once("director", [{"instance_id": crew, **command}], choices)
            assert result.code == 0, result
            self.fates[crew] = fate

    def _work(self, name: str) -> None:
        """Goes from node to node. It fails each first attempt."""
        choices = random.Random(name)
        request = self._pb.StreamTasksRequest(
            task="Work", worker=name, concurrency=8, lease={"seconds": 2}
        )

        def complete(held: Any) -> Any:
            command = self._pb.Command(instance_id=held.instance_id)
            command.complete_task.task_id = held.task.id
            command.complete_task.worker = name
            command.complete_task.failed = held.task.attempt == 1
            command.complete_task.output["attempt"] = held.task.attempt
            return command

        def follow(stub: Any) -> None:
            for response in stub.StreamTasks(request, timeout=0.7):
                keys = [(held.instance_id, held.task.id) for held in response.tasks]
                for key in keys:
                    self.holders[key].add(name)
                results = (
                    self._apply_once(name, [*map(complete, response.tasks)], choices)
                    if keys
                    else []
                )
                self.completions += [
                    key for key, result in zip(keys, results, strict=False) if not result.code
                ]

        while not self._stop_watch.is_set():
            self._try(follow, choices)
