"""statehive-xstate, from the installed package, beside XState itself."""

import json
import os
import re
from pathlib import Path

import pytest
from installed import TYPESCRIPT_TOOLS

from harness import BIN, ROOT, run

SOURCES = Path(__file__).parent / "xstate"


@pytest.fixture
def convert(node_project, tmp_path):
    def command(source, *flags, code=0):
        program = node_project / "node_modules/.bin/statehive-xstate"
        return run(program, source, "--out", tmp_path / "out", *flags, code=code)

    return command


@pytest.mark.parametrize(("name", "version"), [("shop", 5), ("player", 4), ("oven", 4)])
def test_a_converted_machine_agrees_with_xstate_on_random_walks(
    convert, node_project, name, version
):
    source = SOURCES / f"{name}.ts"
    written = convert(source).stdout.splitlines()
    walk = ["node", node_project / "xstate_walk.mjs", TYPESCRIPT_TOOLS, version, source, *written]
    assert int(run(*walk, PATH=f"{BIN}:{os.environ['PATH']}", WALKS="10").stdout) > 300


def test_it_says_what_a_program_must_still_do(convert):
    assert re.findall(r"note: (.*)", convert(SOURCES / "shop.ts").stderr) == [
        'a worker must do the task "charge"',
        'a watcher must carry out the action "show"',
    ]


def test_spawned_machines_are_children_that_send_and_are_sent_to(convert, server):
    for file in convert(SOURCES / "team.ts").stdout.splitlines():
        server.cli("put", file)
    server.cli("create", "team", "t")
    for event, data in [("hire", {"name": "a"}), ("hire", {"name": "b"}), ("start", {"index": 1})]:
        server.cli("send", "t", event, json.dumps(data))
    team = server.cli_json("get", "t")
    assert team["variables"] == {"runners": ["t/a", "t/b"], "arrived": ["b"]}
    assert team["children"] == ["t/a", "t/b"]


def test_the_implementations_that_a_hook_gives_are_used(convert, tmp_path):
    (tmp_path / "view.ts").write_text(
        'import {assign, createMachine} from "xstate";\n'
        "const view = createMachine({context: {n: 0}, entry: 'count'});\n"
        "export const View = () => useMachine(view, {actions: {count: assign({n: 7})}});"
    )
    definition = convert(tmp_path / "view.ts", "--xstate", 4).stdout.strip()
    assert "n=7" in run(BIN / "statehive", "run", definition, stdin="").stdout


def test_an_event_for_a_task_is_published_for_its_worker(convert, tmp_path):
    (tmp_path / "chat.ts").write_text(
        'import {createMachine, forwardTo, sendTo} from "xstate";\n'
        "export const chat = createMachine({invoke: {id: 'socket', src: 'socket'}, on: {\n"
        "  say: {actions: forwardTo('socket')},\n"
        "  poke: {actions: sendTo('socket', {type: 'ping', n: 1})}}});"
    )
    converted = convert(tmp_path / "chat.ts")
    assert 'must take its events from the action "socket.send"' in converted.stderr
    commands = 'send say {"text": "hi"}\nsend poke'
    shown = run(BIN / "statehive", "run", converted.stdout.strip(), stdin=commands).stdout
    assert 'socket.send(data={text="hi"}, name="say")' in shown
    assert 'socket.send(data={n=1}, name="ping")' in shown


def test_what_cannot_be_translated_is_listed_by_line_and_does_not_load(convert):
    source = SOURCES / "gaps.ts"
    converted = convert(source, code=1)
    listed = dict(re.findall(r"gaps\.ts:(\d+): untranslated: (.*)", converted.stderr))
    lines = enumerate(source.read_text().splitlines(), 1)
    reasons = {str(n): line.split(" // ")[1] for n, line in lines if " // " in line}
    assert listed.keys() == reasons.keys()
    assert [n for n, reason in reasons.items() if reason not in listed[n]] == []
    refusal = run(BIN / "statehive", "validate", converted.stdout.strip(), code=1).stderr
    assert "UNTRANSLATED_LINE_" in refusal


def test_javascript_with_require_loads_once_its_gap_is_filled(convert, tmp_path):
    source = tmp_path / "lock.js"
    source.write_text(
        'const {createMachine} = require("xstate");\n'
        "module.exports = createMachine({initial: 'shut', states: {open: {},\n"
        "  shut: {on: {key: {guard: ({event}) => /^a/.test(event.code), target: 'open'}}}}})"
    )
    definition = convert(source, code=1).stdout.strip()
    filled = (
        Path(definition).read_text().replace("UNTRANSLATED_LINE_3", "event.data.code[0] == 'a'")
    )
    Path(definition).write_text(filled)
    command = [BIN / "statehive", "run", definition]
    assert "shut -> open" in run(*command, stdin='send key {"code": "ab"}').stdout


def test_the_source_is_not_run_and_may_be_saved_in_any_way(convert, tmp_path):
    clean = Path(convert(SOURCES / "player.ts").stdout.strip()).read_text()
    text = (SOURCES / "player.ts").read_text() + "throw new Error();\n"
    for encoding in ["utf-8-sig", "utf-16"]:
        source = tmp_path / "my player.ts"
        source.write_text(text, encoding=encoding, newline="\r\n")
        assert Path(convert(source, "--force").stdout.strip()).read_text() == clean


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "cannot read"),
        ("const a = 1;", "there is no call of XState's createMachine"),
        ("\nconst a = {;", r"machine\.ts:2: "),
    ],
)
def test_a_wrong_file_is_named(convert, tmp_path, text, complaint):
    if text is not None:
        (tmp_path / "machine.ts").write_text(text)
    assert re.search(complaint, convert(tmp_path / "machine.ts", code=2).stderr)


def test_a_definition_that_may_have_been_edited_is_not_replaced(convert):
    convert(SOURCES / "player.ts")
    assert "give --force" in convert(SOURCES / "player.ts", code=2).stderr


def test_the_server_has_every_name_that_the_converter_lets_through(node_project, tmp_path):
    subset = node_project / "node_modules/statehive/dist/xstate/subset.js"
    script = f"""const s = await import({json.dumps(str(subset))});
      const NONE = /^(Math.random|Date.now|pop|shift|reverse|trim|to[LUIJ]|get|valueOf)/;
      const TWO = /^(Math.pow|Math.atan2|replace)/;
      const plain = (name) => (NONE.test(name) ? "" : TWO.test(name) ? "1, 1" : "1");
      const argument = (name) => (s.CALLBACK_METHODS.has(name) ? "(a) => a" : plain(name));
      for (const name of s.FUNCTIONS) console.log(`x = ${{name}}(${{argument(name)}});`);
      for (const name of s.VALUES) console.log(`x = ${{name}};`);
      for (const name of s.METHODS) console.log(`x.${{name}}(${{argument(name)}});`);"""
    uses = run("node", "--input-type=module", "--eval", script).stdout
    (tmp_path / "all.json").write_text(json.dumps({"context": {"x": 0}, "on": {"e": {"do": uses}}}))
    run(BIN / "statehive", "validate", tmp_path / "all.json")


def test_the_example_of_the_page(convert, tmp_path):
    page = (ROOT / "docs/porting-xstate.md").read_text()
    source, definition = re.search(r"```ts\n(.*?)```.*?```yaml\n(.*?)```", page, re.S).groups()
    (tmp_path / "counter.ts").write_text(source)
    assert Path(convert(tmp_path / "counter.ts").stdout.strip()).read_text() == definition
