"""A server for your tests, with a store in memory and a clock that only `advance` moves."""

import contextlib
import os
import re
import subprocess
import threading
from collections.abc import Iterator
from pathlib import Path

from ._blocking import Client
from ._connection import Options

_FLAGS = "--store memory --clock manual --listen 127.0.0.1:0 --metrics-listen 127.0.0.1:0"
_NO_SECURITY = Options(token=None, tls=False, ca=None, client_cert=None, client_key=None)


@contextlib.contextmanager
def manual_server(*definitions: str | Path, program: str = "statehive-server") -> Iterator[Client]:
    """Starts a server that has these definitions, and gives a client of it."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("STATEHIVE_")}
    command = [program, *_FLAGS.split()]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        try:
            log = ""
            while not (serving := re.search(r"serving gRPC on (\S+)", log)):
                log += (line := server.stderr.readline())
                if not line:
                    raise RuntimeError(f"{program} did not start: {log}")
            # A server whose log is not read would stop once the pipe is full.
            threading.Thread(target=server.stderr.read, daemon=True).start()
            with Client(serving[1], _NO_SECURITY) as client:
                for definition in definitions:
                    client.put(definition)
                yield client
        finally:
            server.kill()
