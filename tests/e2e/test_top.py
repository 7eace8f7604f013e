"""`statehive top`, in a pseudo-terminal and without one."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios

import pytest

from harness import EXAMPLES, PATIENCE_SECONDS, environment, wait_for
from views import chain_chart, ring_chart, write_chart

ENTER = "\x1b[?1049h"
LEAVE = "\x1b[?7h\x1b[?25h\x1b[?1049l"


class Screen:
    """Runs top on a terminal of its own, and reads what it draws."""

    def __init__(self, server, rows):
        self.master, self.slave = pty.openpty()
        self.modes = termios.tcgetattr(self.slave)
        self.resize(rows)
        self.output = b""
        self.popen = subprocess.Popen(
            server.cli_command("top", "--interval", "100ms"),
            stdin=self.slave,
            stdout=self.slave,
            stderr=self.slave,
            env=environment(TERM="xterm"),
            process_group=0,
        )

    def resize(self, rows):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", rows, 100, 0, 0))

    def press(self, keys):
        os.write(self.master, keys.encode())

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 1 << 16)
        return self.output.decode(errors="replace")

    def lines(self):
        """Of the latest frame, without colors."""
        frame = self.read().rpartition("\x1b[1H\x1b[K")[2]
        return re.split(r"\x1b\[\d+H\x1b\[K", re.sub(r"\x1b\[\d*m", "", frame))

    def await_line(self, pattern):
        wait_for(lambda: any(re.search(pattern, line) for line in self.lines()), pattern)

    def is_restored(self):
        return self.read().endswith(LEAVE) and termios.tcgetattr(self.slave) == self.modes


@pytest.fixture
def lights(start_server):
    server = start_server(clock="manual")
    server.cli("put", EXAMPLES / "traffic-light.yaml")
    server.cli("create", "traffic-light", "light", "--count", 1200)
    return server


@pytest.fixture
def open_top():
    screens = []

    def start(server, rows=24):
        screens.append(Screen(server, rows))
        screens[-1].await_line("DEFINITION AND STATE")
        return screens[-1]

    yield start
    for screen in screens:
        screen.popen.kill()
        screen.popen.wait()
        os.close(screen.master)
        os.close(screen.slave)


def test_once_prints_counts_by_state_and_status_as_plain_text(lights):
    lights.cli("send", "light-1", "cycle")
    lights.cli("pause", "light-2")
    report = lights.cli("top", "--once", "--interval", "100ms").stdout
    assert report.startswith("1,200 instances, 0 events/s")
    assert re.search(r"^ +1,200 .* traffic-light  1 paused$", report, re.MULTILINE)
    assert re.search(r"^ +1,199  ■{10} .* green$", report, re.MULTILINE)
    assert re.search(r"^ +1  ■·{9} .* yellow$", report, re.MULTILINE)
    assert "\x1b" not in report


def test_json_is_the_servers_statistics(lights):
    stats = lights.cli_json("top", "traffic-light", "--once", "--interval", "100ms")
    assert stats["definitions"][0]["byState"]["green"] == "1200"
    assert "traffic-light" in lights.cli("top", "trafic-light", code=1).stderr


def test_without_a_terminal_reports_follow_one_another_with_rates(lights):
    top = lights.spawn_cli("top", "--interval", "100ms")
    wait_for(lambda: top.stdout.count("DEFINITION AND STATE") >= 2, "two reports")
    lights.cli("advance", "50s")
    into_yellow = r"[■·] +[1-9][\d,.]* +0 +yellow"
    out_of_green = r"[■·] +0 +[1-9][\d,.]* +green"
    wait_for(lambda: re.search(into_yellow, top.stdout), "a rate into yellow")
    assert re.search(out_of_green, top.stdout)


def test_ticks_and_timers_are_timed_on_a_real_clock(start_server, tmp_path):
    server = start_server()
    blinker = {"initial": "a", "states": {"a": {"after": {20: "b"}}, "b": {"after": {20: "a"}}}}
    server.cli("put", write_chart(tmp_path, "blinker", blinker))
    server.cli("create", "blinker", "blinker-1")
    report = server.cli("top", "--once", "--interval", "500ms").stdout
    assert re.search(r"Ticks +(keeping up|overrunning .*) at 60 Hz; half [≤>] [\d.]+ms", report)
    assert re.search(r"Timers +lateness: half [≤>] [\d.]+ms, 99% [≤>] [\d.]+ms", report)


def test_the_screen_follows_the_server(lights, open_top):
    screen = open_top(lights)
    screen.await_line(r"1,200 .* green")
    lights.cli("advance", "50s")
    screen.await_line(r"1,200 .* yellow")


@pytest.mark.parametrize("how", ["q", "\x03", signal.SIGTERM], ids=["q", "ctrl-c", "sigterm"])
def test_the_terminal_is_restored_on_exit(lights, open_top, how):
    screen = open_top(lights)
    assert not screen.is_restored()
    if isinstance(how, str):
        screen.press(how)
    else:
        screen.popen.send_signal(how)
    wait_for(screen.is_restored, "the terminal as it was")
    assert screen.popen.wait(PATIENCE_SECONDS) == 0


def test_the_terminal_is_restored_while_suspended(lights, open_top):
    screen = open_top(lights)
    screen.press("\x1a")
    os.waitpid(screen.popen.pid, os.WUNTRACED)
    wait_for(screen.is_restored, "the terminal as it was")
    screen.popen.send_signal(signal.SIGCONT)
    wait_for(lambda: screen.read().count(ENTER) == 2, "the screen again")


def test_it_fits_the_window_and_scrolls(start_server, open_top, tmp_path):
    server = start_server(clock="manual")
    server.cli("put", write_chart(tmp_path, "ring", ring_chart(50)))
    server.cli("create", "ring", "ring-1")
    screen = open_top(server, rows=12)
    screen.await_line("rows 1-5 of 51")
    screen.press("\x1b[B")
    screen.await_line("rows 2-6 of 51")
    screen.resize(rows=30)
    screen.await_line("rows 2-24 of 51")
    screen.resize(rows=2)
    wait_for(lambda: len(screen.lines()) == 2, "two lines")


def test_it_waits_for_a_server_that_went_away_and_can_be_quit_meanwhile(lights, open_top):
    screen = open_top(lights)
    lights.process.kill()
    screen.await_line("RETRYING")
    lights.start()
    screen.await_line("no definitions yet")
    lights.process.freeze()
    screen.await_line("RETRYING")
    screen.press("q")
    wait_for(screen.is_restored, "the terminal as it was", seconds=5)


def test_names_cannot_control_the_terminal(start_server, tmp_path):
    server = start_server(clock="manual")
    server.cli("put", write_chart(tmp_path, "hostile", chain_chart(["\x1b[2Jwipe", "two\nlines"])))
    server.cli("create", "hostile", "one")
    report = server.cli("top", "--once", "--interval", "100ms").stdout
    assert "\\u001b[2Jwipe" in report
    assert "two\\nlines" in report
