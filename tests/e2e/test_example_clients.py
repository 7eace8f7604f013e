"""The clients in examples/clients, and the recipes in docs/grpcurl.md."""

import os
import re
import sys
import types

import pytest

from harness import BIN, EXAMPLES, MACHINES, ROOT, require_tool, run, wait_for

CLIENTS = EXAMPLES / "clients"
TOKENS = {role: f"{role}-0123456789abcdef" for role in ["read", "write", "admin"]}


def python_client():
    return [sys.executable, CLIENTS / "client.py"]


def node_client():
    require_tool(str(CLIENTS / "node_modules/.bin/proto-loader-gen-types"))
    return [require_tool("node"), CLIENTS / "client.mjs"]


@pytest.fixture(params=[python_client, node_client])
def start_client(request, spawn, stubs):
    command = request.param()

    def start(server, **variables):
        where = {"PYTHONPATH": str(stubs), "STATEHIVE_SERVER": server.address}
        return spawn(*command, "order-1", **where, **variables)

    return start


@pytest.fixture
def start_shop(start_server, tmp_path):
    """A server that has order.yaml. The folder's other files are not definitions."""
    folder = tmp_path / "definitions"
    folder.mkdir()
    (folder / "order.yaml").write_text((CLIENTS / "order.yaml").read_text())
    return lambda **flags: start_server(clock="manual", definitions=folder, **flags)


@pytest.fixture
def tokens(tmp_path):
    (tmp_path / "tokens").write_text("".join(f"{r} {token}\n" for r, token in TOKENS.items()))
    return tmp_path / "tokens"


def states_seen(client):
    return re.findall(r"^order-1 is (\w+)$", client.stdout, re.M)


def await_state(client, state):
    wait_for(lambda: state in states_seen(client) or client.popen.poll() is not None, state)
    assert state in states_seen(client), client.stderr


def test_a_client_sends_no_token_in_clear_off_loopback(start_client):
    client = start_client(types.SimpleNamespace(address="hive.invalid:1"), STATEHIVE_TOKEN="x" * 16)
    assert client.wait() == 1
    assert "STATEHIVE_PLAINTEXT" in client.stderr


def test_a_client_misses_and_repeats_nothing_across_a_crash(start_shop, start_client, tmp_path):
    server = start_shop(store=tmp_path / "store")
    client = start_client(server)
    await_state(client, "paid")
    server.cli("send", "order-1", "hold")
    await_state(client, "held")

    client.freeze()
    server.crash_and_restart()
    for event in ["release", "hold", "release"]:
        server.cli("send", "order-1", event)
    server.cli("advance", "2s")
    client.thaw()

    assert client.wait() == 0
    assert "reconnecting" in client.stderr
    assert states_seen(client) == ["paid", "held", "paid", "held", "paid", "shipping", "shipped"]
    assert server.cli_json("get", "order-1")["variables"]["label"] == {"text": "To: 12 Bee Lane"}


def test_a_client_starts_over_when_its_place_in_history_is_gone(start_shop, start_client):
    server = start_shop()
    client = start_client(server)
    await_state(client, "paid")
    server.cli("send", "order-1", "hold")
    await_state(client, "held")

    client.freeze()
    server.crash_and_restart()  # Its store was in memory.
    server.cli("create", "order", "order-1")
    server.cli("send", "order-1", "pay")
    server.cli("advance", "2s")
    client.thaw()

    assert client.wait() == 0
    assert states_seen(client) == ["paid", "held", "shipping", "shipped"]


def test_a_client_uses_tls_and_its_token(start_shop, start_client, tokens, tmp_path):
    certificate, key = tmp_path / "server.crt", tmp_path / "server.key"
    run(
        *["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost"],
        *["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
        *["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
    )
    server = start_shop(tokens=tokens, tls_cert=certificate, tls_key=key)
    for token, refusal in [("", "UNAUTHENTICATED: "), (TOKENS["read"], "PERMISSION_DENIED: ")]:
        refused = start_client(server, STATEHIVE_CA=str(certificate), STATEHIVE_TOKEN=token)
        assert refused.wait() == 1
        assert refused.stderr.splitlines()[-1].startswith(refusal)

    client = start_client(server, STATEHIVE_CA=str(certificate), STATEHIVE_TOKEN=TOKENS["write"])
    await_state(client, "paid")
    run(*server.cli_command("--ca", certificate, "advance", "2s"), STATEHIVE_TOKEN=TOKENS["admin"])
    assert client.wait() == 0
    assert states_seen(client) == ["paid", "shipping", "shipped"]


def test_the_worker_sends_its_token(start_server, spawn, stubs, tokens):
    server = start_server(tokens=tokens, definitions=MACHINES)
    run(*server.cli_command("create", "job", "job-1"), STATEHIVE_TOKEN=TOKENS["write"])
    command = [sys.executable, CLIENTS / "worker.py", "--server", server.address]
    worker = spawn(*command, PYTHONPATH=str(stubs), STATEHIVE_TOKEN=TOKENS["write"])
    wait_for(lambda: "completed job-1" in worker.stdout, "the task")


def test_the_lock_file_names_no_registry():
    assert '"resolved"' not in (CLIENTS / "package-lock.json").read_text()


def recipes():
    """The page's commands, each with what it shows. A command's later lines are indented."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/grpcurl.md").read_text(), re.S)
    return re.findall(r"^\$ (.*\n(?: .*\n)*)((?:[^$].*\n)*)", "".join(blocks), re.M)


@pytest.mark.parametrize("with_token", [False, True])
def test_each_grpcurl_recipe_prints_what_the_page_shows(start_server, tokens, tmp_path, with_token):
    require_tool("grpcurl")
    server = start_server(clock="manual", **{"tokens": tokens} if with_token else {})
    commands = [command for command, _ in recipes()]
    script = f"set -euo pipefail; cd '{ROOT}'\n" + "printf '\\0'\n".join(commands)
    printed = run(
        *["bash", "-c", script],
        PATH=f"{BIN}:{os.environ['PATH']}",
        TMPDIR=str(tmp_path),
        STATEHIVE_SERVER=server.address,
        **{"STATEHIVE_TOKEN": TOKENS["admin"]} if with_token else {},
    ).stdout
    assert len(commands) > 20
    assert list(zip(commands, printed.split("\0"), strict=True)) == recipes()
