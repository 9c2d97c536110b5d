"""The issue model on reports whose fixed files are known, through the code that triage takes."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ml.datasets import Row
from ml.evaluation.metrics import file_ranking, means
from ml.evaluation.settings import Evaluation
from ml.issues.index import SearchIndex
from ml.issues.locator import Locator
from ml.issues.report import Report
from ml.issues.results import suggestion
from ml.issues.terms import Documents
from ml.paths import Purpose, purpose_of
from ml.progress import Progress
from ml.training.report_mining import in_commit_order, open_index


def evaluate_issues(
    evaluation: Evaluation,
    rows: Sequence[Row],
    threshold: float,
    max_files: int,
    progress: Progress,
) -> dict[str, dict[str, float]]:
    """Each project's figures, and those of all reports together."""
    measure = partial(_measure, threshold=threshold, max_files=max_files)
    projects = evaluation.each_repository(rows, measure, progress)
    everything = [report for reports in projects.values() for report in reports]
    return {name: _summary(reports) for name, reports in {**projects, "all": everything}.items()}


def _summary(reports: list[dict[str, float]]) -> dict[str, float]:
    figures = {"reports": len(reports), **means(reports)}
    spoken = [report for report in reports if report["speaks"]]
    figures["right_when_speaking"] = means(spoken)["right_when_speaking"] if spoken else 0.0
    return figures


def _measure(
    evaluation: Evaluation, name: str, rows: list[Row], *, threshold: float, max_files: int
) -> list[dict[str, float]]:
    index = open_index(evaluation.clones, evaluation.work, name)
    locator = Locator(evaluation.models, evaluation.device, evaluation.base)
    results = []
    for row in in_commit_order(index, rows):
        commit = index.repository.resolve(row["base_commit"])
        report = Report(row["title"], row.get("body"))
        ranked = locator.rank(index, commit, report)
        said = {file.path for file in suggestion(ranked, report, threshold, max_files)}
        results.append(
            {
                **file_ranking([file.path for file in ranked], row["files"]),
                "speaks": float(bool(said)),
                "right_when_speaking": float(not said.isdisjoint(row["files"])),
                "bm25_hit@1": file_ranking(_by_bm25(index, commit, report), row["files"])["hit@1"],
            }
        )
    return results


def _by_bm25(index: SearchIndex, commit: str, report: Report) -> list[str]:
    """The baseline, given the advantage that tests and examples are not candidates."""
    files = [file for file in index.files(commit) if purpose_of(file.path) is Purpose.PRODUCT]
    scores = Documents([file.terms for file in files]).search(report.terms).bm25(report.terms)
    return [files[number].path for number in np.argsort(-scores, kind="stable")]
