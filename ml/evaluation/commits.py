"""Bugsplorer on commits known to hold a defect, as in JIT-Defects4J: where in each is it?"""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.datasets import Row
from ml.evaluation.metrics import shares
from ml.evaluation.settings import Evaluation
from ml.git.commits import Commit, read_commits
from ml.git.diffs import diff
from ml.git.repository import Repository
from ml.history.samples import added_code
from ml.lines.results import Rules
from ml.progress import Progress
from ml.syntax.source import parse

_CONTROL = re.compile(rb"\b(if|else|for|while|do|switch|case|break|continue|return)\b")
_WORD = re.compile(rb"\w+")

Figures = dict[str, float]


def evaluate_commits(
    evaluation: Evaluation, rows: Sequence[Row], progress: Progress
) -> dict[str, Figures]:
    """Means over the commits that have a defective line, for the model and two baselines."""
    buggy = [row for row in rows if row["defective"]]
    measured = evaluation.each_repository(buggy, _measure, progress).values()
    commits = [commit for project in measured for commit in project]
    return {scorer: shares([commit[scorer] for commit in commits]) for scorer in commits[0]}


def _measure(evaluation: Evaluation, name: str, rows: list[Row]) -> list[dict[str, Figures]]:
    reviewer, measured = evaluation.reviewer(name, Rules(listed=0)), []
    commits = read_commits(reviewer.repository, [row["commit"] for row in rows])
    # Oldest first, so that each history is replayed from the one before.
    for commit, row in sorted(zip(commits, rows, strict=True), key=lambda pair: pair[0].time):
        scored = reviewer.review(commit.parent or None, commit.sha).scores_by_line()
        lines = list(_added_lines(reviewer.repository, commit, row))
        labels = np.array([line in row["defective"].get(path, []) for path, line, _ in lines], bool)
        scorers = {
            "bugsplorer": [scored.get((path, line), -1.0) for path, line, _ in lines],
            "tokens_and_calls": [_glance(text) for _, _, text in lines],
            "random": [0.0] * len(lines),
        }
        measured.append({key: _ranked(np.array(scores), labels) for key, scores in scorers.items()})
    return measured


def _added_lines(
    repository: Repository, commit: Commit, row: Row
) -> Iterator[tuple[str, int, bytes]]:
    """Here a line that only changed its white space counts as added. It has no score."""
    base = commit.parent or repository.empty_tree()
    files = [f for f in diff(repository, base, commit.sha, ["*.java"], exact=True) if f.added]
    for file, content in zip(files, repository.blobs(f.blob for f in files), strict=True):
        groups = row.get("ambiguous", {}).get(file.name, [])
        ambiguous = {line for group in groups for line in group}
        if source := parse(file.name, content or b""):
            lines = (line for line in added_code(file, source) if line + 1 not in ambiguous)
            yield from ((file.name, line + 1, source.lines[line]) for line in lines)


def _glance(text: bytes) -> float:
    """After GLANCE (Guo et al., 2023): tokens times calls, with control statements first."""
    return len(_WORD.findall(text)) * (text.count(b"(") + 1) + 1e6 * bool(_CONTROL.search(text))


def _ranked(scores: NDArray[Any], labels: NDArray[Any]) -> Figures:
    """Tied lines get the mean over the orders that they could take."""
    if not labels.any():
        return {"top5": 0.0, "recall@20%": 0.0}
    ordered = np.sort(scores)[::-1]

    def top(count: int) -> tuple[int, int, int, int]:
        """Defective lines surely in; and of the lines tied at the edge: all, defective, taken."""
        edge = ordered[min(count, len(ordered)) - 1]
        above, tied = scores > edge, scores == edge
        taken = min(count, len(ordered)) - above.sum()
        return labels[above].sum(), tied.sum(), labels[tied].sum(), taken

    sure, tied, defective, taken = top(5)
    hit = 1.0 if sure else 1 - math.comb(tied - defective, taken) / math.comb(tied, taken)
    sure, tied, defective, taken = top(len(scores) // 5) if len(scores) >= 5 else (0, 1, 0, 0)
    return {"top5": hit, "recall@20%": (sure + defective * taken / tied) / labels.sum()}
