"""From MQTT to events."""

import json
import time

import pytest
from peers import Broker, counters, publish_all

from harness import EXAMPLES, run, wait_for

TO_COUNTERS = {
    "from": {"mqtt": "in/+id/+kind"},
    "to": {"instance": "${id}", "event": "${kind}", "create_if_missing": "counter"},
}


def count_of(server, name):
    found = server.cli("get", name, "--json", code=None).stdout
    return json.loads(found)["variables"]["count"] if found else 0


def events_of(server, name):
    changes = server.cli_lines("watch", name, "--from-oldest", "--stop-when-caught-up")
    return [change["cause"].get("data", {}) for change in changes[1:]]


def test_a_payload_is_json_or_text_however_a_device_writes_it(server, broker, start_bridge):
    start_bridge(server, {"in": TO_COUNTERS}, {"url": broker.url})
    payloads = [
        b'{"a": [1]}',
        b'\xef\xbb\xbf{"a": [1]}\r\n',
        b'{"a": [1]}\0',
        b"21.5",
        b"ON\n",
        b"",
    ]
    publish_all(broker.port, [("in/é/add", payload) for payload in payloads])
    wait_for(lambda: count_of(server, "é") == len(payloads), "the events")
    assert events_of(server, "é") == [{"a": [1]}] * 3 + [{"": 21.5}, {"": "ON"}, {}]


def test_expressions_choose_and_shape_events(server, broker, start_bridge):
    data = {"where": "${rest.split('/')}", "text": "${payload.n} of ${{a: 5}.a}", "fixed": [1, "2"]}
    to = TO_COUNTERS["to"] | {"event": "add", "data": data, "id": "${payload.n}"}
    route = {"from": {"mqtt": "$share/g/+/+id/#rest"}, "if": "payload.n > 0", "to": to}
    bridge = start_bridge(server, {"in": route}, {"url": broker.url})
    for n in [0, 1, 1]:
        broker.publish("any/c/x/y", {"n": n})
    expected = {"delivered": 1, "repeated": 1, "skipped": 1}
    wait_for(lambda: counters(bridge, "in") == expected, "the messages")
    assert events_of(server, "c") == [{"where": ["x", "y"], "text": "1 of 5", "fixed": [1, "2"]}]


def test_what_cannot_be_applied_is_a_dead_letter_and_holds_up_nothing(server, broker, start_bridge):
    route = TO_COUNTERS | {"to": TO_COUNTERS["to"] | {"sequence": "${payload.n}"}}
    start_bridge(server, {"in": route}, {"url": broker.url, "dead_letters": "dead"})
    letters = broker.listen("dead")
    wrong = {
        ("in/c/add", b'{"n": '): "cannot read the JSON",
        ("in/c/add", b"\xff\xfe"): "neither JSON nor text",
        ("in/c/add", b"{}"): "must give text or a number",
        ("in/c/add", b'{"n": 1.5}'): "no whole number",
        ("in/c/add", b'{"n": 1, "a": "' + b"x" * 3_000_000 + b'"}'): "cannot read the JSON",
        ("in/c/add", b"[" * 100_000): "cannot read the JSON",
        ("in/c/jump", b'{"n": 1}'): "jump",
        ("in//add", b'{"n": 1}'): "id",
        (f"in/{'c' * 300}/add", b'{"n": 1}'): "255",
    }
    publish_all(broker.port, [*wrong, ("in/c/add", b'{"n": 2}'), ("in/c/add", b'{"n": 2}')])
    for (_, letter), (sent, error) in zip(letters.take(len(wrong)), wrong.items(), strict=True):
        assert (letter["route"], letter["message"]["topic"]) == ("in", sent[0])
        assert error in letter["error"]
    assert letters.take(2)[1][1]["message"]["payload"] == {"base64": "//4="}
    wait_for(lambda: count_of(server, "c") == 1, "the good message")


def test_a_message_is_acknowledged_only_once_it_is_durable(durable_server, broker, start_bridge):
    def start():
        return start_bridge(durable_server, {"in": TO_COUNTERS}, {"url": broker.url})

    bridge = start()
    durable_server.process.kill()
    publish_all(broker.port, [("in/c/add", b"")] * 5)
    bridge.await_log("retrying")
    bridge.kill()
    broker.publish("in/c/add", {})
    durable_server.start()
    bridge = start()
    wait_for(lambda: count_of(durable_server, "c") == 6, "the messages")
    assert bridge.stop() == 0
    start()
    broker.publish("in/last/add", {})
    wait_for(lambda: count_of(durable_server, "last"), "the last message")
    assert count_of(durable_server, "c") == 6


def test_values_cannot_leave_their_level_of_a_topic(server, broker, start_bridge):
    route = {"from": {"mqtt": "in"}, "to": {"mqtt": "out/${payload.to}/x"}}
    start_bridge(server, {"in": route}, {"url": broker.url})
    out = broker.listen("out/#")
    broker.publish("in", {"to": "$a/+/#%\né"})
    assert out.take(1)[0][0] == "out/%24a%2F%2B%2F%23%25%0Aé/x"


