"""A token's name and limits, and new tokens and certificates for a server that runs."""

import contextlib
import http.client
import re
import shutil
import ssl
import time

import pytest

from harness import run, server_command, wait_for
from teams import Client, HttpClient, control, make_certificate, reload, secret_of, write_tokens

DENIED = "PERMISSION_DENIED"
FULL = "RESOURCE_EXHAUSTED"


@pytest.fixture
def tokens(tmp_path):
    """tokens(name="role settings", ...) writes the file, with an operator's token too."""
    return lambda **more: write_tokens(tmp_path / "tokens", {"operator": "admin"} | more)


@pytest.fixture
def start(start_server):
    def start_with(file, **flags):
        server = start_server(tokens=file, clock="manual", http_listen="127.0.0.1:0", **flags)
        assert "error" not in Client(server, "operator").put("light")
        return server

    return start_with


def counted(server, what, name):
    pattern = rf'^statehive_token_{what}_total{{token="{name}"}} (\d+)$'
    return int(re.search(pattern, server.metrics(), re.MULTILINE)[1])


def test_a_change_has_its_callers_name_and_what_follows_by_itself_has_none(start, tokens, tmp_path):
    server = start(tokens(ann="write", bob="write ids=a,b"), store=tmp_path / "store")
    ann, bob, operator = (Client(server, name) for name in ["ann", "bob", "operator"])
    ping = {"event": {"name": "ping"}}
    ann.create("light", "a", "b")
    HttpClient(server, "bob").send("a", "ping")
    ann.do("StreamCommands", commands=[{"instanceId": "a", **ping}])
    bob.do("BroadcastCommand", filter={"ids": ["a"]}, command=ping)
    ann.send("a", "unheard-of")
    bob.send("b", "relay", to="a")
    ann.await_variables("a", "pings == 4")
    ann.send("a", "work")
    worker = {"task": "Repair", "worker": "w"}
    bob.call("StreamTasks", worker, until=lambda message: "tasks" in message)
    snapshot = ann.do("ExportInstances", filter={"ids": ["a"]})["data"]
    bob.apply({"instanceId": "a", **control("DELETE")})
    operator.do("ImportInstances", snapshot=snapshot)

    server.crash_and_restart()
    causes = [change["cause"] for change in ann.do("ReadHistory", instanceId="a")["changes"]]
    assert [(cause["kind"], cause.get("caller")) for cause in causes] == [
        ("KIND_CREATE", "ann"),
        *(("KIND_EVENT", name) for name in ["bob", "ann", "bob", "ann", None, "ann"]),
        ("KIND_TASK", "bob"),
        ("KIND_CONTROL", "bob"),
        ("KIND_CREATE", "operator"),
    ]
    assert ann.do("ExplainChange", instanceId="a", revision=2)["exact"]


def test_a_timer_that_a_command_finds_due_is_not_the_callers(start, tokens):
    operator = Client(start(tokens()), "operator")
    text = "initial: a\nstates: {a: {on: {go: b}}, b: {after: {0s: a}}}"
    operator.do("PutDefinition", files=[{"path": "blink.yaml", "text": text}])
    operator.create("blink", "b")
    operator.apply(*[{"instanceId": "b", "event": {"name": "go"}}] * 2)
    causes = [change["cause"] for change in operator.do("ReadHistory", instanceId="b")["changes"]]
    assert {(cause["kind"], cause.get("caller")) for cause in causes[1:]} == {
        ("KIND_EVENT", "operator"),
        ("KIND_TIMER", None),
    }


