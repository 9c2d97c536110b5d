"""Training the issue model: retrieve pools, fit the ranker, encode, fit sgAttention, calibrate."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ml.datasets import Row
from ml.errors import AnalysisError
from ml.evaluation.metrics import file_ranking, means
from ml.issues.config import PRESETS, SgAttentionConfig
from ml.issues.excerpts import Place, excerpts_of, text_vectors
from ml.issues.retrieval import FEATURES
from ml.issues.sgattention import Query, RetrievalRanker, SgAttention, log_probabilities
from ml.neural.base import BaseModel
from ml.neural.devices import choose_device
from ml.neural.encoder import TextEncoder
from ml.neural.weights import Card, save_model, token_table
from ml.progress import Progress
from ml.training.loop import Schedule, fit
from ml.training.report_mining import choose_reports, mine_pools, open_index
from ml.training.settings import TrainingRun
from ml.training.stages import stage_folder

_RANKER_EPOCHS = 12
_LEARNING_RATES = {"compact": 1e-3, "paper": 5e-5}
_BATCH_REPORTS = 16


@dataclass(frozen=True)
class _Case:
    """One report's pool."""

    repository: str
    text: str
    fixed: list[str]  # empty for a stray
    places: list[Place]
    features: NDArray[np.float32]

    def reordered(self, order: NDArray[np.intp]) -> "_Case":
        places = [self.places[number] for number in order]
        return _Case(self.repository, self.text, self.fixed, places, self.features[order])

    def loss(self, logs: Tensor) -> Tensor:
        """Listwise: the surprise that the answer is one of the fixed files, or else none."""
        right = [number for number, place in enumerate(self.places) if place.path in self.fixed]
        return -logs[right or [-1]].logsumexp(dim=0)


def train_issues(run: TrainingRun, reports: Path, progress: Progress) -> Card:
    config, base, device = PRESETS[run.preset], BaseModel(run.base), choose_device(run.device)
    torch.manual_seed(run.seed)
    model = SgAttention(config, token_table(base)).to(device)
    pools = mine_pools(run, choose_reports(reports, run.corpus, run.seed), progress)
    training, validation = (_cases(pools, run.names(validation=held)) for held in (False, True))
    identity = (
        config,
        run.base,
        [(name, held, pools.get(name)) for name, held in run.corpus.items()],
    )
    folder = stage_folder(run.work, "sgattention", run.seed, *identity)

    model.ranker = _fit_ranker(model.ranker, training, validation, run.seed, folder, progress)
    model.ranker.requires_grad_(False)
    training, validation = (
        [case.reordered(model.ranker.order(case.features)) for case in cases]
        for cases in (training, validation)
    )
    queries = _queries([*training, *validation], run, TextEncoder(base, device), config, progress)
    known, held_out = queries[: len(training)], queries[len(training) :]
    model.centre_report.fit(np.stack([query.report for query in known]))
    model.centre_code.fit(np.stack([e.lexical for query in known for e in query.excerpts]))

    def loss(chosen: Sequence[int], _: np.random.Generator) -> Tensor:
        return _mean_loss([training[n] for n in chosen], model([known[n] for n in chosen]))

    @torch.no_grad()
    def held_out_logits(candidate: SgAttention) -> list[Tensor]:
        return [logits for query in held_out for logits in candidate([query])]

    schedule = Schedule(run.epochs, _LEARNING_RATES[run.preset], 0.1, run.seed)
    best = fit(
        model,
        schedule,
        _shuffled(len(training)),
        loss,
        lambda candidate: -_mean_loss(validation, held_out_logits(candidate)).item(),
        stage_folder(folder, "checkpoint", schedule),
        progress,
    )
    logits = held_out_logits(best)
    card = {
        "config": asdict(config),
        "calibration": _calibrate(validation, logits),
        "validation": {
            "retrieval_alone": _figures(validation, [best.ranker(c.features) for c in validation]),
            "full_model": _figures(validation, logits),
        },
        "training": asdict(schedule),
        "trained_on": _report_counts(training),
        "validated_on": _report_counts(validation),
    }
    save_model(run.output, "sgattention", best, base, FEATURES, card)
    return card


