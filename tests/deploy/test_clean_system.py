"""Does what a new user does, each time in a new minimal Debian 12 made by debootstrap.

It needs root. The clone is of the last commit, and the packages are of the working tree.
STATEHIVE_CCACHE may name a ccache folder for the builds to use. Its owner must not be root.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import ROOT

HERE = Path(__file__).parent
CCACHE = os.environ.get("STATEHIVE_CCACHE", "")
APT = "sudo DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes"
# `await COMMAND` repeats it until it succeeds, or the last background job has ended.
AWAIT = 'await() { until "$@"; do kill -0 $!; sleep 1; done; }\n'


class System:
    def __init__(self, root):
        self.root = root

    def run(self, script, user="user", network=True):
        """Gives the script's stdout. Without the network it has a loopback of its own."""
        unshare = ["unshare", "--mount", "--pid", "--fork", "--kill-child"]
        if not network:
            unshare += ["--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        done = subprocess.run(
            [*unshare, HERE / "enter-root", self.root, user, AWAIT + script],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"CCACHE_TO_BIND": CCACHE},
        )
        print(done.stdout)
        assert done.returncode == 0
        return done.stdout

    def boot(self, script):
        """Boots a copy in an emulator with no network, runs the script, and gives its output."""
        shutil.copy(script, self.root / "srv/script")
        disk, output = self.root.with_name("disk"), self.root.with_name("output")
        subprocess.run(["mkfs.ext4", "-q", "-d", self.root, disk, "3G"], check=True)
        kernel_line = (
            "root=/dev/vda rw console=ttyS0 quiet panic=-1 init=/lib/systemd/systemd "
            "systemd.run_failure_action=poweroff systemd.run_success_action=poweroff "
            "systemd.run=\"sh -c '/srv/script >/dev/ttyS1 2>&1'\""
        )
        machine = ["-m", "1G", "-nographic", "-no-reboot", "-nodefaults", "-nic", "none"]
        machine += ["-kernel", self.root / "vmlinuz", "-initrd", self.root / "initrd.img"]
        machine += ["-append", kernel_line, "-drive", f"file={disk},format=raw,if=virtio"]
        machine += ["-serial", "stdio", "-serial", f"file:{output}"]
        subprocess.run(
            ["qemu-system-x86_64", *machine], stdin=subprocess.DEVNULL, check=True, timeout=400
        )
        disk.unlink()
        print(output.read_text())
        return output.read_text()

    def has(self, package):
        status = f"dpkg-query --show --showformat '${{db:Status-Status}}' {package} || true"
        return self.run(status) == "installed"

    def copy(self, folder):
        subprocess.run(["cp", "--archive", self.root, folder], check=True)
        return System(folder)

    def bring_git_repository(self):
        """Gives the URL at which the system finds it."""
        subprocess.run(
            ["git", "clone", "--bare", ROOT, self.root / "srv/statehive.git"], check=True
        )
        self.run(f"{APT} install --no-install-recommends git; sudo chown -R user /srv/*.git")
        return "file:///srv/statehive.git"


@pytest.fixture(scope="module")
def debian(tmp_path_factory):
    """Nothing but a user who has sudo."""
    uid = Path(CCACHE).stat().st_uid if CCACHE else 1000
    assert uid != 0, "STATEHIVE_CCACHE must belong to a user other than root; chown a copy"
    root = tmp_path_factory.mktemp("debian") / "root"
    subprocess.run(["debootstrap", "--variant=minbase", "bookworm", root], check=True)
    shutil.copy("/etc/hosts", root / "etc/hosts")
    (root / "home/user/.cache/ccache").mkdir(parents=True)
    system = System(root)
    system.run(
        f"""
        # It shares the host's network, so no package may start a service.
        printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d && chmod +x /usr/sbin/policy-rc.d
        apt-get update && apt-get install --yes sudo
        useradd --uid {uid} --shell /bin/bash user && chown user: /home/user{{,/.cache}}
        chown user /home/user/.cache/ccache
        printf 'Defaults !fqdn\\nuser ALL=NOPASSWD:SETENV: ALL\\n' >/etc/sudoers.d/user
        """,
        user="root",
    )
    yield system
    shutil.rmtree(root)


