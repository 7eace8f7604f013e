"""Starts PostgreSQL, and nodes that reach it and each other through relays."""

import importlib
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import grpc
from relay import Relay

from harness import ROOT, Server, run, wait_for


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

    def __enter__(self) -> "Postgres":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.crash()
        shutil.rmtree(self._folder)

    @staticmethod
    def url_through(port: int) -> str:
        return f"postgresql://hive@127.0.0.1:{port}/postgres"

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

    @property
    def servers(self) -> list[Server]:
        return [node.server for node in self.nodes]

    def add_node(self) -> Node:
        port = free_port()
        to_database, from_nodes = Relay(self.postgres.port), Relay(port)
        server = self._start_server(
            store=self.postgres.url_through(to_database.port),
            listen=f"127.0.0.1:{port}",
            advertise=f"127.0.0.1:{from_nodes.port}",
            **self._flags,
        )
        self.nodes.append(Node(server, to_database, from_nodes))
        return self.nodes[-1]

    def view(self, node: Node) -> Any:
        pb = importlib.import_module("statehive.v1.statehive_pb2")
        return node.server.stub.GetCluster(pb.GetClusterRequest(), timeout=5)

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

    def close(self) -> None:
        for node in self.nodes:
            node.server.process.kill()
            node.to_database.close()
            node.from_nodes.close()
