"""Waiting, task streams, children and questions about a fleet, through a real server."""

import concurrent.futures
import json
from pathlib import Path

import grpc
import pytest

from harness import EXAMPLES, wait_for

LIFT = """
id: lift
context: {floor: 0, site: null}
contextTypes: {floor: {type: integer, minimum: 0}}
events: {call: {floor: integer}}
tagRules: {Service: {}}
type: parallel
states:
  car:
    initial: idle
    states:
      idle: {on: {call: {target: moving, do: floor = event.data.floor}}}
      moving: {after: {5s: arriving}}
      arriving: {always: idle}
  fan: {initial: slow, states: {slow: {after: {1s: fast}}, fast: {after: {1s: slow}}}}
"""
JOB = """
id: job
context: {n: 0}
initial: working
states:
  working:
    on: {cancel: cancelled}
    invoke:
      {src: Work, input: {n: {expr: n}}, retry: {attempts: 2}, onDone: done, onError: cancelled}
  done: {type: final}
  cancelled: {type: final, status: failed}
"""


@pytest.fixture
def server(durable_server, tmp_path):
    for text in [LIFT, JOB]:
        (tmp_path / "machine.yaml").write_text(text)
        durable_server.cli("put", tmp_path / "machine.yaml")
    durable_server.cli("create", "lift", "l")
    return durable_server


def code_of(call, request):
    with pytest.raises(grpc.RpcError) as error:
        call(request)
    return error.value.code()


def test_a_send_waits_for_a_state_that_is_left_at_once(server):
    waiting = server.spawn_cli("send", "l", "call", '{"floor": 3}', "--until", "car.arriving")
    server.cli("wait", "l", "--until", "car.moving")
    assert waiting.popen.poll() is None
    server.cli("advance", "5s")
    assert waiting.wait() == 0
    assert "car.idle" in waiting.stdout.split("lift v1")[1]


def test_a_wait_says_why_it_ended_without_getting_there(server, pb):
    late = server.cli("wait", "l", "--until-where", "floor == 9", "--within", "50ms", code=1)
    assert "in time" in late.stderr
    server.cli("create", "job", "j")
    request = pb.SendEventRequest(instance_id="j", event="cancel", until={"state": "done"})
    response = server.stub.SendEvent(request)
    assert (response.outcome, response.reached) == (pb.OUTCOME_APPLIED, False)
    assert "has failed" in response.message
    assert server.cli_json("wait", "j")["reached"]
    request = pb.SendEventRequest(instance_id="l", event="call", until={"where": "floor == 9"})
    request.data["floor"] = 1
    doomed = server.stub.SendEvent.future(request)
    server.cli("wait", "l", "--until", "car.moving")
    server.cli("delete", "l")
    assert "was deleted" in doomed.result().message


def test_a_wrong_until_is_refused_before_the_event_is_applied(server, pb):
    for until in [{"state": "moving"}, {"where": "flor == 1"}, {"timeout": {"seconds": 3601}}]:
        request = pb.SendEventRequest(instance_id="l", event="call", until=until)
        request.data["floor"] = 1
        assert code_of(server.stub.SendEvent, request) == grpc.StatusCode.INVALID_ARGUMENT
    assert server.count("--state", "car.idle") == 1
    missing = pb.WaitInstanceRequest(instance_id="nobody")
    assert code_of(server.stub.WaitInstance, missing) == grpc.StatusCode.NOT_FOUND


def test_thousands_wait_with_no_thread_and_a_stop_ends_them(server, pb):
    def begin(count):
        ids = [f"j-{n}" for n in range(1, count + 1)]
        return [
            server.stub.WaitInstance.future(pb.WaitInstanceRequest(instance_id=id)) for id in ids
        ]

    server.cli("create", "job", "j", "--count", 2000)
    waits = begin(2000)
    left = server.stub.WaitInstance.future(pb.WaitInstanceRequest(instance_id="l"))
    server.cli("wait", "l", "--until", "car.idle")
    assert len(list(Path(f"/proc/{server.process.popen.pid}/task").iterdir())) < 100
    assert not any(wait.done() for wait in waits)
    server.cli("broadcast", "event", "cancel", "--definition", "job")
    assert all(wait.result().reached for wait in waits)
    assert server.process.stop() == 0
    assert left.code() == grpc.StatusCode.UNAVAILABLE


