"""A server or a cluster with an inspector, in each of the ways that an operator may meet one."""

import contextlib
import importlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cluster_harness import Cluster, Postgres

from harness import Process, Server, require_tool, wait_for
from views import Inspector

KINDS = ["plain", "read-token", "cluster", "no-graphviz"]
ADMIN_TOKEN = "admin-0123456789abcdef"
READ_TOKEN = "read-0123456789abcdef"


@dataclass
class Site:
    """Many tests share one, so each uses names of its own."""

    kind: str
    folder: Path
    server: Server
    inspector: Inspector

    @property
    def may_write(self) -> bool:
        return self.kind != "read-token"

    @property
    def draws(self) -> bool:
        return self.kind != "no-graphviz"

    def cli(self, *arguments: object) -> Any:
        """Runs a command as an admin, and returns the objects that it prints."""
        token = [] if self.may_write else ["--token-file", self.folder / "admin"]
        return self.server.cli_lines(*token, *arguments)

    def put(self, name: str, source: str | dict[str, Any], **fields: object) -> None:
        """`fields` are those of PutDefinitionRequest."""
        pb = importlib.import_module("statehive.v1.statehive_pb2")
        text = source if isinstance(source, str) else json.dumps(source, ensure_ascii=False)
        request = pb.PutDefinitionRequest(files=[{"path": f"{name}.yaml", "text": text}], **fields)
        token = [] if self.may_write else [("authorization", f"Bearer {ADMIN_TOKEN}")]
        self.server.stub.PutDefinition(request, metadata=token)

    def get(self, instance_id: str) -> Any:
        return self.cli("get", instance_id)[0]

    def await_status(self, instance_id: str, status: str) -> None:
        wanted = f"RUN_STATUS_{status.upper()}"
        wait_for(lambda: str(self.get(instance_id)["status"]) == wanted, f"{instance_id} {status}")


@contextlib.contextmanager
def open_site(kind: str, folder: Path) -> Iterator[Site]:
    with contextlib.ExitStack() as stack:
        processes: list[Process] = []

        def spawn(*command: object, **variables: str) -> Process:
            processes.append(Process(folder / f"process-{len(processes)}", *command, **variables))
            stack.callback(processes[-1].kill)
            return processes[-1]

        def start_server(**flags: object) -> Server:
            started = Server(spawn, **flags)
            stack.callback(started.channel.close)
            return started

        variables = {"PATH": str(folder)} if kind == "no-graphviz" else {}
        if kind == "cluster":
            require_tool("psql")
            cluster = Cluster(stack.enter_context(Postgres()), start_server, {})
            stack.callback(cluster.close)
            server, inspected = cluster.add_node().server, cluster.add_node().server
            cluster.await_balance()
        elif kind == "read-token":
            (folder / "admin").write_text(ADMIN_TOKEN)
            (folder / "tokens").write_text(f"admin {ADMIN_TOKEN} name=ops\nread {READ_TOKEN}\n")
            server = inspected = start_server(tokens=folder / "tokens")
            variables["STATEHIVE_TOKEN"] = READ_TOKEN
        else:
            server = inspected = start_server()
        # A busy machine must not pass for an outage.
        inspector = Inspector(spawn, inspected, folder, "--timeout", "30s", **variables)
        yield Site(kind, folder, server, inspector)
