"""The same random play on a server and in process, and `statehive export` and `import`."""

import json
import random
from collections import defaultdict
from pathlib import Path

import grpc
import pytest
from c_library import World
from google.protobuf.json_format import MessageToDict

MACHINES = Path(__file__).parent / "machines"
DEFINITIONS = ["scout", "hound", "gate"]
IDS = [f"{definition}-{number}" for definition in DEFINITIONS for number in range(4)]
PAUSE, RESUME, RESTART, DELETE = 1, 2, 4, 5


class Game:
    def __init__(self):
        self.world = World()
        for name in DEFINITIONS:
            self.world.load({f"{name}.yaml": (MACHINES / f"{name}.yaml").read_bytes()})
        self.create, self.send = self.world.create, self.world.send
        self.complete, self.tag, self.control = (
            self.world.complete,
            self.world.tag,
            self.world.control,
        )

    def frame(self, microseconds, columns):
        ids = {self.world.find(id).value: id for id in IDS}
        changes = defaultdict(list)
        for out in self.world.frame(microseconds, IDS, **columns):
            if out.kind in ("action", "started"):
                changes[ids[out.instance], out.kind].append(
                    (out.name, json.loads(out.text or "{}"))
                )
            elif out.kind in ("entered", "exited", "cancelled"):
                changes[ids[out.instance], out.kind].append(out.kind == "cancelled" or out.name)
        return changes

    def look(self, id):
        seen = self.world.describe(id)
        tasks = [(task["name"], task["id"]) for task in seen["tasks"]]
        return seen["status"], seen["states"], sorted(seen["tags"]), seen["variables"], tasks

    def leave(self):
        snapshot = self.world.export()
        self.world.control(IDS, DELETE)
        self.world.frame(0)
        return snapshot

    def arrive(self, snapshot):
        self.world.import_(snapshot)
        self.world.frame(0)


class OnServer:
    def __init__(self, server, pb):
        self.stub, self.pb = server.stub, pb
        self.start = {"from_oldest": True}

    def apply(self, ids, **command):
        commands = [self.pb.Command(instance_id=id, **command) for id in ids]
        results = self.stub.ApplyCommands(self.pb.ApplyCommandsRequest(commands=commands)).results
        return self.pb.Outcome.Name(results[0].outcome).removeprefix("OUTCOME_")

    def create(self, definition, id):
        return self.apply([id], create={"definition": definition})

    def send(self, id, name, data):
        event = self.pb.Event(name=name)
        event.data.update(json.loads(data))
        return self.apply([id], event=event)

    def complete(self, id, task, failed):
        return self.apply([id], complete_task={"task_id": task, "failed": failed})

    def tag(self, ids, tag, add):
        return self.apply(ids, change_tags={"add" if add else "remove": [tag]})

    def control(self, ids, operation):
        return self.apply(ids, control={"operation": operation})

    def frame(self, microseconds, columns):
        commands = [self.pb.Command(instance_id=id) for id in IDS]
        for at, command in enumerate(commands):
            command.set_variables.update({name: values[at] for name, values in columns.items()})
        self.stub.ApplyCommands(self.pb.ApplyCommandsRequest(commands=commands))
        self.stub.AdvanceClock(self.pb.AdvanceClockRequest(duration={"nanos": microseconds * 1000}))
        return self.changes()

    def changes(self):
        changes = defaultdict(list)
        request = self.pb.WatchInstancesRequest(stop_when_caught_up=True, **self.start)
        for response in self.stub.WatchInstances(request):
            self.start = {"resume_token": response.resume_token}
            for change in response.changes:
                for kind, items in {
                    "entered": change.entered,
                    "exited": change.exited,
                    "action": [(a.name, MessageToDict(a.params)) for a in change.actions],
                    "started": [(t.name, MessageToDict(t.input)) for t in change.started_tasks],
                    "cancelled": [True for _ in change.cancelled_task_ids],
                }.items():
                    if items:
                        changes[change.instance_id, kind].extend(items)
        return changes

    def look(self, id):
        seen = self.stub.GetInstance(self.pb.GetInstanceRequest(instance_id=id)).instance
        status = self.pb.RunStatus.Name(seen.status).removeprefix("RUN_STATUS_").lower()
        tasks = [(task.name, task.id) for task in seen.tasks]
        return status, list(seen.states), sorted(seen.tags), MessageToDict(seen.variables), tasks

    def leave(self):
        pieces = self.stub.ExportInstances(self.pb.ExportInstancesRequest())
        snapshot = b"".join(piece.data for piece in pieces)
        self.control(IDS, DELETE)
        return snapshot

    def arrive(self, snapshot):
        response = self.stub.ImportInstances(self.pb.ImportInstancesRequest(snapshot=snapshot))
        assert (response.imported, dict(response.errors)) == (len(IDS), {})
        self.changes()


