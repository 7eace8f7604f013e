"""Completion, typed into real shells on a terminal, and the hints for mistyped words."""

import os
import pty
import re
import select
import subprocess

import pytest

from harness import BIN, PATIENCE_SECONDS, require_tool, run, wait_for

STATEHIVE = BIN / "statehive"
# How each starts with no user's settings, loads the script, and makes `statehive` record its words.
SHELLS = {
    "bash": (["--norc"], "source ./script; statehive() { printf '%s|' \"$@\" >typed; }"),
    "zsh": (
        ["-f"],
        "autoload compinit; compinit -Du; source ./script; "
        "statehive() { printf '%s|' \"$@\" >typed }",
    ),
    "fish": (
        ["--no-config"],
        "source ./script; function statehive; printf '%s|' $argv >typed; end",
    ),
}
CASES = {
    "vali\t": "validate|",
    "--json defin\tsh\t": "--json|definitions|show|",
    "--server list valid\t": "--server|list|validate|",
    "--server=a:1 valid\t": "--server=a:1|validate|",
    "test --requ\t": "test|--require-coverage|",
    "broadcast event e --with-t\t": "broadcast|event|e|--with-tag|",
    "completion z\t": "completion|zsh|",
    "validate my\t": "validate|my door.yaml|",
    "test x --junit my\t": "test|x|--junit|my door.yaml|",
    "graph my\t--format sv\t": "graph|my door.yaml|--format|svg|",
    "get my\t": "get|my|",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_flags_choices_and_files(tmp_path, shell):
    flags, setup = SHELLS[shell]
    (tmp_path / "script").write_text(run(STATEHIVE, "completion", shell).stdout)
    (tmp_path / "my door.yaml").touch()
    typed = tmp_path / "typed"
    terminal, device = pty.openpty()
    process = subprocess.Popen(
        ["setsid", "--ctty", require_tool(shell), *flags, "-i"],
        stdin=device,
        stdout=device,
        stderr=device,
        cwd=tmp_path,
        env={"PATH": os.environ["PATH"], "HOME": str(tmp_path), "TERM": "xterm"},
    )

    def enter(line):
        def recorded():
            while select.select([terminal], [], [], 0)[0]:
                os.read(terminal, 4096)
            return typed.exists() and typed.read_text()

        typed.unlink(missing_ok=True)
        os.write(terminal, f"{line}\n".encode())
        return wait_for(recorded, line)

    try:
        enter(f"{setup}; statehive ready")
        assert {keys: enter(f"statehive {keys}") for keys in CASES} == CASES
    finally:
        process.kill()
        process.wait(PATIENCE_SECONDS)
        os.close(terminal)
        os.close(device)


def test_the_script_has_every_command_of_the_help():
    commands = re.findall(r"^  ([a-z]+)  ", run(STATEHIVE, "--help").stdout, re.MULTILINE)
    script = run(STATEHIVE, "completion", "bash").stdout
    assert len(commands) > 25
    assert [command for command in commands if f"'./{command} -')" not in script] == []


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("valdate x.yaml", 'no command "valdate"; did you mean "validate"?'),
        ("--json frobnicate", 'no command "frobnicate"\n'),
        ("definitions shwo x", 'no command "shwo"; did you mean "show"?'),
        ("list --defintion=x", 'no flag "--defintion"; did you mean "--definition"?'),
        ("get a b", "not expected: b"),
        ("completion csh", "{bash,zsh,fish}"),
    ],
)
def test_a_wrong_word_is_named(words, complaint):
    assert complaint in run(STATEHIVE, *words.split(), code=2).stderr
