"""These tests start programs with the harness and the fixtures of the end-to-end tests."""

import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS / "cluster"), str(TESTS)]

from e2e.conftest import spawn, start_server, stubs  # noqa: E402, F401

# They compile the project again and need root, so they run only when named.
collect_ignore = ["test_clean_system.py", "test_image.py"]
