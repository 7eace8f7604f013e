"""The installed packages: their own cases, the examples, and the opening of their page."""

import os
import re
import shutil

import pytest
from installed import HERE, TYPESCRIPT_TOOLS

from harness import BIN, EXAMPLES, MACHINES, ROOT, run, wait_for

VARIABLES = {"PATH": f"{BIN}:{os.environ['PATH']}", "MACHINES": str(MACHINES)}


@pytest.fixture
def command_of(python, node_project):
    """command_of(file) copies a program to where its package is, and says how to run it."""

    def copy(file):
        is_python = file.suffix == ".py"
        return [python if is_python else "node", shutil.copy(file, node_project)]

    return copy


def test_the_python_package(command_of):
    python, cases = command_of(HERE / "drivers/python_cases.py")
    run(python, "-m", "pytest", "-W", "error", "-p", "no:cacheprovider", cases, **VARIABLES)


def test_the_typescript_package(node_project):
    run("node", "--test", node_project / "node_cases.mjs", **VARIABLES)


@pytest.mark.parametrize("program", ["order.py", "order.mjs"])
def test_an_example_takes_an_order_to_its_end(server, spawn, command_of, program):
    server.cli("put", EXAMPLES / "clients/order.yaml")
    command = command_of(EXAMPLES / "clients" / program)
    client = spawn(*command, "order-1", STATEHIVE_SERVER=server.address)
    wait_for(lambda: "paid" in client.stdout or client.stderr, "the payment")
    server.cli("advance", "2s")
    assert (client.wait(), client.stderr) == (0, "")
    assert re.findall(r"order-1 is (\w+)", client.stdout) == ["paid", "shipping", "shipped"]
    assert server.cli_json("get", "order-1")["variables"]["label"] == {"text": "To: 12 Bee Lane"}


@pytest.mark.parametrize(("language", "file"), [("python", "first.py"), ("ts", "first.mjs")])
def test_the_programs_that_open_the_page(start_server, command_of, tmp_path, language, file):
    page = (ROOT / "docs/packages.md").read_text()
    (tmp_path / file).write_text(re.search(f"```{language}\n(.*?)```", page, re.S)[1])
    server = start_server(definitions=EXAMPLES)
    ran = run(*command_of(tmp_path / file), STATEHIVE_SERVER=server.address)
    assert (ran.stdout, ran.stderr) == ("applied yellow\n", "")


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (ROOT / "client/typescript/package-lock.json").read_text()


def test_the_web_client_of_connect(start_server, node_project, tmp_path):
    server = start_server(definitions=MACHINES, http_listen="127.0.0.1:0")
    url = "http://" + server.process.await_log(r"serving HTTP on (\S+)\s")[1]
    flags = ["-I", ROOT / "proto", "--include_imports", "-o", tmp_path / "api"]
    run("protoc", *flags, "statehive/v1/statehive.proto")
    run("node", node_project / "connect_web.mjs", TYPESCRIPT_TOOLS, tmp_path / "api", url)