class Worker:
    def __init__(self, server, pb, name, **fields):
        self._server, self._pb, self._name = server, pb, name
        request = pb.StreamTasksRequest(task="Work", worker=name, **fields)
        self.stream = server.stub.StreamTasks(request, timeout=30)

    def take(self, count, field="tasks"):
        taken = []
        while len(taken) < count:
            taken += getattr(next(self.stream), field)
        return taken

    def complete(self, held, **fields):
        done = {"task_id": held.task.id, "worker": self._name, **fields}
        commands = [{"instance_id": held.instance_id, "complete_task": done}]
        request = self._pb.ApplyCommandsRequest(commands=commands)
        assert self._server.stub.ApplyCommands(request).results[0].code == 0


def claimed(server):
    tasks = [task for job in server.cli_lines("list", "--task", "Work") for task in job["tasks"]]
    return sorted(task["claimedBy"] for task in tasks if "claimedBy" in task)


def test_a_worker_holds_no_more_than_its_concurrency(server, pb):
    server.cli("create", "job", "j", "--count", 10, "--vars", '{"n": 7}')
    worker = Worker(server, pb, "a", concurrency=3)
    held = worker.take(3)
    assert [(one.task.input["n"], one.task.attempt) for one in held] == [(7, 1)] * 3
    assert claimed(server) == ["a"] * 3
    worker.complete(held[0])
    assert len(worker.take(1)) == 1
    server.cli("send", held[1].instance_id, "cancel")
    assert [one.task.id for one in worker.take(1, "cancelled")] == [held[1].task.id]
    wait_for(lambda: claimed(server) == ["a"] * 3, "the free place to be filled")


def test_twenty_workers_get_each_task_once(server, pb):
    def work(name):
        worker = Worker(server, pb, name, concurrency=4)
        streams.append(worker.stream)
        try:
            for response in worker.stream:
                for held in response.tasks:
                    worker.complete(held)
                    done.append((held.instance_id, name))
        except grpc.RpcError as error:
            assert error.code() == grpc.StatusCode.CANCELLED

    streams, done = [], []
    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        workers = [pool.submit(work, f"w{n}") for n in range(20)]
        wait_for(lambda: len(streams) == 20, "the workers")
        server.cli("create", "job", "j", "--count", 1000)
        wait_for(lambda: len(done) >= 1000, "the tasks")
        for stream in streams:
            stream.cancel()
        for worker in workers:
            worker.result()
    assert len({instance for instance, _ in done}) == len(done) == 1000
    assert len({name for _, name in done}) > 10


def test_a_worker_gets_its_tasks_back_after_a_crash_and_loses_them_with_its_lease(server, pb):
    server.cli("create", "job", "j")
    (held,) = Worker(server, pb, "a").take(1)
    server.crash_and_restart()
    grpc.channel_ready_future(server.channel).result(30)
    again = Worker(server, pb, "a")
    assert again.take(1) == [held]
    other = Worker(server, pb, "b")
    server.cli("advance", "30s")
    with pytest.raises(grpc.RpcError, match="let a lease run out"):
        list(again.stream)
    (held,) = other.take(1)
    other.complete(held, failed=True)
    server.cli("advance", "1s")
    assert [one.task.attempt for one in other.take(1)] == [2]


def test_a_paused_instance_takes_no_place_of_a_worker(server, pb):
    server.cli("create", "job", "first")
    worker = Worker(server, pb, "a")
    worker.take(1)
    server.cli("create", "job", "second")
    server.cli("pause", "second")
    server.cli("pause", "first")
    server.cli("resume", "second")
    assert worker.take(1)[0].instance_id == "second"


