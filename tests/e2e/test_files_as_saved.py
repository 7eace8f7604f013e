"""Files as editors and other systems save them give the same result as clean ones, or a message
that names the cause; and what users write stays text wherever it is shown."""

import json
import re

import pytest

import harness

CLI = harness.BIN / "statehive"
SAMPLES = {
    "door.yaml": "id: door\ninitial: é\nstates:\n  é:\n    after: {50 s: b}\n  b: {}\n",
    "door.json": json.dumps(
        {"id": "door", "initial": "é", "states": {"é": {"after": {"50 s": "b"}}, "b": {}}},
        indent="\t",
        ensure_ascii=False,
    ),
    "door.scxml": "<scxml name='door'>\n<state id='é'/>\n<state id='b'/>\n</scxml>\n",
    "door.xml": "<root>\n<BehaviorTree ID='door'>\n<Open name='é'/>\n</BehaviorTree>\n</root>\n",
}
# The file's name and bytes.
SAVED = {
    "CRLF": lambda name, text: (name, text.replace("\n", "\r\n").encode()),
    "BOM": lambda name, text: (name, text.encode("utf-8-sig")),
    "UTF-16": lambda name, text: (name, text.replace("\n", "\r\n").encode("utf-16")),
    "UTF-16BE": lambda name, text: (name, ("\ufeff" + text).encode("utf-16-be")),
    "upper-case suffix": lambda name, text: ("door" + name[4:].upper(), text.encode()),
    "odd folder": lambda name, text: (f'it\'s "my" 🚪 v1.2/{name}', text.encode()),
}


def write(folder, name, data):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("sample", SAMPLES)
def test_validate_put_and_preloading_read_it_as_the_clean_file(start_server, tmp_path, sample, how):
    clean = write(tmp_path / "clean", sample, SAMPLES[sample].encode())
    expected = json.loads(harness.run(CLI, "validate", clean, "--json").stdout)["definition"]
    path = write(tmp_path / "saved", *SAVED[how](sample, SAMPLES[sample]))
    if sample.endswith(".json") and how.startswith("UTF-16"):
        assert "save JSON as UTF-8" in harness.run(CLI, "validate", path, code=1).stderr
        return
    assert json.loads(harness.run(CLI, "validate", path, "--json").stdout)["definition"] == expected
    server = start_server(definitions=path.parent)
    assert expected["name"] in server.cli("definitions").stdout
    assert server.cli_json("put", path)["definition"] == expected


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "```yaml\nid: a\n```\n", "remove Markdown's"),
        ("a.json", '```json\n{"id": "a"}\n```\n', "remove Markdown's"),
        ("a.yaml", "id: a\ninitial:\u00a0b\nstates: {b: {}}\n", "no-break space"),
        ("a.yaml", "initial:\u00a0b\nstates: {b: {}}\n", "no-break space"),
        ("a.json", "{“id”: “a”}", "curly quotes"),
        ("a.yaml", "states:\n\ta: {}\n", "indent with spaces"),
        ("a.scxml", "", "the file is empty"),
        ("a.xml", "", "the file is empty"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, name, text, cause):
    path = write(tmp_path, name, text.encode())
    assert cause in harness.run(CLI, "validate", path, code=1).stderr


def test_run_takes_commands_with_a_bom_and_crlf(tmp_path):
    path = write(tmp_path, "door.yaml", SAMPLES["door.yaml"].encode())
    clean = harness.run(CLI, "run", path, stdin="advance 50s\n").stdout
    assert "b" in clean.splitlines()[-1].split()
    assert harness.run(CLI, "run", path, stdin="\ufeffadvance 50 s \r\n\r\n").stdout == clean


@pytest.mark.parametrize(
    "mangle",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.decode("latin-1").encode("utf-16"),
        lambda data: data[:-1],
        lambda data: b"",
    ],
    ids=["CRLF", "UTF-16", "cut short", "empty"],
)
def test_a_backup_that_was_treated_as_text_is_refused(server, tmp_path, mangle):
    backup = tmp_path / "backup"
    server.cli("backup", backup)
    backup.write_bytes(mangle(backup.read_bytes()))
    command = harness.server_command(store=tmp_path / "store", restore=backup)
    assert re.search(
        "not a file made by|damaged or cut short", harness.run(*command, code=1).stderr
    )


# It would clear a terminal, forge a line of a log or a series, and reverse the text after it.
NASTY = "a b.c\"\\'😀\x1b[2J\x9b\r\nstatehive_forged 1\n\u202e"
DISTURBING = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]|^statehive_forged", re.M)


def nasty_definition(folder):
    state = {
        "tags": [NASTY],
        "entry": [NASTY],
        "invoke": {"src": NASTY},
        "on": {NASTY: "other"},
        "initial": NASTY,  # It has no effect, which gets a warning.
    }
    states = {NASTY: state, "other": {}}
    machine = {"id": NASTY, "context": {NASTY: NASTY}, "initial": NASTY, "states": states}
    return write(folder, "nasty.json", json.dumps(machine).encode())


def test_names_stay_text_in_terminals_logs_and_metrics(start_server, tmp_path):
    path = nasty_definition(tmp_path / "definitions")
    server = start_server(definitions=path.parent, clock="manual", track=NASTY + ".")
    instance = NASTY + "."
    commands = [
        ["put", path],
        ["definitions"],
        ["create", NASTY, instance],
        ["get", instance],
        ["send", instance, NASTY + "?", json.dumps({NASTY: NASTY})],
        ["list"],
        ["count"],
        ["pause", instance, "--reason", NASTY],
        ["resume", instance],
        ["history", instance],
        ["get", NASTY + "?"],
    ]
    results = [server.cli(*command, code=None) for command in commands]
    results += [harness.run(CLI, "validate", path), harness.run(CLI, "run", path, "--explain")]
    for result in results:
        shown = result.stdout + result.stderr
        assert "😀" in shown and not DISTURBING.search(shown), (result.args, shown)
    assert "😀" in server.process.stderr and not DISTURBING.search(server.process.stderr)

    server.cli("send", instance, NASTY)
    metrics = server.metrics()
    label = NASTY.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    assert f'statehive_instances{{definition="{label}",status="running"}} 1' in metrics
    assert f'statehive_tracked_state{{instance_id="{label}."' in metrics
    assert "\nstatehive_forged" not in metrics


def test_a_files_name_cannot_write_to_the_log(tmp_path):
    write(tmp_path, "a\x1b[2J\nstatehive_forged.yaml", b"context: {}")
    log = harness.run(*harness.server_command(definitions=tmp_path), code=1).stderr
    assert "rename the file" in log and not DISTURBING.search(log)
