"""Fixtures for the installed clients, beside those of the end-to-end and cluster tests."""

import shutil
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS / "cluster"), str(TESTS)]

import installed  # noqa: E402
from cluster.conftest import postgres, running_postgres, start_cluster  # noqa: E402, F401
from e2e.conftest import pb, server, spawn, start_server, stubs  # noqa: E402, F401

from harness import ROOT, require_tool  # noqa: E402


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """The folder of the wheel and the tarball."""
    require_tool("npm")
    folder = tmp_path_factory.mktemp("packages")
    installed.check(ROOT / "scripts/build-clients", folder)
    return folder


@pytest.fixture(scope="session")
def python(packages, tmp_path_factory):
    """An interpreter that has the package."""
    return installed.install_python(packages, tmp_path_factory.mktemp("python"))


@pytest.fixture(scope="session")
def node_project(packages, tmp_path_factory):
    """A folder whose node_modules has the package."""
    folder = tmp_path_factory.mktemp("node")
    installed.install_node(packages, folder)
    return folder


@pytest.fixture(scope="session")
def drivers(python, node_project, tmp_path_factory):
    """The command of each client's driver, by name."""
    return {
        "cpp": [installed.build_cpp_driver(tmp_path_factory.mktemp("cpp"))],
        "python": [python, shutil.copy(installed.HERE / "drivers/driver.py", python.parent)],
        "node": ["node", node_project / "driver.mjs"],
    }
