"""The build's check of includes refuses each kind that points the wrong way."""

import subprocess

import pytest

from harness import ROOT


@pytest.mark.parametrize(
    ("file", "included", "is_allowed"),
    [
        ("engine/world/a.cc", '"engine/row/row.h"', True),
        ("engine/row/a.cc", '"engine/world/world.h"', False),
        ("engine/formats/native/a.cc", '"os/files.h"', False),
        ("engine/world/a.h", "<mutex>", False),
        ("engine/world/a.h", '"statehive/v1/statehive.pb.h"', False),
        ("server/journal/a.cc", "<mutex>", True),
        ("server/journal/a.cc", '"server/hive/hive.h"', False),
        ("client/cli/a.cc", '"server/store/store.h"', False),
        ("client/lib/a.cc", '"engine/world/world.h"', False),
        ("server/new_room/a.cc", "<string>", False),
    ],
)
def test_includes_point_one_way(tmp_path, file, included, is_allowed):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"#include {included}\n")
    command = ["cmake", "-P", ROOT / "cmake/check_includes.cmake"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (checked.returncode == 0) == is_allowed
    assert is_allowed or file in checked.stderr


def test_no_folder_is_a_heap():
    for top in ["engine", "embed", "os", "proto", "http", "server", "client"]:
        for folder in [ROOT / top, *(ROOT / top).glob("**/")]:
            sources = [path for path in folder.iterdir() if path.suffix in (".cc", ".h")]
            assert len(sources) <= 26, folder
