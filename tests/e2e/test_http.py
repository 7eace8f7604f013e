"""The API over HTTP. tests/clients/test_packages.py has Connect's web client."""

import base64
import contextlib
import http.client
import json
import re
import socket
import ssl

import jsonschema
import pytest
from google.protobuf import json_format

from harness import EXAMPLES, MACHINES, ROOT, require_tool, run, server_command, wait_for

SERVICE = "/statehive.v1.StateHiveService/"
ADD = {"instanceId": "c", "event": "add", "createIfMissing": {"definition": "counter"}}
TOKENS = {role: f"{role}-0123456789abcdef" for role in ["read", "write"]}


@pytest.fixture
def start(start_server):
    def start_with(**flags):
        defaults = {"clock": "manual", "definitions": MACHINES, "http_listen": "127.0.0.1:0"}
        server = start_server(**defaults | flags)
        server.port = int(server.process.await_log(r"serving HTTP on \S+:(\d+)\s")[1])
        return server

    return start_with


@pytest.fixture
def hive(start):
    return start()


def open_call(server, name, body, method="POST", tls=None, **headers):
    if tls:
        connection = http.client.HTTPSConnection("127.0.0.1", server.port, timeout=30, context=tls)
    else:
        connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
    headers = {k.replace("_", "-"): v for k, v in headers.items()}
    body = json.dumps(body) if isinstance(body, dict) else body
    path = name if name.startswith("/") else SERVICE + name
    connection.request(method, path, body, {"Content-Type": "application/json"} | headers)
    return connection.getresponse()


def call(server, name, body, status=200, **options):
    with open_call(server, name, body, **options) as response:
        answer = response.read()
    assert response.status == status, answer
    return json.loads(answer)


def watchers(server):
    return int(call(server, "GetStats", {}).get("watchers", 0))


def test_it_is_off_unless_asked_for(server):
    assert "serving HTTP" not in server.process.stderr


def test_the_commands_of_the_page_print_what_it_shows(start):
    server = start(definitions=EXAMPLES)
    block = re.search(r"```console\n(.*?)```", (ROOT / "docs/http.md").read_text(), re.S)[1]
    steps = re.findall(r"^\$ (.*\n(?: .*\n)*)((?:[^$].*\n)*)", block, re.M)
    script = "".join(command for command, _ in steps).replace("8080", str(server.port))
    assert run("bash", "-ec", script, no_proxy="*").stdout == "".join(shown for _, shown in steps)


def test_answers_are_those_of_grpc_as_protobuf_writes_them_and_fit_the_openapi_file(hive, pb):
    note = {"a": [1, -2.5, 1e300, 1e-7, None, True, [], {}], 'é😀"\\\n\x01': 100000}
    hive.cli("advance", "1.25s")
    call(hive, "CreateInstance", {"instance_id": "j", "create": {"definition": "job"}})
    hive.cli("create", "light", "l")
    claim = {"claimTask": {"taskId": 1, "worker": "w", "lease": "1.5s"}}
    commands = [{"instanceId": "j"} | one for one in [claim, {"setVariables": {"n": note}}]]
    results = call(hive, "ApplyCommands", {"commands": commands, "returnInstances": True})[
        "results"
    ]
    assert results[1]["instance"]["variables"]["n"] == note
    api = call(hive, "/openapi.json", None, method="GET")
    for name, request in [
        ("ListInstances", {"filter": {"status": "RUN_STATUS_RUNNING"}, "pageSize": "10"}),
        ("GetDefinition", {"name": "light"}),
        ("CountInstances", {"filter": {"where": "n.a.length > 0"}}),
        ("GetCluster", {}),
        ("ReadHistory", {"instanceId": "j"}),
        ("ExplainChange", {"instanceId": "l"}),
    ]:
        theirs = getattr(hive.stub, name)(
            json_format.ParseDict(request, getattr(pb, f"{name}Request")())
        )
        ours = call(hive, name, request)
        assert ours == json_format.MessageToDict(theirs)
        answer = api["paths"][SERVICE + name]["post"]["responses"]["200"]
        jsonschema.validate(ours, answer["content"]["application/json"]["schema"] | api)
    methods = pb.DESCRIPTOR.services_by_name["StateHiveService"].methods_by_name
    assert set(api["paths"]) == {SERVICE + name for name in methods if name != "StreamCommands"}
    assert (
        "Chosen by" in api["components"]["schemas"]["Instance"]["properties"]["id"]["description"]
    )


def test_bytes_are_base64_and_a_large_body_may_come_in_chunks(hive):
    text = ("id: big\n" + "# filler\n" * 50_000).encode()
    request = {"files": [{"path": "big.yaml", "data": base64.b64encode(text).decode()}]}
    body = json.dumps(request).encode()
    call(hive, "PutDefinition", iter([body[:9], body[9:]]))
    (file,) = call(hive, "GetDefinition", {"name": "big"})["files"]
    assert file.get("text", "").encode() + base64.b64decode(file.get("data", "")) == text


