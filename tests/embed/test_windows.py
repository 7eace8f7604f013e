"""Cross-builds the DLL, and runs it under Wine. It takes minutes, and Debian's source packages."""

import re
import subprocess
from pathlib import Path

from harness import BIN, ROOT, run

HERE = Path(__file__).parent
BUILT = ROOT / "build-windows" / "statehive"


def test_the_dll_stands_alone_and_plays_a_snapshot_from_linux_to_the_same_bytes(tmp_path):
    subprocess.run([ROOT / "scripts/build-windows"], check=True)
    subprocess.run([ROOT / "scripts/packages.sh", "wine"], check=True)
    dll = BUILT / "bin/statehive.dll"
    tables = run("x86_64-w64-mingw32-objdump", "-p", dll).stdout
    needed = {name.lower() for name in re.findall(r"DLL Name: (\S+)", tables)}
    assert needed <= {"kernel32.dll", "msvcrt.dll", "advapi32.dll", "dbghelp.dll", "bcrypt.dll"}
    exported = re.findall(r"^\t\[ *\d+\] (\w+)$", tables, re.MULTILINE)
    assert len(exported) > 20
    assert all(name.startswith("statehive_") for name in exported)

    source = [f"-I{BUILT}/include", HERE / "consumer/traveller.c"]
    run("x86_64-w64-mingw32-gcc-posix", *source, dll, "-o", tmp_path / "traveller.exe")
    run("cc", *source, f"-L{BIN}", "-lstatehive", f"-Wl,-rpath,{BIN}", "-o", tmp_path / "traveller")
    (tmp_path / dll.name).write_bytes(dll.read_bytes())

    def arguments(out):
        return [HERE / "format-1.snapshot", tmp_path / out, *sorted(HERE.glob("machines/*"))]

    wine = [
        "env",
        f"WINEPREFIX={tmp_path}/wine",
        "WINEDEBUG=-all",
        "WINEDLLOVERRIDES=mscoree,mshtml=",
    ]
    on_windows = subprocess.check_output(
        [*wine, "wine", tmp_path / "traveller.exe", *arguments("windows")], text=True
    )
    assert "wandering.north" in on_windows
    assert on_windows == run(tmp_path / "traveller", *arguments("linux")).stdout
    assert (tmp_path / "windows").read_bytes() == (tmp_path / "linux").read_bytes()
