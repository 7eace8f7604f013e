"""Nodes and their database: its addresses, its standby, its settings and its schema."""

import contextlib
import json
import socket

import pytest
from cluster_harness import Postgres, ReplicatedPostgres, free_port

from harness import MACHINES, run, server_command, wait_for


@pytest.fixture
def silent_ports():
    """Two sockets that take connections, and never answer."""
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]


def url_of(*ports):
    return f"postgresql://hive@{','.join(f'127.0.0.1:{port}' for port in ports)}/postgres"


def node_command(url):
    return server_command(store=url, listen=f"127.0.0.1:{free_port()}")


def test_silent_addresses_before_the_good_one_keep_no_node_from_joining(
    start_cluster, silent_ports
):
    cluster = start_cluster(1, definitions=MACHINES)
    url = url_of(*[silent.getsockname()[1] for silent in silent_ports], cluster.postgres.port)
    node = cluster.add_node(store=url).server
    cluster.await_balance()
    node.cli("create", "counter", "c", "--count", 100)
    assert "not serving" not in node.process.stderr
    assert node.process.stop() == 0


def test_a_node_whose_addresses_are_all_silent_names_each(silent_ports):
    ports = [silent.getsockname()[1] for silent in silent_ports]
    said = run(*node_command(url_of(*ports)), code=1).stderr
    assert all(f"127.0.0.1:{port} did not answer" in said for port in ports)


def test_sigterm_stops_a_node_that_is_still_waiting_for_its_database(spawn, silent_ports):
    silent = silent_ports[0]
    node = spawn(*node_command(url_of(silent.getsockname()[1]) + "?connect_timeout=600"))
    with silent.accept()[0]:
        assert node.stop() == 0


def test_no_backend_is_left_waiting_for_a_lock_while_the_standby_is_away(start_cluster):
    waiting = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
    with ReplicatedPostgres() as database:
        cluster = start_cluster(2, database, definitions=MACHINES, lease="1s")
        database.standby.crash()
        wait_for(lambda: database.sql(waiting) != "0", "the nodes to try joining again")
        assert [server.process.stop() for server in cluster.servers] == [0, 0]
        wait_for(lambda: database.sql(waiting) == "0", "their backends to end", seconds=10)
        database.standby.start()
        cluster.servers[0].start()
        cluster.servers[0].cli("create", "counter", "c")


def test_an_open_transaction_elsewhere_adds_no_work_to_a_commit(start_cluster, spawn):
    postgres = start_cluster(1, lease="1m").postgres

    def pages_read():
        explain = "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) SELECT statehive.check_epoch(1)"
        twice = postgres.sql(f"SELECT statehive.check_epoch(1); {explain}")
        return json.loads(twice)[0]["Plan"]["Shared Hit Blocks"]

    before = pages_read()
    sleeping = "FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
    spawn("psql", "-c", "SELECT pg_current_xact_id(), pg_sleep(600)", postgres.url)
    wait_for(lambda: postgres.sql(f"SELECT count(*) {sleeping}") == "1", "the transaction")
    postgres.sql(
        "DO $$ BEGIN FOR renewal IN 1 .. 3000 LOOP "
        "UPDATE statehive.nodes SET lease_end = clock_timestamp() + '1m'; END LOOP; END $$"
    )
    after = pages_read()
    postgres.sql(f"SELECT pg_terminate_backend(pid) {sleeping}")
    assert after <= before + 2


def test_a_database_without_fsync_is_taken_on_the_operators_word(spawn):
    with Postgres("fsync=off") as careless:
        assert "--assume-durable" in run(*node_command(careless.url), code=1).stderr
        spawn(*node_command(careless.url), "--assume-durable").await_log("serves 64")
