"""Bugsplorer on labelled pull-request history, through the code that reviews take."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.datasets import Row
from ml.errors import AnalysisError
from ml.evaluation.metrics import auc, means, recall_at, share
from ml.evaluation.settings import Evaluation
from ml.git.commits import commits_up_to
from ml.git.diffs import FileDiff
from ml.git.repository import Repository
from ml.history.index import History
from ml.lines.backtest import replay
from ml.lines.results import Result, Rules
from ml.progress import Progress

_COMMENTED_SHARE = 0.1


class _Line(NamedTuple):
    score: float
    length: int
    defective: bool


class _Comment(NamedTuple):
    change: int
    probability: float
    right: bool
    eligible: bool
    inline: bool


def evaluate_lines(
    evaluation: Evaluation, rows: Sequence[Row], progress: Progress
) -> dict[str, dict[str, float]]:
    """Each project's figures; their mean; and its interval, by resampling the projects."""
    projects = evaluation.each_repository(rows, _measure, progress)
    mean = means(list(projects.values()))
    shares = {key: share(key, [figures[key] for figures in projects.values()]) for key in mean}
    ends = {end: {key: shares[key][f"{key}_{end}"] for key in mean} for end in ("low", "high")}
    return {**projects, "mean": mean, **ends}


def _measure(evaluation: Evaluation, name: str, rows: list[Row]) -> dict[str, float]:
    listed = {path for row in rows for path in row["lines"]}
    threshold = evaluation.scorer.threshold
    rules = Rules(lambda path: path not in listed, lambda path: threshold, max_comments=3)
    reviewer = evaluation.reviewer(name, rules)
    labelled = {row["commit"]: row for row in rows}
    commits = commits_up_to(reviewer.repository, "HEAD")
    if absent := labelled.keys() - {commit.sha for commit in commits}:
        raise AnalysisError(f"{len(absent)} commits are not in its first-parent history")
    last = max(number for number, commit in enumerate(commits) if commit.sha in labelled)

    lines: list[_Line] = []
    comments: list[_Comment] = []
    reviews = replay(reviewer, commits[: last + 1], lambda c: c.sha in labelled, History())
    for number, (commit, files, result, _) in enumerate(reviews):
        row = labelled[commit.sha]
        lines += _listed_lines(reviewer.repository, row, files, result)
        for found in result.findings:
            defective = row["defective"].get(found.path, [])
            right = any(found.start_line <= line <= found.end_line for line in defective)
            comments.append(
                _Comment(number, found.probability, right, found.eligible, found.inline)
            )

    scores, lengths, labels = map(np.array, zip(*lines, strict=True))
    if labels.all() or not labels.any():
        raise AnalysisError("its lines are all clean or all defective, so they cannot be ranked")
    inline = [comment for comment in comments if comment.inline]
    figures = {
        "auc": auc(scores, labels),
        "recall@20%": recall_at(0.2, scores, labels),
        "comments_right": _surest([comment for comment in comments if comment.eligible], len(rows)),
        "findings_right": _surest(comments, len(rows)),
        "default_changes": len({comment.change for comment in inline}) / len(rows),
        "default_stated": _mean([comment.probability for comment in inline]),
        "default_right": _mean([comment.right for comment in inline]),
        "length_auc": auc(lengths, labels),
        "length_recall@20%": recall_at(0.2, lengths, labels),
        "lines_scored": float(np.mean(scores >= 0)),
    }
    return means([figures])


def _mean(values: Sequence[float] | NDArray[Any]) -> float:
    return float(np.sum(values) / max(len(values), 1))


def _surest(comments: list[_Comment], changes: int) -> float:
    """How often a change's best is right, in the tenth of all changes whose best is likeliest."""
    best: dict[int, _Comment] = {}
    for comment in sorted(comments, key=lambda comment: -comment.probability):
        best.setdefault(comment.change, comment)
    spoken = list(best.values())[: max(round(_COMMENTED_SHARE * changes), 1)]
    return _mean([comment.right for comment in spoken])


def _listed_lines(
    repository: Repository, row: Row, files: Sequence[FileDiff], result: Result
) -> Iterator[_Line]:
    """A listed line that got no score ranks last."""
    scored = result.scores_by_line()
    blobs = {file.path: file.blob for file in files}
    contents = repository.blobs(
        (blobs.get(path) or f"{row['commit']}:{path}" for path in row["lines"]), whole=True
    )
    for (path, numbers), content in zip(row["lines"].items(), contents, strict=True):
        texts, defective = (content or b"").split(b"\n"), set(row["defective"].get(path, []))
        for number in numbers:
            score = scored.get((path, number), -1.0)
            yield _Line(score, len(texts[number - 1].strip()), number in defective)
