"""A canary goes to a stable share of the ids, until it is promoted or rolled back."""

import json
import re

import grpc
import pytest

from harness import run, server_command

COUNT = 400
GATE = """
id: gate
context: {lifts: 0}
initial: shut
states:
  shut: {on: {lift: {target: up, do: lifts += 1}}}
  up: {on: {drop: shut}}
"""
CHANGED = GATE.replace("+= 1", "+= 10")
RENAMED = GATE.replace("up", "raised")


class Gates:
    def __init__(self, server, folder):
        self.server, self._file = server, folder / "gate.yaml"
        self.put(GATE)

    def put(self, text, *flags, code=0):
        self._file.write_text(text)
        return self.server.cli("put", self._file, *flags, code=code)

    def create(self, prefix="g"):
        self.server.cli("create", "gate", prefix, "--count", COUNT)

    def on(self, version):
        """The ids of the instances on that version."""
        listed = self.server.cli_lines("list", "--definition", "gate", "--version", version)
        return {instance["id"] for instance in listed}

    def delete_all(self):
        self.server.cli("broadcast", "delete", "--definition", "gate")

    def roles(self):
        table = self.server.cli("definitions").stdout
        return re.findall(r"^gate +(\d+(?: \(.*\))?)", table, re.MULTILINE)


@pytest.fixture
def gates(start_server, tmp_path):
    return Gates(start_server(clock="manual", store=tmp_path / "store"), tmp_path)


def test_an_id_gets_the_same_version_however_its_instance_comes_about(gates, tmp_path, pb):
    server = gates.server
    gates.create()
    assert "gate v2 (canary, 25% of ids)" in gates.put(CHANGED, "--canary", "25%").stdout
    assert gates.on(2) == set()
    server.cli("migrate", "--definition", "gate")
    share = gates.on(2)
    assert 70 < len(share) < 130 and len(gates.on(1)) == COUNT - len(share)

    gates.delete_all()
    gates.create()
    assert gates.on(2) == share

    gates.delete_all()
    lift = {"event": {"name": "lift"}, "create_if_missing": {"definition": "gate"}}
    commands = [{"instance_id": f"g-{n}", **lift} for n in range(1, COUNT + 1)]
    server.stub.ApplyCommands(pb.ApplyCommandsRequest(commands=commands))
    assert gates.on(2) == share
    assert server.count("--where", "lifts == 10") == len(share)

    gates.delete_all()
    spawn_all = f"for (let n = 1; n <= {COUNT}; n++) spawn('gate', 'g-' + n)"
    (tmp_path / "yard.json").write_text(json.dumps({"entry": {"do": spawn_all}}))
    server.cli("put", tmp_path / "yard.json")
    server.cli("create", "yard", "yard")
    assert gates.on(2) == share


def test_the_ids_of_a_share_are_those_of_the_stored_format(gates):
    """If the hash changed, an upgrade in the middle of a rollout would pick other instances."""
    gates.put(CHANGED, "--canary", "1%")
    gates.create()
    assert gates.on(2) == {"g-39", "g-125", "g-265"}


def test_a_share_grows_and_shrinks_around_the_same_ids(gates):
    gates.create()
    shares = []
    for percent in ["0%", "5%", "50.5%", "100%", "5%"]:
        gates.put(CHANGED, "--canary", percent, "--migrate")
        shares.append(gates.on(2))
    none, few, half, everyone, few_again = shares
    assert set() == none < few < half < everyone and len(everyone) == COUNT
    assert few_again == few
    assert gates.roles() == ["1 (stable, 95% of ids)", "2 (canary, 5% of ids)"]


def test_a_named_version_overrides_the_share(gates):
    gates.put(CHANGED, "--canary", "0%")
    gates.server.cli("create", "gate", "asked", "--version", 2)
    gates.server.cli("create", "gate", "moved")
    gates.server.cli("migrate", "moved", "--to-version", 2)
    assert gates.on(2) == {"asked", "moved"}


def test_a_rollout_leaves_older_instances_outside_its_share_alone(gates):
    gates.create()
    gates.put(GATE + "# 2")
    gates.put(CHANGED, "--canary", "25%", "--migrate")
    assert gates.on(2) == set() and len(gates.on(1)) == COUNT - len(gates.on(3)) < COUNT


def test_promote_gives_it_to_all(gates):
    gates.create()
    gates.put(CHANGED, "--canary", "25%", "--migrate")
    share = gates.on(2)
    assert (
        "is version 2, not 1" in gates.server.cli("promote", "gate", "--version", 1, code=1).stderr
    )
    gates.server.cli("promote", "gate")
    assert gates.on(2) == share and gates.roles() == ["1", "2"]
    gates.create("later")
    assert len(gates.on(2)) == len(share) + COUNT

    for verdict in ["promote", "rollback"]:
        assert "has no canary" in gates.server.cli(verdict, "gate", code=1).stderr
    gates.server.cli("promote", "gate", "--version", 2, "--migrate")
    assert gates.on(1) == set()


