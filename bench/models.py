"""Classic models, each written once as a table, and given both as a statechart and in Promela."""

import json
import re
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Step:
    source: str
    trigger: str | int  # An event that no other region takes, or a delay in seconds.
    target: str
    guard: str = "true"
    action: str = ""


@dataclass(frozen=True)
class Model:
    """Parallel regions, each of which starts at the source of its first step."""

    regions: dict[str, list[Step]]
    never: str = "false"
    variables: list[str] = field(default_factory=list)  # They start at 0.
    no_dead_end: bool = False

    def states(self, region: str) -> list[str]:
        names = (name for step in self.regions[region] for name in (step.source, step.target))
        return list(dict.fromkeys(names))

    def timed_regions(self) -> list[str]:
        return [
            region
            for region, steps in self.regions.items()
            if any(isinstance(step.trigger, int) for step in steps)
        ]


def any_in(regions: list[str], *states: str) -> str:
    tests = (f"In('{region}.{state}')" for region in regions for state in states)
    return f"({' || '.join(tests)})"


def two_phase_commit(count: int) -> Model:
    """Gray and Lamport's. A manager's state also says which of its messages exist."""
    managers = [f"rm{number}" for number in range(count)]
    regions = {
        rm: [
            Step("working", f"{rm}-prepare", "prepared"),
            Step("working", f"{rm}-abort", "aborted"),
            Step("prepared", f"{rm}-count", "counted", "In('tm.open')"),
            Step("prepared", f"{rm}-hear-abort", "preparedAborted", "In('tm.aborted')"),
            Step("counted", f"{rm}-hear-abort", "countedAborted", "In('tm.aborted')"),
            Step("counted", f"{rm}-hear-commit", "committed", "In('tm.committed')"),
        ]
        for rm in managers
    }
    all_counted = " && ".join(f"In('{rm}.counted')" for rm in managers)
    regions["tm"] = [
        Step("open", "commit", "committed", all_counted),
        Step("open", "abort", "aborted"),
    ]
    aborted = any_in(managers, "aborted", "preparedAborted", "countedAborted")
    return Model(regions, never=f"{any_in(managers, 'committed')} && {aborted}")


def philosophers(count: int) -> Model:
    regions = {}
    for seat in range(count):
        left_is_free = "!" + any_in([f"p{(seat - 1) % count}"], "hasRight", "eating")
        right_is_free = "!" + any_in([f"p{(seat + 1) % count}"], "hasLeft", "eating")
        regions[f"p{seat}"] = [
            Step("thinking", f"left{seat}", "hasLeft", left_is_free),
            Step("thinking", f"right{seat}", "hasRight", right_is_free),
            Step("hasRight", f"left{seat}", "eating", left_is_free),
            Step("hasLeft", f"right{seat}", "eating", right_is_free),
            Step("eating", f"done{seat}", "thinking"),
        ]
    return Model(regions, no_dead_end=True)


def peterson(*, yields: bool = True) -> Model:
    """Mutual exclusion, which fails if each process gives the turn to itself."""
    regions = {
        f"p{me}": [
            Step("idle", f"step{me}", "asking", action=f"wants{me} = 1"),
            Step("asking", f"step{me}", "waiting", action=f"turn = {1 - me if yields else me}"),
            Step("waiting", f"step{me}", "critical", f"wants{1 - me} == 0 || turn == {me}"),
            Step("critical", f"step{me}", "idle", action=f"wants{me} = 0"),
        ]
        for me in (0, 1)
    }
    return Model(regions, "In('p0.critical') && In('p1.critical')", ["wants0", "wants1", "turn"])


def fischer(count: int, wait: int) -> Model:
    """Mutual exclusion by timing. It needs a wait of at least the 2 s that a write may take."""
    regions = {
        f"p{me}": [
            Step("idle", f"ask{me}", "asking", "lock == 0"),
            Step("asking", f"write{me}", "waiting", action=f"lock = {me}"),
            Step("asking", 2, "idle"),
            Step("waiting", wait, "critical", f"lock == {me}"),
            Step("waiting", wait, "idle", f"lock != {me}"),
            Step("critical", f"leave{me}", "idle", action="lock = 0"),
        ]
        for me in range(1, count + 1)
    }
    return Model(regions, "In('p1.critical') && In('p2.critical')", ["lock"])