def _cases(pools: dict[str, list[Row]], names: Sequence[str]) -> list[_Case]:
    cases = [
        _Case(
            repository=name,
            text=row["text"],
            fixed=row["files"],
            places=[Place(*place) for place in row["places"]],
            features=np.array(row["features"], np.float32),
        )
        for name in names
        for row in pools.get(name, [])
        if len(row["places"]) > 1
    ]
    if not any(case.fixed for case in cases):
        raise AnalysisError("both the training and the validation repositories need reports")
    return cases


def _shuffled(count: int) -> Callable[[np.random.Generator], list[list[int]]]:
    parts = max(count // _BATCH_REPORTS, 1)
    return lambda chance: [
        part.tolist() for part in np.array_split(chance.permutation(count), parts)
    ]


def _mean_loss(cases: Sequence[_Case], logits: Sequence[Tensor], *calibration: Tensor) -> Tensor:
    pairs = zip(cases, logits, strict=True)
    return torch.stack(
        [case.loss(log_probabilities(own, *calibration)) for case, own in pairs]
    ).mean()


def _fit_ranker(
    ranker: RetrievalRanker,
    training: list[_Case],
    validation: list[_Case],
    seed: int,
    folder: Path,
    progress: Progress,
) -> RetrievalRanker:
    def loss_of(candidate: RetrievalRanker, cases: Sequence[_Case]) -> Tensor:
        logits = candidate(np.concatenate([case.features for case in cases]))
        return _mean_loss(cases, logits.split([len(case.places) for case in cases]))

    ranker.standardise.fit(np.concatenate([case.features for case in training]))
    return fit(
        ranker,
        Schedule(_RANKER_EPOCHS, 3e-3, 0.1, seed),
        _shuffled(len(training)),
        lambda chosen, _: loss_of(ranker, [training[number] for number in chosen]),
        lambda candidate: -loss_of(candidate, validation).item(),
        folder / "ranker",
        progress,
    )


def _queries(
    cases: Sequence[_Case],
    run: TrainingRun,
    encoder: TextEncoder,
    config: SgAttentionConfig,
    progress: Progress,
) -> list[Query]:
    """The slow stage. Vectors are cached as they are made, so it resumes where it stopped."""
    indexes = {
        name: open_index(run.clones, run.work, name) for name in {c.repository for c in cases}
    }
    queries = []
    for case in progress(cases, "Encoding candidates", len(cases)):
        index = indexes[case.repository]
        [report] = text_vectors([case.text], config.report_tokens, index.cache, encoder)
        excerpts = excerpts_of(case.places[: config.reranked], index, encoder, config)
        queries.append(Query(case.features, report, excerpts))
    return queries


def _calibrate(cases: Sequence[_Case], logits: Sequence[Tensor]) -> dict[str, float]:
    scale, shift = (
        torch.tensor(v, device=logits[0].device, requires_grad=True) for v in (1.0, 0.0)
    )
    optimiser = torch.optim.LBFGS([scale, shift], line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        # The pull towards no change matters only when there are few reports.
        loss = _mean_loss(cases, logits, scale, shift) + ((scale - 1) ** 2 + shift**2) / len(cases)
        loss.backward()
        return loss

    optimiser.step(objective)
    return {"scale": round(scale.item(), 5), "shift": round(shift.item(), 5)}


def _figures(cases: Sequence[_Case], logits: Sequence[Tensor]) -> dict[str, float]:
    rows = [
        file_ranking(
            [case.places[n].path for n in own.argsort(descending=True).tolist()], case.fixed
        )
        for case, own in zip(cases, logits, strict=True)
        if case.fixed
    ]
    return {**means(rows), "loss": round(_mean_loss(cases, logits).item(), 4)}


def _report_counts(cases: Sequence[_Case]) -> dict[str, int]:
    return dict(Counter(case.repository for case in cases if case.fixed))
