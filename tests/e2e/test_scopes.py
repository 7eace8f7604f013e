"""Two teams share a server, and neither sees or changes what is the other's."""

import contextlib

import pytest

from harness import run, wait_for
from scope_walk import IDS, belongings, traces_of_rail, walk
from teams import (
    MACHINE,
    TOKENS,
    Client,
    HttpClient,
    control,
    methods,
    move_in,
    reload,
    secret_of,
    write_tokens,
)

DENIED = "PERMISSION_DENIED"


@pytest.fixture
def start(start_server, tmp_path):
    """start(name="role settings", ...) gives a server that has those tokens too, and `light`."""

    def start_with(store="memory", **more):
        tokens = write_tokens(tmp_path / "tokens", TOKENS | more)
        server = start_server(tokens=tokens, store=store, clock="manual", http_listen="127.0.0.1:0")
        assert "error" not in Client(server, "operator").put("light")
        return server

    return start_with


def with_both_teams(server):
    move_in(Client(server, "roads"), "roads", "crossing-a")
    move_in(Client(server, "rail"), "rail", "rail-yard", "crossings")
    return [Client(server, name) for name in ["roads", "rail", "operator"]]


def twins(start):
    """A server with both teams, a server with roads alone, and an export of rail's."""
    shared, alone = start(), start()
    _, rail, _ = with_both_teams(shared)
    move_in(Client(alone, "roads"), "roads", "crossing-a")
    return shared, alone, rail.do("ExportInstances")["data"]


@pytest.mark.parametrize("client", [Client, HttpClient], ids=["grpc", "http"])
def test_every_rpc_answers_a_team_as_if_the_other_were_not_there(start, client):
    shared, alone, snapshot = twins(start)
    before = belongings(Client(shared, "rail"))
    answers = walk(client(shared, "roads"), snapshot)
    for (method, request, answer), (*_, expected) in zip(
        answers, walk(client(alone, "roads"), snapshot), strict=True
    ):
        assert answer == expected, (method, request)
        assert answer.get("error") not in {"UNAVAILABLE", "INTERNAL", "UNKNOWN"}, (method, answer)
        assert traces_of_rail(request, answer) == set(), (method, request, answer)
    assert belongings(Client(shared, "rail")) == before
    next_batch = {"clientId": "anyone", "sequence": 2}
    Client(shared, "rail").do("SendEvent", instanceId=IDS[2], event="ping", batchId=next_batch)

    never_served = set(methods()) - {method for method, _, got in answers if "error" not in got}
    for_the_operator = {"Backup", "AdvanceClock", "AcceptClock"}
    assert never_served == for_the_operator | (
        {"StreamCommands"} if client is HttpClient else set()
    )
    assert {got["error"] for method, _, got in answers if method in for_the_operator} == {DENIED}


def test_without_a_scope_the_same_walk_does_find_the_other_team(start):
    shared, alone, snapshot = twins(start)
    walks = [walk(Client(server, "operator"), snapshot) for server in [shared, alone]]
    differing = {one[0] for one, other in zip(*walks, strict=True) if one != other}
    assert set(methods()) - differing == {"GetCaller", "GetCluster", "AdvanceClock", "AcceptClock"}
    telling = {method for method, request, answer in walks[0] if traces_of_rail(request, answer)}
    assert telling > {"ListInstances", "GetDefinition", "ExportInstances", "Backup"}


@pytest.mark.parametrize("client", [Client, HttpClient], ids=["grpc", "http"])
def test_a_live_watch_gets_only_its_teams_changes(start, client):
    roads, rail, _ = with_both_teams(start())
    ids = ["eu/rail/shared", "eu/roads/shared"]
    filters = [{}, {"ids": ids}, {"idPrefix": "eu/"}, {"definition": "light"}, {"task": "Repair"}]
    with contextlib.ExitStack() as stack:
        watcher = client(roads.server, "roads")
        streams = [watcher.stream("WatchInstances", {"filter": one}) for one in filters]
        for stream in streams:
            assert "resumeToken" in next(stack.enter_context(contextlib.closing(stream)))
        rail.send(ids[0], "ping")
        roads.send(ids[1], "ping")
        for stream in streams:
            changes = next(message["changes"] for message in stream if "changes" in message)
            assert [change["instanceId"] for change in changes] == ids[1:]


