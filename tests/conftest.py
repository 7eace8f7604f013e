"""What holds for every Python test."""

import os

import pytest


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """With STATEHIVE_NO_SKIP=1, a test that is skipped for any reason fails."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("STATEHIVE_NO_SKIP") == "1":
        report.outcome = "failed"
        report.longrepr = f"STATEHIVE_NO_SKIP=1, but: {report.longrepr[-1]}"
