"""These tests start programs with the harness of the end-to-end tests."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "e2e"))

# They compile the project again and need root, so they run only when named.
collect_ignore = ["test_clean_system.py", "test_image.py"]
