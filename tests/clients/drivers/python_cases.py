"""The Python package's own behaviour. test_packages.py runs this where the wheel is installed."""

import asyncio
import concurrent.futures
import datetime
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
import statehive
from statehive import Client, StatehiveError
from statehive.testing import manual_server

MACHINES = Path(os.environ["MACHINES"])
PAYMENT = os.environ["PAYMENT"]
VALUE: dict[str, Any] = {"a": [1, 2.5, None, True, "é😀", [], {}], "": {"b": -(2**53)}}


@pytest.fixture
def hive() -> Iterator[Client]:
    with manual_server(*MACHINES.glob("*.yaml")) as client:
        yield client


def test_values_times_and_enums_are_plain(hive: Client) -> None:
    assert hive.advance(1.5) == datetime.datetime.fromtimestamp(1.5, datetime.UTC)
    created = hive.create("job", "j", {"n": VALUE})
    assert created == hive.get("j")
    assert repr(created["variables"]["n"]["a"]) == repr(VALUE["a"])
    assert created["tasks"][0]["input"] == {"n": VALUE}
    assert (created["status"], created["tags"], created["tag_details"]) == ("running", [], {})
    paused = hive.apply({"instance_id": "j", "control": {"operation": "pause"}})
    assert paused["instance"]["status"] == "paused"


def test_a_declined_event_is_an_outcome_and_a_failure_is_an_error(hive: Client) -> None:
    assert hive.send("c", "nonsense", create_if_missing="counter")["outcome"] == "unhandled"
    assert not hive.send("c", "add", request_id="once")["duplicate"]
    assert hive.send("c", "add", request_id="once")["duplicate"]
    with pytest.raises(StatehiveError, match="ABORTED") as raised:
        hive.send("c", "add", expected_revision=99)
    assert not raised.value.may_have_applied
    with pytest.raises(StatehiveError, match="NOT_FOUND"):
        hive.get("nobody")


def test_a_rollout_goes_by_plain_calls(hive: Client) -> None:
    files = [{"path": "counter.yaml", "text": "{id: counter, context: {count: 1}}"}]
    put = hive.call("PutDefinition", {"files": files, "canary_percent": 0})
    assert put["definition"]["rollout"] == {"stable_version": 1, "canary_version": 2, "percent": 0}
    ended = hive.call("FinishRollout", {"name": "counter", "verdict": "roll_back"})
    assert ended["definition"]["version"] == 1


def test_a_bad_command_fails_alone(hive: Client) -> None:
    endless: dict[str, Any] = {}
    endless["self"] = endless
    deep: dict[str, Any] = {}
    for _ in range(27):
        deep = {"in": deep}
    bad: list[Any] = [
        {"x": {1}},
        {"x": 2**60},
        endless,
        deep,
        {"x": "x" * 20_000_000},
        {"x": "\ud83d"},
    ]
    hive.create("counter", "c")

    async def send_all() -> list[Any]:
        async with statehive.AsyncClient(hive.address) as client:
            sends = [client.send("c", "add", data) for wrong in bad for data in [wrong, {}]]
            return list(await asyncio.gather(*sends, return_exceptions=True))

    results = asyncio.run(send_all())
    assert all(isinstance(result, Exception) for result in results[::2])
    assert [result["instance"]["variables"]["count"] for result in results[1::2]] == [*range(1, 7)]
    misspelt: Any = {"definiton": "counter"}
    with pytest.raises(TypeError, match="Filter has no 'definiton'"):
        hive.count(misspelt)


def test_threads_share_a_client_and_lists_read_every_page(hive: Client) -> None:
    with concurrent.futures.ThreadPoolExecutor(50) as threads:
        list(threads.map(lambda n: hive.create("counter", f"c-{n}"), range(1200)))
    assert len({instance["id"] for instance in hive.instances()}) == hive.count() == 1200
    sent = hive.broadcast({"id_prefix": "c-119"}, {"event": {"name": "add"}})
    assert sent == {"applied": 11, "total": 11, "not_applied": {}}
    assert hive.count({"where": "count == 1"}) == 11


