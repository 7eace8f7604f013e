"""What filters, changes, resumed tasks and migrations tell a client, in the awkward cases."""

import pytest


@pytest.fixture
def put(server, tmp_path):
    def put_text(text):
        (tmp_path / "machine.yaml").write_text(text)
        server.cli("put", tmp_path / "machine.yaml")

    return put_text


@pytest.fixture
def lamps(server, put):
    """Three lamps. The bulb of "broken" is null."""
    put("{id: lamp, context: {bulb: {watts: 60}, log: ''}, on: {dim: {do: bulb = null}, ping: {}}}")
    for name in ["first", "broken", "last"]:
        server.cli("create", "lamp", name)
    server.cli("send", "broken", "dim")
    return server


@pytest.mark.parametrize("command", [["list"], ["count"], ["broadcast", "pause"]], ids=str)
def test_an_instance_on_which_where_fails_is_named_and_the_rest_are_served(lamps, command):
    result = lamps.cli(*command, "--where", "bulb.watts > 40", code=1)
    assert 'broken: `where` failed: in "bulb.watts > 40": cannot read' in (
        result.stdout + result.stderr
    )
    expected = {"list": "last", "count": "total  2", "broadcast": "2 of 3 applied"}
    assert expected[command[0]] in result.stdout
    lamps.cli(*command, "--where", "bulb?.watts > 40")


def test_a_watch_reports_such_a_change_and_goes_on(lamps):
    lamps.cli("set", "last", '{"log": "%s needle"}' % ("hay " * 25_000))
    lamps.cli("set", "first", '{"log": "needle"}')
    watch = ["watch", "--from-oldest", "--stop-when-caught-up", "--where"]
    found = lamps.cli_lines(*watch, "log.includes('needle')")
    assert [change["instanceId"] for change in found] == ["last", "first"]

    result = lamps.cli(*watch, "bulb.watts > 40", "--json", code=1)
    assert "broken: `where` failed" in result.stderr
    assert '"needle"' in result.stdout


def test_a_resume_publishes_the_unclaimed_tasks_again(server, put):
    put("{id: oven, invoke: [{src: Heat, onDone: {}}, {src: Fan, onDone: {}}]}")
    server.cli("create", "oven", "o")
    server.cli("claim", "o", "Fan", "--worker", "w")
    server.cli("pause", "o")
    server.cli("resume", "o")
    started = server.cli_lines("history", "o")[-1]["startedTasks"]
    assert started == [{"id": "1", "name": "Heat", "attempt": 1, "firstId": "1"}]


def test_a_change_tells_of_stacks_and_renewals(server, put):
    put("{id: wall, tagRules: {Paint: {maxStacks: 3}, Wet: {duration: 1m}}}")
    server.cli("create", "wall", "w")
    for _ in range(2):
        server.cli("tag", "w", "+Paint", "+Wet")
        server.cli("advance", "10s")
    assert server.cli_lines("history", "w")[-1]["tagDetails"] == {
        "Paint": {"stacks": 2},
        "Wet": {"stacks": 1, "expireTime": "1970-01-01T00:01:10Z"},
    }
    assert "tagged: Paint x2, Wet until 1970-01-01T00:01:10" in server.cli("history", "w").stdout


def test_a_change_tells_how_each_task_ended(server, put):
    put("""
        id: baker
        stateTree:
          children:
            - name: bake
              tasks: [{task: Knead}]
              transitions: [{on: succeeded, target: next}]
            - {name: prove, tasks: [{name: rise, wait: 1s}]}
    """)
    server.cli("create", "baker", "b")
    server.cli("complete", "b", "Knead", "failure")
    server.cli("complete", "b", "Knead")
    server.cli("advance", "1s")
    changes = server.cli_lines("history", "b")[1:]
    assert [change["completedTasks"] for change in changes] == [
        [{"id": "1", "name": "Knead", "failed": True}],
        [{"id": "2", "name": "Knead"}],
        [{"name": "rise"}],
    ]
    assert changes[0]["cause"]["detail"].startswith("failed; no transition matched")


def test_a_move_in_one_region_names_no_other(server, put):
    put("""
        id: kiosk
        type: parallel
        states:
          screen: {initial: lit, states: {lit: {}}}
          paper: {initial: full, states: {full: {on: {print: empty}}, empty: {}}}
    """)
    server.cli("create", "kiosk", "k")
    assert "  paper.full -> paper.empty  (" in server.cli("send", "k", "print").stdout


def test_an_empty_new_path_drops_a_region(server, put):
    put("{id: desk, type: parallel, states: {kept: {}, gone: {}}}")
    server.cli("create", "desk", "d")
    put("{id: desk, type: parallel, states: {kept: {}}}")
    server.cli("migrate", "d", "--map", "gone=")
    assert server.cli_json("get", "d")["states"] == ["kept"]