def test_statistics_count_the_scope_and_withhold_what_a_shared_definition_adds_up(start):
    roads, _, operator = with_both_teams(start())
    own, shared = roads.do("GetStats")["definitions"]
    assert (own["name"], own["events"]["applied"]) == ("crossing-a", "2")
    assert shared["byStatus"]["running"] == "2" and shared["countersWithheld"]
    assert not {"events", "transitions"} & set(shared)
    (whole,) = operator.do("GetStats", definition="light")["definitions"]
    assert whole["byStatus"]["running"] == "4" and whole["transitions"]


def test_an_instance_sends_and_spawns_only_within_its_scope_also_after_a_restart(start, tmp_path):
    roads, rail, operator = with_both_teams(start(store=tmp_path / "store"))
    before = belongings(rail)
    assert operator.create("rail-yard", "eu/roads/foreign") == ["OK"]
    # The operator put `light`, and roads put the other.
    for life, sender in enumerate(["eu/roads/own", "eu/roads/shared"] * 2):
        if life == 2:
            roads.server.crash_and_restart()
        for to in ["eu/rail/shared", "eu/rail/none", "eu/roads/foreign"]:
            assert roads.hears(sender, "relay", to=to) == "forbidden"
        assert roads.hears(sender, "relay", to="eu/roads/none") == "not-found"
        for definition, to, reason in [
            ("light", "eu/rail/child", "forbidden"),
            ("light", "eu/rail/shared", "forbidden"),
            ("rail-yard", "eu/roads/child", "forbidden"),
            ("crossing-s", "eu/roads/child", "not-found"),
        ]:
            assert roads.hears(sender, "breed", definition=definition, to=to) == reason
        assert "crossings" not in str(roads.do("ReadHistory", instanceId=sender))
        child = f"eu/roads/child-{life}"
        roads.send(sender, "breed", definition="light", to=child)
        roads.send(sender, "relay", to=child)
        wait_for(lambda id=child: roads.code("GetInstance", instanceId=id) == "OK", child)
        roads.await_variables(child, "pings == 1")
    assert belongings(rail) == before
    assert (
        'refused a message from "eu/roads/own" to "eu/rail/shared"' in roads.server.process.stderr
    )

    assert operator.create("light", "free") == ["OK"]
    operator.send("free", "relay", to="eu/rail/shared")
    rail.await_variables("eu/rail/shared", "pings == 1")


def test_a_definition_keeps_its_authors_bounds_when_the_token_is_gone(start, tmp_path):
    roads, _, operator = with_both_teams(start(store=tmp_path / "store"))
    write_tokens(tmp_path / "tokens", {"operator": "admin"})
    assert reload(roads.server) == "reloaded the tokens"
    assert operator.hears("eu/roads/own", "relay", to="eu/rail/own") == "forbidden"
    roads.server.crash_and_restart()
    assert operator.hears("eu/roads/own", "relay", to="eu/rail/own") == "forbidden"
    operator.send("eu/roads/shared", "relay", to="eu/rail/own")
    operator.await_variables("eu/rail/own", "pings == 1")


def test_neither_a_held_message_nor_a_new_one_reaches_a_team_that_takes_the_id(start, tmp_path):
    more = {"left": "write definitions=crossing-a", "right": "write definitions=rail-yard"}
    server = start(store=tmp_path / "store", **more)
    left, right, operator = (Client(server, name) for name in [*more, "operator"])
    operator.put("crossing-a")
    operator.put("rail-yard")
    left.create("crossing-a", "sender", "door")
    left.apply({"instanceId": "door", **control("PAUSE")})
    left.send("sender", "relay", to="door")
    wait_for(lambda: 'held_messages{definition="crossing-a"} 1' in server.metrics(), "the message")
    server.crash_and_restart()
    left.apply({"instanceId": "door", **control("DELETE")})
    right.create("rail-yard", "door")
    assert left.await_variables("sender", "heard.length > 0")["heard"] == ["not-found"]
    assert left.hears("sender", "relay", to="door") == "forbidden"
    assert right.await_variables("door", "true")["pings"] == 0


