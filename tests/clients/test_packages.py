"""The installed packages: their own cases, the examples, and the opening of their page."""

import os
import re
import shutil

import pytest
from installed import HERE, TSC, TYPESCRIPT_TOOLS

from harness import BIN, EXAMPLES, MACHINES, ROOT, run, wait_for

VARIABLES = {
    "PATH": f"{BIN}:{os.environ['PATH']}",
    "MACHINES": str(MACHINES),
    "PAYMENT": str(HERE / "machines/pay.yaml"),
}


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


ODD_NAMES = """
id: 9 lives
context: {pet: {}}
contextTypes: {pet: {properties: {my-name: {type: [string, null], default: null}}}}
events:
  'say "hi"': {to: {items: {properties: {n: integer}}}, loud: {type: boolean, default: false}}
  fault: {code: {enum: [door, brake]}}
on: {'say "hi"': {}, fault: {}, rest: {}, '*': {}}
"""
# Arguments of `send`, and whether they are right.
SENDS = [
    ('"fault", {"code": "door"}', True),
    ('\'say "hi"\', {"to": [{"n": 1}]}', True),
    ('"rest"', True),
    ('"fault", {"code": "roof"}', False),
    ('"fault"', False),
    ('\'say "hi"\', {"to": [{"n": "one"}]}', False),
    ('"falt", {"code": "door"}', False),
]


@pytest.mark.parametrize("language", ["python", "typescript"])
def test_a_type_checker_finds_wrong_events_by_generated_types(python, node_project, language):
    (node_project / "odd.yaml").write_text(ODD_NAMES)
    types = run(BIN / "statehive", "types", node_project / "odd.yaml", "--lang", language).stdout
    if language == "python":
        head = "import statehive.types; hive = statehive.Client()\n"
        head += "send: Machine9LivesSend[statehive.types.Result] = hive.send\n"
        file, call = node_project / "typed.py", "send"
        check = [python, "-m", "mypy", "--strict", "--cache-dir=/dev/null", "--config-file="]
    else:
        head = 'import { Client } from "statehive"; const hive = new Client();\n'
        file, call = node_project / "typed.mts", "hive.send<Machine9LivesEvents>"
        check = [*TSC, "--noEmit"]
    file.write_text(types + head + "".join(f'{call}("x", {given})\n' for given, _ in SENDS))
    found = re.findall(r"typed\.\w+[:(](\d+)\S* error", run(*check, file, code=None).stdout)
    lines = enumerate(SENDS, (types + head).count("\n") + 1)
    assert {int(line) for line in found} == {line for line, (_, right) in lines if not right}


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (ROOT / "client/typescript/package-lock.json").read_text()


def test_the_web_client_of_connect(start_server, node_project, tmp_path):
    server = start_server(definitions=MACHINES, http_listen="127.0.0.1:0")
    url = "http://" + server.process.await_log(r"serving HTTP on (\S+)\s")[1]
    flags = ["-I", ROOT / "proto", "--include_imports", "-o", tmp_path / "api"]
    run("protoc", *flags, "statehive/v1/statehive.proto")
    run("node", node_project / "connect_web.mjs", TYPESCRIPT_TOOLS, tmp_path / "api", url)