def walk_signal(walk: int) -> Model:
    """People walk beside the cars, and must be across before the 2 s of yellow end."""
    light = [
        Step("green", 4, "yellow"),
        Step("green", "ambulance", "yellow"),
        Step("yellow", 2, "red"),
        Step("red", 3, "green"),
    ]
    signal = [Step("wait", "press", "walk", "In('light.green')"), Step("walk", walk, "wait")]
    return Model({"light": light, "signal": signal}, "In('light.red') && In('signal.walk')")


def as_statechart(model: Model) -> str:
    regions = {}
    for region, steps in model.regions.items():
        states: dict[str, dict[str, dict[str, list[dict[str, str]]]]]
        states = {state: {} for state in model.states(region)}
        for step in steps:
            transition = {"target": step.target}
            transition |= {"if": step.guard} if step.guard != "true" else {}
            transition |= {"do": step.action} if step.action else {}
            timed = isinstance(step.trigger, int)
            triggers = states[step.source].setdefault("after" if timed else "on", {})
            triggers.setdefault(f"{step.trigger}{'s' if timed else ''}", []).append(transition)
        regions[region] = {"initial": steps[0].source, "states": states}
    verify = {"never": model.never, "noDeadEnd": model.no_dead_end}
    context = dict.fromkeys(model.variables, 0)
    return json.dumps({"type": "parallel", "context": context, "states": regions, "verify": verify})


def as_promela(model: Model) -> str:
    """One process, whose every step is one of the statechart's.

    Timers count down on a grid that has a point for each between two whole seconds. A timed model
    prints a line for each state that it reaches: its regions and variables, then for each timer
    the time left, and how many of the others were armed before it.
    """
    timed = model.timed_regions()
    grid = len(timed) + 1

    def code(text: str) -> str:
        def test(match: re.Match[str]) -> str:
            return f"({match[1]} == {model.states(match[1]).index(match[2])})"

        return re.sub(r"In\('(\w+)\.(\w+)'\)", test, text)

    def enter(region: str, state: str) -> list[str]:
        lines = [f"{region} = {model.states(region).index(state)}"]
        if region not in timed:
            return lines
        others = [other for other in timed if other != region]
        lines += [f"{region}_left = -1", *(f"{region}_before_{other} = 0" for other in others)]
        delays = [s.trigger for s in model.regions[region] if s.source == state]
        delay = next((trigger for trigger in delays if isinstance(trigger, int)), None)
        for other in others:
            lines.append(f"{other}_before_{region} = ({other}_left >= 0 && {int(bool(delay))})")
        return lines + ([f"{region}_left = {delay * grid}"] if delay else [])

    none_due = " && ".join([*(f"{region}_left != 0" for region in timed), "true"])
    shown = [f"now.{name}" for name in [*model.regions, *model.variables]]
    for region in timed:
        earlier = (f"now.{other}_before_{region}" for other in timed if other != region)
        shown += [f"now.{region}_left", " + ".join(earlier)]
    show = f'c_code {{ printf("state{" %d" * len(shown)}\\n", {", ".join(shown)}); }}'
    # Between two timers that are due together, there is no state to count.
    after_step = [f"if :: {none_due} -> {show} :: else fi"] * bool(timed)

    options = [f"d_step {{ ({code(model.never)}) -> assert(false) }}"]
    for region, steps in model.regions.items():
        for step in steps:
            when = none_due
            if isinstance(step.trigger, int):
                ahead = (f"!({o}_left == 0 && {o}_before_{region})" for o in timed if o != region)
                when = " && ".join([f"{region}_left == 0", *ahead])
            guard = code(f"In('{region}.{step.source}') && ({step.guard}) && {when}")
            body = [*filter(None, [step.action]), *enter(region, step.target), *after_step]
            options.append(f"d_step {{ {guard} -> {'; '.join(body)} }}")
    declarations = [f"byte {name};" for name in [*model.regions, *model.variables]]
    start = ""
    if timed:
        passing = (f"{region}_left = {region}_left - ({region}_left > 0)" for region in timed)
        options.append(f"d_step {{ {none_due} -> {'; '.join(passing)} }}")
        declarations += [f"short {region}_left = -1;" for region in timed]
        declarations += [f"bit {a}_before_{b};" for a in timed for b in timed if a != b]
        first = (line for region in timed for line in enter(region, model.states(region)[0]))
        start = f"d_step {{ {'; '.join([*first, *after_step])} }};"
    loop = "\n".join(f"  :: {option}" for option in options)
    return "\n".join([*declarations, "active proctype model() {", start, "  do", loop, "  od", "}"])