def test_a_watch_starts_with_what_is_there_and_can_be_taken_up_again(hive: Client) -> None:
    hive.create("counter", "c")
    with hive.watch({"ids": ["c"]}, with_current=True) as changes:
        hive.send("c", "add")
        assert [instance["revision"] for instance in changes.current] == [1]
        assert next(changes)["variables"] == {"count": 1}
    assert list(changes) == []
    hive.send("c", "add")
    later = hive.watch(resume_token=changes.resume_token, stop_when_caught_up=True)
    assert [change["revision"] for change in later] == [3]
    history = hive.watch(from_oldest=True, stop_when_caught_up=True)
    assert [change["cause"]["kind"] for change in history] == ["create", "event", "event"]


def test_a_subscription_keeps_what_a_loop_has_not_finished(hive: Client) -> None:
    with pytest.raises(StatehiveError, match="NOT_FOUND"):
        hive.subscribe("counts")
    hive.subscribe("counts", {"definition": "counter"}).close()
    for _ in range(4):
        hive.send("c", "add", create_if_missing="counter")
    with hive.subscribe("counts", max_changes=2) as changes:
        assert [next(changes)["revision"] for _ in range(4)] == [1, 2, 3, 4]
    for left in [[3, 4, 5], []]:
        assert [c["revision"] for c in hive.subscribe("counts", stop_when_caught_up=True)] == left
    assert hive.call("ReadHistory", {"instance_id": "c"})["changes"][-1]["revision"] == 5


def test_closing_a_client_ends_its_subscribers_and_frees_their_share(hive: Client) -> None:
    other = Client(hive.address)
    changes = other.subscribe("all", {})
    with concurrent.futures.ThreadPoolExecutor() as threads:
        rest = threads.submit(lambda: list(changes))
        other.close()
        assert rest.result(30) == []
    assert hive.call("ListSubscriptions")["subscriptions"][0]["members"] == 0


def test_closing_ends_watches_and_workers(hive: Client) -> None:
    hive.task("Square")(lambda job: {"square": job.input["n"] ** 2})
    changes = hive.watch({"state": "done"})
    with concurrent.futures.ThreadPoolExecutor() as threads:
        working = threads.submit(hive.work)
        hive.create("job", "j")
        assert next(changes)["variables"] == {"result": {"square": 9}}
        rest = threads.submit(lambda: list(changes))
        hive.close()
        assert (working.result(30), rest.result(30)) == (None, [])
    with pytest.raises(StatehiveError, match="the client is closed"):
        hive.send("j", "abandon")


def test_waiting_and_failing_for_good(hive: Client) -> None:
    hive.put(PAYMENT)

    @hive.task("Charge")
    def charge(job: statehive.Job) -> None:
        raise (RuntimeError if job.task["attempt"] < 2 else statehive.NoRetry)(job.task["attempt"])

    threading.Thread(target=hive.work).start()
    sent = hive.send_and_wait("p", "pay", state="declined", timeout=0.2, create_if_missing="pay")
    assert (sent["outcome"], sent["reached"]) == ("applied", False)
    while not (waited := hive.wait("p", timeout=0.05))["reached"]:
        hive.advance(1)
    assert waited["instance"]["variables"] == {"why": "2"}


def test_sequence_numbers_and_sorted_lists(hive: Client) -> None:
    for name, numbers in {"a": [1, 1], "b": [1, 3, 2]}.items():
        for n in numbers:
            sent = hive.send(name, "add", create_if_missing="counter", source="s", sequence=n)
        assert sent["outcome"] == "stale"
    assert [i["id"] for i in hive.instances(order_by="count", descending=True)] == ["b", "a"]


def test_an_async_handler_is_cancelled_when_its_task_is(hive: Client) -> None:
    started, cancelled = threading.Event(), threading.Event()

    @hive.task("Square")
    async def square(_: statehive.Job) -> None:
        started.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    threading.Thread(target=hive.work).start()
    hive.create("job", "j")
    assert started.wait(30)
    hive.send("j", "abandon")
    assert cancelled.wait(30)
