"""Tokens, roles and TLS."""

import contextlib
import importlib
import shutil
import stat
import subprocess

import grpc
import pytest

import harness
from harness import BIN, MACHINES, run

TOKENS = {role: f"{role}-0123456789abcdef" for role in ["read", "write", "admin"]}
READS = {
    "GetDefinition",
    "ListDefinitions",
    "GetStats",
    "GetCluster",
    "GetCaller",
    "GetInstance",
    "ListInstances",
    "CountInstances",
    "WatchInstances",
    "WaitInstance",
    "ReadHistory",
    "ExplainChange",
    "ListSubscriptions",
    "ExportInstances",
}
WRITES = {"CreateInstance", "SendEvent", "ApplyCommands", "StreamCommands", "BroadcastCommand"}
WRITES |= {"StreamTasks", "PullChanges"}
REFUSALS = {grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.PERMISSION_DENIED}


@pytest.fixture
def tokens(tmp_path):
    """As Notepad would save it."""
    lines = ["# Who may call.", *(f"{role} {token}  # a note" for role, token in TOKENS.items())]
    (tmp_path / "tokens").write_bytes("\r\n".join(lines).encode("utf-8-sig"))
    return tmp_path / "tokens"


def code_of(server, method, token):
    """Of a call with an empty request."""
    call = server.channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
    metadata = [("authorization", f"Bearer {token}")] if token else []
    try:
        with contextlib.suppress(StopIteration):
            next(call(iter([b""]), metadata=metadata, timeout=harness.PATIENCE_SECONDS))
    except grpc.RpcError as error:
        assert token is None or token not in error.details()
        return error.code()
    return grpc.StatusCode.OK


def test_every_rpc_refuses_a_missing_or_wrong_token_and_a_role_too_low(start_server, tokens, pb):
    server = start_server(tokens=tokens)
    methods = pb.DESCRIPTOR.services_by_name["StateHiveService"].methods
    assert {method.name for method in methods} > READS | WRITES
    for method in methods:
        for token in [None, "not-one-of-the-tokens", TOKENS["admin"][:-1], TOKENS["admin"] * 2]:
            assert code_of(server, method, token) == grpc.StatusCode.UNAUTHENTICATED, method.name
        needed = 0 if method.name in READS else 1 if method.name in WRITES else 2
        for rank, token in enumerate(TOKENS.values()):
            code = code_of(server, method, token)
            if rank < needed:
                assert code == grpc.StatusCode.PERMISSION_DENIED, method.name
            else:
                assert code not in REFUSALS, method.name
    for token in TOKENS.values():
        assert token not in server.process.stderr + server.metrics()


def test_the_command_line_sends_a_token_and_health_needs_none(start_server, tokens, tmp_path):
    server = start_server(tokens=tokens, definitions=MACHINES)
    assert server.cli("health").stdout == "serving\n"
    assert "--token-file" in server.cli("count", code=1).stderr
    (tmp_path / "mine").write_text(TOKENS["write"] + "\r\n")
    server.cli("--token-file", tmp_path / "mine", "create", "light", "light", "--count", 3)
    as_reader = {"STATEHIVE_TOKEN": TOKENS["read"]}
    assert "light-3" in run(*server.cli_command("history", "light-3"), **as_reader).stdout
    refused = run(*server.cli_command("send", "light-1", "cycle"), code=1, **as_reader)
    assert "needs the role write" in refused.stderr
    several = server.cli("--token-file", tokens, "count", code=2).stderr
    assert "one token" in several and TOKENS["read"] not in several


@pytest.mark.parametrize("text", ["", "admin short", "root 0123456789abcdef0", "a b c"])
def test_a_wrong_tokens_file_stops_the_start_without_showing_it(tmp_path, text):
    (tmp_path / "tokens").write_text(text)
    said = run(*harness.server_command(tokens=tmp_path / "tokens"), code=2).stderr
    assert "--tokens" in said
    assert not text or text not in said


@pytest.fixture
def island(spawn):
    """The start of a command line that runs a program in a network with nothing but loopback."""
    script = "ip link set lo up && echo ready >&2 && exec sleep infinity"
    unshare = ["unshare", "--map-root-user", "--net"]
    if not shutil.which("ip") or subprocess.run([*unshare, "true"]).returncode != 0:
        pytest.skip("this user cannot make a network namespace")
    holder = spawn(*unshare, "sh", "-c", script)
    holder.await_log("ready")
    return ["nsenter", "--target", holder.popen.pid, "--user", "--net", "--preserve-credentials"]


