"""Training Bugsplorer: mine, fit, calibrate, save."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from ml.lines.bugsplorer import Bugsplorer
from ml.lines.config import PRESETS, BugsplorerConfig
from ml.lines.rows import FEATURES, Role
from ml.neural.base import BaseModel
from ml.neural.cards import Card
from ml.neural.devices import choose_device
from ml.neural.layers import tensor_for
from ml.neural.weights import base_tensors, save_model, token_table
from ml.progress import Progress
from ml.slips.facts import FACTS
from ml.training.line_calibration import calibrate, ranking
from ml.training.line_data import LineData
from ml.training.line_mining import Sampling, mine_corpus
from ml.training.loop import Schedule, fit
from ml.training.settings import TrainingRun
from ml.training.slips import train_slips
from ml.training.stages import stage_folder

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recipe:
    learning_rate: float = 2e-3
    weight_decay: float = 0.1
    batch_rows: int = 2048
    fixed_weight: float = 20.0  # of a fixed line's loss against a clean one's
    # The lines of one file share their fate, so n of them weigh n ** (1 - damping), not n.
    damping: float = 0.4
    hidden_history: float = 0.12  # share of windows; shallow clones are reviewed without it
    by_file: bool = False  # an ablation: every line takes the label of its file


RECIPES = {"compact": Recipe(), "paper": Recipe(5e-5, weight_decay=0.01, fixed_weight=100.0)}


def train_lines(run: TrainingRun, progress: Progress) -> Card:
    config, recipe, base = PRESETS[run.preset], RECIPES[run.preset], BaseModel(run.base)
    sampling = Sampling()
    mined = mine_corpus(run, config, sampling, progress)
    validation = LineData(
        [mined[name] for name in run.names(validation=True)], config, "validation"
    )
    paths = [mined[name] for name in run.names(validation=False)]
    model = fit_risks(run, config, recipe, paths, validation, progress)
    risks = calibrate(model, validation)
    model.slip_head, slips = train_slips(run, model.slip_head, progress)

    commits = {name: safe_open(path, "np").metadata()["commit"] for name, path in mined.items()}
    card = {
        "config": asdict(config),
        **risks,
        "training": {"epochs": run.epochs, "seed": run.seed, **asdict(recipe), **asdict(sampling)},
        "slips": slips,
        "trained_on": {name: commits[name] for name in run.names(validation=False)},
        "validated_on": {name: commits[name] for name in run.names(validation=True)},
    }
    save_model(run.output, "bugsplorer", model, base, FEATURES + FACTS, card)
    return card


def fit_risks(
    run: TrainingRun,
    config: BugsplorerConfig,
    recipe: Recipe,
    paths: Sequence[Path],
    validation: LineData,
    progress: Progress,
) -> Bugsplorer:
    torch.manual_seed(run.seed)
    model = _new_model(config, BaseModel(run.base)).to(choose_device(run.device))
    training = LineData(paths, config, "training")
    model.standardise.fit(training.table.features[:: 1 + len(training.labels) // 200_000])
    labels = training.labels
    if recipe.by_file:
        labels = (np.bincount(training.files, labels) > 0)[training.files]
    windows, weights = training.table.windows, _loss_weights(training, labels, recipe)

    def batches(chance: np.random.Generator) -> list[NDArray[np.int64]]:
        return windows.batches(chance.permutation(len(windows.starts)), recipe.batch_rows)

    def loss(chosen: NDArray[np.int64], chance: np.random.Generator) -> Tensor:
        rows, own = windows.rows(chosen)
        hidden = chance.random(len(chosen)) < recipe.hidden_history
        logits = torch.stack(model.opinions(training.table.batch(chosen, hidden)))
        targets = tensor_for(model, labels[rows]).float().expand_as(logits)
        weight = tensor_for(model, weights[rows] * own)
        return functional.binary_cross_entropy_with_logits(logits, targets, weight)

    def validate(candidate: Bugsplorer) -> float:
        logits = candidate.logits(validation.table, hide_history=recipe.hidden_history == 1)
        return ranking(validation, logits, Role.ADDED)["auc"]

    schedule = Schedule(run.epochs, recipe.learning_rate, recipe.weight_decay, run.seed)
    folder = stage_folder(run.work, "bugsplorer", config, recipe, schedule, paths)
    return fit(model, schedule, batches, loss, validate, folder / "checkpoint", progress)


def _new_model(config: BugsplorerConfig, base: BaseModel) -> Bugsplorer:
    model = Bugsplorer(config, token_table(base))
    if config.pretrained_layers and not model.line_encoder.encoder.start_from(base_tensors(base)):
        log.warning(
            "%s is not a BERT-style model of this preset's size, so the line encoder starts "
            "from its token embeddings alone",
            base.name,
        )
    return model


def _loss_weights(data: LineData, labels: NDArray[np.bool_], recipe: Recipe) -> NDArray[np.float32]:
    """Zero for context. Within a repository the sampling is undone; between them it is not."""
    scored = data.roles >= Role.ADDED
    file_lines = np.bincount(data.files, scored)[data.files]
    weights = scored * data.weights / np.maximum(file_lines, 1) ** recipe.damping
    for role in (Role.ADDED, Role.STANDING):
        for rows in data.by_repository(role):
            weights[rows] /= weights[rows].mean()
    fixed_weight = recipe.fixed_weight * (weights @ data.labels) / (weights @ labels)
    return np.asarray(weights * np.where(labels, fixed_weight, 1), np.float32)