@pytest.fixture
def system(debian, tmp_path):
    yield debian.copy(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")


@pytest.fixture(scope="module")
def packages():
    subprocess.run([ROOT / "scripts/package"], check=True)
    return list((ROOT / "build").glob("*.deb"))


def install(system, packages, name, flags=""):
    (package,) = [package for package in packages if package.name.startswith(f"{name}_")]
    shutil.copy(package, system.root / "srv")
    system.run(f"{APT} install {flags} /srv/{package.name}")


def test_the_readmes_two_commands_work_from_a_clone(system):
    readme = (ROOT / "README.md").read_text()
    assert {"scripts/run", "scripts/test"} <= set(re.findall(r"^scripts/\w+", readme, re.M))
    system.run(f"git clone {system.bring_git_repository()}")
    # On free ports, since it needs the host's network for its packages.
    sent = system.run("""
        cd statehive
        STATEHIVE_LISTEN=127.0.0.1:0 STATEHIVE_METRICS_LISTEN=127.0.0.1:0 scripts/run &>~/run.log &
        trap 'tail -n 40 ~/run.log >&2' EXIT
        await grep -qs 'the demo is running' ~/run.log 2>/dev/null
        export STATEHIVE_SERVER=$(sed -n 's/.*serving gRPC on //p' ~/run.log)
        build/bin/statehive create traffic-light corner
        build/bin/statehive send corner slowdown
        kill $! && wait $!
    """)
    assert "green -> yellow" in sent

    assert "100% tests passed" in system.run("cd statehive && scripts/test")
    assert system.run("cd statehive && git status --porcelain") == ""
    assert system.run("pg_lsclusters --no-header") == ""
    assert not list(system.root.glob("etc/postgresql-common/createcluster.d/*"))
    assert system.run("systemctl is-enabled prometheus || true") == "disabled\n"


def test_the_package_alone_runs_the_demo(system, packages):
    install(system, packages, "statehive", "--no-install-recommends")
    assert not any(map(system.has, ["g++", "libstatehive-dev", "librocksdb-dev"]))
    assert system.run("sudo dpkg --verify statehive") == ""
    printed = system.run(
        """
        statehive-server --store memory --definitions /usr/share/statehive/examples &
        await statehive health >&2
        statehive demo --duration 3s --json
        """,
        network=False,
    )
    tally = json.loads(printed.splitlines()[-1])
    assert int(tally["instances"]) == 5000
    assert int(tally["changes"]) > 0

    system.run(f"{APT} install --no-install-recommends bash-completion zsh")
    in_bash = ". /usr/share/bash-completion/bash_completion; __load_completion statehive; complete"
    assert re.search(r" statehive$", system.run(f"bash -c '{in_bash}'"), re.M)
    in_zsh = "autoload compinit; compinit -D; echo $_comps[statehive]"
    assert system.run(f"zsh -c '{in_zsh}'") == "_statehive\n"


def test_the_service_through_its_life_under_systemd(system, packages):
    system.run(
        f"{APT} install --no-install-recommends iproute2 systemd udev linux-image-cloud-amd64"
    )
    install(system, packages, "statehive", "--no-install-recommends")
    assert system.boot(HERE / "service-life").endswith("Every step passed.\n")


def test_other_projects_build_against_the_packages_and_against_a_fetched_client(system, packages):
    def build_consumer(name, getting_statehive):
        source = shutil.copytree(HERE / "consumer", system.root / "srv" / name)
        (source / "get.cmake").write_text(getting_statehive)
        system.run(f"cmake -S /srv/{name} -B {name} && cmake --build {name} --parallel $(nproc)")

    system.run(f"{APT} install --no-install-recommends g++ cmake make")
    install(system, packages, "libstatehive-dev", "--no-install-recommends")
    assert not any(map(system.has, ["librocksdb7.8", "statehive"]))
    build_consumer("found", "find_package(statehive REQUIRED COMPONENTS client)")
    build_consumer(
        "fetched",
        f"""set(STATEHIVE_BUILD_SERVER OFF)
        include(FetchContent)
        FetchContent_Declare(statehive GIT_REPOSITORY {system.bring_git_repository()} GIT_TAG HEAD)
        FetchContent_MakeAvailable(statehive)""",
    )

    system.run(f"{APT} remove libstatehive-dev")
    install(system, packages, "libstatehive-dev")
    install(system, packages, "statehive", "--no-install-recommends")
    printed = system.run(
        """
        cp -r /usr/share/statehive/examples/custom-nodes . && cd custom-nodes
        cmake -S . -B build -DCMAKE_BUILD_TYPE=Release >&2 && cmake --build build >&2
        build/custom-nodes-server --store memory --definitions . &
        await statehive health >&2
        statehive create satellite sat
        statehive put /usr/share/statehive/examples/traffic-light.yaml
        ~/found/consumer 127.0.0.1:50051
        ~/fetched/consumer 127.0.0.1:50051
        """,
        network=False,
    )
    assert "sunlit.unfolding" in printed
    assert printed.endswith("yellow\nred\n")