def test_rollback_moves_instances_back_and_names_those_that_cannot(gates):
    server = gates.server
    gates.create()
    gates.put(RENAMED, "--canary", "25%", "--migrate")
    stuck = min(gates.on(2))
    server.cli("send", stuck, "lift")

    refused = server.cli("rollback", "gate", code=1)
    assert f"{stuck}: " in refused.stdout and "raised" in refused.stdout
    assert "`statehive migrate --definition gate --version 2`" in refused.stderr
    gates.create("later")
    assert gates.on(2) == {stuck} and gates.roles() == ["1", "2 (withdrawn)"]

    server.cli("rollback", "gate", "--map", "raised=up")
    instance = server.cli_json("get", stuck)
    assert (instance["version"], instance["states"]) == (1, ["up"])
    assert instance["variables"] == {"lifts": 1}
    assert "has no canary" in server.cli("promote", "gate", code=1).stderr


def test_a_faulted_canary_is_rolled_back_and_resumed(gates):
    broken = GATE.replace("up: {on:", "up: {after: {1s: {do: lifts = lifts.a.b}}, on:")
    gates.put(broken, "--canary", "100%")
    gates.server.cli("send", "g", "lift", "--create-if-missing", "gate")
    gates.server.cli("advance", "2s")
    gates.server.cli("rollback", "gate")
    assert gates.server.count("--version", 1, "--definition", "gate", "--status", "faulted") == 1
    gates.server.cli("resume", "g")
    gates.server.cli("send", "g", "drop")


def test_a_canary_is_replaced_and_rollback_empties_both(gates):
    gates.create()
    gates.put(CHANGED, "--canary", "25%", "--migrate")
    gates.put(RENAMED, "--canary", "50%")
    gates.create("later")
    assert gates.roles() == ["1 (stable, 50% of ids)", "2 (withdrawn)", "3 (canary, 50% of ids)"]
    gates.server.cli("rollback", "gate", "--no-migrate")
    assert gates.on(2) and gates.on(3)
    gates.server.cli("rollback", "gate")
    assert len(gates.on(1)) == 2 * COUNT


def test_a_program_that_puts_at_every_start_neither_ends_a_trial_nor_undoes_a_rollback(gates):
    gates.put(CHANGED, "--canary", "5%")
    during = gates.roles()
    assert "stable version's files" in gates.put(GATE).stderr
    assert "canary's files" in gates.put(CHANGED).stderr
    for flags in [[], ["--dry-run"]]:
        assert "first promote it or roll it back" in gates.put(RENAMED, *flags, code=1).stderr
    gates.put(CHANGED, "--canary", "50%", "--dry-run")
    gates.put(RENAMED, "--canary", "50%", "--dry-run")
    assert gates.roles() == during

    gates.server.cli("rollback", "gate")
    assert "was withdrawn" in gates.put(CHANGED, code=1).stderr
    assert "gate v1" in gates.put(GATE).stdout
    assert "gate v3 (canary" in gates.put(CHANGED, "--canary", "5%").stdout


def test_no_delete_leaves_the_ids_without_a_version(gates):
    def delete(*flags, code=0):
        return gates.server.cli("definitions", "delete", "gate", *flags, code=code).stderr

    gates.put(CHANGED, "--canary", "5%")
    for version in [1, 2]:
        assert "is a canary" in delete("--version", version, code=1)
    gates.server.cli("rollback", "gate")
    assert "are withdrawn" in delete("--version", 1, code=1)
    delete("--version", 2)

    gates.put(CHANGED, "--canary", "5%")
    delete()
    assert "first cannot be a canary" in gates.put(GATE, "--canary", "5%", code=1).stderr
    gates.put(CHANGED)
    gates.server.crash_and_restart()
    assert gates.roles() == ["4"]


def test_a_rollout_and_its_end_outlast_a_crash_and_a_backup(gates, start_server, tmp_path):
    gates.create()
    gates.put(CHANGED, "--canary", "25%", "--migrate")
    share, roles = gates.on(2), gates.roles()
    gates.server.crash_and_restart()
    assert (gates.on(2), gates.roles()) == (share, roles)

    gates.server.cli("backup", tmp_path / "backup")
    run(*server_command(restore=tmp_path / "backup", store=tmp_path / "restored"))
    gates.server = start_server(clock="manual", store=tmp_path / "restored")
    gates.delete_all()
    gates.create()
    assert gates.on(2) == share

    gates.server.cli("rollback", "gate")
    gates.server.crash_and_restart()
    gates.create("later")
    assert gates.on(2) == set()

    gates.put(RENAMED, "--canary", "1%")
    gates.server.cli("promote", "gate")
    gates.server.crash_and_restart()
    gates.create("last")
    assert len(gates.on(3)) == COUNT


