"""The training loop of both models: AdamW, linear decay, averaged weights and checkpoints."""

import copy
import json
import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from ml.files import replacing
from ml.progress import Progress

Model = TypeVar("Model", bound=nn.Module)
Work = TypeVar("Work")

log = logging.getLogger(__name__)

_WARM_UP = 0.05  # of all steps
_CHECKPOINT_SECONDS = 60


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    weight_decay: float
    seed: int


def fit(
    model: Model,
    schedule: Schedule,
    batches: Callable[[np.random.Generator], Sequence[Work]],
    loss: Callable[[Work, np.random.Generator], Tensor],
    validate: Callable[[Model], float],
    checkpoint: Path,
    progress: Progress,
) -> Model:
    """Train, and give the averaged weights of the epoch that validated best.

    Each step draws its randomness from its own number, so a resumed run ends as an unbroken one.
    """
    epochs = [batches(np.random.default_rng([schedule.seed, n])) for n in range(schedule.epochs)]
    steps = sum(map(len, epochs))
    run = _Run(model, schedule)
    if checkpoint.exists():
        run.load(checkpoint)
        log.info("Resuming at step %d of %d", run.step, steps)
    saved_at, first = time.monotonic(), 0
    for number, epoch in enumerate(epochs, 1):
        left, first = epoch[run.step - first :], first + len(epoch)
        if not left:
            continue
        model.train()
        for work in progress(left, f"Epoch {number} of {len(epochs)}", len(left)):
            if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                run.save(checkpoint)
                saved_at = time.monotonic()
            chance = np.random.default_rng([schedule.seed, number, run.step])
            torch.manual_seed(chance.integers(2**62))
            run.advance(loss(work, chance), steps)
        score = validate(run.average)
        log.info("Epoch %d: validation score %.4f", number, score)
        if score > run.best_score:
            run.best_score = score
            run.best.load_state_dict(run.average.state_dict())
        run.save(checkpoint)
    return run.best


class _Run(Generic[Model]):
    """All that a checkpoint holds."""

    def __init__(self, model: Model, schedule: Schedule) -> None:
        self.model, self.schedule = model, schedule
        self.average, self.best = copy.deepcopy(model).eval(), copy.deepcopy(model).eval()
        self._all = nn.ModuleList([model, self.average, self.best])
        self.step, self.best_score = 0, -np.inf
        trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in trained if p.dim() > 1], "weight_decay": schedule.weight_decay},
            {"params": [p for p in trained if p.dim() <= 1], "weight_decay": 0.0},
        ]
        self.optimiser = torch.optim.AdamW(groups, fused=True)

    def advance(self, loss: Tensor, steps: int) -> None:
        done = (self.step + 0.5) / steps
        for group in self.optimiser.param_groups:
            group["lr"] = self.schedule.learning_rate * min(done / _WARM_UP, 1 - done)
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimiser.step()
        self.step += 1
        # A moving average over about the last fifth of the steps so far.
        pairs = zip(
            self.average.state_dict().values(), self.model.state_dict().values(), strict=True
        )
        for average, current in pairs:
            if average.is_floating_point():
                average.lerp_(current, min(1.0, 5 / self.step))

    def save(self, path: Path) -> None:
        tensors = dict(self._all.state_dict())
        for number, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"optimiser.{number}.{name}": value for name, value in state.items()}
        with replacing(path) as scratch:
            save_file(tensors, scratch, {"position": json.dumps([self.step, self.best_score])})

    def load(self, path: Path) -> None:
        tensors, optimiser = load_file(path), self.optimiser.state_dict()
        for key in [key for key in tensors if key.startswith("optimiser.")]:
            _, number, name = key.split(".")
            optimiser["state"].setdefault(int(number), {})[name] = tensors.pop(key).clone()
        self._all.load_state_dict(tensors)
        self.optimiser.load_state_dict(optimiser)
        with safe_open(path, "pt") as file:
            self.step, self.best_score = json.loads(file.metadata()["position"])
