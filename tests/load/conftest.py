"""These tests use the harness and the fixtures of the end-to-end tests.

They take minutes and want a quiet machine, so they run only with STATEHIVE_LOAD=short or full.
"""

import os
import sys
from pathlib import Path

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS)]

from e2e.conftest import pb, spawn, start_server, stubs  # noqa: E402, F401

collect_ignore_glob = [] if "STATEHIVE_LOAD" in os.environ else ["test_*.py"]
