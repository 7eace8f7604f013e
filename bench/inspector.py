"""What wide.py needs to time the inspector."""

import contextlib
import http.client
import json
import os
import subprocess
import urllib.parse
from collections.abc import Iterator


@contextlib.contextmanager
def serving(cli: list[object], folder: str) -> Iterator[urllib.parse.SplitResult]:
    argv = [str(word) for word in [*cli, "inspect", "--port", 0]]
    env = os.environ | {"XDG_STATE_HOME": folder}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, env=env) as app:
        assert app.stdout is not None
        try:
            yield urllib.parse.urlsplit(json.loads(app.stdout.readline())["url"])
        finally:
            app.terminate()


def call(link: urllib.parse.SplitResult, name: str, request: dict[str, object]) -> None:
    connection = http.client.HTTPConnection(link.netloc)
    key = {"Authorization": "Bearer " + link.fragment.removeprefix("key=")}
    connection.request("POST", f"/api/{name}", json.dumps(request), key)
    response = connection.getresponse()
    answer = response.read()
    assert response.status == 200, answer
