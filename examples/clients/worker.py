"""A worker for remote tasks: watch for them, claim one, renew its lease while working, complete it.

It does tasks named Square, whose input is {"n": 3} and whose output is {"square": 9}.
Generate the stubs as README.md describes, and then:

    PYTHONPATH=stubs python3 worker.py --server 127.0.0.1:50051

README.md also lists the variables that give it a token and TLS.
"""

import argparse
import concurrent.futures
import contextlib
import datetime
import sys
import time
import uuid
from collections.abc import Iterator
from typing import Any

import grpc
from connection import HEADERS, connect
from statehive.v1 import statehive_pb2 as pb

TASK = "Square"


def work(task_input: Any, seconds: float) -> dict[str, float]:
    """Replace this with real work. If a worker dies it runs again, so make it safe to repeat."""
    time.sleep(seconds)
    return {"square": task_input["n"] ** 2}


class Worker:
    def __init__(self, server: str, name: str, lease_seconds: float, work_seconds: float) -> None:
        self.stub = connect(server)
        self.name = name
        self.lease_seconds = lease_seconds
        self.work_seconds = work_seconds

    def run(self) -> None:
        while True:
            try:
                for instance_id, task in self.pending_tasks():
                    if task.name == TASK and self.claim(instance_id, task):
                        self.do(instance_id, task)
            except grpc.RpcError as error:
                if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.OUT_OF_RANGE):
                    raise
                # A new watch starts with all that is still pending, so nothing is missed.
                print(f"reconnecting: {error.details()}", file=sys.stderr)
                time.sleep(1)

    def pending_tasks(self) -> Iterator[tuple[str, Any]]:
        request = pb.WatchInstancesRequest(filter=pb.Filter(task=TASK), with_current=True)
        for response in self.stub.WatchInstances(request, metadata=HEADERS, wait_for_ready=True):
            for instance in response.current:
                yield from ((instance.id, task) for task in instance.tasks)
            for change in response.changes:
                yield from ((change.instance_id, task) for task in change.started_tasks)

    def do(self, instance_id: str, task: Any) -> None:
        print(f"claimed {instance_id}", flush=True)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            running = pool.submit(work, task.input, self.work_seconds)
            while not concurrent.futures.wait([running], self.lease_seconds / 3).done:
                if not self.claim(instance_id, task):
                    return  # It was cancelled, or the lease ran out.
        completion = pb.CompleteTask(
            task_id=task.id, worker=self.name, failed=running.exception() is not None
        )
        completion.output.update(
            {"error": str(running.exception())} if completion.failed else running.result()
        )
        if self.apply(pb.Command(instance_id=instance_id, complete_task=completion)):
            print(f"completed {instance_id}", flush=True)

    def claim(self, instance_id: str, task: Any) -> bool:
        """Takes or renews the lease. False if another worker has the task, or it is over."""
        claim = pb.ClaimTask(task_id=task.id, worker=self.name)
        claim.lease.FromTimedelta(datetime.timedelta(seconds=self.lease_seconds))
        return self.apply(pb.Command(instance_id=instance_id, claim_task=claim))

    def apply(self, command: Any) -> bool:
        request = pb.ApplyCommandsRequest(commands=[command])
        (result,) = self.stub.ApplyCommands(request, metadata=HEADERS).results
        return bool(result.outcome == pb.OUTCOME_APPLIED)


def main() -> None:
    parser = argparse.ArgumentParser(description=f"Does the remote tasks named {TASK}.")
    parser.add_argument("--server", default="127.0.0.1:50051")
    parser.add_argument("--name", default=f"python-{uuid.uuid4()}")
    parser.add_argument("--lease-seconds", type=float, default=30)
    parser.add_argument("--work-seconds", type=float, default=0, help="how long each task takes")
    flags = parser.parse_args()
    with contextlib.suppress(KeyboardInterrupt):
        Worker(flags.server, flags.name, flags.lease_seconds, flags.work_seconds).run()


if __name__ == "__main__":
    main()