def test_a_scope_without_ids_learns_only_that_an_id_is_taken(start):
    server = start(left="write definitions=crossing-a", right="write definitions=rail-yard")
    left, right, operator = (Client(server, name) for name in ["left", "right", "operator"])
    operator.put("crossing-a")
    operator.put("rail-yard", "rail")
    right.create("rail-yard", "door")
    work = {"instanceId": "door", "event": "work", "requestId": "once"}
    right.do("SendEvent", **work)
    for method in ["GetInstance", "ReadHistory", "ExplainChange", "WaitInstance"]:
        assert left.call(method, {"instanceId": "door"}) == {
            "error": DENIED,
            "message": 'the id "door" is taken by an instance outside this token\'s scope',
        }
    assert left.create("crossing-a", "door") == [DENIED]

    right.apply({"instanceId": "door", **control("DELETE")})
    assert left.code("ReadHistory", instanceId="door") == "NOT_FOUND"
    assert left.apply({"instanceId": "door", **control("DELETE", purge=True)}) == [DENIED]
    assert left.create("crossing-a", "door") == ["OK"]
    assert left.code("SendEvent", **work) == "INVALID_ARGUMENT"
    changes = left.do("ReadHistory", instanceId="door")["changes"]
    assert {change["definition"] for change in changes} == {"crossing-a"}


def test_a_scoped_admin_rolls_out_and_deletes_only_its_own_definitions(start):
    roads, rail, operator = with_both_teams(start(by_id="admin ids=eu/roads/"))
    by_id = Client(roads.server, "by_id")
    promote, roll_back = ({"verdict": f"VERDICT_{word}"} for word in ["PROMOTE", "ROLL_BACK"])
    for client, name in [(roads, "rail-yard"), (rail, "crossing-a"), (by_id, "crossing-a")]:
        assert client.put(name, "other")["error"] == DENIED
        assert client.put(name, "other", canaryPercent=100)["error"] == DENIED
        assert client.code("FinishRollout", name=name, **promote) == DENIED
        assert client.code("FinishRollout", name=name, **roll_back) == DENIED
        assert client.code("DeleteDefinition", name=name) == DENIED
    named_inside = {"files": [{"path": "crossing-b.yaml", "text": "id: rail-yard"}]}
    assert roads.code("PutDefinition", **named_inside) == DENIED

    assert roads.do("FinishRollout", name="crossing-a", **promote)["definition"]["version"] == 2
    assert rail.do("FinishRollout", name="rail-yard", **roll_back)["definition"]["version"] == 1
    assert roads.put("crossing-b")["definition"]["version"] == 1
    operator.create("crossing-b", "elsewhere")
    assert "in use outside" in roads.call("DeleteDefinition", {"name": "crossing-b"})["message"]
    operator.apply({"instanceId": "elsewhere", **control("DELETE")})
    roads.do("DeleteDefinition", name="crossing-b")


def test_the_command_line_works_within_a_scope(start, tmp_path):
    roads, rail, _ = with_both_teams(start())
    before = belongings(rail)
    (tmp_path / "crossing-a.yaml").write_text(MACHINE.replace("OWN", "roads") + "# Again.\n")

    def cli(*arguments, code=0):
        command = roads.server.cli_command(*arguments)
        said = run(*command, code=code, STATEHIVE_TOKEN=secret_of("roads"))
        return said.stdout + said.stderr

    cli("rollback", "crossing-a")
    cli("put", tmp_path / "crossing-a.yaml", "--canary", "100%", "--migrate")
    cli("promote", "crossing-a", "--migrate")
    assert roads.do("GetInstance", instanceId="eu/roads/own")["instance"]["version"] == 3
    assert "outside this token's scope" in cli("promote", "rail-yard", code=1)
    for command in ["list", "count", "definitions", "subscriptions", "cluster"]:
        assert "rail" not in cli(command)
    assert "(event work by roads)" in cli("history", "eu/roads/own")
    assert belongings(rail) == before


def test_a_subscription_keeps_the_scope_that_it_was_made_with(start):
    roads, _, operator = with_both_teams(start())
    operator.do("PutSubscription", subscription={"name": "all"})
    (own,) = roads.do("ListSubscriptions")["subscriptions"]
    scope = {"definitions": ["crossing-*", "light"], "idPrefixes": ["eu/roads/"]}
    assert own["subscription"]["scope"] == scope
    pulled = operator.do("PullChanges", subscription="roads-feed")["changes"]
    assert {change["instanceId"].split("/")[1] for change in pulled} == {"roads"}
    roads.do("PutSubscription", subscription={"name": "roads-feed"})
    assert roads.code("PutSubscription", subscription={"name": "rail-feed"}) == DENIED
    assert roads.code("PullChanges", subscription="all") == "NOT_FOUND"
    operator.do("PutSubscription", subscription={"name": "gift", "scope": scope})
    roads.do("PullChanges", subscription="gift")
