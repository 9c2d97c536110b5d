"""Why a range of lines deserves a look. Each reason is a fact that a reader can check."""

from collections.abc import Iterator
from typing import NamedTuple

from ml.lines.precedents import Ground, Place, file_record, precedents
from ml.lines.structure import BRANCHING
from ml.reasons import Code, Reason, counted
from ml.syntax.flow import Kind


class Explanation(NamedTuple):
    reasons: list[Reason]  # at least one
    advice: Reason
    has_precedent: bool


def explain(place: Place) -> Explanation:
    """Facts of the file and of structure are given only where there is nothing better."""
    specific = precedents(place)
    grounds = specific or [*file_record(place), *_structure(place)][:2]
    checks = (ground.check for ground in grounds if ground.check)
    return Explanation(
        reasons=[ground.reason for ground in grounds] or [_extent(place)],
        advice=next(checks, ("Check it against empty, missing and boundary values.",)),
        has_precedent=bool(specific),
    )


def _structure(place: Place) -> Iterator[Ground]:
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
        yield Ground(
            (f"These lines hold {share} in ", Code(function.name), f", which is {length} long."),
            ("Check that a test takes each way through these lines.",),
        )
    assignments = sum(1 << i for i in here if graph.statements[i].kind is Kind.ASSIGNMENT)
    later = range(max(here, default=0) + 1, len(graph.statements))
    users = [index for index in later if graph.computation[index] & assignments]
    if len(users) > 1:
        first = source.span(graph.statements[users[0]]).start + 1
        yield Ground(
            (f"{len(users)} later statements use values set here, from line {first} on.",),
            ("Check that those statements can take every value set here, empty ones included.",),
        )


def _extent(place: Place) -> Reason:
    where = ("in ", Code(place.function.name)) if place.function else ("outside any function",)
    if (hunk := place.hunk) is None:
        return ("These lines stand ", *where, ".")
    added = counted(hunk.new_end - hunk.new_start, "line")
    replaced = len(hunk.removed)
    size = f"replaces {counted(replaced, 'line')} with {added}" if replaced else f"adds {added}"
    return ("New code ", *where, f", in a hunk that {size}.")
