"""Installs the three clients outside the checkout, as their users would."""

import shutil
import subprocess
import sys
from pathlib import Path

from harness import ROOT

HERE = Path(__file__).parent
TYPESCRIPT_TOOLS = ROOT / "client/typescript/node_modules"


TSC = [
    *[TYPESCRIPT_TOOLS / ".bin/tsc", "--strict", "--module", "nodenext", "--target", "es2023"],
    *["--skipLibCheck", "--typeRoots", TYPESCRIPT_TOOLS / "@types", "--types", "node"],
]


def check(*command: object, cwd: Path | None = None) -> None:
    subprocess.run([str(part) for part in command], check=True, cwd=cwd)


def install_python(packages: Path, folder: Path) -> Path:
    """Returns the interpreter of an environment that has the wheel."""
    check(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder)
    python = folder / "bin/python"
    check(python, "-m", "pip", "install", "--quiet", "--no-index", *packages.glob("*.whl"))
    return python


def install_node(packages: Path, folder: Path) -> None:
    """Makes a project that has the tarball, and compiles the TypeScript of drivers/ in it."""
    (folder / "package.json").write_text('{"type": "module"}')
    flags = ["--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    check("npm", "install", *flags, *packages.glob("*.tgz"), cwd=folder)
    check(*TSC, *(shutil.copy(file, folder) for file in HERE.glob("drivers/*.mts")))


def build_cpp_driver(folder: Path) -> Path:
    prefix, build = folder / "prefix", folder / "build"
    check("cmake", "--install", ROOT / "build", "--prefix", prefix, "--component", "development")
    source = shutil.copytree(HERE / "drivers", folder / "source")
    check("cmake", "-G", "Ninja", "-S", source, "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    check("cmake", "--build", build)
    return build / "driver"
