"""`statehive verify` beside SPIN, on the same models. SPIN's compile time is left out."""

import json
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

import models
from processes import BIN, scratch_folder
from scale import Figures, Scale


@dataclass(frozen=True)
class Search:
    states: int
    transitions: int
    errors: int  # For a model with `no_dead_end`, its dead ends. Else 1 if it is violated.
    seconds: float
    processor_seconds: float
    peak_bytes: int


def measure(argv: list[object], folder: Path) -> tuple[str, float, float, int]:
    started = time.monotonic()
    with subprocess.Popen(
        [str(word) for word in argv], cwd=folder, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    cpu = usage.ru_utime + usage.ru_stime
    return output, time.monotonic() - started, cpu, usage.ru_maxrss * 1024


def with_statehive(model: models.Model, folder: Path) -> Search:
    (folder / "model.json").write_text(models.as_statechart(model))
    argv: list[object] = [BIN / "statehive", "verify", "model.json", "--json", "--max-time", "1h"]
    output, seconds, cpu, peak = measure(argv, folder)
    result = json.loads(output)
    if result["verdict"] == "incomplete":
        raise RuntimeError(output)
    errors = result["deadEnds"] if model.no_dead_end else len(result["violations"])
    return Search(result["states"], result["transitions"], errors, seconds, cpu, peak)


def count_timed_states(model: models.Model, output: str) -> int:
    """As `verify` counts them: of the timers, only their order and which are due together."""
    untimed = len(model.regions) + len(model.variables)
    states = set()
    for line in set(re.findall(r"^state (.*)", output, re.MULTILINE)):
        numbers = [int(word) for word in line.split()]
        timers = zip(numbers[untimed::2], numbers[untimed + 1 :: 2], strict=True)
        armed = sorted((*timer, index) for index, timer in enumerate(timers) if timer[0] >= 0)
        deadlines = sorted({left for left, _, _ in armed})
        order = [(index, deadlines.index(left)) for left, _, index in armed]
        states.add((*numbers[:untimed], *order))
    return len(states)


def with_spin(model: models.Model, folder: Path, *, quickly: bool = True) -> Search:
    """Without `quickly` it compiles sooner, and runs with a small table."""
    (folder / "model.pml").write_text(models.as_promela(model))
    # -o2 keeps the variables that only C reads.
    subprocess.run(["spin", "-o2", "-a", "model.pml"], cwd=folder, check=True)
    build = ["gcc", "-O2" if quickly else "-O0", "-DSAFETY", "-DNOREDUCE", "pan.c", "-o", "pan"]
    subprocess.run(build, cwd=folder, check=True)
    argv: list[object] = ["./pan", "-n", "-m1000000", "-w24" if quickly else "-w16"]
    output, seconds, cpu, peak = measure([*argv, "-c0" if model.no_dead_end else "-E"], folder)
    if "max search depth too small" in output:
        raise RuntimeError(output)

    def figure(pattern: str) -> int:
        return round(float(re.findall(pattern, output)[0]))

    states = figure(r"(\S+) states, stored")
    return Search(
        count_timed_states(model, output) if model.timed_regions() else states,
        states + figure(r"(\S+) states, matched") - 1,
        figure(r"errors: (\d+)"),
        seconds,
        cpu,
        peak,
    )


def require_counts(search: Search, states: int, errors: int) -> None:
    if (search.states, search.errors) != (states, errors):
        raise RuntimeError(f"{search} should have {states} states and {errors} errors")


def states_of_commit(count: int) -> int:
    return int(6**count + 4**count + 2**count)


def beside_spin(scale: Scale) -> Figures:
    managers, seats = (5, 8) if scale.shrink > 1 else (8, 12)
    result: Figures = {}
    for name, model, states, dead_ends in [
        ("commit", models.two_phase_commit(managers), states_of_commit(managers), 0),
        ("dining", models.philosophers(seats), 3**seats, 2),
    ]:
        with scratch_folder() as folder:
            spin, ours = with_spin(model, Path(folder)), with_statehive(model, Path(folder))
        for who, search in [("spin", spin), ("verify", ours)]:
            require_counts(search, states, dead_ends)
            result[f"{who} {name}"] = search.seconds
            result[f"{who} {name} cpu"] = search.processor_seconds
    return result


def large_search(scale: Scale) -> Figures:
    managers = 7 if scale.shrink > 1 else 10
    with scratch_folder() as folder:
        ours = with_statehive(models.two_phase_commit(managers), Path(folder))
    require_counts(ours, states_of_commit(managers), 0)
    return {
        "verify large": ours.processor_seconds,
        "verify large bytes": ours.peak_bytes / ours.states,
    }
