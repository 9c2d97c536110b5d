"""The slip head on real changes, untouched and with one mistake planted; and on real fixes."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from ml.datasets import Row
from ml.evaluation.metrics import share
from ml.evaluation.planting import KINDS, mistakes
from ml.evaluation.settings import Evaluation
from ml.git.commits import commits_up_to
from ml.git.diffs import FileDiff
from ml.history.samples import Mended, added_code, mended_lines, sized_changes
from ml.progress import Progress
from ml.slips.finder import SlipFinder
from ml.syntax.source import Source
from ml.training.corpus import open_clone

_CHANGES = 150  # of each repository
_FIXES = 600

Outcomes = list[tuple[str, str, float]]  # a row of the table, a column, and one observation


def evaluate_slips(
    evaluation: Evaluation, rows: Sequence[Row], progress: Progress
) -> dict[str, dict[str, float]]:
    """Only the rows' repositories and commits are used. All the repositories are pooled."""
    table: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for outcomes in evaluation.each_repository(rows, _measure, progress).values():
        for row, column, value in outcomes:
            table[row][column].append(value)
            if row in KINDS:
                table["planted"][column].append(value)
    order = (*KINDS, "planted", "untouched", "one_line_fixes")
    return {
        row: {"count": len(next(iter(table[row].values())))}
        | {
            key: value
            for name, seen in table[row].items()
            for key, value in share(name, seen).items()
        }
        for row in order
        if row in table
    }


def _measure(evaluation: Evaluation, name: str, rows: list[Row]) -> Outcomes:
    repository, chance = open_clone(evaluation.clones, name), random.Random(0)
    finder = evaluation.scorer.slips
    commits, listed = commits_up_to(repository, "HEAD"), {row["commit"] for row in rows}
    changes = sized_changes(repository, [c for c in commits if c.sha in listed], chance)
    outcomes: Outcomes = []
    planted = dict.fromkeys(KINDS, 0)
    for _, files in islice(changes, _CHANGES):
        outcomes += _change(finder, files, planted, chance)
    for mended in mended_lines(repository, commits, _FIXES, chance):
        outcomes += _fix(finder, mended)
    return outcomes


def _change(
    finder: SlipFinder,
    files: list[tuple[FileDiff, Source]],
    planted: dict[str, int],
    chance: random.Random,
) -> Iterator[tuple[str, str, float]]:
    """Of the kinds that the change has room for, the one planted least so far goes in."""
    sources = [source for _, source in files]
    lines = [added_code(*pair) for pair in files]
    found = [finder.find(s, np.array(own, np.int64)) for s, own in zip(sources, lines, strict=True)]
    suspects = [suspect for _, own in found for suspect in own]
    yield "untouched", "comment", any(suspect.is_sure for suspect in suspects)
    yield "untouched", "suggestion", any(suspect.is_certain for suspect in suspects)

    possible = [(n, m) for n, source in enumerate(sources) for m in mistakes(source, lines[n])]
    if not possible:
        return
    kind = min(sorted({mistake.kind for _, mistake in possible}), key=planted.__getitem__)
    planted[kind] += 1
    number, mistake = chance.choice([pair for pair in possible if pair[1].kind == kind])
    source = sources[number]
    line = source.line_at(mistake.start)
    spoiled = Source(mistake.planted_in(source), source.language)
    found[number] = finder.find(spoiled, np.array(lines[number]))
    own = found[number][0][lines[number].index(line)]
    rivals = np.concatenate([probabilities for probabilities, _ in found])
    yield kind, "top", (rivals >= own).sum() == 1
    caught = [s for s in found[number][1] if s.line == line and s.is_sure]
    yield kind, "comment", bool(caught)
    original = source.content.split(b"\n")[line].decode(errors="replace").split()
    for suspect in caught:
        yield kind, "correction_right", suspect.corrected.split() == original
    yield kind, "suggestion", any(suspect.is_certain for suspect in caught)


def _fix(finder: SlipFinder, mended: Mended) -> Iterator[tuple[str, str, float]]:
    """Whether the old line scores above the new. A tie counts half."""
    versions = ((mended.before, mended.old_line), (mended.after, mended.line))
    old, new = (finder.find(source, np.array([line]))[0][0] for source, line in versions)
    old_length, new_length = (len(source.lines[line].strip()) for source, line in versions)
    yield "one_line_fixes", "old_above", (1 + np.sign(round(old - new, 12))) / 2
    yield "one_line_fixes", "old_shorter", (1 + np.sign(new_length - old_length)) / 2
