"""Fixtures for the bridge, beside those of the end-to-end tests."""

import sys
from pathlib import Path

import pytest
import yaml

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS), str(TESTS.parent / "bench")]

from e2e.conftest import durable_server, pb, server, spawn, start_server, stubs  # noqa: E402, F401
from peers import Broker, WebService  # noqa: E402


@pytest.fixture
def broker(spawn, tmp_path):  # noqa: F811
    return Broker(spawn, tmp_path)


@pytest.fixture
def web():
    with WebService() as service:
        yield service


@pytest.fixture
def start_bridge(spawn, tmp_path):  # noqa: F811
    """start_bridge(server, routes, mqtt={…}, VARIABLE="value") returns once its routes run."""

    def start(hive, routes, mqtt=None, **variables):
        file = tmp_path / "bridge.yaml"
        settings = {"name": "test", "routes": routes} | ({"mqtt": mqtt} if mqtt else {})
        file.write_text(yaml.safe_dump(settings))
        command = hive.cli_command("bridge", file, "--metrics-listen", "127.0.0.1:0")
        bridge = spawn(*command, **variables)
        for route in routes:
            bridge.await_log(f"{route}: (subscribed|doing|following)")
        return bridge

    return start
