"""The recipes in docs/grpcurl.md."""

import os
import re

import pytest

from harness import BIN, ROOT, require_tool, run

TOKEN = "admin-0123456789abcdef"


def recipes():
    """The page's commands, each with what it shows. A command's later lines are indented."""
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/grpcurl.md").read_text(), re.S)
    return re.findall(r"^\$ (.*\n(?: .*\n)*)((?:[^$].*\n)*)", "".join(blocks), re.M)


@pytest.mark.parametrize("with_token", [False, True])
def test_each_grpcurl_recipe_prints_what_the_page_shows(start_server, tmp_path, with_token):
    require_tool("grpcurl")
    (tokens := tmp_path / "tokens").write_text(f"admin {TOKEN}\n")
    server = start_server(clock="manual", **{"tokens": tokens} if with_token else {})
    commands = [command for command, _ in recipes()]
    script = f"set -euo pipefail; cd '{ROOT}'\n" + "printf '\\0'\n".join(commands)
    printed = run(
        *["bash", "-c", script],
        PATH=f"{BIN}:{os.environ['PATH']}",
        TMPDIR=str(tmp_path),
        STATEHIVE_SERVER=server.address,
        **{"STATEHIVE_TOKEN": TOKEN} if with_token else {},
    ).stdout
    assert len(commands) > 20
    assert list(zip(commands, printed.split("\0"), strict=True)) == recipes()
