"""What the slip head is told about each site and each of its options."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.slips.kinds import Choice
from ml.slips.reader import Call, Located
from ml.slips.scopes import USE_FACTS, Use
from ml.slips.stream import Stream, hashed, is_value, lex, likeness
from ml.slips.usage import USAGE_FACTS, usage
from ml.syntax.flow import Kind

_NEIGHBOURS = 6  # tokens on each side
_FOLLOWING = 5  # tokens of the next statement
CONTEXT_WORDS = 2 * _NEIGHBOURS + _FOLLOWING + 5
OPTION_WORDS = 5  # the first is the name that the option is about

_OPTION_FACTS = (
    *USE_FACTS,
    *("like_target", "like_callee", "like_parameter", "is_other_parameter", "like_function"),
    *("in_order_of_definition", "renamed", "renaming_support"),
)
_SITE_FACTS = ("in_loop", "position", "body_length", "else_length", "body_exits", "body_raises")
FACTS = (*_OPTION_FACTS, *_SITE_FACTS, *USAGE_FACTS)

_EXITS = (Kind.RETURN, Kind.RAISE, Kind.BREAK, Kind.CONTINUE)


@dataclass(frozen=True)
class Described:
    """Sites, and all their options end to end. Words are numbers in some vocabulary."""

    choices: NDArray[Any]  # [sites]
    context: NDArray[Any]  # [sites, CONTEXT_WORDS]
    counts: NDArray[Any]  # [sites]: of options
    words: NDArray[Any]  # [options, OPTION_WORDS]
    facts: NDArray[Any]  # [options, FACTS]


class _Option(NamedTuple):
    ends: tuple[bytes, bytes]  # its first and last token; for an empty one, what takes their place
    words: tuple[bytes, ...]
    facts: tuple[float, ...]


def describe(stream: Stream, sites: Sequence[Located], number: Callable[[bytes], int]) -> Described:
    """`number` gives each word's place in the caller's vocabulary."""
    context, shared, cuts, options = [], [], [], list[_Option]()
    for located in sites:
        scope, place, own = located.scope, located.place, located.tokens
        first, last, body_end, else_end = place.cuts
        lengths = body_end - last, else_end - body_end
        exits = place.body_ends_with in _EXITS, place.body_ends_with is Kind.RAISE
        context += _context(stream, located)
        cuts.append((scope.start, first, own.start, own.stop, last, body_end, else_end, scope.end))
        shared.append((place.loop >= 0, located.call.position, *lengths, *exits))
        options += _options(stream, located)
    counts = np.array([len(located.site.options) for located in sites], np.int64)
    words = [word for option in options for word in option.words]
    ends = hashed(chain.from_iterable(option.ends for option in options)).reshape(-1, 2)
    ordered = np.maximum.accumulate(np.array(cuts, np.int64).reshape(-1, 8), axis=1)
    columns = [
        np.array([option.facts for option in options], np.float32).reshape(-1, len(_OPTION_FACTS)),
        np.array(shared, np.float32).reshape(-1, len(_SITE_FACTS)).repeat(counts, axis=0),
        *usage(stream, ends, hashed(words[::OPTION_WORDS]), ordered.repeat(counts, axis=0)),
    ]
    return Described(
        choices=np.array([located.site.choice for located in sites], np.int8),
        context=np.fromiter(map(number, context), np.int32).reshape(-1, CONTEXT_WORDS),
        counts=counts,
        words=np.fromiter(map(number, words), np.int32).reshape(-1, OPTION_WORDS),
        facts=np.log1p(np.column_stack(columns), dtype=np.float32).astype(np.float16),
    )


def _padded(tokens: Sequence[bytes], length: int) -> list[bytes]:
    return [*tokens, *[b""] * length][:length]


def _context(stream: Stream, located: Located) -> list[bytes]:
    tokens, start, end = stream.tokens, located.tokens.start, located.tokens.stop
    first, after = located.place.cuts[0], max(located.place.cuts[1], end)
    following = [token for token in tokens[after : after + 9] if token not in (b"", b"\n", b"{")]
    # For a test of a call, the method says the most: isEmpty, exists.
    tested = stream.at(located.site.subject) if located.site.choice is Choice.NEGATION else 0
    method = next((tokens[t - 1] for t in range(end + 1, tested) if tokens[t] == b"("), b"")
    return [
        *tokens[start - _NEIGHBOURS : start],
        *tokens[end : end + _NEIGHBOURS],
        *_padded(tokens[first : min(first + 2, start)], 2),
        *_padded(following, _FOLLOWING),
        *(located.call.callee, method, located.scope.name),
    ]


def _options(stream: Stream, located: Located) -> Iterator[_Option]:
    site, _, own, scope, place, call, subject = located
    tokens, comma = stream.tokens, stream.at(site.subject)
    # What receives the value: a keyword, a key, or the statement's own target.
    earlier = range(own.start - 1, max(place.cuts[0], own.start - 40), -1)
    target = next((tokens[t - 1] for t in earlier if tokens[t] in (b"=", b":")), b"")
    # Where the choice is of what to write to, the graph would know which option is written.
    defines = site.choice is Choice.RENAMING and any(
        scope.use(place, option).written_here for option in site.options
    )
    for index, option in enumerate(site.options):
        if site.choice is Choice.ORDER:
            pair = [tokens[own.start : comma], tokens[comma + 1 : own.stop]][:: -1 if index else 1]
            written = [*pair[0], *pair[1]]
            names = [next(filter(is_value, argument[::-1]), b"") for argument in pair]
            use, (one, other) = scope.use(place, names[0]), map(scope.defined_at.get, names)
            words = [*_padded(pair[0], 1), *_padded(pair[1], 1), names[1], use.declared_as]
            in_order = 1 + (one < other) if one and other else 0
        else:
            written, in_order = list(lex(option)), 0
            names = [option if site.choice in (Choice.VARIABLE, Choice.RENAMING) else subject]
            use = Use() if defines else scope.use(place, names[0])
            words = [*_padded(written, 2), use.declared_as, use.given]
        renamed = site.choice is Choice.RENAMING and (site.support > 0) == (index == 0)
        yield _Option(
            (written[0], written[-1]) if written else (tokens[own.stop], tokens[own.start - 1]),
            (names[0].lstrip(b"."), *words),
            (
                *use.facts,
                *(likeness(names[0], target), likeness(names[0], call.callee)),
                *_against_parameters(names, call),
                *(likeness(names[0], scope.name), in_order, renamed, abs(site.support)),
            ),
        )


def _against_parameters(names: list[bytes], call: Call) -> tuple[float, bool]:
    """How like their parameters some arguments are; and whether one is named for another."""
    alike, misplaced = 0.0, False
    for parameters in call.signatures:
        own = parameters[call.position : call.position + len(names)]
        alike = max(alike, sum(map(likeness, names, own)))
        misplaced |= names[0] in parameters and names[:1] != own[:1]
    return alike, misplaced
