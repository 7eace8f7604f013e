"""A scope holds whichever node takes the call, and whichever has the instance, and nodes reload."""

import shutil

import pytest
from cluster_harness import free_port

from harness import MACHINES, wait_for
from scope_walk import belongings, traces_of_rail, walk
from teams import (
    TOKENS,
    Client,
    control,
    make_certificate,
    move_in,
    reload,
    secret_of,
    write_tokens,
)

MANY = 40  # Enough ids for each node to have some.


@pytest.fixture
def cluster(start_cluster, tmp_path):
    tokens = write_tokens(tmp_path / "tokens", TOKENS | {"few": "write ids=few/ instances=30"})
    started = start_cluster(0, tokens=tokens, lease="20s")
    started.metadata = [("authorization", f"Bearer {secret_of('operator')}")]
    for _ in range(2):
        started.add_node()
    started.await_balance()
    assert "error" not in Client(started.servers[0], "operator").put("light")
    return started


def test_no_node_tells_one_team_of_the_other_or_lets_it_reach_there(cluster):
    one, two = cluster.servers
    roads, rail = Client(one, "roads"), Client(two, "rail")
    move_in(roads, "roads", "crossing-a")
    move_in(rail, "rail", "rail-yard", "crossings")
    theirs = [f"eu/rail/n{number}" for number in range(MANY)]
    assert set(rail.create("light", *theirs)) == {"OK"}
    before = belongings(rail)

    for client in [roads, Client(two, "roads")]:
        pings = [{"instanceId": one, "event": {"name": "ping"}} for one in theirs]
        assert set(client.apply(*pings)) == {"PERMISSION_DENIED"}
        assert client.do("CountInstances")["total"] == "3"
        _, light = client.do("GetStats")["definitions"]
        assert light["byStatus"]["running"] == "2" and "events" not in light
    for event in ["relay", "breed"]:
        roads.apply(
            *(
                {
                    "instanceId": "eu/roads/own",
                    "event": {"name": event, "data": {"to": to, "definition": "light"}},
                }
                for to in theirs
            )
        )
    heard = roads.await_variables("eu/roads/own", f"heard.length == {2 * MANY}")["heard"]
    assert set(heard) == {"forbidden"}
    assert belongings(rail) == before


def test_every_rpc_keeps_to_the_scope_and_records_the_caller_through_any_node(cluster):
    one, two = cluster.servers
    move_in(Client(one, "roads"), "roads", "crossing-a")
    rail = Client(two, "rail")
    move_in(rail, "rail", "rail-yard", "crossings")
    ids = [f"eu/rail/{number}" for number in range(MANY)]
    rail.create("rail-yard", *ids)
    before = belongings(rail)
    assert {change["cause"]["caller"] for change in before[0]["changes"]} == {"rail"}
    for method, request, answer in walk(Client(one, "roads"), rail.do("ExportInstances")["data"]):
        assert traces_of_rail(request, answer) == set(), (method, request, answer)
    assert belongings(rail) == before


def test_a_limit_on_instances_counts_those_of_all_nodes(cluster):
    Client(cluster.servers[0], "operator").create("light", *(f"few/{n}" for n in range(30)))
    few = Client(cluster.servers[1], "few")
    ids = [f"few/more-{number}" for number in range(MANY)]
    deletions = [{"instanceId": one, **control("DELETE")} for one in ids]

    def refuses_all():
        codes = few.create("light", *ids)
        few.apply(*deletions)
        return set(codes) == {"RESOURCE_EXHAUSTED"}

    wait_for(refuses_all, "the nodes to hear of each other's instances")
    few.do("BroadcastCommand", filter={"idPrefix": "few/"}, command=control("DELETE"))
    wait_for(lambda: few.create("light", "few/again") == ["OK"], "room")


def test_after_a_reload_a_node_meets_others_with_its_new_certificate(
    postgres, start_server, tmp_path
):
    certificate, key = make_certificate(tmp_path, "old")
    flags = {"tls_cert": certificate, "tls_key": key, "tls_client_ca": certificate}

    def start_node():
        listen = f"127.0.0.1:{free_port()}"
        return start_server(store=postgres.url, listen=listen, definitions=MACHINES, **flags)

    first = start_node()
    for new, old in zip(make_certificate(tmp_path, "new"), [certificate, key], strict=True):
        shutil.copy(new, old)
    assert reload(first, "certificates") == "reloaded the certificates"
    second = start_node()
    second.process.await_log("serves 32")
    tls = ["--ca", certificate, "--client-cert", certificate, "--client-key", key]
    for prefix, node in [("a", first), ("b", second)]:
        node.cli(*tls, "create", "light", prefix, "--count", MANY)
    assert first.count(*tls) == 2 * MANY
