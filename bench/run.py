#!/usr/bin/env python3
"""Measures statehive beside its peers, in one run, and prints a table with the targets.

docs/performance.md has the same figures, without the targets.
"""

import argparse
import statistics
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import connectors
import embedded
import growth
import history
import in_process
import jobs
import keyed_stores
import through_grpc
import verifying
import watchers
from scale import Figures, Scale, three_digits


@dataclass(frozen=True)
class Row:
    work: str
    figure: str
    unit: str
    target: str = ""
    against: str = ""  # The figure that the ratio is to.


RATE = "events/s"
ROWS = [
    Row("A bare append and sync", "sync", "calls/s"),
    Row("An empty gRPC call, one at a time", "empty 1", "calls/s"),
    Row("One after the other", "empty and sync", "calls/s"),
    Row("Redis, one at a time", "redis 1", RATE),
    Row("Tarantool, one at a time", "tarantool 1", RATE),
    Row("**SendEvent**, one at a time, plain stub", "plain 1", RATE, "Redis's", "redis 1"),
    Row("The same", "plain 1", RATE, "or 0.9 of an empty call and a sync", "empty and sync"),
    Row("**Our C++ client**, one at a time", "sends 1", RATE, "Redis's", "redis 1"),
    Row("An empty gRPC call, 64 in flight", "empty 64", "calls/s"),
    Row("Redis, 64 connections", "redis 64", RATE),
    Row("Redis, 64 pipelined", "redis pipelined", RATE),
    Row("Tarantool, 64 in flight", "tarantool 64", RATE),
    Row("**SendEvent**, 64 in flight, plain stub", "plain 64", RATE, "Redis's", "redis 64"),
    Row("The same", "plain 64", RATE, "0.6 of an empty call", "empty 64"),
    Row("**Our C++ client**, 64 in flight", "sends 64", RATE, "2 times the best", "best 64"),
    *(
        row
        for size, times in ((10, 4), (100, 8), (1000, 12))
        for row in (
            Row(f"Redis, 8 batches of {size}", f"redis batch {size}", RATE),
            Row("Tarantool", f"tarantool batch {size}", RATE),
            Row("**statehive**", f"batch {size}", RATE, f"{times} times", f"best batch {size}"),
        )
    ),
    Row("**100,000 watchers**: 99% hear within", "hearing", "ms", "at most 50"),
    Row("Memory for each", "watcher bytes", "bytes", "at most 10,000"),
    Row("The server's threads", "watcher threads", "threads"),
    Row("StreamCommands beside them", "stream beside watchers", RATE, "0.9", "stream unwatched"),
    Row("**A million timers a second**: over 20 ms late", "late of a million", "%", "under 1"),
    Row("Restate with XState, 64 in flight", "restate", RATE),
    Row("**Our C++ client**, 64 in flight", "unary", RATE, "25 times Restate", "restate"),
    Row("Restate, one at a time", "restate latency", "ms"),
    Row("**SendEvent**, one at a time", "latency", "ms", "0.1 of that", "restate latency"),
    Row("SendEvent over **HTTP**", "http", RATE, "0.5 of gRPC", "unary beside http"),
    Row("Python's plain stubs, 64 in flight", "python stubs", RATE),
    Row("**The Python package**", "python package", RATE, "3 times that", "python stubs"),
    Row("Node's plain stubs, 64 in flight", "node stubs", RATE),
    Row("**The TypeScript package**", "node package", RATE, "3 times that", "node stubs"),
    Row("Mosquitto to a subscriber that does nothing", "mosquitto", RATE),
    Row("**The bridge**", "bridge", RATE, "0.8 of that", "mosquitto"),
    Row("XState in process, 100,000 flat charts", "xstate flat", RATE),
    Row("**StreamCommands**", "stream", RATE, "20 times XState", "xstate flat"),
    Row("With event data and a guard", "stream with data", RATE, "10 times XState", "xstate flat"),
    Row("With a watcher of everything", "stream watched", RATE, "10 times XState", "xstate flat"),
    Row("With 1,000 watchers", "stream with watchers", RATE, "0.9 of that with none", "stream"),
    Row("On the memory store", "memory stream", RATE, "20 times XState", "xstate flat"),
    Row("**In process**", "chart flat", RATE, "100 times XState", "xstate flat"),
    Row("XState, parallel, with a guard and an assignment", "xstate parallel", RATE),
    Row("**In process**", "chart parallel", RATE, "50 times that", "xstate parallel"),
    Row("Qt SCXML, 10,000 flat charts", "qt flat", RATE),
    Row("**In process**, the same file", "scxml flat", RATE, "75 times that", "qt flat"),
    Row("Qt SCXML, 1,000 parallel charts", "qt parallel", RATE),
    Row("**In process**, the same file", "scxml parallel", RATE, "50 times that", "qt parallel"),
    Row("**On PostgreSQL**: StreamCommands", "postgres stream", RATE, "0.5 of RocksDB", "stream"),
    Row("Journal for each change", "journal bytes", "bytes"),
    Row("PostgreSQL's own log for each change", "log bytes", "bytes"),
    Row("Journal written while a commit is under way", "commit rate", "MB/s"),
    Row("The same through one of three nodes", "forwarded stream", RATE, "", "postgres stream"),
    Row("SendEvent, 64 in flight", "postgres unary", RATE),
    Row("SendEvent, one at a time", "postgres latency", "ms"),
    Row("The same, forwarded", "forwarded latency", "ms", "", "postgres latency"),
    Row("From killing a node until a million are served", "failover", "s", "at most 5"),
    Row("**Failover** of 500,000 with a lease of 2 s, of 2 nodes", "failover 2", "s", "at most 3"),
    Row("Of 8 nodes", "failover 8", "s", "0.8 to 1.2 times that", "failover 2"),
    Row("SendEvent with the database 2 ms away, one node", "far 1", "ms"),
    Row("Six nodes", "far 6", "ms", "at most 1.3 times that", "far 1"),
    Row("StreamCommands with a link of 4 MB/s, one node", "narrow 1", RATE),
    Row("Four nodes, each with such a link", "narrow 4", RATE, "3.5 times that", "narrow 1"),
    Row("**2,000 instances** that count: StreamCommands", "small stream", RATE),
    Row("Beside a list of 50 KB", "count stream", RATE, "0.5 of that", "small stream"),
    Row("Appending to that list", "append stream", RATE, "0.5 of that", "small stream"),
    Row("The small ones: SendEvent", "small unary", RATE),
    Row("Beside the list", "count unary", RATE, "0.5 of that", "small unary"),
    Row("Appending to it", "append unary", RATE, "0.5 of that", "small unary"),
    Row("Written to disk for each change: small", "small bytes", "bytes"),
    Row("Beside the list", "count bytes", "bytes", "at most 500"),
    Row("Appending to it", "append bytes", "bytes", "at most 500"),
    Row("Restarting with a million flat charts", "restart 1", "s"),
    Row("With **ten million**", "restart 10", "s", "at most 12 times that", "restart 1"),
    Row("SendEvent beside them, 99.9th percentile", "calm p999", "ms"),
    Row("While checkpoints never stop", "checkpoints p999", "ms", "at most 5 more"),
    Row("The slowest call", "calm max", "ms"),
    Row("While checkpoints never stop", "checkpoints max", "ms"),
    Row("**A million traffic lights**: creating them", "create", "s"),
    Row("Restarting after `kill -9`", "restart", "s", "at most 2 times that", "create"),
    Row("Memory for each further one", "light", "bytes", "at most 128"),
    Row("Timers over 20 ms late, as they cycle", "late timers", "%", "under 1"),
    Row("A million instances asleep", "idle", "% of a core", "under 2"),
    Row("**State trees** of 12 states: a tick", "tick", "ns", "at most 200"),
    Row("The same beside a million asleep", "tick among sleepers", "ns", "1 times that", "tick"),
    Row("Ticks that overrun, with 100,000 awake", "npc-state-tree.yaml", "%", "under 1"),
    Row("**Behavior trees** of 15 nodes: a tick", "tree tick", "ns", "at most 200"),
    Row("Ticks that overrun, with 100,000 awake", "npc-behavior-tree.xml", "%", "under 1"),
    Row("Memory for each further one, asleep", "tree asleep", "bytes", "at most 256"),
    Row("The same with all changing at every tick", "tree", "bytes", "at most 256"),
    Row("**Spawns**, 100 from each parent", "spawns", "children/s", "500,000"),
    Row("**Tasks** through 100 workers, each holding 100", "tasks", "tasks/s", "100,000"),
    Row("**A subscriber** to everything, acknowledging", "stream subscribed", RATE, "1,000,000"),
    Row("**Archive**: a year of one door", "year of a door", "bytes a transition", "under 20"),
    Row("100 million transitions of 100,000 doors", "fleet of doors", "bytes a transition"),
    Row("The last 100 of one of those doors", "last 100", "ms", "under 10"),
    Row("SPIN: two-phase commit of 8", "spin commit", "s"),
    Row("**verify**, on all cores", "verify commit", "s", "at most 0.5", "spin commit"),
    Row("Its processor time", "verify commit cpu", "s", "", "spin commit cpu"),
    Row("The same of 10: memory for a state", "verify large bytes", "bytes", "at most 24"),
    Row("Its processor time", "verify large", "s"),
    Row("SPIN: 12 dining philosophers", "spin dining", "s"),
    Row("**verify**", "verify dining", "s", "", "spin dining"),
    Row("Its processor time", "verify dining cpu", "s", "", "spin dining cpu"),
    Row("EnTT, a million entities: add a tag", "entt add", "ns"),
    Row("**Tags**: add by row handle", "tag add", "ns", "at most 0.5", "entt add"),
    Row("EnTT: remove a tag", "entt remove", "ns"),
    Row("Remove by row handle", "tag remove", "ns", "at most 0.5", "entt remove"),
    Row("EnTT: a with/without view", "entt query", "ms"),
    Row("The same count", "tag query", "ms", "at most 0.5", "entt query"),
    Row("A whole tick that changes a tag, with its record", "tag step", "ns"),
    Row("Tag commands by id, in process, one thread", "tag commands", "commands/s"),
    Row("**The C library**: a tick of the 15-node tree", "c tree tick", "ns", "at most 50"),
    Row("Of the 12-state tree", "c tick", "ns", "at most 50"),
    Row("A frame of 10,000, with three inputs each", "c frame", "ms", "under 1"),
    Row("The same from C#", "csharp frame", "ms", "under 1"),
    Row("Memory for each further 15-node tree", "c tree bytes", "bytes", "at most 256"),
    Row("For each further 12-state tree", "c bytes", "bytes", "at most 256"),
    Row("Adding a tag to each of a million", "c add", "ns", "1 times EnTT", "c entt add"),
    Row("Adding one that has a duration", "c timed", "ns"),
    Row("Removing a tag", "c remove", "ns", "1 times EnTT", "c entt remove"),
    Row("Selecting by two tags", "c query", "ms", "1 times EnTT", "c entt query"),
    Row("A system's pass over those", "c system", "ms", "1 times EnTT", "c entt system"),
    Row("Saving 100,000", "c save", "ms", "at most 20"),
    Row("Loading them", "c load", "ms", "at most 20"),
]
MEASUREMENTS: list[Callable[[Scale], Figures]] = [
    keyed_stores.keyed_stores,
    watchers.many_watchers,
    through_grpc.million_timers,
    in_process.xstate,
    through_grpc.streams,
    through_grpc.on_postgres,
    through_grpc.beside_restate,
    connectors.http,
    connectors.packages,
    connectors.bridge,
    through_grpc.restart,
    jobs.spawns_and_tasks,
    through_grpc.on_the_clock,
    history.archive,
    history.subscriber,
    growth.large_instances,
    growth.many_instances,
    growth.slow_links,
    growth.failovers,
    in_process.scxml,
    in_process.footprint,
    in_process.tags,
    verifying.beside_spin,
    verifying.large_search,
    embedded.c_library,
]