def test_the_definitions_folder_waits_for_a_rollout_and_undoes_no_rollback(start_server, tmp_path):
    (folder := tmp_path / "definitions").mkdir()
    gates = Gates(start_server(definitions=folder, store=tmp_path / "store"), tmp_path)

    def restart_with(text):
        (folder / "gate.yaml").write_text(text)
        gates.server.crash_and_restart()
        return gates.server.process.stderr

    gates.put(CHANGED, "--canary", "5%")
    during = gates.roles()
    assert "was not put" not in restart_with(GATE) + restart_with(CHANGED)
    assert "is a canary" in restart_with(RENAMED)
    assert gates.roles() == during
    gates.server.cli("rollback", "gate")
    assert "was withdrawn" in restart_with(CHANGED)
    restart_with(RENAMED)
    assert gates.roles() == ["1", "2 (withdrawn)", "3"]


def test_a_canary_shortens_no_history_until_it_is_promoted(gates):
    def revisions():
        return len(gates.server.cli_lines("history", "g"))

    gates.put(GATE + "retention: 400d")
    gates.server.cli("send", "g", "lift", "--create-if-missing", "gate")
    before = revisions()
    gates.put(GATE + "retention: 2d", "--canary", "0%")
    gates.server.cli("advance", "240h")
    gates.server.cli("send", "g", "drop")
    gates.server.crash_and_restart()
    assert revisions() == before + 1


def series(server, name):
    found = re.findall(rf"^statehive_{name}\{{(.*)\}} (\S+)$", server.metrics(), re.MULTILINE)
    return {tuple(re.findall(r'="(.*?)"', labels))[1:]: float(value) for labels, value in found}


def test_metrics_and_statistics_tell_the_versions_apart(gates, pb):
    server = gates.server
    gates.create()
    assert "statehive_version_" not in server.metrics()
    gates.put(GATE.replace("lift:", "raise:"), "--canary", "25%", "--migrate")
    server.cli("broadcast", "event", "lift", "--definition", "gate", code=1)
    tried = len(gates.on(2))

    def nonzero(name):
        return {labels: value for labels, value in series(server, name).items() if value}

    assert nonzero("version_share") == {("1",): 0.75, ("2",): 0.25}
    for name, of_stable, of_canary in [
        ("version_instances", "running", "running"),
        ("version_events_total", "applied", "unhandled"),
        ("version_state_instances", "up", "shut"),
    ]:
        assert nonzero(name) == {("1", of_stable): COUNT - tried, ("2", of_canary): tried}
    (stats,) = server.stub.GetStats(pb.GetStatsRequest(definition="gate")).definitions
    assert [(own.version, own.by_state["up"]) for own in stats.versions] == [
        (1, COUNT - tried),
        (2, 0),
    ]

    for number in range(3, 8):
        gates.put(f"{GATE}# {number}", "--canary", "5%")
    server.cli("rollback", "gate")
    assert series(server, "version_share") == {("1",): 1, ("5",): 0, ("6",): 0, ("7",): 0}
    assert series(server, "version_state_instances") == {}


@pytest.mark.parametrize(
    "flags",
    [
        *(["--canary", share] for share in ["5", "0.05", "101%", "-1%", "nan%", "%"]),
        ["--map", "a=b"],
        ["--dry-run", "--migrate"],
    ],
)
def test_wrong_flags_are_wrong_usage(server, flags):
    assert flags[0] in server.cli("put", "gate.yaml", *flags, code=2).stderr


def test_the_api_refuses_what_makes_no_sense_and_takes_a_retry(gates, pb):
    stub, files = gates.server.stub, [{"path": "gate.yaml", "text": CHANGED}]

    def finish(**request):
        return stub.FinishRollout(pb.FinishRolloutRequest(**{"name": "gate"} | request)).definition

    for percent in [-1, 100.1, float("nan"), float("inf")]:
        with pytest.raises(grpc.RpcError, match="from 0 to 100"):
            stub.PutDefinition(pb.PutDefinitionRequest(files=files, canary_percent=percent))
    for _ in range(2):
        put = stub.PutDefinition(pb.PutDefinitionRequest(files=files, canary_percent=0))
        assert put.definition.rollout == pb.Rollout(stable_version=1, canary_version=2)
    assert stub.GetDefinition(pb.GetDefinitionRequest(name="gate")).definition.version == 1

    with pytest.raises(grpc.RpcError, match="give the verdict"):
        finish()
    with pytest.raises(grpc.RpcError, match="NOT_FOUND"):
        finish(name="door", verdict="VERDICT_PROMOTE")
    for _ in range(2):
        assert finish(verdict="VERDICT_ROLL_BACK", canary_version=2).version == 1
    with pytest.raises(grpc.RpcError, match="FAILED_PRECONDITION"):
        finish(verdict="VERDICT_PROMOTE", canary_version=2)