def play_round(side, seed):
    """Gives all that can be seen of one round. Task ids are left out, as each side has its own."""
    dice = random.Random(seed)
    seen = []
    for id in dice.sample(IDS, 5):
        roll = dice.random()
        if roll < 0.3:
            data = json.dumps({"damage": dice.randint(1, 50)})
            seen.append(side.send(id, dice.choice(["hit", "heal", "what"]), data))
        elif roll < 0.55:
            seen.append(side.tag([id], dice.choice(["Poison", "Marked"]), dice.random() < 0.7))
        elif roll < 0.7:
            seen.append(side.control([id], dice.choice([PAUSE, RESUME, RESUME, RESUME, RESTART])))
        else:
            seen += [side.complete(id, task, dice.random() < 0.4) for _, task in side.look(id)[-1]]
    columns = {name: [dice.uniform(0, 35) for _ in IDS] for name in ["distance", "noise"]}
    seen.append(dict(side.frame(50_000 * dice.randint(1, 12), columns)))
    for id in IDS:
        *rest, tasks = side.look(id)
        seen.append((id, *rest, [name for name, _ in tasks]))
    return seen


@pytest.mark.parametrize("seed", range(3))
def test_random_play_gives_the_same_changes_wherever_the_instances_are(start_server, pb, seed):
    def on_a_server():
        return OnServer(start_server(clock="manual", definitions=MACHINES), pb)

    server, game = on_a_server(), Game()
    here, away = Game(), on_a_server()
    for side in (server, game, here):
        for id in IDS:
            assert side.create(id.split("-")[0], id) == "APPLIED"
    kinds = set()
    for number in range(60):
        expected = play_round(server, f"{seed}/{number}")
        assert play_round(game, f"{seed}/{number}") == expected
        assert play_round(here, f"{seed}/{number}") == expected
        kinds |= {kind for seen in expected if isinstance(seen, dict) for _, kind in seen}
        if number % 4 == seed:
            away.arrive(here.leave())
            here, away = away, here
    assert kinds == {"entered", "exited", "action", "started", "cancelled"}


def test_the_command_line_moves_a_players_instances_and_they_last(start_server, tmp_path):
    first = start_server(clock="manual", definitions=MACHINES)
    second = start_server(definitions=MACHINES, store=tmp_path / "store")
    for id in ["ada/1", "ada/2", "bob/1"]:
        first.cli("create", "scout", id, "--vars", '{"hp": 77}')
    file = tmp_path / "ada.snapshot"
    assert first.cli("export", file, "--id-prefix", "ada/").stdout == f"exported 2 to {file}\n"
    assert second.cli("import", file).stdout == "imported 2\n"
    second.crash_and_restart()
    assert second.count("--where", "hp == 77") == 2
    assert "imported" in second.cli("history", "ada/1").stdout

    second.cli("delete", "ada/2")
    again = second.cli("import", file, code=1)
    assert again.stdout == "imported 1\n"
    assert 'there is already an instance "ada/1"' in again.stderr


def test_a_snapshot_larger_than_a_request_goes_in_and_out(start_server, tmp_path):
    source = "{id: bulky, context: {text: ''}}"
    (tmp_path / "bulky.yaml").write_text(source)
    world = World()
    world.load({"bulky.yaml": source.encode()})
    for number in range(6000):
        world.create("bulky", str(number), json.dumps({"text": f"{number:03000}"}))
    (file := tmp_path / "all.snapshot").write_bytes(world.export())
    assert file.stat().st_size > 16 << 20
    server = start_server()
    assert "put it first" in server.cli("import", file, code=1).stderr
    server.cli("put", tmp_path / "bulky.yaml")
    assert server.cli_json("import", file) == {"imported": "6000"}
    server.cli("export", file)
    world.control([str(number) for number in range(6000)], DELETE)
    world.import_(file.read_bytes())
    assert all(int(world.describe(str(n))["variables"]["text"]) == n for n in range(6000))


def test_a_server_refuses_a_damaged_snapshot_and_a_mistaken_filter(start_server, pb, tmp_path):
    server = start_server(definitions=MACHINES)
    sample = (MACHINES.parent / "format-1.snapshot").read_bytes()
    with pytest.raises(grpc.RpcError) as refused:
        server.stub.ImportInstances(pb.ImportInstancesRequest(snapshot=sample[:-1]))
    assert refused.value.code() == grpc.StatusCode.DATA_LOSS
    assert server.count() == 0
    assert server.stub.ImportInstances(pb.ImportInstancesRequest(snapshot=sample)).imported == 9
    assert "fihgting" in server.cli("export", tmp_path / "x", "--state", "fihgting", code=1).stderr
    assert not (tmp_path / "x").exists()