def spread(samples: list[float]) -> str:
    middle, low, high = map(three_digits, [statistics.median(samples), min(samples), max(samples)])
    return f"{middle} ({low} to {high})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes; figures mean nothing")
    parser.add_argument("--repeats", type=int, default=3, help="how often to measure everything")
    names = [measure.__name__ for measure in MEASUREMENTS]
    parser.add_argument("--only", choices=names, action="append", help="only these; repeatable")
    args = parser.parse_args()
    scale = Scale(shrink=100, seconds=1) if args.quick else Scale(shrink=1, seconds=5)

    samples: dict[str, list[float]] = defaultdict(list)
    for _ in range(1 if args.quick else args.repeats):
        for measure in MEASUREMENTS:
            if args.only and measure.__name__ not in args.only:
                continue
            for name, value in measure(scale).items():
                samples[name].append(value)

    print("| Work | Median (range) | Unit | Ratio | Target |\n|---|---|---|---|---|")
    for row in ROWS:
        if not samples[row.figure]:
            continue
        pairs = zip(samples[row.figure], samples[row.against], strict=False)
        ratio = spread([ours / theirs for ours, theirs in pairs]) if samples[row.against] else ""
        print(
            f"| {row.work} | {spread(samples[row.figure])} | {row.unit} | {ratio} | {row.target} |"
        )


if __name__ == "__main__":
    main()
