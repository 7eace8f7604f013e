"""Creates an order, pays for it, and follows it to its end, printing its label on the way.

README.md says how to generate the stubs and run it.
"""

import os
import sys
import time
from typing import Any

import grpc
from connection import HEADERS, connect
from statehive.v1 import statehive_pb2 as pb

SERVER = os.environ.get("STATEHIVE_SERVER", "127.0.0.1:50051")
CALL = {"metadata": HEADERS, "timeout": 10}


def place(hive: Any, order: str) -> None:
    create = pb.Create(definition="order")
    create.variables.update({"address": "12 Bee Lane"})
    hive.CreateInstance(pb.CreateInstanceRequest(instance_id=order, create=create), **CALL)
    # An event that the machine declines is not an error, so look at the outcome.
    sent = hive.SendEvent(pb.SendEventRequest(instance_id=order, event="pay"), **CALL)
    if sent.outcome != pb.OUTCOME_APPLIED:
        sys.exit(sent.message)


def print_label(hive: Any, order: str, task: Any) -> None:
    done = pb.CompleteTask(task_id=task.id)
    done.output.update({"text": f"To: {task.input['address']}"})
    command = pb.Command(instance_id=order, complete_task=done)
    (result,) = hive.ApplyCommands(pb.ApplyCommandsRequest(commands=[command]), **CALL).results
    if result.outcome != pb.OUTCOME_APPLIED:
        print(f"the label was not taken: {result.message}", file=sys.stderr)


def follow(hive: Any, order: str) -> None:
    request = pb.WatchInstancesRequest(filter=pb.Filter(ids=[order]), with_current=True)
    while True:
        try:
            for response in hive.WatchInstances(request, metadata=HEADERS, wait_for_ready=True):
                steps = [(instance, instance.tasks) for instance in response.current]
                steps += [(change, change.started_tasks) for change in response.changes]
                for step, tasks in steps:
                    print(f"{order} is {', '.join(step.states)}", flush=True)
                    for task in tasks:
                        print_label(hive, order, task)
                    if step.status == pb.RUN_STATUS_SUCCEEDED:
                        return
                # Only once the response is handled. This takes the place of with_current.
                if response.resume_token:
                    request.resume_token = response.resume_token
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.OUT_OF_RANGE:
                request.with_current = True  # That part of the history is gone, so start over.
            elif error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            print(f"reconnecting: {error.details()}", file=sys.stderr)
            time.sleep(0.5)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit("usage: client.py ORDER_ID")
    hive = connect(SERVER)
    try:
        place(hive, sys.argv[1])
        follow(hive, sys.argv[1])
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()
