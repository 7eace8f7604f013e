"""Fixtures for clusters, beside those of the end-to-end tests."""

import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
sys.path[:0] = [str(TESTS / "e2e"), str(TESTS)]

from cluster_harness import Cluster, Postgres  # noqa: E402
from e2e.conftest import durable_server, pb, spawn, start_server, stubs  # noqa: E402, F401


@pytest.fixture(scope="session")
def running_postgres():
    with Postgres() as postgres:
        yield postgres


@pytest.fixture
def postgres(running_postgres):
    """An empty database."""
    running_postgres.sql("DROP SCHEMA IF EXISTS statehive CASCADE")
    return running_postgres


@pytest.fixture
def start_cluster(postgres, start_server):  # noqa: F811
    """start_cluster(3, lease="1s", ...) gives a Cluster whose nodes have those flags."""
    clusters = []

    def start(count, database=postgres, **flags):
        clusters.append(Cluster(database, start_server, flags))
        for _ in range(count):
            clusters[-1].add_node()
        clusters[-1].await_balance()
        return clusters[-1]

    yield start
    for cluster in clusters:
        cluster.close()
