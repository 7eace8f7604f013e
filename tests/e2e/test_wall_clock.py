"""The real server under a wall clock that faketime sets."""

import glob
import re
import time
from datetime import datetime

import pytest

import harness
from harness import wait_for

DAY = 86_400


@pytest.fixture
def set_clock(monkeypatch, tmp_path):
    """set_clock(days) moves the wall clock of every program that the test starts."""
    harness.require_tool("faketime")
    (library,) = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    file = tmp_path / "faketime"
    monkeypatch.setenv("LD_PRELOAD", library)
    monkeypatch.setenv("FAKETIME_TIMESTAMP_FILE", str(file))
    monkeypatch.setenv("FAKETIME_NO_CACHE", "1")
    monkeypatch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")

    def set_days(days):
        (tmp_path / "next").write_text(f"{days:+}d\n")
        (tmp_path / "next").replace(file)

    set_days(0)
    return set_days


@pytest.fixture
def server(set_clock, start_server, tmp_path):
    server = start_server(store=tmp_path / "store")
    (tmp_path / "trial.yaml").write_text(
        "{initial: free, on: {look: {actions: seen}}, states: {free: {after: {14d: due}}, due: {}}}"
    )
    server.cli("put", tmp_path / "trial.yaml")
    server.cli("create", "trial", "old")
    return server


def days_ahead(stamp):
    return round((datetime.fromisoformat(stamp).timestamp() - time.time()) / DAY)


def server_days_ahead(server):
    return days_ahead(server.cli_json("send", "old", "look")["changes"][0]["changeTime"])


def days_to_deadline(server, name):
    return days_ahead(server.cli_json("get", name)["timers"][0]["dueTime"])


def test_a_clock_that_was_behind_is_followed_and_fires_nothing_early(server, set_clock):
    set_clock(-30)
    server.crash_and_restart()
    assert server_days_ahead(server) == -30
    server.cli("create", "trial", "fresh")
    set_clock(0)
    wait_for(lambda: server_days_ahead(server) == 0, "the correction")
    assert re.search(r"^statehive_clock_steps_total 2$", server.metrics(), re.M)
    assert "the wall clock went forward by" in server.process.stderr
    server.crash_and_restart()
    assert days_to_deadline(server, "fresh") == 14


def test_a_start_a_year_ahead_holds_timers_until_the_clock_comes_back(server, set_clock):
    set_clock(365)
    server.crash_and_restart()
    assert server.cli_json("get", "old")["states"] == ["free"]
    assert "statehive accept-clock" in server.process.stderr
    assert re.search(r"^statehive_timers_held 1$", server.metrics(), re.M)
    set_clock(0)
    server.process.await_log("timers and expiry go on")
    assert (server_days_ahead(server), days_to_deadline(server, "old")) == (0, 14)


def test_an_operator_can_accept_the_gap(server, set_clock):
    assert "nothing to accept" in server.cli("accept-clock", code=1).stderr
    set_clock(365)
    server.crash_and_restart()
    server.cli("create", "trial", "fresh")
    server.cli("accept-clock")
    wait_for(lambda: server.count("--state", "due") == 1, "the old timer")
    assert days_to_deadline(server, "fresh") == 365 + 14


def put_and_create(server, tmp_path, name, text):
    (tmp_path / f"{name}.yaml").write_text(text)
    server.cli("put", tmp_path / f"{name}.yaml")
    server.cli("create", name, name)


def test_calendars_follow_the_wall_clock_and_other_timers_do_not(server, set_clock, tmp_path):
    when = time.gmtime(time.time() + 5 * DAY)
    schedule = f"{when.tm_min} {when.tm_hour} {when.tm_mday} {when.tm_mon} *"
    text = f"{{initial: a, states: {{a: {{at: {{'{schedule}': b}}}}, b: {{}}}}}}"
    put_and_create(server, tmp_path, "dated", text)
    set_clock(-3)
    wait_for(lambda: server_days_ahead(server) == -3, "the jump back")
    wait_for(lambda: days_to_deadline(server, "dated") == 5, "the calendar to be worked out again")
    assert days_to_deadline(server, "old") == 11
    set_clock(6)
    server.cli("wait", "dated", "--until", "b", "--within", "20s")
    assert server.cli_json("get", "old")["states"] == ["free"]


def test_outage_grace_lets_waiting_readings_come_first(server, set_clock, tmp_path):
    device = """
        entry: {do: "raise('soon', {}, {delay: '1h'}); raise('late', {}, {delay: '9d'})"}
        initial: online
        states:
          online: {after: {1h: offline}, on: {beat: {target: online, reenter: true}}}
          offline: {}
    """
    put_and_create(server, tmp_path, "plain", device)
    put_and_create(server, tmp_path, "graceful", device + "    outageGrace: 3s")
    server.cli("create", "graceful", "silent")
    server.process.kill()
    set_clock(2)
    server.start()
    server.cli("send", "graceful", "beat")
    server.cli("wait", "silent", "--until", "offline", "--within", "20s")
    assert server.cli_json("get", "plain")["states"] == ["offline"]
    graceful = server.cli_json("get", "graceful")
    assert graceful["states"] == ["online"]
    assert [days_ahead(timer["dueTime"]) for timer in graceful["timers"]][-1] == 9
