"""From actions and states, which a subscription keeps, to HTTP, MQTT and other instances."""

import json

import pytest
from peers import counters

from harness import MACHINES, run, wait_for

TRACE = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
BELL = """
id: bell
context: {rings: 0}
initial: quiet
states:
  quiet: {on: {ring: loud, rest: {target: quiet, reenter: true}}}
  loud:
    entry: {do: "rings += 1; emit('ding', {rings}); emit('hum'); emit('ding', {echo: true})"}
    on: {hush: quiet}
"""
DINGS = {"actions": "ding", "definition": "bell"}


@pytest.fixture
def hive(start_server, tmp_path):
    server = start_server(store=tmp_path / "store", clock="manual", http_listen="127.0.0.1:0")
    (tmp_path / "bell.yaml").write_text(BELL)
    server.cli("put", tmp_path / "bell.yaml")
    return server


def test_an_action_is_a_cloud_event_with_the_trace_of_its_cause(hive, web, start_bridge):
    start_bridge(hive, {"out": {"from": DINGS, "to": {"http": web.url + "/${action}"}}})
    address = hive.process.await_log(r"serving HTTP on (\S+)\s")[1]
    ring = {"instanceId": "b 1", "event": "ring", "createIfMissing": {"definition": "bell"}}
    url = f"http://{address}/statehive.v1.StateHiveService/SendEvent"
    run("curl", "--noproxy", "*", "-H", f"traceparent: {TRACE}", "--json", json.dumps(ring), url)
    first, echo = web.take(2)
    assert json.loads(first.body) == {
        "specversion": "1.0",
        "id": "b 1@2/0",
        "source": "/statehive/bell",
        "type": "ding",
        "subject": "b 1",
        "time": "1970-01-01T00:00:00Z",
        "traceparent": TRACE,
        "data": {"rings": 1},
    }
    assert (first.path, first.headers["traceparent"]) == ("/ding", TRACE)
    assert first.headers["Content-Type"] == "application/cloudevents+json"
    assert [r.headers["Idempotency-Key"] for r in [first, echo]] == ["b%201@2/0", "b%201@2/2"]


def test_actions_outlast_the_bridge_and_the_server_and_keep_their_keys(hive, web, start_bridge):
    routes = {"out": {"from": DINGS, "if": "params.rings", "to": {"http": web.url}}}
    bridge = start_bridge(hive, routes)
    web.answers = [(503, "", {"Retry-After": "1000"})]
    hive.cli("create", "bell", "b")
    hive.cli("send", "b", "ring")
    web.take(1)
    bridge.kill()
    for event in ["hush", "ring"]:
        hive.cli("send", "b", event)
    hive.crash_and_restart()
    hive.cli("advance", "1m")
    bridge = start_bridge(hive, routes)
    wait_for(lambda: counters(bridge, "out") == {"delivered": 2, "skipped": 2}, "the actions")
    assert bridge.stop() == 0
    start_bridge(hive, routes)
    for event in ["hush", "ring"]:
        hive.cli("send", "b", event)
    keys = [request.headers["Idempotency-Key"] for request in web.take(4)]
    assert keys == ["b@2/0", "b@2/0", "b@4/0", "b@6/0"]


def test_a_refused_action_is_a_dead_letter(hive, web, broker, start_bridge):
    routes = {"out": {"from": DINGS, "to": {"http": web.url}}}
    start_bridge(hive, routes, {"url": broker.url, "dead_letters": "dead"})
    letters = broker.listen("dead")
    web.answers = [(400, "no", {})]
    hive.cli("create", "bell", "b")
    hive.cli("send", "b", "ring")
    assert letters.take(1)[0][1]["message"]["params"] == {"rings": 1}
    assert json.loads(web.take(2)[1].body)["data"] == {"echo": True}


def test_actions_go_to_topics_and_to_other_instances(hive, broker, start_bridge):
    hive.cli("put", MACHINES / "counter.yaml")
    add = {"instance": "sum", "event": "add", "create_if_missing": "counter"}
    routes = {
        "out": {"from": {"actions": ["hum"]}, "to": {"mqtt": "bells/${instance}/${action}"}},
        "one": {"from": DINGS, "to": add},
        "two": {"from": DINGS, "to": add},
    }
    bridge = start_bridge(hive, routes, {"url": broker.url})
    out = broker.listen("bells/#")
    hive.cli("create", "bell", "a/b")
    hive.cli("send", "a/b", "ring")
    ((topic, event),) = out.take(1)
    assert (topic, event["type"], event["id"]) == ("bells/a%2Fb/hum", "hum", "a/b@2/1")
    wait_for(lambda: counters(bridge, "one") and counters(bridge, "two"), "the events")
    assert hive.cli_json("get", "sum")["variables"]["count"] == 4
    assert broker.retained("bells/#") == {}


def test_the_broker_retains_the_state_of_each_instance(hive, broker, start_bridge):
    routes = {"out": {"from": {"states": "bell"}, "to": {"mqtt": "bells/${instance}"}}}
    out = broker.listen("bells/#")
    hive.cli("create", "bell", "old")
    start_bridge(hive, routes, {"url": broker.url})
    out.take(1)
    for command in ["create bell b", "send b rest", "send b ring", "pause b", "delete old"]:
        hive.cli(*command.split())
    heard = [(topic, now and [*now["states"], now["status"]]) for topic, now in out.take(5)]
    assert heard == [
        ("bells/old", ["quiet", "running"]),
        ("bells/b", ["quiet", "running"]),
        ("bells/b", ["loud", "running"]),
        ("bells/b", ["loud", "paused"]),
        ("bells/old", None),
    ]
    assert broker.retained("bells/#") == {"bells/b": out.take(5)[3][1]}


def test_a_route_whose_source_has_changed_says_what_to_do(hive, web, start_bridge):
    start_bridge(hive, {"out": {"from": DINGS, "to": {"http": web.url}}}).stop()
    with pytest.raises(AssertionError, match="statehive subscriptions delete test-out"):
        start_bridge(hive, {"out": {"from": {"actions": "hum"}, "to": {"http": web.url}}})
