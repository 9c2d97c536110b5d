"""Checks that a fix wrote and that a change takes out. Tokens are compared, never text."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ml.git.diffs import FileDiff
from ml.history.index import Fix, History
from ml.history.words import overlap, tokens_of
from ml.lines.change import Change
from ml.syntax.source import Source

_CONDITION = re.compile(
    rb"\s*(?:(?:\} *else +)?if *\((.+?)\)(?: *\{| *$| +(?:return|throw|continue|break)\b)"
    rb"|(?:el)?if +(.+?):(?: *#.*| +(?:return|raise|continue|break)\b.*)?\s*$)"
)
_REWRITTEN = 0.5  # of its tokens shared with a new condition: the check changed, but is there


class Guard(NamedTuple):
    line: int  # of the new file, from 0: where it stood
    condition: str
    fix: Fix


def removed_guards(
    history: History, file: FileDiff, source: Source, change: Change
) -> Iterator[Guard]:
    for hunk in file.hunks:
        for offset, text in enumerate(hunk.removed):
            fix = history.fix_that_wrote(file.old_path or "", hunk.old_start + offset)
            if not fix or not (match := _CONDITION.match(text[:500])):
                continue
            condition, line = match[1] or match[2], min(hunk.new_start, len(source.lines) - 1)
            if not _survives(tokens_of(condition), line, source, change):
                yield Guard(line, condition.strip().decode(errors="replace"), fix)


def _survives(condition: list[bytes], line: int, source: Source, change: Change) -> bool:
    """Whether it still stands in its function, has moved, or was merely reworded."""
    function = source.function_by_line[line]
    start, end = (function.start, function.end) if function else (max(line - 30, 0), line + 30)
    near = source.lines[start:end]
    sought = b" %s " % b" ".join(condition)
    if sought in change.inserted_tokens or sought in b" %s " % b" ".join(
        tokens_of(b" ".join(near))
    ):
        return True
    conditions = (match[1] or match[2] for text in near if (match := _CONDITION.match(text[:500])))
    return any(overlap(condition, tokens_of(other)) >= _REWRITTEN for other in conditions)
