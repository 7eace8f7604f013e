"""These tests use the harness and the fixtures of the end-to-end tests."""

import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS)]

from e2e.conftest import pb, server, spawn, start_server, stubs  # noqa: E402, F401
