"""The body of one ball robot: it does the tasks that robot.yaml starts, and drops halted ones.

It uses the plain gRPC stubs that come with the Python package. With a server running:

    statehive put examples/ball-robot/robot.yaml
    statehive create ball-robot robot-1
    python3 examples/ball-robot/body.py robot-1
    statehive send robot-1 ball-taken    # From another terminal, while it works.

A robot has one body, so there are no claims here. docs/packages.md shares tasks among workers.
"""

import argparse
import contextlib
import random
import threading
from typing import Any

import grpc
from statehive.v1 import statehive_pb2 as pb
from statehive.v1 import statehive_pb2_grpc


class Body:
    def __init__(self, server: str, robot: str, seconds: float) -> None:
        self.stub = statehive_pb2_grpc.StateHiveServiceStub(grpc.insecure_channel(server))
        self.robot = robot
        self.seconds = seconds
        self.motions: dict[int, threading.Timer] = {}

    def run(self) -> int:
        """Works until the tree ends, and returns its status."""
        request = pb.WatchInstancesRequest(filter=pb.Filter(ids=[self.robot]), with_current=True)
        for response in self.stub.WatchInstances(request):
            news: list[Any] = [(now.status, [], now.tasks) for now in response.current]
            news += [(c.status, c.cancelled_task_ids, c.started_tasks) for c in response.changes]
            for status, cancelled, started in news:
                # One change holds both, and the old motion must stop before the new one begins.
                for task_id in cancelled:
                    self.halt(task_id)
                for task in started:
                    self.start(task)
                if status in (pb.RUN_STATUS_SUCCEEDED, pb.RUN_STATUS_FAILED, pb.RUN_STATUS_STOPPED):
                    return int(status)
        return int(pb.RUN_STATUS_UNSPECIFIED)

    def start(self, task: Any) -> None:
        """A real robot would start its motors here. This one only takes its time."""
        print(f"start {task.name}", flush=True)
        motion = self.motions[task.id] = threading.Timer(self.seconds, self.finish, [task])
        motion.name = task.name
        motion.daemon = True
        motion.start()

    def halt(self, task_id: int) -> None:
        if motion := self.motions.pop(task_id, None):
            motion.cancel()
            print(f"halt {motion.name}", flush=True)

    def finish(self, task: Any) -> None:
        completion = pb.CompleteTask(task_id=task.id)
        if task.name == "FindBall":
            completion.output.update({"x": random.randint(0, 9), "y": random.randint(0, 9)})
        command = pb.Command(instance_id=self.robot, complete_task=completion)
        # If the tree has halted the task meanwhile, the server refuses this, and no harm is done.
        self.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=[command]))


def main() -> None:
    parser = argparse.ArgumentParser(description="Does the tasks of one ball robot.")
    parser.add_argument("robot", help="the instance's id")
    parser.add_argument("--server", default="127.0.0.1:50051")
    parser.add_argument("--seconds", type=float, default=3, help="how long each task takes")
    flags = parser.parse_args()
    with contextlib.suppress(KeyboardInterrupt):
        print(pb.RunStatus.Name(Body(flags.server, flags.robot, flags.seconds).run()))


if __name__ == "__main__":
    main()
