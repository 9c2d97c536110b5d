"""Why a range of lines deserves a look. Each reason is a fact that a reader can check."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ml.git.diffs import Hunk
from ml.history.fixes import YEAR
from ml.history.index import Fix, History
from ml.lines.structure import BRANCHING
from ml.reasons import Code, CommitLink, Reason, counted, with_commas
from ml.syntax.flow import Kind
from ml.syntax.source import Function, Source

_FIXES_SHOWN = 2
_TITLE_LENGTH = 100


@dataclass(frozen=True)
class Past:
    """A file as the history last saw it."""

    history: History
    path: str
    source: Source | None
    now: int


@dataclass(frozen=True)
class Place:
    source: Source
    lines: range  # from 0
    function: Function | None  # the one around the riskiest line
    hunk: Hunk | None  # None where there is no diff
    past: Past | None


def explain(place: Place) -> tuple[list[Reason], Reason]:
    """At least one reason, and what to check."""
    reasons: list[Reason] = []
    advice: list[Reason] = []
    for reason, check in (*_earlier_fixes(place), *_structure(place)):
        reasons.append(reason)
        advice += [check] if check else []
    general = ("Check it against empty, missing and boundary values.",)
    return reasons or [_extent(place)], next(iter(advice), general)


def _link(fix: Fix) -> CommitLink:
    cut = len(fix.title) > _TITLE_LENGTH
    return CommitLink(fix.sha, fix.title[:_TITLE_LENGTH].rstrip() + "…" * cut)


def _listed(fixes: Sequence[Fix]) -> Reason:
    parts = with_commas(map(_link, fixes[:_FIXES_SHOWN]))
    more = len(fixes) - _FIXES_SHOWN
    return (*parts, f" and {more} more." if more > 0 else ".")


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def _earlier_fixes(place: Place) -> Iterator[tuple[Reason, Reason | None]]:
    """The nearest fixes only: to these lines, else to their function, else to their file."""
    past, hunk, function = place.past, place.hunk, place.function
    if past is None:
        return
    if hunk and (fixes := past.history.fixes_to_lines(past.path, hunk.old_start, hunk.old_end)):
        opening = f"This hunk replaces code that was fixed {_times(len(fixes))}: "
        yield (opening, *_listed(fixes)), _still_handled(fixes[0])
        return
    if function and past.source:
        namesakes = [old for old in past.source.functions if old.name == function.name]
        found = {
            f for o in namesakes for f in past.history.fixes_to_lines(past.path, o.start, o.end)
        }
        recent = [fix for fix in found if past.now - fix.time <= 2 * YEAR]
        if fixes := sorted(recent, key=lambda fix: (-fix.time, fix.sha)):
            middle = f" was fixed {_times(len(fixes))} in the last two years: "
            yield (Code(function.name), middle, *_listed(fixes)), _still_handled(fixes[0])
            return
    fixes = [fix for fix in past.history.fixes_to_file(past.path) if past.now - fix.time <= YEAR]
    if len(fixes) > 1:
        opening = f"This file was fixed {_times(len(fixes))} in the last year, most recently by "
        yield (opening, _link(fixes[0]), "."), None


def _still_handled(fix: Fix) -> Reason:
    return ("Check that the case from ", CommitLink(fix.sha), " is still handled.")


def _structure(place: Place) -> Iterator[tuple[Reason, Reason | None]]:
    source, function = place.source, place.function
    if function is None:
        return
    graph = source.graph(function)
    here = {
        index
        for index, statement in enumerate(graph.statements)
        if (span := source.span(statement)).start < place.lines.stop
        and place.lines.start < span.stop
    }
    branches = {index for index, s in enumerate(graph.statements) if s.kind in BRANCHING}
    if own := len(here & branches):
        share = (
            "the only branch" if len(branches) == 1 else f"{own} of the {len(branches)} branches"
        )
        length = counted(function.end - function.start, "line")
        yield (
            (f"These lines hold {share} in ", Code(function.name), f", which is {length} long."),
            ("Check that a test takes each way through these lines.",),
        )
    assignments = sum(1 << i for i in here if graph.statements[i].kind is Kind.ASSIGNMENT)
    later = range(max(here, default=0) + 1, len(graph.statements))
    users = [index for index in later if graph.computation[index] & assignments]
    if len(users) > 1:
        first = source.span(graph.statements[users[0]]).start + 1
        yield (
            (f"{len(users)} later statements use values set here, from line {first} on.",),
            ("Check that those statements can take every value set here, empty ones included.",),
        )


def _extent(place: Place) -> Reason:
    where = ("in ", Code(place.function.name)) if place.function else ("outside any function",)
    if place.hunk is None:
        return ("These lines stand ", *where, ".")
    added = counted(place.hunk.new_end - place.hunk.new_start, "line")
    replaced = len(place.hunk.removed)
    size = f"replaces {counted(replaced, 'line')} with {added}" if replaced else f"adds {added}"
    return ("New code ", *where, f", in a hunk that {size}.")
