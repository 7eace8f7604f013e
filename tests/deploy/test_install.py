"""`cmake --install`, and other projects that use statehive. test_clean_system.py has more."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
from harness import EXAMPLES, ROOT, run

CONSUMER = Path(__file__).parent / "consumer"
# As on a system that has only gRPC and Abseil.
NO_SERVER_LIBRARIES = [
    f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON"
    for name in ["RocksDB", "prometheus-cpp", "CLI11", "pugixml", "spdlog"]
]
FETCH = f"""include(FetchContent)
FetchContent_Declare(statehive SOURCE_DIR "{ROOT}")
FetchContent_MakeAvailable(statehive)
"""
ADD = f'add_subdirectory("{ROOT}" statehive)\n'


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved once installed, so nothing in it can depend on where it was."""
    folder = tmp_path_factory.mktemp("installed")
    # By component, which leaves alone the manifest of a real installation from this build.
    for part in ["runtime", "development"]:
        run("cmake", "--install", ROOT / "build", "--prefix", folder / "first", "--component", part)
    return (folder / "first").rename(folder / "moved here")


def configure(source, *flags, code=0):
    return run("cmake", "-G", "Ninja", "-S", source, "-B", source / "build", *flags, code=code)


def build(source):
    subprocess.run(["cmake", "--build", source / "build"], check=True)


def make_consumer(folder, getting_statehive):
    source = shutil.copytree(CONSUMER, folder / "consumer")
    (source / "get.cmake").write_text(getting_statehive)
    return source


@pytest.fixture
def serve(tmp_path, request):
    """serve(program, definitions) starts a server, and gives its address."""

    def start(program, definitions):
        _, *flags = harness.server_command(definitions=definitions)
        server = harness.Process(tmp_path / "server", program, *flags)
        request.addfinalizer(server.kill)
        return server.await_log(r"serving gRPC on (\S+)\s")[1]

    return start


def test_it_adds_one_name_to_each_shared_folder(prefix):
    def names(folder):
        return {path.name for path in (prefix / folder).iterdir()}

    assert names("bin") == {"statehive", "statehive-server"}
    assert names("include") == {"statehive", "statehive.h"}
    assert [path.name for path in prefix.glob("lib*/*.a")] == ["libstatehive.a"]
    assert not list(prefix.rglob("node_modules"))


def test_the_protos_examples_dashboard_and_manual_are_all_there(prefix):
    patterns = ["proto/statehive/v1/*", "examples/*.*", "docs/*", "deploy/grafana/dashboards/*"]
    chart = ["deploy/Chart.yaml", "deploy/values.*", "deploy/templates/*"]
    for pattern in [*patterns, *chart, "schema/*"]:
        files = [path.relative_to(ROOT) for path in ROOT.glob(pattern)]
        assert files, pattern
        assert [file for file in files if not (prefix / "share/statehive" / file).exists()] == []


def test_each_shells_completion_is_what_the_program_prints(prefix):
    places = {
        "bash": "bash-completion/completions/statehive",
        "fish": "fish/vendor_completions.d/statehive.fish",
        "zsh": "zsh/site-functions/_statehive",
    }
    for shell, place in places.items():
        printed = run(prefix / "bin/statehive", "completion", shell).stdout
        assert (prefix / "share" / place).read_text() == printed


def test_every_installed_header_has_the_headers_that_it_includes(prefix):
    root = prefix / "include/statehive"
    included = {
        name
        for header in root.rglob("*.h")
        for name in re.findall(
            r'#include "((?:client|engine|os|proto|server|statehive)/.*)"', header.read_text()
        )
    }
    assert "engine/step/nodes.h" in included
    assert [name for name in included if not (root / name).exists()] == []


def test_systemd_accepts_the_unit_and_finds_it_well_confined(prefix, tmp_path):
    text = (prefix / "lib/systemd/system/statehive.service").read_text()
    unit = tmp_path / "statehive.service"
    unit.write_text(re.sub("ExecStart=(.*)", rf'ExecStart="{prefix}/bin/\1"', text))
    # It exits with 0 after a key that it does not know, so look at what it says.
    assert "statehive" not in run("systemd-analyze", "verify", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_the_units_settings_are_ones_that_the_server_has(prefix):
    flags = run(prefix / "bin/statehive-server", "--help").stdout
    for name in ["statehive.env", "statehive.service"]:
        variables = re.findall(r"STATEHIVE_\w+", (ROOT / "deploy/systemd" / name).read_text())
        assert variables
        assert [variable for variable in variables if not re.search(rf"{variable}\b", flags)] == []


def test_the_client_is_found_and_works_without_the_servers_libraries(prefix, serve, tmp_path):
    source = make_consumer(tmp_path, "find_package(statehive 0.1 REQUIRED COMPONENTS client)")
    configure(source, f"-DCMAKE_PREFIX_PATH={prefix}", *NO_SERVER_LIBRARIES)
    build(source)
    address = serve(prefix / "bin/statehive-server", prefix / "share/statehive/examples")
    assert run(source / "build/consumer", address).stdout == "yellow\n"


def test_the_custom_nodes_example_builds_against_the_installed_server(prefix, serve, tmp_path):
    source = shutil.copytree(prefix / "share/statehive/examples/custom-nodes", tmp_path / "mine")
    configure(source, f"-DCMAKE_PREFIX_PATH={prefix}")
    build(source)
    address = serve(source / "build/custom-nodes-server", source)
    created = run(prefix / "bin/statehive", "--server", address, "create", "satellite", "sat")
    assert "sunlit.unfolding" in created.stdout


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ("REQUIRED", "not found: pugixml.*ask for COMPONENTS client"),
        ("REQUIRED COMPONENTS clinet", '"clinet". Choose from: engine, world, client, server'),
    ],
)
def test_a_package_that_cannot_be_used_says_why(prefix, tmp_path, arguments, advice):
    source = make_consumer(tmp_path, f"find_package(statehive {arguments})")
    refused = configure(source, f"-DCMAKE_PREFIX_PATH={prefix}", *NO_SERVER_LIBRARIES, code=1)
    assert re.search(advice, " ".join(refused.stderr.split()))


def planned_work(source):
    return run("ninja", "-C", source / "build", "-t", "commands", "all").stdout


def test_fetching_it_for_the_client_needs_builds_and_installs_nothing_else(tmp_path):
    source = make_consumer(tmp_path, "set(STATEHIVE_BUILD_SERVER OFF)\n" + FETCH)
    configure(source, *NO_SERVER_LIBRARIES)
    assert "libstatehive_client.a" in planned_work(source)
    assert not re.search(r"/server/|statehive_cli[._]|rocksdb", planned_work(source))
    run("cmake", "--install", source / "build", "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()


def test_as_a_subdirectory_it_builds_the_server_library_and_no_programs_or_tests(tmp_path):
    source = shutil.copytree(EXAMPLES / "custom-nodes", tmp_path / "mine")
    lists = source / "CMakeLists.txt"
    lists.write_text(lists.read_text().replace("if(NOT TARGET", ADD + "if(NOT TARGET"))
    configure(source)
    assert "libstatehive_app.a" in planned_work(source)
    assert not re.search(
        r"statehive-server\.dir|statehive_cli[._]|_test\.dir", planned_work(source)
    )
    run("ninja", "-C", source / "build", "-n")
