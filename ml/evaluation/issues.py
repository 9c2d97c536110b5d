"""The issue model on reports whose fixed files are known, through the code that triage takes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ml.datasets import Row
from ml.evaluation.metrics import file_ranking, interval, means
from ml.evaluation.settings import Evaluation
from ml.issues.earlier import similar_issues
from ml.issues.locator import FULL, RETRIEVAL, Locator
from ml.issues.results import suggestion
from ml.issues.retrieval import retrieve
from ml.issues.traces import path_parts
from ml.progress import Progress
from ml.training.report_mining import open_index, replayed

Figures = dict[str, float]


@dataclass(frozen=True)
class _Outcome:
    rankings: dict[str, Figures]  # by variant of the model
    names_every_file: bool
    stated: float  # the summed probability of the files suggested; 0 if it stayed silent
    is_right: bool
    similar: list[bool]  # for each similar issue listed, whether its fix shares a file


def evaluate_issues(
    evaluation: Evaluation,
    rows: Sequence[Row],
    earlier: Sequence[Row],
    threshold: float,
    max_files: int,
    progress: Progress,
) -> dict[str, Figures]:
    """Each project's figures, those of all reports together, and those of each variant."""
    measure = partial(_measure, known=earlier, threshold=threshold, max_files=max_files)
    projects = evaluation.each_repository(rows, measure, progress)
    everything = [outcome for outcomes in projects.values() for outcome in outcomes]
    harder = [outcome for outcome in everything if not outcome.names_every_file]
    groups = {**projects, "all": everything, "files not all named": harder}
    summaries = {name: _summary(outcomes) for name, outcomes in groups.items() if outcomes}
    return summaries | compared([outcome.rankings for outcome in everything])


def compared(reports: Sequence[Mapping[str, Figures]]) -> dict[str, Figures]:
    """Each variant's means, with 95% intervals: of the full model's MRR, and of its lead in MRR."""
    figures, full = {}, np.array([report[FULL]["mrr"] for report in reports])
    for name in reports[0]:
        own = [report[name] for report in reports]
        lead = full - [ranking["mrr"] for ranking in own]
        ends = ("mrr_low", "mrr_high") if name == FULL else ("lead_low", "lead_high")
        figures[name] = means(own) | dict(
            zip(ends, interval(full if name == FULL else lead), strict=True)
        )
    return figures


def _summary(outcomes: Sequence[_Outcome]) -> Figures:
    spoken = [{"right_when_speaking": o.is_right, "stated": o.stated} for o in outcomes if o.stated]
    similar = [{"similar_share_a_file": float(shares)} for o in outcomes for shares in o.similar]
    return {
        "reports": len(outcomes),
        **means([outcome.rankings[FULL] for outcome in outcomes]),
        "speaks": round(len(spoken) / len(outcomes), 4),
        **(means(spoken) if spoken else {}),
        **({"similar_listed": len(similar), **means(similar)} if similar else {}),
    }


def _measure(
    evaluation: Evaluation,
    name: str,
    rows: list[Row],
    *,
    known: Sequence[Row],
    threshold: float,
    max_files: int,
) -> list[_Outcome]:
    index = open_index(evaluation.clones, evaluation.work, name)
    locator = Locator(evaluation.models, evaluation.device, evaluation.base)
    variants, outcomes = [*locator.model.rerankers, RETRIEVAL], []
    for row, commit, report, earlier in replayed(
        index, rows, [r for r in known if r["repo"] == name]
    ):
        pool, fixed = retrieve(index, commit, report, earlier=earlier), set(row["files"])
        ranked = (
            locator.rerank(index, pool, report, variants) if pool else {v: [] for v in variants}
        )
        paths = {variant: [file.path for file in files] for variant, files in ranked.items()}
        paths["bm25"] = pool.bm25 if pool else []
        said = suggestion(ranked[FULL], report, threshold, max_files)
        outcomes.append(
            _Outcome(
                rankings={variant: file_ranking(own, fixed) for variant, own in paths.items()},
                names_every_file={os.fsencode(path_parts(p)[-1]) for p in fixed} <= report.words,
                stated=sum(file.probability for file in said),
                is_right=any(file.path in fixed for file in said),
                similar=[not fixed.isdisjoint(i.paths) for i in similar_issues(report, earlier)],
            )
        )
    return outcomes
