"""What the tests of graph, inspect and top share."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from harness import Server, Spawn, wait_for

# Each name, and how a diagram spells it.
HOSTILE_NAMES = {
    name: name
    for name in [
        "<img src=x onerror=alert(1)>",
        "\"quoted\" and 'quoted'",
        "&amp; &#60; #quot; &",
        "\\N \\G \\l \\",
        "]]> --> [*] {x} %% ;",
        "**bold** _it_ `code` $$x$$",
        "direction LR",
        "end",
        "state",
        "- 红灯 🚦",
    ]
} | {"two\nlines": "two\\nlines", "\x1b[2Jwipe": "\\u001b[2Jwipe", "\uffff": "\\uffff"}


def write_chart(folder: Path, name: str, chart: dict[str, Any]) -> Path:
    path = folder / f"{name}.json"
    path.write_text(json.dumps(chart))
    return path


def chain_chart(names: Iterable[str]) -> dict[str, Any]:
    """A ring of states, each left by an event of its own name."""
    listed = list(names)
    states = {
        name: {"id": f"n{index}", "on": {name: f"#n{(index + 1) % len(listed)}"}}
        for index, name in enumerate(listed)
    }
    return {"initial": listed[0], "states": states}


def ring_chart(count: int) -> dict[str, Any]:
    """States s0, s1 and so on, each left by the event `next`."""
    states = {f"s{index}": {"on": {"next": f"s{(index + 1) % count}"}} for index in range(count)}
    return {"initial": "s0", "states": states}


class Inspector:
    """A running `statehive inspect`, which keeps its key in `folder`."""

    def __init__(
        self, spawn: Spawn, server: Server, folder: Path, *flags: object, **variables: str
    ) -> None:
        self._flags = flags
        self._spawn = spawn
        self._server = server
        self._variables = variables | {"XDG_STATE_HOME": str(folder)}
        self.port = 0
        self.start()

    def start(self) -> None:
        """After a stop, it comes back on the same port."""
        command = self._server.cli_command("inspect", "--port", self.port, *self._flags)
        self.process = self._spawn(*command, **self._variables)
        self.process.await_log("Open this link")
        link = wait_for(lambda: re.match(r"(.*:(\d+)/#key=(\w+))\n", self.process.stdout), "a link")
        self.link, self.port, self.key = link[1], int(link[2]), link[3]
