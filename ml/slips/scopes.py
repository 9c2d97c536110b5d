"""What a function's dependence graph says about using a variable at a statement.

No fact here depends on what that statement itself reads, or it would give away which option is
the written one.
"""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ml.slips.kinds import Choice
from ml.slips.sites import Site
from ml.slips.stream import Stream, is_name
from ml.syntax.dependence import Writes
from ml.syntax.flow import Kind
from ml.syntax.source import MAX_STATEMENTS, Function, Source

_MOST_OPTIONS = 20  # variables at one site: those defined nearest to it
_MOST_WRITES = 16  # of one variable, followed from one statement
_FIELD = re.compile(rb"(self|this)\.")
_NULL_TEST = re.compile(
    rb"\w+ *\(? *(?:([\w.]+) +(?:is +(not +)?None|(?:==|(!=)) *null)|not +([\w.]+)) *\)? *:?$"
)
_AFTER_A_WRITE = (b"=", b"+=", b"-=", b"|=", b"*=", b"/=", b":=", b"++", b"--")


class Use(NamedTuple):
    reaching_writes: int = 0
    only_reader: bool = False  # a write that reaches here is read nowhere else
    other_readers: int = 0
    is_parameter: bool = False
    is_loop_variable: bool = False
    statements_since_write: int = 0
    depth_below_write: int = 0
    written_before_loop: bool = False
    written_here: bool = False
    readers_of_this_write: int = 0
    in_guard: bool = False
    known_null: bool = False
    known_not_null: bool = False
    # The rest is for the model to read as text, and for explanations.
    writer: int = -1
    declared_as: bytes = b""
    given: bytes = b""

    @property
    def facts(self) -> tuple[int, ...]:
        return self[:-3]


USE_FACTS = Use._fields[:-3]


class Place(NamedTuple):
    """A statement. `cuts` are tokens: its start and end, and the ends of its body and `else`."""

    statement: int
    cuts: tuple[int, int, int, int]
    loop: int  # the innermost around it, or -1
    body_ends_with: Kind
    calls: list[tuple[int, int]]  # for each token: the bracket that it is in, and which item


