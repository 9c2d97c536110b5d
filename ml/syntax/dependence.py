"""Execution and computation dependences between the statements of a function.

Sets of statements are Python integers used as bit sets: bit j stands for statement j.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ml.syntax.flow import Statement


def members(bits: int) -> Iterator[int]:
    while bits:
        lowest = bits & -bits
        yield lowest.bit_length() - 1
        bits ^= lowest


@dataclass(frozen=True)
class Graph:
    statements: Sequence[Statement]
    execution: Sequence[int]  # for each statement, the conditions that it directly depends on
    computation: Sequence[int]  # and those that declare or compute what it directly uses

    def mask(self, limit: int | None = None) -> NDArray[np.bool_]:
        """[i, j] is true if statement i is j or depends on it, by any chain of dependences.

        With a limit, only the first so many statements are given.
        """
        reach = [
            1 << index | guards | sources
            for index, (guards, sources) in enumerate(
                zip(self.execution, self.computation, strict=True)
            )
        ]
        direct = [list(members(bits)) for bits in reach]
        changed = True
        while changed:  # more than two rounds only where loops carry a value backwards
            changed = False
            for index, others in enumerate(direct):
                before = reach[index]
                for other in others:
                    reach[index] |= reach[other]
                changed |= reach[index] != before
        kept = reach[:limit]
        mask = np.zeros((len(kept), len(kept)), dtype=bool)
        for index, bits in enumerate(kept):
            mask[index, list(members(bits & (1 << len(kept)) - 1))] = True
        return mask


def dependences(statements: Sequence[Statement]) -> Graph:
    execution = [sum(1 << guard for guard in set(s.guards)) for s in statements]
    declarers: dict[bytes, int] = defaultdict(int)
    for index, statement in enumerate(statements):
        for name in statement.effects.declares:
            declarers[name] |= 1 << index
    # A partial write reads its variable too, so it can stand for the writes before it.
    writes = Writes(statements, [s.effects.defines | s.effects.updates for s in statements])
    computation = []
    for index, statement in enumerate(statements):
        sources = 0
        for name in statement.effects.uses:
            for writer in writes.reaching(index, name):
                sources |= 1 << writer
        if declarers:
            for name in statement.effects.uses | statement.effects.defines:
                sources |= declarers.get(name, 0)
        computation.append(sources & ~(1 << index))
    return Graph(statements, execution, computation)


class Writes:
    """Reaching definitions. Here a bit stands for one write of one variable."""

    def __init__(self, statements: Sequence[Statement], written: Sequence[set[bytes]]) -> None:
        self._writers: list[int] = []
        self._writes_to: dict[bytes, int] = defaultdict(int)
        made = [0] * len(statements)
        for index, names in enumerate(written):
            for name in names:
                self._writes_to[name] |= 1 << len(self._writers)
                made[index] |= 1 << len(self._writers)
                self._writers.append(index)
        replaced = [sum(self._writes_to[name] for name in names) for names in written]

        self._arriving, leaving = [0] * len(statements), made.copy()
        changed = True
        while changed:
            changed = False
            for index, statement in enumerate(statements):
                writes = 0
                for predecessor in statement.predecessors:
                    writes |= leaving[predecessor]
                if writes != self._arriving[index]:
                    self._arriving[index] = writes
                    leaving[index] = writes & ~replaced[index] | made[index]
                    changed = True

    def reaching(self, statement: int, name: bytes, most: int = -1) -> list[int]:
        """The statements whose write of a variable can be the last one before this statement.

        With `most`, only so many are given: those furthest down.
        """
        writes, writers = self._arriving[statement] & self._writes_to.get(name, 0), list[int]()
        while writes and len(writers) != most:
            write = writes.bit_length() - 1
            writers.append(self._writers[write])
            writes ^= 1 << write
        return writers
