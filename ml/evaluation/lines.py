"""Bugsplorer on labelled pull-request history, through the code that reviews take."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ml.datasets import Row
from ml.errors import AnalysisError
from ml.evaluation.metrics import auc, means, recall_at
from ml.evaluation.settings import Evaluation
from ml.git.commits import commits_up_to, with_diffs
from ml.git.diffs import FileDiff
from ml.git.repository import Repository
from ml.history.index import History
from ml.lines.change import Change
from ml.lines.results import Result, Rules
from ml.lines.reviewer import Reviewer
from ml.lines.scorer import LineScorer
from ml.progress import Progress
from ml.syntax.languages import SOURCE_PATTERNS
from ml.training.corpus import open_clone

_COMMENTED_SHARE = 0.1


class _Line(NamedTuple):
    score: float
    length: int
    defective: bool


def evaluate_lines(
    evaluation: Evaluation, rows: Sequence[Row], progress: Progress
) -> dict[str, dict[str, float]]:
    """Each project's figures, and their mean."""
    projects = evaluation.each_repository(rows, _measure, progress)
    return {**projects, "mean": means(list(projects.values()))}


def _measure(evaluation: Evaluation, name: str, rows: list[Row]) -> dict[str, float]:
    repository = open_clone(evaluation.clones, name)
    scorer = LineScorer(evaluation.models, evaluation.device, evaluation.base)
    reviewer = Reviewer(repository, scorer, evaluation.work, Rules(listed=1))
    waiting = {row["commit"]: row for row in rows}
    commits = commits_up_to(repository, "HEAD")
    if absent := waiting.keys() - {commit.sha for commit in commits}:
        raise AnalysisError(f"{len(absent)} commits are not in its first-parent history")

    lines: list[_Line] = []
    comments: list[tuple[float, bool]] = []  # each change's best: how sure, and whether right
    history = History()
    for commit, files in with_diffs(repository, commits, SOURCE_PATTERNS):
        if row := waiting.pop(commit.sha, None):
            change = Change(files, commit.title)
            result = reviewer.review_change(change, commit, history, commit.parent, commit.sha)
            lines += _listed_lines(repository, row, files, result)
            for best in result.findings:
                defective = row["defective"].get(best.path, [])
                right = any(best.start_line <= line <= best.end_line for line in defective)
                comments.append((best.probability, right))
        history.apply(commit, files)

    scores, lengths, labels = map(np.array, zip(*lines, strict=True))
    if labels.all() or not labels.any():
        raise AnalysisError("its lines are all clean or all defective, so they cannot be ranked")
    spoken = sorted(comments, key=lambda c: -c[0])[: max(round(_COMMENTED_SHARE * len(rows)), 1)]
    figures = {
        "auc": auc(scores, labels),
        "recall@20%": recall_at(0.2, scores, labels),
        "comments_right": float(np.mean([right for _, right in spoken])),
        "comments_stated": float(np.mean([probability for probability, _ in spoken])),
        "length_auc": auc(lengths, labels),
        "length_recall@20%": recall_at(0.2, lengths, labels),
        "lines_scored": float(np.mean(scores >= 0)),
    }
    return means([figures])


def _listed_lines(
    repository: Repository, row: Row, files: Sequence[FileDiff], result: Result
) -> Iterator[_Line]:
    """A listed line that got no score ranks last."""
    scored = {
        f.path: dict(zip(f.lines.tolist(), f.scores.tolist(), strict=True)) for f in result.files
    }
    blobs = {file.path: file.blob for file in files}
    contents = repository.blobs(
        blobs.get(path) or f"{row['commit']}:{path}" for path in row["lines"]
    )
    for (path, numbers), content in zip(row["lines"].items(), contents, strict=True):
        texts, defective = (content or b"").split(b"\n"), set(row["defective"].get(path, []))
        for number in numbers:
            score = scored.get(path, {}).get(number, -1.0)
            yield _Line(score, len(texts[number - 1].strip()), number in defective)
