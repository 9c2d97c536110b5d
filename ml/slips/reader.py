"""Every site in some lines of a file, each with its place in its statement and function."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ml.slips.copies import renaming_sites
from ml.slips.kinds import Choice
from ml.slips.scopes import Place, Scope
from ml.slips.sites import Site, syntactic_sites
from ml.slips.stream import Stream, is_name
from ml.syntax.flow import child, parts, text_of
from ml.syntax.source import Function, Source

_LONGEST_LINE = 400  # bytes; a longer one is data, and is not searched for slips
_NAME = re.compile(rb"\w+")


class Call(NamedTuple):
    """The brackets that a site is in."""

    callee: bytes
    position: int  # among the arguments
    signatures: list[list[bytes]]  # the parameters of each function of that name in this file


class Located(NamedTuple):
    site: Site
    line: int  # from 0
    tokens: range
    scope: Scope
    place: Place
    call: Call
    subject: bytes  # the name that an operator is about; a field's starts with a dot


class Reader:
    def __init__(self, source: Source) -> None:
        self.source, self.stream = source, Stream(source)
        self._scopes: dict[Function | None, Scope] = {}

    def sites(self, lines: Iterable[int]) -> list[Located]:
        source = self.source
        wanted = sorted(line for line in lines if len(source.lines[line]) <= _LONGEST_LINE)
        found = chain(
            *(syntactic_sites(source, run) for run in _stretches(wanted)),
            *(self._scope(line).variable_sites(line) for line in wanted),
            renaming_sites(source, self.stream, wanted),
        )
        members = set(wanted)
        kept = (site for site in sorted(found) if source.line_at(site.start) in members)
        return list(filter(None, map(self.locate, kept)))

    def locate(self, site: Site) -> Located | None:
        """None for a site that spans lines, or is in no statement."""
        line = self.source.line_at(site.start)
        scope = self._scope(line)
        if self.source.line_at(site.end) != line or not (place := scope.place(site.start)):
            return None
        tokens = range(self.stream.at(site.start), self.stream.at(site.end))
        call, subject = self._call(place, tokens.start), self._subject(site, scope)
        return Located(site, line, tokens, scope, place, call, subject)

    def _scope(self, line: int) -> Scope:
        function = self.source.function_by_line[line]
        if function not in self._scopes:
            self._scopes[function] = Scope(self.source, self.stream, function)
        return self._scopes[function]

    @cached_property
    def _signatures(self) -> dict[bytes, list[list[bytes]]]:
        signatures = defaultdict(list)
        for function in self.source.functions:
            nodes = parts(child(function.node, "parameters"))
            found = (_NAME.search(text_of(child(node, "name") or node)) for node in nodes)
            names = [name[0] for name in found if name and name[0] not in (b"self", b"cls")]
            called = function.name.removesuffix(".__init__").rpartition(".")[2]
            signatures[called.encode()].append(names)
        return signatures

    def _call(self, place: Place, token: int) -> Call:
        bracket, position = place.calls[min(token - place.cuts[0], len(place.calls) - 1)]
        callee = self.stream.tokens[bracket - 1] if bracket else b""
        is_call = self.stream.tokens[bracket] == b"("
        return Call(callee, position, self._signatures.get(callee, [])[:20] if is_call else [])

    def _subject(self, site: Site, scope: Scope) -> bytes:
        if site.subject < 0:
            return b""
        tokens, last = self.stream.tokens, self.stream.at(site.subject) - 1
        if site.choice is Choice.ASSIGNMENT and tokens[last - 1] == b".":
            return b"." + tokens[last]
        tested = []  # where a variable that the expression tests may be
        if site.choice is Choice.LOGIC:
            tested = tokens[last : max(last - 6, 0) : -1]
        elif site.choice is Choice.NEGATION and not is_name(tokens[last]):
            tested = tokens[self.stream.at(site.end) : last]
        return next((name for name in tested if name in scope.defined_at), tokens[last])


def _stretches(lines: list[int]) -> Iterator[range]:
    """Runs that cover these sorted lines."""
    start = 0
    for index, line in enumerate(lines):
        if index + 1 == len(lines) or lines[index + 1] - line > 20:
            yield range(lines[start], line + 1)
            start = index + 1
