"""Fitting the ranker, sgAttention and the calibration, all to one listwise loss."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ml.issues.features import Features
from ml.issues.ranker import ABSENT, RetrievalRanker, log_probabilities
from ml.issues.sgattention import Query, SgAttention
from ml.progress import Progress
from ml.training.loop import Schedule, fit
from ml.training.report_mining import Case

_BATCH_REPORTS = 16


def _answers(cases: Sequence[Case], logits: Tensor) -> Tensor:
    """[reports, candidates + 1]: the fixed files, or else the last place, for none."""
    right = np.zeros((len(cases), logits.shape[-1] + 1), bool)
    for row, case in zip(right, cases, strict=True):
        row[[n for n, place in enumerate(case.places) if place.path in case.fixed] or -1] = True
    return torch.as_tensor(right, device=logits.device)


def listwise_loss(cases: Sequence[Case], logits: Tensor, *calibration: Tensor) -> Tensor:
    """The surprise that the answer is one of the fixed files, or else none.

    `logits` is [..., reports, candidates]. The other candidates are the hard negatives.
    """
    logs = log_probabilities(logits, *calibration)
    return -logs.masked_fill(~_answers(cases, logits), ABSENT).logsumexp(dim=-1).mean()


def _training_loss(cases: Sequence[Case], logits: Tensor) -> Tensor:
    """Half of it asks for every fixed file, and not only for the easiest."""
    right = _answers(cases, logits)
    each = -(log_probabilities(logits) * right).sum(dim=-1) / right.sum(dim=-1)
    return (listwise_loss(cases, logits) + each.mean()) / 2


def padded(logits: Sequence[Tensor]) -> Tensor:
    return pad_sequence(list(logits), batch_first=True, padding_value=ABSENT)


def _shuffled(count: int) -> Callable[[np.random.Generator], list[list[int]]]:
    parts = max(count // _BATCH_REPORTS, 1)
    return lambda chance: [
        part.tolist() for part in np.array_split(chance.permutation(count), parts)
    ]


def fit_ranker(
    ranker: RetrievalRanker,
    training: Sequence[Case],
    validation: Sequence[Case],
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> RetrievalRanker:
    def loss(chosen: Sequence[int], _: np.random.Generator) -> Tensor:
        cases = [training[number] for number in chosen]
        return _training_loss(cases, ranker([case.features for case in cases]))

    @torch.no_grad()
    def score(candidate: RetrievalRanker) -> float:
        logits = candidate([case.features for case in validation]).mean(dim=0)
        return -listwise_loss(validation, logits).item()

    projects: dict[str, list[Features]] = defaultdict(list)
    for case in training:
        projects[case.repository].append(case.features)
    ranker.fit_inputs(list(projects.values()))
    return fit(ranker, schedule, _shuffled(len(training)), loss, score, checkpoint, progress)


@torch.no_grad()
def logits_of(model: SgAttention, queries: Sequence[Query]) -> Tensor:
    starts = range(0, len(queries), _BATCH_REPORTS)
    return padded([row for at in starts for row in model(queries[at : at + _BATCH_REPORTS])])


def fit_reranker(
    model: SgAttention,
    training: Sequence[tuple[Case, Query]],
    validation: Sequence[tuple[Case, Query]],
    schedule: Schedule,
    checkpoint: Path,
    progress: Progress,
) -> SgAttention:
    def loss(chosen: Sequence[int], _: np.random.Generator) -> Tensor:
        cases, queries = zip(*(training[number] for number in chosen), strict=True)
        return _training_loss(cases, padded(model(queries)))

    def score(candidate: SgAttention) -> float:
        cases, queries = zip(*validation, strict=True)
        return -listwise_loss(cases, logits_of(candidate, queries)).item()

    model.fit_inputs([query for _, query in training])
    return fit(model, schedule, _shuffled(len(training)), loss, score, checkpoint, progress)


def calibrate(cases: Sequence[Case], logits: Tensor) -> dict[str, float]:
    scale, shift = (torch.tensor(v, device=logits.device, requires_grad=True) for v in (1.0, 0.0))
    optimiser = torch.optim.LBFGS([scale, shift], line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        # The pull towards no change matters only when there are few reports.
        pull = ((scale - 1) ** 2 + shift**2) / len(cases)
        loss = listwise_loss(cases, logits, scale, shift) + pull
        loss.backward()
        return loss

    optimiser.step(objective)
    return {"scale": round(scale.item(), 5), "shift": round(shift.item(), 5)}
