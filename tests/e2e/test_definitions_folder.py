"""--definitions goes by what the files hold, and the store keeps no absolute path."""

import pytest

from harness import EXAMPLES, MACHINES, run, server_command

LIGHT = (MACHINES / "light.yaml").read_text()


@pytest.fixture
def release(tmp_path):
    """release("r1", "41s") gives a folder with a light whose green lasts that long."""

    def make(name, green):
        (tmp_path / name).mkdir()
        (tmp_path / name / "light.yaml").write_text(LIGHT.replace("50s", green))
        return tmp_path / name

    return make


@pytest.fixture
def restart(start_server, tmp_path):
    running = []

    def start(folder, store="store"):
        if running:
            assert running.pop().process.stop() == 0
        running.append(start_server(definitions=folder, store=tmp_path / store))
        return running[-1]

    return start


def newest(server):
    shown = server.cli_json("definitions", "show", "light")
    return shown["definition"]["version"], shown["files"][0]["text"]


def test_going_back_to_an_earlier_folder_rolls_back(release, restart):
    first, second = release("r1", "41s"), release("r2", "42s")
    for version, folder in enumerate([first, second, first], start=1):
        assert newest(restart(folder)) == (version, (folder / "light.yaml").read_text())


def test_the_same_bytes_under_a_new_path_undo_no_hotfix(release, restart, tmp_path):
    server = restart(release("r1", "41s"))
    server.cli("put", release("hotfix", "9s") / "light.yaml")
    hotfix = newest(server)
    server = restart(release("moved", "41s"))
    assert newest(server) == hotfix
    assert "was not put" in server.process.stderr

    server.cli("definitions", "delete", "light", "--version", 1)
    server.cli("backup", tmp_path / "backup")
    run(*server_command(restore=tmp_path / "backup", store=tmp_path / "restored"))
    assert newest(restart(tmp_path / "r1", store="restored")) == hotfix
    assert newest(restart(release("r2", "42s"), store="restored"))[0] == 3


def test_a_folder_that_has_caught_up_with_a_hotfix_undoes_no_later_one(release, restart):
    server = restart(release("r1", "41s"))
    second = release("r2", "42s")
    server.cli("put", second / "light.yaml")
    server = restart(second)
    server.cli("put", release("hotfix", "9s") / "light.yaml")
    assert newest(restart(second))[0] == 3


def test_no_absolute_path_is_stored(release, restart, tmp_path, pb):
    server = restart(release("private", "41s"))
    server.cli("put", EXAMPLES / "courier/courier.yaml")
    windows = {"path": "C:\\Users\\private\\lamp.yaml", "text": LIGHT}
    server.stub.PutDefinition(pb.PutDefinitionRequest(name="lamp", files=[windows]))

    def paths(name):
        return sorted(f["path"] for f in server.cli_json("definitions", "show", name)["files"])

    assert paths("light") == ["light.yaml"]
    assert paths("lamp") == ["lamp.yaml"]
    assert paths("courier") == ["courier.yaml", "deliver.xml", "travel.xml"]
    server.cli("backup", tmp_path / "backup")
    stored = (tmp_path / "backup").read_bytes()
    assert b"private" not in stored and bytes(EXAMPLES) not in stored
    restart(tmp_path / "private").cli("create", "courier", "c")


def test_files_in_several_folders_still_find_each_other(server, tmp_path):
    for folder in ["game", "common"]:
        (tmp_path / folder).mkdir()
    (tmp_path / "common/part.yaml").write_text(LIGHT)
    for name, part in [("near", "../common/part.yaml"), ("far", tmp_path / "common/part.yaml")]:
        file = tmp_path / f"game/{name}.yaml"
        file.write_text(f"stateTree: {{children: [{{name: a, tasks: [{{file: {part}}}]}}]}}")
        server.cli("put", file)
        server.cli("create", name, name)
    files = server.cli_json("definitions", "show", "near")["files"]
    assert [file["path"] for file in files] == ["game/near.yaml", "common/part.yaml"]
