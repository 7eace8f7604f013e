"""Finds every broken promise in what the clients of a Workload were told."""

import bisect
import collections
import itertools
from collections.abc import Iterator
from typing import Any

from workload import ACCOUNTS, BEAT_SECONDS, History, Seen, partner_of


def check(history: History) -> list[str]:
    def of(account: str, seen: list[Seen]) -> list[Seen]:
        return [one for one in seen if one.account == account]

    changes = collections.defaultdict(list)
    for change in history.changes:
        changes[change.instance_id].append(change)
    problems: list[str] = []
    for account in ACCOUNTS:
        adds, steps, reads = (
            of(account, seen) for seen in [history.adds, history.steps, history.reads]
        )
        final, partner = history.final[account], history.final[partner_of(account)]
        found = itertools.chain(
            check_commands("add", adds, final, changes[account]),
            check_commands("step", steps, final, changes[account]),
            check_sends(final, partner),
            check_reads(reads, adds + steps + reads),
            check_timers(final, changes[account]),
            check_watch(final, changes[account]),
            check_ledgers(changes[account]),
        )
        problems += [f"{account}: {problem}" for problem in found]
    return problems


def check_commands(
    event: str, answers: list[Seen], final: Any, changes: list[Any]
) -> Iterator[str]:
    applied = final.variables[event + "s"]
    if applied != len(answers):
        how = "lost" if applied < len(answers) else "applied twice"
        yield f"a command was {how}: {len(answers)} of {event} were answered, {applied} counted"
    published = [change.revision for change in changes if change.cause.name == event]
    if sorted(answer.revision for answer in answers) != published:
        yield f"the revisions acknowledged for {event} are not those that the watch showed"


def check_sends(sender: Any, receiver: Any) -> Iterator[str]:
    if sender.variables["adds"] != receiver.variables["notes"]:
        yield f"it sent {sender.variables['adds']} notes, and {receiver.variables['notes']} came"
    if sender.variables["misordered"]:
        yield "notes or steps came out of order"


def check_reads(reads: list[Seen], everything: list[Seen]) -> Iterator[str]:
    """A read must be at least as new as whatever any client was told before it began."""
    told = sorted(everything, key=lambda seen: seen.ended)
    newest = [0]
    for seen in told:
        newest.append(max(newest[-1], seen.revision))
    ends = [seen.ended for seen in told]
    for read in reads:
        known = newest[bisect.bisect_left(ends, read.began)]
        if read.revision < known:
            yield f"a stale read gave revision {read.revision}, after {known} was known"


def check_timers(final: Any, changes: list[Any]) -> Iterator[str]:
    fired = [change for change in changes if change.cause.kind == change.cause.KIND_TIMER]
    if [change.variables["beats"] for change in fired] != list(
        range(1, int(final.variables["beats"]) + 1)
    ):
        yield "its timer's firings are not numbered one by one"
    for earlier, later in itertools.pairwise(
        change.change_time.ToMicroseconds() for change in fired
    ):
        if later - earlier < BEAT_SECONDS * 1e6:
            yield f"a timer fired twice, {later - earlier} microseconds apart"


def check_ledgers(changes: list[Any]) -> Iterator[str]:
    for change in changes:
        if change.cause.name != "add":
            continue
        adds = int(change.variables["adds"])
        expected = ["." * 100 + str(number) for number in range(max(adds - 9, 1), adds + 1)]
        if list(change.variables["ledger"]) != expected:
            yield f"the watch shows a wrong ledger at revision {change.revision}"


def check_watch(final: Any, changes: list[Any]) -> Iterator[str]:
    revisions = [0, *(change.revision for change in changes), final.revision + 1]
    for earlier, later in itertools.pairwise(revisions):
        if later != earlier + 1:
            fault = "gap" if later > earlier else "repeat"
            yield f"the watch has a {fault} after revision {earlier}"
