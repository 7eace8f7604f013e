"""These tests start programs with the harness and the fixtures of the end-to-end tests."""

import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS)]

from e2e.conftest import pb, spawn, start_server, stubs  # noqa: E402, F401

# It compiles the engine again, for Windows, so it runs only when named.
collect_ignore = ["test_windows.py"]
