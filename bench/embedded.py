"""The C library on one thread, from C and from C#, and beside EnTT."""

from pathlib import Path

from processes import BIN, figures
from scale import MACHINES, Figures, Scale

STATE_TREE = MACHINES / "npc-state-tree.yaml"
BEHAVIOR_TREE = MACHINES / "npc-behavior-tree.xml"


def c_library(scale: Scale) -> Figures:
    def measure(work: str, file: Path, count: int) -> Figures:
        return figures(BIN / "embedded-bench", work, file, scale.count(count))

    frames = measure("frames", STATE_TREE, 10_000)
    mono = ["env", f"LD_LIBRARY_PATH={BIN}", "mono", BIN / "Frames.exe"]
    csharp = figures(*mono, STATE_TREE, scale.count(10_000))
    tags = measure("tags", MACHINES / "poisoned.yaml", 1_000_000)
    entt = figures(BIN / "entt-tags", scale.count(1_000_000))
    if tags["matches"] != entt["matches"]:
        raise RuntimeError(f"statehive matched {tags['matches']}, EnTT {entt['matches']}")
    snapshot = measure("snapshot", STATE_TREE, 100_000)
    return {
        "c tree tick": measure("ticks", BEHAVIOR_TREE, 10_000)["nanoseconds"],
        "c tick": measure("ticks", STATE_TREE, 10_000)["nanoseconds"],
        "c frame": frames["milliseconds"],
        "csharp frame": csharp["milliseconds"],
        "c tree bytes": measure("memory", BEHAVIOR_TREE, 200_000)["bytes"],
        "c bytes": measure("memory", STATE_TREE, 200_000)["bytes"],
        "c save": snapshot["save"],
        "c load": snapshot["load"],
        "c entt add": entt["addNanoseconds"],
        "c entt remove": entt["removeNanoseconds"],
        "c entt query": entt["queryMilliseconds"],
        "c entt system": entt["systemMilliseconds"],
    } | {f"c {name}": tags[name] for name in ["add", "remove", "query", "system", "timed"]}
