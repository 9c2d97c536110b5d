"""Statement-level control flow. A language's module says which construct each node is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from tree_sitter import Node

MAX_NESTING = 60  # anything deeper is read as one statement


class Kind(IntEnum):
    OTHER = 0
    DEFINITION = 1
    IMPORT = 2
    ASSIGNMENT = 3
    CALL = 4
    CONDITION = 5
    LOOP = 6
    CASE = 7
    TRY = 8
    HANDLER = 9
    WITH = 10
    RETURN = 11
    RAISE = 12
    BREAK = 13
    CONTINUE = 14


@dataclass(slots=True)
class Effects:
    """What a statement does with variables."""

    uses: set[bytes] = field(default_factory=set)
    defines: set[bytes] = field(default_factory=set)  # replaces the whole value
    updates: set[bytes] = field(default_factory=set)  # changes a part: xs[0] = 1, xs.add(1)
    declares: set[bytes] = field(default_factory=set)


@dataclass(slots=True)
class Statement:
    """A simple statement, or the header of a compound one."""

    kind: Kind
    start_byte: int
    end_byte: int
    depth: int
    effects: Effects
    predecessors: list[int]  # the statements that can run just before it
    guards: tuple[int, ...]  # the conditions that decide whether it runs


class _Jump(NamedTuple):
    kind: Kind
    label: bytes | None
    sources: list[int]
    guards: tuple[int, ...]


def text_of(node: Node | None) -> bytes:
    return (node.text or b"") if node else b""


def child(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None) -> list[Node]:
    """A node's named children, less comments. Broken code may lack any node."""
    return (
        [part for part in node.named_children if not part.is_extra or part.is_error] if node else []
    )


class Flow(ABC):
    """Collects the statements of one function, or of a file's top level."""

    def __init__(self) -> None:
        self.statements: list[Statement] = []
        self.frontier: list[int] = []  # the statements from which control reaches the next one
        self.in_function = False
        self.is_too_deep = False
        self._guards: tuple[int, ...] = ()
        self._jumps: list[_Jump] = []  # those that have not yet reached their target
        self._depth = 0

    @abstractmethod
    def visit(self, node: Node) -> None:
        """Add the statements of one node."""

    @abstractmethod
    def effects(self, *nodes: Node | None) -> Effects:
        """The effects of evaluating these nodes."""

    @abstractmethod
    def parameters(self, function: Node) -> Effects:
        """The effects of entering a function."""

    @abstractmethod
    def body(self, node: Node | None) -> None:
        """Add the body of a compound statement."""

    def function(self, node: Node) -> None:
        self.in_function = True
        body = child(node, "body")
        self.add(Kind.DEFINITION, node, self.parameters(node), until=body)
        self.body(body)

    def add(self, kind: Kind, node: Node, effects: Effects, until: Node | None = None) -> int:
        end = until.start_byte if until else node.end_byte
        self.statements.append(
            Statement(kind, node.start_byte, end, self._depth, effects, self.frontier, self._guards)
        )
        self.frontier = [len(self.statements) - 1]
        return self.frontier[0]

    def sequence(self, nodes: Iterable[Node]) -> None:
        outer = self._guards
        self._depth += 1
        for node in nodes:
            jumps = len(self._jumps)
            if self._depth > MAX_NESTING:
                self.is_too_deep = True
                self.add(Kind.OTHER, node, self.effects(node))
            else:
                self.visit(node)
            # What follows an early exit runs only if the exit's conditions let it.
            if exits := {guard for jump in self._jumps[jumps:] for guard in jump.guards}:
                self._guards = tuple(sorted(exits))
        self._depth -= 1
        self._guards = outer

    @contextmanager
    def under(self, *guards: int) -> Iterator[None]:
        outer, self._guards = self._guards, guards
        yield
        self._guards = outer

    def jump(self, kind: Kind, node: Node, effects: Effects, label: bytes | None = None) -> None:
        self._jumps.append(_Jump(kind, label, [self.add(kind, node, effects)], self._guards))
        self.frontier = []

    def land(self, kind: Kind, after: int, labels: Sequence[bytes | None] = (None,)) -> list[int]:
        """End the jumps of a kind made after a statement, and give their sources."""
        sources, pending = [], []
        while self._jumps and self._jumps[-1].sources[0] > after:
            jump = self._jumps.pop()
            if jump.kind is kind and jump.label in labels:
                sources += jump.sources
            else:
                pending.append(jump)
        self._jumps += reversed(pending)
        return sources

    def branches(
        self, arms: Iterable[tuple[Node, Node | None, Node | None]], otherwise: Node | None
    ) -> None:
        """A chain of `if` and `else if`, each arm being its node, condition and body."""
        outer, exits = self._guards, []
        for node, condition, body in arms:
            test = self.add(Kind.CONDITION, node, self.effects(condition), until=body)
            self._guards = (test,)
            self.body(body)
            exits += self.frontier
            self.frontier = [test]
        self.body(otherwise)
        self.frontier = exits + self.frontier
        self._guards = outer

    def loop(
        self,
        head: int,
        body: Node | None,
        *,
        endless: bool,
        otherwise: Node | None = None,
        label: bytes | None = None,
    ) -> None:
        with self.under(head):
            self.body(body)
            again = self.frontier + self.land(Kind.CONTINUE, head, (None, label))
            self.statements[head].predecessors = self.statements[head].predecessors + again
            breaks = self.land(Kind.BREAK, head)
            self.frontier = [] if endless else [head]
            self.body(otherwise)
        self.frontier = self.frontier + breaks

    def attempt(
        self,
        head: int,
        body: Node | None,
        handlers: Iterable[Node],
        otherwise: Node | None,
        cleanup: Node | None,
    ) -> None:
        """A `try`. Any statement of its body may be the one that raises."""
        jumps = len(self._jumps)
        self.body(body)
        raisers = list(range(head, len(self.statements)))
        self.body(otherwise)
        exits = self.frontier
        for handler in handlers:
            self.frontier = raisers
            with self.under(head):
                self.handler(handler)
            exits = exits + self.frontier
        self.frontier = exits
        if cleanup:
            passing = self._jumps[jumps:]
            self.frontier = list(range(head, len(self.statements)))
            self.body(cleanup)
            for jump in passing:
                jump.sources.extend(self.frontier)
            if not exits:
                self.frontier = []

    @abstractmethod
    def handler(self, node: Node) -> None:
        """Add one `except` or `catch` clause."""
