"""Programs in C, C++ and C# that are built outside the checkout, from the installed package."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import BIN, ROOT, require_tool, run

HERE = Path(__file__).parent
NO_GRPC = "-DCMAKE_DISABLE_FIND_PACKAGE_gRPC=ON"


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved once installed, so nothing in it can depend on where it was."""
    folder = tmp_path_factory.mktemp("installed")
    for part in ["runtime", "development"]:
        run("cmake", "--install", ROOT / "build", "--prefix", folder / "first", "--component", part)
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def consumer(tmp_path):
    return shutil.copytree(HERE / "consumer", tmp_path / "consumer")


def build(source, prefix, *flags):
    run(
        "cmake",
        "-GNinja",
        "-S",
        source,
        "-B",
        source / "build",
        f"-Dstatehive_ROOT={prefix}",
        *flags,
    )
    subprocess.run(["cmake", "--build", source / "build"], check=True)
    return source / "build"


def travel(program, folder, **variables):
    machines = sorted(HERE.glob("machines/*"))
    return run(program, HERE / "format-1.snapshot", folder / "out", *machines, **variables).stdout


def test_the_library_exports_what_its_header_declares_and_has_no_threads_or_io():
    def symbols(*flags):
        listed = run("nm", "--dynamic", *flags, BIN / "libstatehive.so").stdout
        return {line.split()[-1].split("@")[0] for line in listed.splitlines()}

    header = (ROOT / "embed/include/statehive.h").read_text()
    assert symbols("--defined-only") == set(re.findall(r" (statehive_\w+)\(", header))
    forbidden = r"pthread_create|thread.*start|^f?open(64)?$|fstream|filebuf|socket|clock_gettime"
    assert [name for name in symbols("--undefined-only") if re.search(forbidden, name)] == []
    assert not re.search("grpc|protobuf|rocksdb|libpq", run("ldd", BIN / "libstatehive.so").stdout)


@pytest.mark.parametrize("module", ["statehive", "statehive-static"])
def test_a_c99_program_builds_through_pkg_config(prefix, consumer, module):
    places = str(next(prefix.rglob("pkgconfig")))
    flags = run("pkg-config", "--cflags", "--libs", module, PKG_CONFIG_PATH=places).stdout.split()
    strict = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    run("cc", *strict, consumer / "traveller.c", *flags, "-o", consumer / "traveller")
    libraries = {} if "static" in module else {"LD_LIBRARY_PATH": str(Path(places).parent)}
    assert "wandering.north" in travel(consumer / "traveller", consumer, **libraries)


def test_the_manuals_program_prints_what_the_page_says(tmp_path):
    page = (ROOT / "docs/embedding.md").read_text()
    (tmp_path / "main.c").write_text(re.search(r"```c\n(.*?)```", page, re.DOTALL)[1])
    flags = [f"-I{ROOT}/embed/include", f"-L{BIN}", "-lstatehive", f"-Wl,-rpath,{BIN}"]
    run("cc", "-Wall", "-Werror", tmp_path / "main.c", *flags, "-o", tmp_path / "main")
    first, second = run(tmp_path / "main").stdout.splitlines()
    assert f"It prints `{first}` and `{second}`." in page


def test_the_static_form_and_the_world_need_no_grpc(prefix, consumer):
    built = build(consumer, prefix, NO_GRPC)
    assert "wandering.north" in travel(built / "traveller", consumer)
    assert run(built / "world").stdout == "b\n"


def test_a_csharp_program_runs_on_mono(prefix, consumer):
    wrapper = prefix / "share/statehive/csharp/Statehive.cs"
    run(
        require_tool("mcs"), "-warnaserror", consumer / "Tour.cs", wrapper, f"-out:{consumer}/t.exe"
    )
    libraries = str(next(prefix.rglob("libstatehive.so")).parent)
    played = run("mono", consumer / "t.exe", LD_LIBRARY_PATH=libraries)
    assert played.stdout == "the tour ends at 11200000\n"


def test_the_dungeon_builds_with_no_other_package_and_can_be_played(prefix, tmp_path):
    source = shutil.copytree(prefix / "share/statehive/examples/dungeon", tmp_path / "mine")
    dungeon = build(source, prefix, NO_GRPC, "-DCMAKE_DISABLE_FIND_PACKAGE_absl=ON") / "dungeon"

    def screens(keys):
        return run(dungeon, source, stdin=keys).stdout.split("q quit\n")

    assert "G: strike!" in "".join(screens("dddddd" + "." * 30))
    *_, later, loaded, _ = screens("dddddd" + "." * 12 + "pS" + "." * 12 + "L")
    assert "fighting, poisoned" in loaded
    assert "fighting, poisoned" not in later
    assert "w: bite!" in "".join(screens("ddssss" + "." * 20))
    assert '"distance < 10" is false' in "".join(screens("1."))
    assert "Reloaded." in screens("R")[1]
    assert screens("dddddd" + "." * 400)[-1] == "You have died.\n"
