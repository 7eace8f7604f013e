"""The runtime in process, beside the libraries that do the same."""

import re
from pathlib import Path

from processes import BIN, PEERS, ROOT, figures, scratch_folder
from scale import FLAT, IN_PROCESS, MACHINES, Figures, Scale


def xstate(scale: Scale) -> Figures:
    result = {}
    # The round counts are equal modulo the sizes of the regions, so both must end alike.
    for name, file, rounds in (("flat", FLAT, 305), ("parallel", MACHINES / "parallel.json", 155)):
        work = (file, "next", scale.count(100_000))
        peer = figures("node", PEERS / "xstate.mjs", *work, 5)
        ours = figures(IN_PROCESS, "events", *work, rounds)
        if ours["states"] != peer["states"]:
            raise RuntimeError(f"statehive ended in {ours['states']}, XState in {peer['states']}")
        result[f"xstate {name}"] = peer["eventsPerSecond"]
        result[f"chart {name}"] = ours["eventsPerSecond"]
    return result


def scxml(scale: Scale) -> Figures:
    result = {}
    # Qt gives each ECMAScript machine a script engine of its own, so few of those fit in memory.
    for name, full_count, rounds in (("flat", 10_000, 3002), ("parallel", 1_000, 12_002)):
        work = (MACHINES / f"{name}.scxml", "next", scale.count(full_count))
        # The round counts are equal modulo both regions' sizes, so both must end alike.
        peer = figures(BIN / "qt-scxml", *work, 62)
        ours = figures(IN_PROCESS, "events", *work, rounds)
        if ours["states"] != peer["states"]:
            raise RuntimeError(f"statehive ended in {ours['states']}, Qt in {peer['states']}")
        result[f"qt {name}"] = peer["eventsPerSecond"]
        result[f"scxml {name}"] = ours["eventsPerSecond"]
    return result


def footprint(scale: Scale) -> Figures:
    million = scale.count(1_000_000)
    light = ROOT / "examples" / "traffic-light.yaml"
    sleeper = MACHINES / "sleeper.yaml"
    npcs = [IN_PROCESS, "ticks", MACHINES / "npc-state-tree.yaml", scale.count(10_000), 30]
    tree = MACHINES / "npc-behavior-tree.xml"
    trees = [IN_PROCESS, "ticks", tree, scale.count(10_000), 30]
    with scratch_folder() as folder:
        still = Path(folder, tree.name)
        still.write_text(tree.read_text().replace("distance - 0.1", "distance"))
        asleep = figures(IN_PROCESS, "memory", still, million)["bytesPerInstance"]
    return {
        "tree asleep": asleep,
        "tree": figures(IN_PROCESS, "memory", tree, million)["bytesPerInstance"],
        "tree tick": figures(*trees)["tickNanoseconds"],
        "light": figures(IN_PROCESS, "memory", light, million)["bytesPerInstance"],
        "tick": figures(*npcs)["tickNanoseconds"],
        "tick among sleepers": figures(*npcs, sleeper, million)["tickNanoseconds"],
        "idle": figures(IN_PROCESS, "idle", sleeper, million, scale.seconds)["percentOfACore"],
    }


def tags(scale: Scale) -> Figures:
    count = scale.count(1_000_000)
    peer = figures(BIN / "entt-tags", count)
    ours = figures(IN_PROCESS, "tags", MACHINES / "tagged.yaml", count)
    if ours["matches"] != peer["matches"]:
        raise RuntimeError(f"statehive matched {ours['matches']}, EnTT {peer['matches']}")
    return {
        f"{side} {re.sub('[A-Z].*', '', name)}": value  # addNanoseconds becomes add.
        for side, measured in (("entt", peer), ("tag", ours))
        for name, value in measured.items()
    }
