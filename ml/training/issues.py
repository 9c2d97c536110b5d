"""Training the issue model: retrieve pools, fit the ranker, encode, fit sgAttention, calibrate."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ml.errors import AnalysisError
from ml.evaluation.issues import Figures, compared
from ml.evaluation.metrics import file_ranking
from ml.issues.config import ABLATIONS, PRESETS
from ml.issues.features import FEATURES
from ml.issues.locator import FULL, RETRIEVAL, IssueModel
from ml.issues.ranker import log_probabilities
from ml.issues.sgattention import Query, SgAttention
from ml.neural.base import BaseModel
from ml.neural.cards import Card
from ml.neural.devices import choose_device
from ml.neural.encoder import TextEncoder
from ml.neural.weights import save_model, token_table
from ml.progress import Progress
from ml.training.corpus import open_clone
from ml.training.issue_fitting import (
    calibrate,
    fit_ranker,
    fit_reranker,
    listwise_loss,
    logits_of,
    padded,
)
from ml.training.loop import Schedule
from ml.training.report_mining import Case, mine_pools, open_index
from ml.training.report_samples import choose_reports, fix_commits, read_reports
from ml.training.settings import TrainingRun
from ml.training.stages import stage_folder

_RANKER_EPOCHS = 7
_LEARNING_RATES = {"compact": 1e-3, "paper": 5e-5}
# Encoding takes a second a report, so sgAttention is given one in so many.
_REPORT_STRIDE, _COMMIT_STRIDE = 2, 5
_LISTED = 3  # files in a comment, by default
_WANTED_RIGHT = 0.94  # of comments


def train_issues(run: TrainingRun, folder: Path, ablations: bool, progress: Progress) -> Card:
    config, base, device = PRESETS[run.preset], BaseModel(run.base), choose_device(run.device)
    reports, further, commits, validation = _mine(run, folder, progress)
    pools = [(case.text, case.places) for case in (*reports, *further, *commits, *validation)]
    work = stage_folder(run.work, "sgattention", config, run.base, run.seed, FEATURES, pools)
    torch.manual_seed(run.seed)
    model = IssueModel(config, token_table(base), list(ABLATIONS) if ablations else []).to(device)

    model.ranker = fit_ranker(
        model.ranker,
        [*reports, *further, *commits],
        validation,
        Schedule(_RANKER_EPOCHS, 4e-3, 1.0, run.seed),
        work / "ranker",
        progress,
    )
    sample = [*reports[::_REPORT_STRIDE], *commits[::_COMMIT_STRIDE]]
    encoded = _encode(model, [*sample, *validation], run, TextEncoder(base, device), progress)
    known, held_out = encoded[: len(sample)], encoded[len(sample) :]
    cases, queries = zip(*held_out, strict=True)
    schedule, logits = Schedule(run.epochs, _LEARNING_RATES[run.preset], 0.1, run.seed), {}
    for name, reranker in list(model.rerankers.items()):
        assert isinstance(reranker, SgAttention)
        checkpoint = stage_folder(work, name, schedule)
        model.rerankers[name] = best = fit_reranker(
            reranker, known, held_out, schedule, checkpoint, progress
        )
        logits[name] = logits_of(best, queries)
    logits[RETRIEVAL] = padded([query.logits for query in queries])

    calibration = calibrate(cases, logits[FULL])
    card = {
        "config": asdict(config),
        "ablations": [name for name in model.rerankers if name != FULL],
        "calibration": calibration,
        **_speaking(cases, log_probabilities(logits[FULL], **calibration).exp()),
        "validation": _figures(cases, logits),
        "training": asdict(schedule),
        "trained_on": _counts([*reports, *further]),
        "fix_commits": _counts(commits),
        "validated_on": _counts(validation),
    }
    save_model(run.output, "sgattention", model, base, FEATURES, card)
    return card


def _mine(
    run: TrainingRun, folder: Path, progress: Progress
) -> tuple[list[Case], list[Case], list[Case], list[Case]]:
    """The pools of the training reports, of further ones, of fix commits, and for validation."""
    known = read_reports(folder, run.corpus)
    chosen, further = choose_reports(known, run.corpus, run.seed)
    cases = mine_pools(run, chosen, known, progress)
    training, validation = (
        [case for case in cases if run.corpus[case.repository] == held] for held in (False, True)
    )
    if not all(any(case.fixed for case in part) for part in (training, validation)):
        raise AnalysisError("both the training and the validation repositories need reports")
    commits = {  # they stand in for Python reports, which are scarce
        name: fix_commits(open_clone(run.clones, name), rows)
        for name, rows in chosen.items()
        if not run.corpus[name] and any(r["files"] and r.get("language") == "python" for r in rows)
    }
    return (
        training,
        mine_pools(run, further, known, progress),
        mine_pools(run, commits, known, progress),
        validation,
    )


def _encode(
    model: IssueModel,
    cases: Sequence[Case],
    run: TrainingRun,
    encoder: TextEncoder,
    progress: Progress,
) -> list[tuple[Case, Query]]:
    """The slow stage. Vectors are cached as they are made, so it resumes where it stopped."""
    names = {case.repository for case in cases}
    indexes = {name: open_index(run.clones, run.work, name) for name in names}
    encoded = []
    for case in progress(cases, "Encoding candidates", len(cases)):
        index = indexes[case.repository]
        order, query = model.query(case.text, case.places, case.features, index, encoder)
        encoded.append((case.reordered(order), query))
    return encoded


def _speaking(cases: Sequence[Case], probabilities: Tensor) -> Card:
    """The lowest threshold at which comments are right often enough, and what happens at it."""
    chances, listed = probabilities[:, :-1].sort(descending=True)
    sure = chances[:, :_LISTED].sum(dim=1).cpu().numpy()
    right = np.array(
        [
            any(case.places[n].path in case.fixed for n in own[: min(_LISTED, len(case.places))])
            for case, own in zip(cases, listed.tolist(), strict=True)
        ]
    )
    stray = np.array([not case.fixed for case in cases])
    for threshold in (step / 20 for step in range(10, 20)):
        speaks = sure >= threshold
        if right[speaks].sum() >= _WANTED_RIGHT * speaks.sum():
            break
    shares = {"speaks": speaks[~stray], "then_right": right[speaks], "on_strays": speaks[stray]}
    figures = {name: round(float(own.mean()), 4) for name, own in shares.items() if len(own)}
    return {"threshold": threshold, "speaking": figures}


def _figures(cases: Sequence[Case], logits: Mapping[str, Tensor]) -> dict[str, Figures]:
    def ranking(case: Case, own: Tensor) -> Figures:
        order = own[: len(case.places)].argsort(descending=True).tolist()
        return file_ranking([case.places[number].path for number in order], case.fixed)

    reports = [
        {name: ranking(case, own[number]) for name, own in logits.items()}
        for number, case in enumerate(cases)
        if case.fixed
    ]
    return {
        name: figures | {"loss": round(listwise_loss(cases, logits[name]).item(), 4)}
        for name, figures in compared(reports).items()
    }


def _counts(cases: Sequence[Case]) -> dict[str, int]:
    return dict(Counter(case.repository for case in cases if case.fixed))