def test_tls_a_client_certificate_and_a_password(server, spawn, start_bridge, tmp_path):
    certificate, key, users = tmp_path / "both.crt", tmp_path / "both.key", tmp_path / "users"
    run(
        *["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost", "-newkey", "rsa:2048"],
        *["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate],
    )
    run("mosquitto_passwd", "-c", "-b", users, "hive", "sesame")
    files = [f"cafile {certificate}", f"certfile {certificate}", f"keyfile {key}"]
    broker = Broker(spawn, tmp_path, *files, "require_certificate true", f"password_file {users}")
    (tmp_path / "password").write_bytes(b"\xef\xbb\xbfsesame\r\n")
    mqtt = {"url": broker.url.replace("mqtt", "mqtts"), "username": "hive"}
    mqtt |= {"ca": "both.crt", "client_cert": "both.crt", "client_key": "both.key"}
    with pytest.raises(AssertionError, match=r"exit code 1: (?s:.*)Not authorized") as refusal:
        start_bridge(server, {"in": TO_COUNTERS}, mqtt | {"password": {"env": "P"}}, P="barley")
    assert "barley" not in str(refusal.value)
    start_bridge(server, {"in": TO_COUNTERS}, mqtt | {"password": {"file": "password"}})
    tls = [
        "--cafile",
        certificate,
        "--cert",
        certificate,
        "--key",
        key,
        "-u",
        "hive",
        "-P",
        "sesame",
    ]
    run("mosquitto_pub", *broker.flags, *tls, "-t", "in/c/add", "-n", "--repeat", 50)
    wait_for(lambda: count_of(server, "c") == 50, "the messages")


def test_100000_duplicated_messages_and_kills_of_everything_give_exactly_the_right_alarms(
    start_server, broker, web, start_bridge, tmp_path
):
    server = start_server(clock="manual", store=tmp_path / "store")
    server.cli("put", EXAMPLES / "fleet/elevator.yaml")
    to = {"instance": "${lift}", "event": "${kind}", "sequence": "${payload.n}"}
    routes = {
        "in": {"from": {"mqtt": "+lift/+kind"}, "to": to | {"create_if_missing": "elevator"}},
        "out": {"from": {"task": "OpenTicket"}, "to": {"http": web.url + "/${instance}"}},
        "alarms": {
            "from": {"states": "elevator"},
            "if": "states.includes('health.alarm')",
            "to": {"http": web.url + "/alarm", "body": "${instance}"},
        },
    }
    lifts, readings = range(1000), 50

    def reading(lift, n):
        """Lift number L has L % 4 faults, so one lost or doubled changes who has an alarm."""
        is_fault = n % 10 == 0 and n // 10 <= lift % 4
        kind, data = ("fault", {"code": "door"}) if is_fault else ("heartbeat", {"floor": n % 40})
        return f"lift-{lift}/{kind}", json.dumps(data | {"n": n}).encode()

    def send(first, last):
        steps = range(first, last + 1)
        publish_all(broker.port, [reading(lift, n) for n in steps for lift in [*lifts, *lifts]])

    def start():
        return start_bridge(server, routes, {"url": broker.url})

    bridge = start()
    for first, victim in zip(
        range(1, readings, 10), ["server", "bridge", "broker", "bridge", "server"], strict=True
    ):
        server.process.freeze()  # So that messages are under way when the kill comes.
        send(first, first + 9)
        server.process.thaw()
        time.sleep(0.05)
        if victim == "server":
            server.crash_and_restart()
        elif victim == "bridge":
            bridge.kill()
            server.cli("advance", "10s")  # Past its lease on the subscription.
            bridge = start()
        else:
            broker.process.kill()
            broker.start()
            broker.process.await_log(r"test-in 1 \+/\+")
            send(1, first + 9)  # The broker kept nothing, so the devices repeat what they have.

    def settled():
        found = server.cli_lines("list", "--where", f"floor == {readings % 40}")
        return found if len(found) == len(lifts) and not any("tasks" in i for i in found) else None

    wait_for(lambda: counters(bridge, "in") and settled(), "all readings and tickets", 120)
    changes = server.cli_lines("watch", "--from-oldest", "--stop-when-caught-up")
    assert (
        sum(change["cause"]["kind"] == "KIND_EVENT" for change in changes) == len(lifts) * readings
    )
    server.cli("create", "elevator", "last", "--vars", '{"recentFaults": 3}')
    expected = sorted(["last", *(f"lift-{lift}" for lift in lifts if lift % 4 == 3)])

    def tickets_and_alarms():
        requests = {r.headers["Idempotency-Key"]: r for r in list(web.requests)}.values()
        tickets = sorted(r.path[1:] for r in requests if r.path != "/alarm")
        return tickets, sorted(json.loads(r.body) for r in requests if r.path == "/alarm")

    wait_for(lambda: all("last" in heard for heard in tickets_and_alarms()), "the last alarm")
    wait_for(lambda: len(tickets_and_alarms()[1]) >= len(expected), "all alarms")
    assert tickets_and_alarms() == (expected, expected)
    assert "refused" not in counters(bridge, "in")
