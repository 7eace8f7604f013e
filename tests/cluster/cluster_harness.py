"""Starts PostgreSQL, and nodes that reach it and each other through relays."""

import importlib
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import grpc
from relay import Relay

from harness import ROOT, Server, require_tool, run, wait_for


def free_port() -> int:
    """Below the range that outgoing connections take, so it stays free while its node is down."""
    while True:
        port = random.SystemRandom().randrange(10_000, 32_000)
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


class Postgres:
    def __init__(self, *settings: str) -> None:
        self._folder = tempfile.mkdtemp(prefix="statehive-postgres-")
        self._settings = [f"--{setting}" for setting in settings]
        self.port = free_port()
        self.url = self.url_through(self.port)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self._folder)

    def url_through(self, port: int) -> str:
        return f"postgresql://hive@127.0.0.1:{port}/postgres"

    @property
    def port_for_nodes(self) -> int:
        return self.port

    def start(self) -> None:
        command = [ROOT / "scripts/scratch-postgres", self._folder, self.port, *self._settings]
        self._process = subprocess.Popen([str(part) for part in command])
        wait_for(
            lambda: run("psql", "-c", "SELECT", self.url, code=None).returncode == 0, "PostgreSQL"
        )

    def crash(self) -> None:
        """Stops it with no checkpoint, so that it must recover from its log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()

    def sql(self, statement: str) -> str:
        return run(
            "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement, self.url
        ).stdout.strip()


class ReplicatedPostgres(Postgres):
    """A primary with a synchronous standby. The URLs that go through a relay name both."""

    def __init__(self) -> None:
        self.standby = Postgres()
        super().__init__()
        self.url = super().url_through(self.port)

    def __enter__(self) -> Self:
        self.start()
        data = Path(self.standby._folder) / "data"
        run("pg_basebackup", "-R", "--no-sync", "--checkpoint=fast", "-D", data, "-d", self.url)
        if os.geteuid() == 0:
            run("chown", "--recursive", "nobody", data)
        self.standby.start()
        self.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.sql("SELECT pg_reload_conf()")
        state = "SELECT sync_state FROM pg_stat_replication"
        wait_for(lambda: self.sql(state) == "sync", "the standby")
        return self

    def __exit__(self, *_: object) -> None:
        self.standby.__exit__()
        super().__exit__()

    def url_through(self, port: int) -> str:
        return f"postgresql://hive@127.0.0.1:{port},127.0.0.1:{self.standby.port}/postgres"

    def fail_over(self) -> None:
        self.crash()
        self.standby.sql("SELECT pg_promote()")


class PooledPostgres(Postgres):
    """With PgBouncer before it, in session mode, on `pooler_port`."""

    def __enter__(self) -> Self:
        pgbouncer = require_tool("/usr/sbin/pgbouncer")
        self.start()
        self.pooler_port = free_port()
        folder = Path(self._folder)
        (folder / "users").write_text('"hive" ""\n')
        (folder / "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host=127.0.0.1 port={self.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.pooler_port}\n"
            f"unix_socket_dir =\nauth_type = trust\nauth_file = {folder / 'users'}\n"
            "pool_mode = session\ndefault_pool_size = 36\nserver_login_retry = 1\n"
        )
        as_user = ["--user", "nobody"] if os.geteuid() == 0 else []
        self._pooler = subprocess.Popen([pgbouncer, "-q", *as_user, folder / "pgbouncer.ini"])
        url = self.url_through(self.pooler_port)
        wait_for(lambda: run("psql", "-c", "SELECT", url, code=None).returncode == 0, "PgBouncer")
        return self

    def __exit__(self, *_: object) -> None:
        self._pooler.kill()
        self._pooler.wait()
        super().__exit__()

    @property
    def port_for_nodes(self) -> int:
        return self.pooler_port


@dataclass
class Node:
    server: Server
    to_database: Relay
    from_nodes: Relay

    @property
    def advertised(self) -> str:
        return f"127.0.0.1:{self.from_nodes.port}"


class Cluster:
    def __init__(
        self, postgres: Postgres, start_server: Callable[..., Server], flags: dict[str, object]
    ) -> None:
        self.postgres = postgres
        self._start_server = start_server
        self._flags = flags
        self.nodes: list[Node] = []
        self.metadata: list[tuple[str, str]] = []  # For nodes that ask for a token.

    @property
    def servers(self) -> list[Server]:
        return [node.server for node in self.nodes]

    def add_node(self, start_server: Callable[..., Server] | None = None, **flags: object) -> Node:
        port = free_port()
        to_database = Relay(self.postgres.port_for_nodes)
        from_nodes = Relay(port, tells_senders_apart=True)
        addresses = {
            "store": self.postgres.url_through(to_database.port),
            "listen": f"127.0.0.1:{port}",
            "advertise": f"127.0.0.1:{from_nodes.port}",
        }
        server = (start_server or self._start_server)(**addresses | self._flags | flags)
        self.nodes.append(Node(server, to_database, from_nodes))
        return self.nodes[-1]

    def view(self, node: Node) -> Any:
        pb = importlib.import_module("statehive.v1.statehive_pb2")
        return node.server.stub.GetCluster(
            pb.GetClusterRequest(), timeout=5, metadata=self.metadata
        )

    def await_balance(self, nodes: list[Node] | None = None) -> None:
        """Waits until each of the nodes sees that they, and no others, share the shards evenly."""
        expected = nodes or self.nodes

        def is_balanced(node: Node) -> bool:
            try:
                view = self.view(node)
            except grpc.RpcError:
                return False
            counts = [len(member.shards) for member in view.nodes]
            return (
                [member.address for member in view.nodes] == sorted(n.advertised for n in expected)
                and sum(counts) == view.shard_count
                and max(counts) - min(counts) <= 1
            )

        wait_for(lambda: all(map(is_balanced, expected)), "the shards to be spread evenly")

    def others(self, *nodes: Node) -> list[Node]:
        return [other for other in self.nodes if all(other is not node for node in nodes)]

    def close(self) -> None:
        for node in self.nodes:
            node.server.process.kill()
            node.to_database.close()
            node.from_nodes.close()
