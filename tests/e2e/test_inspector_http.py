"""Who may call the inspector, and what it does with wrong calls."""

import http.client
import json
import stat
from pathlib import Path

import pytest

from harness import EXAMPLES, run, wait_for
from views import Inspector, ring_chart, write_chart

OPEN_THE_DOOR = json.dumps({"instanceId": "door-1", "event": {"name": "open"}})


@pytest.fixture
def door(start_server):
    server = start_server(clock="manual", definitions=EXAMPLES)
    server.cli("create", "elevator-door", "door-1")
    return server


@pytest.fixture
def inspector(spawn, door, tmp_path):
    return Inspector(spawn, door, tmp_path)


def ask(inspector, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", inspector.port)
    headers = {"Authorization": f"Bearer {inspector.key}"} | headers
    connection.request("GET" if body is None else "POST", path, body, headers)
    response = connection.getresponse()
    return response, response.read().decode()


def test_it_listens_on_loopback_only(inspector):
    sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    listening = [row[1] for row in sockets if row[3] == "0A"]
    assert [at for at in listening if at.endswith(f":{inspector.port:04X}")] == [
        f"0100007F:{inspector.port:04X}"
    ]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "example.test"}, 403),
        ({"Host": "127.0.0.1.example.test:80"}, 403),
        ({"Origin": "http://example.test"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer " + "0" * 32}, 401),
    ],
)
def test_a_stranger_is_refused(inspector, door, headers, status):
    assert ask(inspector, "/api/command", OPEN_THE_DOOR, **headers)[0].status == status
    assert door.cli_json("get", "door-1")["states"] == ["closed"]


def test_its_own_page_is_answered_also_through_a_tunnel(inspector):
    tunnel = {"Host": "localhost:8000", "Origin": "http://localhost:8000"}
    _, answer = ask(inspector, "/api/command", OPEN_THE_DOOR, **tunnel)
    assert json.loads(answer)["instance"]["states"] == ["opening"]


@pytest.mark.parametrize(
    "command",
    [
        {"control": {"operation": "OPERATION_DELETE"}},
        {"control": {"operation": "OPERATION_STOP"}},
        {"migrate": {}},
        {"event": {"name": "open"}, "createIfMissing": {"definition": "elevator-door"}},
    ],
)
def test_the_key_allows_only_what_the_page_offers(inspector, door, command):
    response, answer = ask(
        inspector, "/api/command", json.dumps({"instanceId": "door-1"} | command)
    )
    assert (response.status, "only sends events" in answer) == (400, True)
    assert door.cli_json("get", "door-1")["revision"] == "1"


def test_the_page_holds_no_secret_and_may_load_only_its_own_files(inspector):
    response, page = ask(inspector, "/", Authorization="")
    assert response.status == 200
    assert inspector.key not in page
    policy = response.getheader("Content-Security-Policy")
    assert "default-src 'none'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert ask(inspector, "/", Host="example.test")[0].status == 403


def test_only_its_user_can_read_the_key(inspector, tmp_path):
    path = tmp_path / "statehive" / "inspector-key"
    assert path.read_text().strip() == inspector.key
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_key_that_guards_a_token_is_for_one_run(spawn, server, tmp_path):
    inspector = Inspector(spawn, server, tmp_path, STATEHIVE_TOKEN="0123456789abcdef")
    first = inspector.key
    assert inspector.process.stop() == 0
    inspector.start()
    assert inspector.key != first
    assert not (tmp_path / "statehive").exists()


def test_a_token_past_its_rate_is_an_outage_to_the_page(spawn, start_server, tmp_path):
    (tmp_path / "tokens").write_text("read 0123456789abcdef rate=5\n")
    server = start_server(tokens=tmp_path / "tokens")
    inspector = Inspector(spawn, server, tmp_path, STATEHIVE_TOKEN="0123456789abcdef")
    answers = (json.loads(ask(inspector, "/api/caller", "{}")[1]) for _ in range(1000))
    error = next(answer for answer in answers if "code" in answer)
    assert (error["code"], "past its rate" in error["message"]) == ("unavailable", True)


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/nothing.js", None, 404),
        ("/../CMakeLists.txt", None, 404),
        ("/api/backup", "{}", 404),
        ("/api/command", "{", 400),
        ("/api/command", '{"event": 5}', 400),
        ("/api/instance", '{"instanceId": "nobody"}', 404),
        ("/api/diagram", '{"name": "elevator-door", "version": 1e99}', 404),
        ("/api/diagram", '{"name": "elevator-door", "around": "nowhere"}', 404),
    ],
)
def test_a_wrong_call_is_refused(inspector, path, body, status):
    assert ask(inspector, path, body)[0].status == status
    assert ask(inspector, "/api/stats", "{}")[0].status == 200


def test_a_tangle_of_transitions_still_gets_a_diagram(inspector, door, tmp_path):
    chart = ring_chart(100)
    for state in chart["states"].values():
        state["on"] = {f"to-{target}": target for target in chart["states"]}
    door.cli("put", write_chart(tmp_path, "tangle", chart))
    _, answer = ask(inspector, "/api/diagram", '{"name": "tangle"}')
    assert "more lines" in json.loads(answer)["svg"]


def test_the_link_opens_the_instance_that_was_named(spawn, door, tmp_path):
    command = door.cli_command("--json", "inspect", "a&b é", "--port", 0)
    process = spawn(*command, XDG_STATE_HOME=str(tmp_path))
    link = json.loads(wait_for(lambda: process.stdout, "a link"))["url"]
    assert link.endswith("&instance=a%26b%20%C3%A9")


def test_a_taken_port_and_a_missing_server_are_reported(inspector, door, tmp_path):
    command = door.cli_command("inspect", "--port", inspector.port)
    assert "choose another --port" in run(*command, code=1, XDG_STATE_HOME=str(tmp_path)).stderr
    door.process.kill()
    assert door.address in run(*command, code=1, XDG_STATE_HOME=str(tmp_path)).stderr
