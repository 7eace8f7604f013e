"""Remote tasks, done by the worker in examples/clients."""

import sys

import grpc
import pytest

from harness import EXAMPLES, MACHINES, wait_for


@pytest.fixture
def start_worker(spawn, stubs):
    def start(server, *flags):
        script = EXAMPLES / "clients" / "worker.py"
        return spawn(
            sys.executable, script, "--server", server.address, *flags, PYTHONPATH=str(stubs)
        )

    return start


def test_the_example_does_tasks_from_before_and_after_its_start(server, start_worker):
    server.cli("create", "job", "early", "--vars", '{"n": 4}')
    start_worker(server)
    wait_for(lambda: server.count("--state", "done"), "the first task")
    assert server.cli_json("get", "early")["variables"]["result"] == {"square": 16}
    server.cli("create", "job", "late", "--vars", '{"n": "four"}')
    wait_for(lambda: server.count("--state", "failed"), "the second task to fail")


def test_every_task_is_completed_once_though_one_of_three_workers_is_killed(
    start_server, start_worker
):
    server = start_server(definitions=MACHINES, clock="manual")
    jobs = sorted(f"job-{n}" for n in range(1, 31))
    server.cli("create", "job", "job", "--count", len(jobs))
    doomed = start_worker(server, "--work-seconds", 3600)
    orphan = wait_for(lambda: doomed.stdout.split()[1:], "the first claim")[0]
    survivors = [start_worker(server, "--work-seconds", 0.02) for _ in range(2)]
    wait_for(lambda: server.count("--state", "done"), "the others to be at work")
    doomed.kill()

    wait_for(lambda: server.count("--state", "done") == len(jobs) - 1, "the other tasks")
    assert server.cli_json("get", orphan)["states"] == ["working"]
    server.cli("advance", "31s")

    def completed():
        lines = "".join(worker.stdout for worker in survivors).splitlines()
        return sorted(line.split()[1] for line in lines if line.startswith("completed "))

    wait_for(lambda: len(completed()) >= len(jobs), "the task of the dead worker")
    assert completed() == jobs
    changes = server.cli_lines("watch", "--from-oldest", "--stop-when-caught-up")
    assert sorted(c["instanceId"] for c in changes if c.get("entered") == ["done"]) == jobs
    (expiry,) = [c for c in changes if "cancelledTaskIds" in c and "startedTasks" in c]
    assert expiry["instanceId"] == orphan


def test_a_completion_that_names_another_worker_than_the_holder_is_refused(server, pb):
    server.cli("create", "job", "j")
    server.cli("claim", "j", "Square", "--worker", "one")
    commands = [
        {"instance_id": "j", "complete_task": {"task_id": 1, "worker": worker}}
        for worker in ["two", "one"]
    ]
    other, holder = server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands)).results
    assert other.code == grpc.StatusCode.ALREADY_EXISTS.value[0]
    assert 'is claimed by "one"' in other.message
    assert holder.outcome == pb.OUTCOME_APPLIED


def test_the_command_line_names_the_worker_of_a_completion(server):
    server.cli("create", "job", "j")
    server.cli("claim", "j", "Square", "--worker", "one")
    assert "claimed by" in server.cli("complete", "j", "Square", "--worker", "two", code=1).stderr
    server.cli("complete", "j", "Square", "--worker", "one")