def test_a_file_from_notepad_gives_the_same_scope(start, tokens):
    file = tokens(ann="write rate=1000 instances=5 definitions=light,x-* ids=eu/,zürich/")
    file.write_bytes(file.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    server = start(file)
    assert Client(server, "ann").do("GetCaller") == {
        "name": "ann",
        "role": "ROLE_WRITE",
        "scope": {"definitions": ["light", "x-*"], "idPrefixes": ["eu/", "zürich/"]},
        "maxRate": "1000",
        "maxInstances": "5",
    }
    assert Client(server, "ann").create("light", "zürich/1", "us/1") == ["OK", DENIED]
    file.write_bytes(file.read_text("utf-8-sig").encode("utf-16"))
    assert "UTF-16" in reload(server)


def test_sighup_reloads_the_tokens_and_ends_the_streams_of_those_that_changed(start, tokens):
    server = start(tokens(old="write", stays="read", shrinks="read"))
    old, new, stays, shrinks = (Client(server, name) for name in ["old", "new", "stays", "shrinks"])
    watches = [client.stream("WatchInstances", {}) for client in [stays, old, shrinks]]
    tasks = old.stream("StreamTasks", {"task": "Repair", "worker": "w"})
    old.create("light", "a")
    for stream in [*watches, tasks]:
        assert "error" not in next(stream)
    assert new.code("GetCaller") == "UNAUTHENTICATED"

    tokens(new="write", stays="read", shrinks="read ids=eu/")
    assert reload(server) == "reloaded the tokens"
    new.send("a", "work")
    assert next(message for message in watches[0] if "changes" in message)
    watches[0].close()
    for stream in [*watches[1:], tasks]:
        messages = list(stream)
        assert messages[-1]["error"] == "UNAVAILABLE"
        assert not any({"changes", "tasks"} & set(message) for message in messages)
    assert old.code("GetCaller") == HttpClient(server, "old").code("GetCaller") == "UNAUTHENTICATED"
    assert shrinks.code("GetInstance", instanceId="a") == DENIED


def test_a_broken_file_leaves_the_old_tokens(start, tokens):
    file = tokens(ann="read")
    server = start(file)
    sound = f"admin {secret_of('bob')}\n"
    for text, cause in [
        (sound + f"write {secret_of('eve')} id=eu/", "line 2: word 3"),
        (sound + sound, "line 2 repeats"),
        ("# Nobody.\n", "no token"),
        ("", "empty"),
        (None, "cannot be read"),
    ]:
        file.unlink() if text is None else file.write_text(text)
        assert re.fullmatch(
            f"keeping the old tokens: {re.escape(str(file))}.*{cause}.*", reload(server)
        )
        assert Client(server, "ann").do("GetCaller")["name"] == "ann"
        assert Client(server, "bob").code("GetCaller") == "UNAUTHENTICATED"
    assert secret_of("") not in server.process.stderr


def test_use_is_counted_by_name_and_refusals_are_logged_without_the_token(start, tokens):
    server = start(tokens(busy="write ids=eu/", idle="read"))
    busy = Client(server, "busy")
    busy.create("light", "eu/1", "us/1")
    HttpClient(server, "busy").send("eu/1", "ping")
    assert busy.code("ReadHistory", instanceId="us/2") == DENIED
    assert busy.put("light")["error"] == DENIED
    assert HttpClient(server, "busy").code("Backup") == DENIED
    assert Client(server, "stranger").code("GetStats") == "UNAUTHENTICATED"
    assert [counted(server, "uses", name) for name in ["busy", "idle"]] == [3, 0]
    assert [counted(server, "refusals", name) for name in ["busy", "idle", ""]] == [4, 0, 1]
    for line in [
        'a command by busy: the id "us/1" is outside',
        'ReadHistory by busy: the id "us/2" is outside',
        r"PutDefinition from \S*127.0.0.1\S+ by busy: PutDefinition needs the role admin",
        "Backup from HTTP by busy",
        r"GetStats from \S*127.0.0.1\S+: this server does not know that token",
    ]:
        server.process.await_log(f"refused {line}")

    busy.create("light", *(f"us/{number}" for number in range(5000)))
    assert counted(server, "refusals", "busy") == 5004
    assert server.process.stderr.count("refused") < 500
    assert reload(server) == "reloaded the tokens"
    assert counted(server, "uses", "busy") == 4
    assert secret_of("") not in server.process.stderr + server.metrics()


def test_a_token_past_its_rate_is_refused_or_slowed_and_others_are_not(start, tokens):
    server = start(tokens(slow="write rate=1", paced="write rate=100"))
    slow, paced, operator = (Client(server, name) for name in ["slow", "paced", "operator"])
    assert set(slow.create("light", *map(str, range(1000)))) == {"OK"}  # It now owes 999 s.
    for client in [slow, HttpClient(server, "slow")]:
        refusal = client.call("GetInstance", {"instanceId": "1"})
        assert refusal["error"] == FULL and "rate of 1 " in refusal["message"]
    assert reload(server) == "reloaded the tokens"
    assert slow.code("GetCaller") == FULL
    operator.send("1", "ping")

    batch = {"commands": [{"instanceId": "2", "event": {"name": "ping"}}] * 60}
    started = time.monotonic()
    answers = list(paced.stream("StreamCommands", batch, batch, batch))
    assert time.monotonic() - started > 0.2
    assert [len(answer["results"]) for answer in answers] == [60] * 3
    assert operator.await_variables("2", "true")["pings"] == 180
    wait_for(lambda: paced.code("GetCaller") == "OK", "the rate to allow a call")


def test_a_token_creates_no_more_instances_than_its_limit(start, tokens, tmp_path):
    server = start(tokens(ann="admin ids=eu/ instances=10"), store=tmp_path / "store")
    ann, operator = Client(server, "ann"), Client(server, "operator")
    operator.create("light", "eu/first", "us/1", "us/2")
    snapshot = ann.do("ExportInstances")["data"]
    ann.apply({"instanceId": "eu/first", **control("DELETE")})
    operator.create("light", "eu/parent")
    codes = ann.create("light", *(f"eu/{number}" for number in range(100)))
    assert (codes.count("OK"), codes.count(FULL)) == (9, 91)

    server.crash_and_restart()
    on_the_way = {"instanceId": "eu/x", "event": "ping", "createIfMissing": {"definition": "light"}}
    assert "limit of 10 instances" in ann.call("SendEvent", on_the_way)["message"]
    assert "limit of 10" in ann.do("ImportInstances", snapshot=snapshot)["errors"]["eu/first"]
    assert ann.hears("eu/parent", "breed", definition="light", to="eu/child") == "refused"
    assert ann.apply({"instanceId": "eu/parent", **control("RESTART")}) == ["OK"]
    ann.apply({"instanceId": "eu/parent", **control("DELETE")})
    assert sorted(ann.create("light", "eu/a", "eu/b")) == ["OK", FULL]

    tokens(ann="admin ids=eu/ instances=12")
    reload(server)
    assert sorted(ann.create("light", "eu/c", "eu/d", "eu/e")) == ["OK", "OK", FULL]
    assert operator.create("light", "eu/f") == ["OK"]


def scrape(server, name, tls=None):
    """Gives the status and the body."""
    connection = (
        http.client.HTTPSConnection(server.metrics_address, timeout=30, context=tls)
        if tls
        else http.client.HTTPConnection(server.metrics_address, timeout=30)
    )
    with contextlib.closing(connection):
        headers = {"Authorization": f"Bearer {secret_of(name)}"} if name else {}
        connection.request("GET", "/metrics", headers=headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def test_metrics_can_need_a_token_that_has_no_scope(start, tokens):
    server = start(tokens(scraper="read", team="admin ids=eu/"), metrics_need_token=True)
    for name, status in [(None, 401), ("stranger", 401), ("team", 403), ("scraper", 200)]:
        got, body = scrape(server, name)
        assert (got, "light" in body) == (status, status == 200)
    tokens()
    reload(server)
    assert scrape(server, "scraper")[0] == 401
    assert "needs --tokens" in run(*server_command(metrics_need_token=True), code=1).stderr


def test_sighup_reloads_the_certificate_on_every_port_unless_it_is_broken(
    start_server, tokens, tmp_path
):
    for name in ["old", "new"]:
        make_certificate(tmp_path, name)
    certificate = shutil.copy(tmp_path / "old.crt", tmp_path / "tls.crt")
    key = shutil.copy(tmp_path / "old.key", tmp_path / "tls.key")
    server = start_server(
        tokens=tokens(),
        tls_cert=certificate,
        tls_key=key,
        http_listen="127.0.0.1:0",
        metrics_need_token=True,
    )
    web = server.process.await_log(r"serving HTTP on (\S+)\s")[1]

    def assert_serves(name):
        authority = tmp_path / f"{name}.crt"
        assert server.cli("--ca", authority, "health").stdout == "serving\n"
        trust = ssl.create_default_context(cafile=authority)
        assert scrape(server, "operator", trust)[0] == 200
        with contextlib.closing(
            http.client.HTTPSConnection(web, timeout=30, context=trust)
        ) as link:
            link.connect()

    assert_serves("old")
    new = (tmp_path / "new.crt").read_text()
    old = (tmp_path / "old.crt").read_text()
    for text, cause in [(new, "--tls-key"), (old + new[:200], "--tls-cert"), ("", "empty")]:
        certificate.write_text(text)
        assert re.fullmatch(
            f"keeping the old certificates: .*{cause}.*", reload(server, "certificates")
        )
    assert_serves("old")

    certificate.write_text(new)
    shutil.copy(tmp_path / "new.key", key)
    assert reload(server, "certificates") == "reloaded the certificates"
    assert_serves("new")
