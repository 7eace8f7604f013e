"""Fixtures for the inspector's page, beside those of the end-to-end tests."""

import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS / "cluster"), str(TESTS)]

from e2e.conftest import pb, spawn, start_server, stubs  # noqa: E402, F401

from browser import Page, start_chromium  # noqa: E402
from harness import require_tool  # noqa: E402
from sites import KINDS, open_site  # noqa: E402


@pytest.fixture(scope="session")
def driver(tmp_path_factory):
    require_tool("dot")
    with start_chromium(tmp_path_factory.mktemp("chromium")) as driver:
        yield driver


@pytest.fixture
def page(driver):
    """Fails a test in which a script threw, or the Content-Security-Policy blocked something."""
    page = Page(driver)
    page.resize(1400, 800)
    yield page
    driver.get("about:blank")
    # The next page must not find the pointer in its list of instances, which that would hold.
    corner = {"type": "mouseMoved", "x": 0, "y": 0}
    driver.execute_cdp_cmd("Input.dispatchMouseEvent", corner)
    assert [entry for entry in driver.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture(scope="module", params=KINDS)
def site(request, stubs, tmp_path_factory):  # noqa: F811
    with open_site(request.param, tmp_path_factory.mktemp(request.param)) as site:
        yield site