def test_off_loopback_it_makes_a_private_token_and_keeps_it(island, spawn, tmp_path):
    serve = harness.server_command(listen="0.0.0.0:50051", store=tmp_path / "store")
    seen = set()
    for _ in range(2):
        server = spawn(*island, *serve)
        server.await_log("serving gRPC")
        assert server.await_log(r"need the token in (\S+)\s")[1] == str(tmp_path / "store/token")
        token = tmp_path / "store/token"
        assert stat.S_IMODE(token.stat().st_mode) == 0o600
        assert "needs a token" in run(*island, BIN / "statehive", "count", code=1).stderr
        run(*island, BIN / "statehive", "--token-file", token, "put", MACHINES / "light.yaml")
        assert server.stop() == 0
        assert token.read_text().strip() not in server.stderr
        seen.add(token.read_text())
    assert len(seen) == 1


def test_off_loopback_a_token_is_sent_in_clear_only_when_allowed(island, spawn, tokens):
    run(*island, "ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    serve = harness.server_command(listen="192.0.2.1:50051", tokens=tokens)
    spawn(*island, *serve).await_log("serving gRPC")
    count = [*island, BIN / "statehive", "--server", "192.0.2.1:50051", "count"]
    variables = {"STATEHIVE_TOKEN": TOKENS["read"], "no_grpc_proxy": "192.0.2.1"}
    assert "--plaintext" in run(*count, code=1, **variables).stderr
    run(*count, "--plaintext", **variables)
    run(*count, STATEHIVE_PLAINTEXT="true", **variables)
    run(*count, code=1, STATEHIVE_PLAINTEXT="false", **variables)


@pytest.mark.parametrize(("setting", "code"), [("true", 0), ("false", 1)])
def test_anonymous_callers_are_let_in_only_when_asked(island, spawn, tmp_path, setting, code):
    serve = harness.server_command(listen="0.0.0.0:50051", store=tmp_path / "store")
    spawn(*island, *serve, STATEHIVE_ALLOW_ANONYMOUS=setting).await_log("serving gRPC")
    run(*island, BIN / "statehive", "count", code=code)


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """Self-signed certificates with their keys, such as pem / "client.key"."""
    folder = tmp_path_factory.mktemp("pem")
    for name in ["server", "client", "stranger"]:
        run(
            *["openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}"],
            *["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
            *["-addext", "subjectAltName=IP:127.0.0.1"],
            *["-keyout", folder / f"{name}.key", "-out", folder / f"{name}.crt"],
        )
    return folder


def test_tls_serves_those_who_trust_its_certificate(start_server, tokens, pem, pb):
    server = start_server(tls_cert=pem / "server.crt", tls_key=pem / "server.key", tokens=tokens)
    trusting = server.cli_command("--ca", pem / "server.crt", "count")
    run(*trusting, STATEHIVE_TOKEN=TOKENS["read"])
    assert "needs a token" in run(*trusting, code=1).stderr
    for flags in [[], ["--ca", pem / "stranger.crt"]]:
        assert "TLS" in server.cli(*flags, "health", code=1).stderr

    credentials = grpc.composite_channel_credentials(
        grpc.ssl_channel_credentials((pem / "server.crt").read_bytes()),
        grpc.access_token_call_credentials(TOKENS["read"]),
    )
    with grpc.secure_channel(server.address, credentials) as channel:
        stub = importlib.import_module("statehive.v1.statehive_pb2_grpc").StateHiveServiceStub(
            channel
        )
        assert stub.CountInstances(pb.CountInstancesRequest()).total == 0


def test_mutual_tls_needs_a_known_certificate_and_health_has_a_socket(start_server, pem, tmp_path):
    socket = tmp_path / "socket"
    server = start_server(
        tls_cert=pem / "server.crt",
        tls_key=pem / "server.key",
        tls_client_ca=pem / "client.crt",
        socket=socket,
    )
    for name, code in [("client", 0), ("stranger", 1)]:
        mine = ["--client-cert", pem / f"{name}.crt", "--client-key", pem / f"{name}.key"]
        server.cli("--ca", pem / "server.crt", *mine, "count", code=code)
    server.cli("--ca", pem / "server.crt", "count", code=1)
    assert run(BIN / "statehive", "--server", f"unix:{socket}", "health").stdout == "serving\n"
    assert stat.S_IMODE(socket.stat().st_mode) == 0o700


def test_a_key_of_another_certificate_stops_the_start(pem):
    serve = harness.server_command(tls_cert=pem / "server.crt", tls_key=pem / "stranger.key")
    assert "--tls-key" in run(*serve, code=1).stderr
    assert (
        "--tls-cert"
        in run(*harness.server_command(tls_client_ca=pem / "client.crt"), code=2).stderr
    )
