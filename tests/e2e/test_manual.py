"""The manual's commands are run as it shows them, its definitions are loaded, and its links lead
somewhere.

A `yaml` block that opens with a comment such as `# door.yaml` is saved as that file. In a `console`
block, the lines after a command are its output, in which `...` stands for any lines.
"""

import os
import re
import shlex

import pytest

from harness import BIN, EXAMPLES, ROOT, run

PAGES = sorted([ROOT / "README.md", *(ROOT / "docs").glob("*.md"), *EXAMPLES.rglob("README.md")])
PAGES = [page for page in PAGES if "node_modules" not in page.parts]
# tests/deploy runs the first two.
SET_UP = ("scripts/run", "scripts/test", "export PATH=")
TIME = r"\d{4}-\d\d-\d\dT[\d:.]+Z"


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def as_pattern(shown, any_time):
    lines = [
        r"(?:.*\n)*"
        if line == "..."
        else re.escape(re.sub(TIME, "\0", line) if any_time else line) + "\n"
        for line in shown.splitlines()
    ]
    return "".join(lines).replace("\0", TIME)


class Reader:
    """Follows a page in the current folder, with the programs on the path."""

    def __init__(self, spawn, start_server):
        self._spawn = spawn
        self._start_server = start_server
        self._variables = {"PATH": f"{BIN}:{os.environ['PATH']}"}
        self._real_clock = True
        self.commands = 0

    def start_server(self, **flags):
        self._variables["STATEHIVE_SERVER"] = self._start_server(**flags).address
        self._real_clock = flags.get("clock") != "manual"

    def save(self, text):
        name, continued = re.match(r"# (\S+\.yaml)(, continued)?\n", text).groups()
        with open(name, "a" if continued else "w") as file:
            file.write(text)
        check = ["test", name] if ".test." in name else ["validate", name, "--strict"]
        run(BIN / "statehive", *check)

    def type(self, command, shown):
        self.commands += 1
        command = command.replace("build/bin/", "")
        program, *words = shlex.split(command, comments=True)
        if program == "statehive-server":  # On free ports.
            flags = zip(words[:-1:2], words[1::2], strict=True)
            self.start_server(**{flag.removeprefix("--"): value for flag, value in flags})
        elif words[-1] == "&":
            self._spawn(BIN / program, *words[:-1], **self._variables)
        else:
            output = run("bash", "-o", "pipefail", "-c", command, **self._variables).stdout
            if shown:
                assert re.fullmatch(as_pattern(shown, self._real_clock), output), (command, output)

    def follow(self, page, first_blocks=None):
        for language, text in blocks(page)[:first_blocks]:
            if language == "yaml":
                self.save(text)
            elif language == "console":
                for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.MULTILINE):
                    self.type(command, shown)
            elif language == "sh":
                assert all(line.startswith(SET_UP) for line in text.splitlines()), text


@pytest.fixture
def reader(spawn, start_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "examples").symlink_to(EXAMPLES)
    return Reader(spawn, start_server)


def test_the_readme(reader):
    reader.start_server(definitions=EXAMPLES)  # As scripts/run does.
    reader.follow(ROOT / "README.md")
    assert reader.commands >= 3


def test_the_tutorial(reader):
    reader.follow(ROOT / "docs" / "tutorial.md")
    assert reader.commands >= 20


@pytest.mark.parametrize("name", ["history", "subscriptions"])
def test_a_page_on_what_the_server_keeps(reader, name):
    reader.follow(ROOT / "docs" / f"{name}.md")
    assert reader.commands >= 5


def test_the_rollout_that_opens_its_page(reader):
    reader.follow(ROOT / "docs/rollouts.md", first_blocks=2)
    assert reader.commands >= 5


def test_the_scenario_of_the_page_on_testing(reader):
    (text,) = [text for language, text in blocks(ROOT / "docs/testing.md") if language == "yaml"]
    reader.save(text)


@pytest.mark.parametrize(
    "name", ["definitions", "statecharts", "state-trees", "behavior-trees", "tags"]
)
def test_a_reference_page_opens_with_a_definition_that_loads(tmp_path, name):
    language, text = blocks(ROOT / "docs" / f"{name}.md")[0]
    (tmp_path / f"shown.{language}").write_text(text)
    run(BIN / "statehive", "validate", tmp_path / f"shown.{language}", "--strict")


@pytest.mark.parametrize(
    ("name", "first_blocks"),
    [
        ("behavior-trees", 2),
        ("child-machines", 3),
        ("definitions", 2),
        ("expressions", 2),
        ("limits", 2),
        ("scxml", 1),
        ("state-trees", 2),
        ("statecharts", 2),
        ("tags", 2),
        ("testing", 2),
        ("verifying", 2),
    ],
)
def test_the_example_that_opens_a_page_prints_what_it_shows(reader, name, first_blocks):
    reader.follow(ROOT / "docs" / f"{name}.md", first_blocks)
    assert reader.commands == 1


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page_and_the_page_on_the_cli_every_command():
    readme = (ROOT / "README.md").read_text()
    pages = [page.name for page in (ROOT / "docs").glob("*.md")]
    assert [page for page in pages if f"(docs/{page})" not in readme] == []
    reference = (ROOT / "docs" / "cli.md").read_text()
    commands = re.findall(r"^  ([a-z]+)  ", run(BIN / "statehive", "--help").stdout, re.MULTILINE)
    assert [name for name in commands if not re.search(rf"`{name}\b", reference)] == []
