"""Each line's place in the syntax tree and the dependence graph."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ml.syntax.dependence import members
from ml.syntax.flow import Kind
from ml.syntax.source import Function, Source

_STATEMENT_FEATURES = (
    *("depth", "statement_lines", "line_in_statement", "guards", "variables_used"),
    *("depends_on", "used_by", "governs", "unread_writes"),
)
_FUNCTION_FEATURES = ("function_lines", "function_branches", "line_in_function")
STRUCTURE_FEATURES = (*_STATEMENT_FEATURES, *_FUNCTION_FEATURES, "file_lines", "line_in_file")

BRANCHING = (Kind.CONDITION, Kind.LOOP, Kind.CASE, Kind.HANDLER)
_NO_STATEMENT = (Kind.OTHER, *[0] * len(_STATEMENT_FEATURES))  # `else:`, for one


def structure_of(
    source: Source, lines: Sequence[int]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each line's kind of statement, and its STRUCTURE_FEATURES.

    Graphs are built only for the functions that hold these lines.
    """
    described: dict[Function | None, tuple[dict[int, tuple[int, ...]], int]] = {}
    rows = []
    for line in lines:
        function = source.function_by_line[line]
        if function not in described:
            described[function] = _describe_function(source, function)
        statements, branches = described[function]
        length, offset = (
            (function.end - function.start, line - function.start) if function else (0, 0)
        )
        statement = statements.get(line, _NO_STATEMENT)
        rows.append((*statement, length, branches, offset, len(source.lines), line))
    table = np.array(rows, dtype=np.int64).reshape(len(lines), 1 + len(STRUCTURE_FEATURES))
    return table[:, 0], np.log1p(table[:, 1:])


def _describe_function(
    source: Source, function: Function | None
) -> tuple[dict[int, tuple[int, ...]], int]:
    """By line, the kind and counts of the first statement on it; and the number of branches."""
    graph = source.graph(function)
    used_by = Counter(index for bits in graph.computation for index in members(bits))
    governs = Counter(index for bits in graph.execution for index in members(bits))
    by_line: dict[int, tuple[int, ...]] = {}
    for index, statement in enumerate(graph.statements):
        span = source.span(statement)
        counts = (
            len(statement.guards),
            len(statement.effects.uses),
            graph.computation[index].bit_count(),
            used_by[index],
            governs[index],
            0 if used_by[index] else len(statement.effects.defines),
        )
        for offset, line in enumerate(span):
            by_line.setdefault(line, (statement.kind, statement.depth, len(span), offset, *counts))
    branches = sum(statement.kind in BRANCHING for statement in graph.statements)
    return by_line, branches if function else 0