def test_an_order_goes_on_through_crashes(server):
    for name in ["order", "order-line"]:
        server.cli("put", EXAMPLES / "orders" / f"{name}.yaml")
    order = {"cents": 5, "lines": [{"sku": "pen"}, {"sku": "ink"}]}
    server.cli("create", "order", "o", "--vars", json.dumps(order))
    server.cli("complete", "o", "Charge", "failure")
    server.crash_and_restart()
    server.cli("advance", "1s")
    assert server.cli_json("get", "o")["tasks"][0]["attempt"] == 2
    server.cli("complete", "o", "Charge")
    server.crash_and_restart()
    assert sorted(line["id"] for line in server.cli_lines("list", "--parent", "o")) == [
        "o/1",
        "o/2",
    ]
    server.cli("complete", "o/1", "Reserve", "failure", "--no-retry")
    server.cli("complete", "o/2", "Reserve")
    server.cli("wait", "o", "--until", "undoing")
    server.cli("delete", "o")
    server.crash_and_restart()
    assert server.count("--parent", "o") == 0


def test_sequence_numbers_and_tag_durations_outlast_a_crash(server):
    reading = ["send", "l", "call", '{"floor": 1}', "--source", "panel", "--sequence"]
    server.cli(*reading, 5)
    assert server.cli_json(*reading, 7, code=1)["outcome"] == "OUTCOME_UNHANDLED"
    server.cli("tag", "l", "+Service", "--for", "1m")
    server.crash_and_restart()
    server.cli("advance", "59s")
    assert server.cli_json(*reading, 6, code=1)["outcome"] == "OUTCOME_STALE"
    assert 'outcome="stale"} 1' in server.metrics()
    assert server.count("--with-tag", "Service") == 1
    server.cli("advance", "1s")
    assert server.count("--with-tag", "Service") == 0


def test_types_refuse_wrong_data_and_are_published(server, pb):
    request = pb.SendEventRequest(instance_id="l", event="call")
    assert code_of(server.stub.SendEvent, request) == grpc.StatusCode.INVALID_ARGUMENT
    definition = server.cli_json("definitions", "show", "lift")["definition"]
    assert definition["contextTypes"] == {"floor": {"type": "integer", "minimum": 0, "default": 0}}
    assert definition["eventTypes"]["call"]["required"] == ["floor"]


def test_a_fleet_is_grouped_and_sorted(server, pb):
    request = pb.ApplyCommandsRequest()
    floors = {f"l-{n}": n * 37 % 101 for n in range(2500)}
    for name, floor in floors.items():
        create = request.commands.add(instance_id=name).create
        create.definition = "lift"
        create.variables.update({"floor": floor, "site": ["north", "south"][floor % 2]})
    server.stub.ApplyCommands(request)
    south = sum(floor % 2 for floor in floors.values())
    groups = server.cli_json("count", "--group-by", "site")["byGroup"]
    assert groups == {"north": str(2500 - south), "south": str(south), "null": "1"}
    by_floor = sorted(floors, key=lambda name: (-floors[name], name))
    listing = ["list", "--id-prefix", "l-", "--order-by", "floor", "--descending"]
    assert [one["id"] for one in server.cli_lines(*listing)] == by_floor
    table = server.cli(*listing, "--limit", 30).stdout.splitlines()[1:]
    assert [line.split()[0] for line in table] == by_floor[:30]
    assert "flor" in server.cli("count", "--group-by", "flor", code=1).stderr


def test_time_in_a_state_ignores_the_other_regions(server):
    server.cli("create", "lift", "busy")
    server.cli("send", "busy", "call", '{"floor": 1}')
    server.cli("advance", "20s")
    assert server.count("--state", "car.idle", "--no-transition-for", "18s") == 0
    stuck = server.cli_lines("list", "--state", "car.idle", "--in-state-for", "18s")
    assert [one["id"] for one in stuck] == ["l"]
    assert "needs a state" in server.cli("count", "--in-state-for", "1s", code=1).stderr