@pytest.mark.parametrize(
    ("name", "body", "options", "status", "complaint"),
    [
        ("GetInstance", {"instanceId": "nobody"}, {}, 404, "not_found"),
        ("SendEvent", {"instanceID": "c"}, {}, 400, 'did you mean \\"instanceId'),
        ("SendEvent", '{"event": ', {}, 400, "not JSON"),
        ("SendEvent", '{"event": "\\udc00"}', {}, 400, ""),
        ("SendEvent", b'{"event": "\xff"}', {}, 400, "event: expected a string"),
        ("SendEvent", '{"data": {"a": ' + "[" * 99999 + "]" * 99999 + "}}", {}, 400, "so deep"),
        ("ApplyCommands", {"commands": [{}, {"event": {"name": 5}}]}, {}, 400, "s[1].event.name:"),
        ("ApplyCommands", {"commands": [{"event": {}, "create": {}}]}, {}, 400, "either this or"),
        ("ListInstances", {"pageSize": 2**31}, {}, 400, "a whole number in range"),
        ("ListInstances", {"filter": {"status": "running"}}, {}, 400, "such as RUN_STATUS_"),
        ("WatchInstances", {"resumeToken": "?"}, {}, 400, "token"),
        ("SendEvent", b" " * (16 << 20) + b"{}", {}, 429, "at most 16777216 bytes"),
        ("SendEvent", ADD, {"Content_Type": "text/plain"}, 415, "application/json"),
        ("SendEvent", ADD, {"Content_Encoding": "gzip"}, 501, "compressed"),
        ("SendEvent", ADD, {"Connect_Timeout_Ms": "soon"}, 400, "Connect-Timeout-Ms"),
        ("SendEvent", None, {"method": "GET"}, 405, "POST"),
        ("StreamCommands", {}, {}, 501, "needs gRPC"),
        ("Nothing", {}, {}, 404, "openapi.json"),
        ("SendEvent", ADD, {"Host": "example.test"}, 403, "--http-hosts"),
        ("SendEvent", ADD, {"Host": "127.0.0.1.example.test:80"}, 403, "--http-hosts"),
        ("SendEvent", ADD, {"Origin": "http://127.0.0.1:1"}, 403, "--http-origins"),
        ("SendEvent", ADD, {"Origin": "null"}, 403, "--http-origins"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_wrong_request_is_refused_with_its_cause(hive, name, body, options, status, complaint):
    assert complaint in json.dumps(call(hive, name, body, status, **options))
    assert call(hive, "CountInstances", "") == {}


def test_named_hosts_and_origins_are_answered(start):
    server = start(http_hosts="Hive.example", http_origins="https://app.example/")
    page = {"Host": "hive.example:8080", "Origin": "https://app.example"}
    asked = {"Access_Control_Request_Headers": "authorization,content-type"}
    with open_call(server, "SendEvent", None, method="OPTIONS", **page, **asked) as preflight:
        assert preflight.getheader("Access-Control-Allow-Headers") == "authorization,content-type"
    with open_call(server, "SendEvent", ADD, **page) as response:
        assert response.getheader("Access-Control-Allow-Origin") == "https://app.example"
        assert json.load(response)["outcome"] == "OUTCOME_APPLIED"
    call(server, "SendEvent", ADD, 403, **page | {"Origin": "https://app.example:444"})
    for flags in [{"http_origins": "*"}, {"http_origins": "app.example"}, {"http_hosts": "a:80"}]:
        assert "such as" in run(*server_command(http_listen="127.0.0.1:0", **flags), code=2).stderr


def test_an_address_that_is_not_known_to_be_loopback_needs_a_token(start, tmp_path):
    # IPv6's way to write 127.0.0.1, so the test opens no port to the network.
    server = start(http_listen="[::ffff:127.0.0.1]:0", store=tmp_path / "store")
    call(server, "SendEvent", ADD, 401)
    token = (tmp_path / "store/token").read_text().strip()
    call(server, "SendEvent", ADD, Authorization=f"Bearer {token}")


def test_roles_and_mutual_tls(start, tmp_path):
    certificate, key, tokens = tmp_path / "both.crt", tmp_path / "both.key", tmp_path / "tokens"
    tokens.write_text("".join(f"{role} {token}\n" for role, token in TOKENS.items()))
    run(
        *["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost", "-newkey", "rsa:2048"],
        *["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
    )
    server = start(tokens=tokens, tls_cert=certificate, tls_key=key, tls_client_ca=certificate)
    tls = ssl.create_default_context(cafile=certificate)
    for wrong in [None, tls]:
        with pytest.raises((OSError, http.client.HTTPException)):
            call(server, "GetStats", {}, tls=wrong)
    tls.load_cert_chain(certificate, key)
    call(server, "SendEvent", ADD, 401, tls=tls)
    call(server, "SendEvent", ADD, 403, tls=tls, Authorization=f"Bearer {TOKENS['read']}")
    writer = {"tls": tls, "Authorization": f"Bearer {TOKENS['write']}"}
    with open_call(server, "WatchInstances", {}, **writer) as stream:
        stream.readline()
        call(server, "SendEvent", ADD, **writer)
        assert json.loads(stream.readline())["changes"][0]["instanceId"] == "c"


def test_a_stream_ends_with_its_client_its_deadline_or_the_server(hive):
    with open_call(hive, "WatchInstances", {}) as stream:
        assert "resumeToken" in json.loads(stream.readline())
        assert watchers(hive) == 1
    wait_for(lambda: watchers(hive) == 0, "the watch to end", seconds=2)
    with open_call(hive, "WatchInstances", {}, Connect_Timeout_Ms="300") as stream:
        assert json.loads(stream.readlines()[-1])["error"]["code"] == "deadline_exceeded"
    with open_call(hive, "WatchInstances", {}) as stream:
        stream.readline()
        assert hive.process.stop() == 0
        with contextlib.suppress(http.client.IncompleteRead):
            assert json.loads(stream.read().splitlines()[-1])["error"]["code"] == "unavailable"


def test_waiting_connections_hold_no_thread_and_hold_up_nobody(hive):
    with contextlib.ExitStack() as stack:
        for number in range(300):
            stack.enter_context(open_call(hive, "WatchInstances", {}))
            stalled = stack.enter_context(socket.create_connection(("127.0.0.1", hive.port)))
            head = f"POST {SERVICE}SendEvent HTTP/1.1\r\nHost: localhost\r\n"
            rest = f"Content-Type: application/json\r\nContent-Length: {16 << 20}\r\n\r\n"
            stalled.sendall((head + rest * (number % 2)).encode())
        assert call(hive, "SendEvent", ADD)["outcome"] == "OUTCOME_APPLIED"
        assert call(hive, "GetStats", " " * 99999 + "{}", 503)["code"] == "unavailable"
        threads = re.search(
            r"Threads:\s+(\d+)", run("cat", f"/proc/{hive.process.popen.pid}/status").stdout
        )
        assert int(threads[1]) < 60
    wait_for(lambda: open_call(hive, "GetStats", " " * 99999 + "{}").status == 200, "room")


def test_requests_may_follow_one_another_on_a_connection_and_noise_is_refused(hive):
    body = json.dumps(ADD)
    request = (
        f"POST {SERVICE}SendEvent HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        f"Content-Length: {len(body)}\r\n\r\n{body}"
    )
    with socket.create_connection(("127.0.0.1", hive.port), timeout=30) as connection:
        connection.sendall((request * 3 + "what?\r\n\r\n").encode())
        answers = connection.makefile().read()
    assert re.findall(r"HTTP/1.1 (\d+)", answers) == ["200", "200", "200", "400"]
    assert re.search(r'rpc_duration_seconds_count{.*method="SendEvent".*} 3\n', hive.metrics())


def test_a_subscription_gives_a_change_with_the_trace_of_its_call(hive):
    trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
    call(hive, "PutSubscription", {"subscription": {"name": "all"}})
    call(hive, "SendEvent", ADD, traceparent=trace)
    pulled = call(hive, "PullChanges", {"subscription": "all"})
    assert [pulled["changes"][-1][key] for key in ["deliveryId", "traceparent"]] == ["c@2", trace]
    assert call(hive, "PullChanges", {"subscription": "all", "receipt": pulled["receipt"]})[
        "caughtUp"
    ]


def test_buf_curl(hive):
    def buf(name, request, code=0):
        url = f"http://127.0.0.1:{hive.port}{SERVICE}{name}"
        command = [require_tool("buf"), "curl", "--schema", ROOT / "proto", url]
        return run(*command, "--data", json.dumps(request), code=code)

    assert json.loads(buf("SendEvent", ADD).stdout)["instance"]["variables"]["count"] == 1
    assert (
        "KIND_EVENT" in buf("WatchInstances", {"fromOldest": True, "stopWhenCaughtUp": True}).stdout
    )
    assert "not_found" in buf("GetInstance", {"instanceId": "nobody"}, code=None).stderr
    assert "invalid_argument" in buf("WatchInstances", {"filter": {"where": "("}}, code=None).stderr


def test_a_taken_port_stops_the_start(hive):
    refused = run(*server_command(http_listen=f"127.0.0.1:{hive.port}"), code=1)
    assert "give another with --http-listen" in refused.stderr