class Scope:
    def __init__(self, source: Source, stream: Stream, function: Function | None) -> None:
        self._source, self._stream = source, stream
        found = source.graph(function).statements
        self.statements = statements = found if len(found) <= MAX_STATEMENTS else []
        writes = Writes(statements, [s.effects.defines for s in statements])
        self._reaching = partial(writes.reaching, most=_MOST_WRITES)
        self._order = sorted(range(len(statements)), key=lambda i: statements[i].start_byte)
        self._starts = [statements[index].start_byte for index in self._order]
        node = function.node if function else None
        self.start = stream.at(node.start_byte) if node else 0
        self.end = stream.at(node.end_byte) if node else len(stream.tokens)
        self.name = function.name.rpartition(".")[2].encode() if function else b""

        self._variables: dict[bytes, list[bytes]] = defaultdict(list)  # by the name as written
        self._first_written: dict[bytes, int] = {}
        self.defined_at: dict[bytes, int] = {}  # for each local, its token where it first is
        self._readers: Counter[tuple[int, bytes]] = Counter()
        for index, statement in enumerate(statements):
            for variable in sorted(statement.effects.defines):
                self._define(index, variable)
            for variable in statement.effects.uses:
                self._readers.update((w, variable) for w in self._reaching(index, variable))
        self._locals = sorted(self.defined_at, key=self.defined_at.__getitem__)
        self._places: dict[int, Place] = {}
        self._uses: dict[tuple[int, bytes], Use] = {}

    def _define(self, index: int, variable: bytes) -> None:
        name = _FIELD.sub(b".", variable).partition(b"@")[0]
        if variable not in self._first_written:
            self._first_written[variable] = index
            self._variables[name].append(variable)
        is_value = self.statements[index].kind is not Kind.IMPORT and name not in (b"self", b"cls")
        is_local = self.name or self.statements[index].kind is not Kind.DEFINITION
        if is_value and is_local and (token := self._find(index, name)):
            self.defined_at.setdefault(name, token)

    def _find(self, index: int, name: bytes) -> int:
        """Where a statement first has a name, or 0."""
        statement, stream = self.statements[index], self._stream
        start, end = stream.at(statement.start_byte), stream.at(statement.end_byte)
        tokens = stream.tokens[start:end]
        return start + tokens.index(name) if name in tokens else 0

    def place(self, byte: int) -> Place | None:
        found = bisect_right(self._starts, byte) - 1
        if found < 0 or byte > self.statements[index := self._order[found]].end_byte:
            return None
        if index not in self._places:
            self._places[index] = self._place(index)
        return self._places[index]

    def _place(self, index: int) -> Place:
        statements, at = self.statements, self._stream.at
        own, last, last_of_body = statements[index], index, None
        while last + 1 < len(statements) and statements[last + 1].depth > own.depth:
            last += 1
            if last_of_body is None and last > index + 1 and index in statements[last].predecessors:
                last_of_body = last - 1
        last_of_body = last_of_body or last
        ends = (at(max(statements[i].end_byte, own.end_byte)) for i in (index, last_of_body, last))
        start, (end, body_end, else_end) = at(own.start_byte), ends
        loops = (guard for guard in self._guards(index) if statements[guard].kind is Kind.LOOP)

        calls, open_brackets = [], [(0, 0)]
        for token in range(start, end + 1):
            calls.append(open_brackets[-1])
            if (text := self._stream.tokens[token]) in (b"(", b"[", b"{"):
                open_brackets.append((token, 0))
            elif text == b",":
                open_brackets[-1] = (open_brackets[-1][0], open_brackets[-1][1] + 1)
            elif text in (b")", b"]", b"}") and len(open_brackets) > 1:
                open_brackets.pop()
        ending = statements[last_of_body].kind if last > index else Kind.OTHER
        cuts = (start, end, body_end, max(else_end, body_end))
        return Place(index, cuts, next(loops, -1), ending, calls)

    def _guards(self, index: int) -> Iterator[int]:
        """The conditions that a statement runs under, the nearest few, innermost first."""
        for _ in range(8):
            if not (earlier := [g for g in self.statements[index].guards[-4:] if g < index]):
                return
            index = earlier[-1]
            yield index

    def use(self, place: Place, name: bytes) -> Use:
        """A field's name starts with a dot. In Java it may also be written bare."""
        if (place.statement, name) not in self._uses:
            variables = self._namesakes(place, name) or self._namesakes(place, b"." + name)
            self._uses[place.statement, name] = self._use(place, name.lstrip(b"."), variables)
        return self._uses[place.statement, name]

    def _namesakes(self, place: Place, name: bytes) -> list[bytes]:
        """Java may declare one name many times. Only the nearest can be in scope."""
        variables = self._variables.get(name, [])
        middle = bisect_right(variables, place.statement, key=self._first_written.__getitem__)
        return variables[max(middle - 8, 0) : middle + 2]

    def _use(self, place: Place, name: bytes, variables: list[bytes]) -> Use:
        index, statements, tokens = place.statement, self.statements, self._stream.tokens
        effects = statements[index].effects
        reaching = [(w, v) for v in variables for w in self._reaching(index, v)]
        own = {(w, v): v in effects.uses for w, v in reaching}
        readers = {write: self._readers[write] - own[write] for write in own if write[0] != index}
        written = [(index, variable) for variable in variables if variable in effects.defines]
        writer = max((w for w, _ in readers), key=lambda w: (w < index, w), default=-1)
        in_guard, is_null = self._tested(place, name, variables, writer)
        use = Use(
            written_here=bool(written),
            readers_of_this_write=sum(self._readers[w] - own.get(w, 0) for w in written),
            in_guard=in_guard,
            known_null=is_null is True,
            known_not_null=is_null is False,
            declared_as=tokens[self.defined_at.get(name, 1) - 1],
        )
        if not readers:
            return use
        return use._replace(
            reaching_writes=len(readers),
            only_reader=min(readers.values()) == 0,
            other_readers=max(readers.values()),
            is_parameter=writer == 0 and bool(self.name),
            is_loop_variable=statements[writer].kind is Kind.LOOP,
            statements_since_write=abs(index - writer),
            depth_below_write=max(statements[index].depth - statements[writer].depth, 0),
            written_before_loop=writer < place.loop,
            writer=writer,
            given=tokens[self._find(writer, name) + 2],
        )

    def _tested(
        self, place: Place, name: bytes, variables: list[bytes], writer: int
    ) -> tuple[bool, bool | None]:
        """Whether a condition above reads the variable, and if it says that it is null."""
        guards = [
            guard
            for guard in self._guards(place.statement)
            if not self.statements[guard].effects.uses.isdisjoint(variables)
        ]
        for guard in (guard for guard in guards if guard > writer):
            test = _NULL_TEST.match(self._source.text(self.statements[guard])[:200])
            if test and _FIELD.sub(b"", test[1] or test[4]) == name:
                header = self.place(self.statements[guard].start_byte) or place
                return True, (place.cuts[0] < header.cuts[2]) != bool(test[2] or test[3])
        return bool(guards), None

    def variable_sites(self, line: int) -> Iterator[Site]:
        """Each read of a local variable, where another could have been meant."""
        stream, tokens, start = self._stream, self._stream.tokens, self._source.line_starts[line]
        for token in range(stream.at(start), stream.at(start + len(self._source.lines[line]))):
            name, byte = tokens[token], stream.starts[token]
            if not is_name(name) or name not in self.defined_at or self.defined_at[name] == token:
                continue
            if tokens[token - 1] == b"." or tokens[token + 1] in _AFTER_A_WRITE:
                continue
            if (place := self.place(byte)) and not self._only_writes(place, name):
                middle = bisect_right(self._locals, token, key=self.defined_at.__getitem__)
                near = self._locals[max(middle - _MOST_OPTIONS, 0) : middle + _MOST_OPTIONS]
                nearest = sorted(near, key=lambda n: abs(self.defined_at[n] - token))
                options = nearest[:_MOST_OPTIONS]
                if name in options and len(options) > 1:
                    options.sort(key=name.__ne__)
                    yield Site(Choice.VARIABLE, byte, byte + len(name), options)

    def _only_writes(self, place: Place, name: bytes) -> bool:
        effects, variables = self.statements[place.statement].effects, self._namesakes(place, name)
        return effects.uses.isdisjoint(variables) and not effects.defines.isdisjoint(variables)
