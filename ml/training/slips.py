"""Training and calibrating the slip head."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from torch import Tensor
from torch.nn import functional

from ml.errors import AnalysisError
from ml.evaluation.metrics import means
from ml.neural.base import Tokens
from ml.neural.cards import Card
from ml.neural.layers import tensor_for
from ml.progress import Progress
from ml.slips.facts import Described
from ml.slips.head import SlipHead
from ml.slips.kinds import Slip
from ml.slips.odds import SlipCalibration, line_probabilities, odds_features
from ml.slips.table import SiteTable, Spelling
from ml.training.line_calibration import logistic_regression
from ml.training.loop import Schedule, fit
from ml.training.settings import TrainingRun
from ml.training.slip_mining import SlipSampling, mine_slips
from ml.training.stages import stage_folder

# No one has counted how often each kind is made, so these two are assumptions.
_LINES_PER_SLIP = 2000
_RARER = {
    **dict.fromkeys([Slip.STRAY_NEGATION, Slip.WRONG_UPDATE, Slip.STRAY_OFFSET], 0.2),
    **dict.fromkeys([Slip.WRONG_BOUNDARY, Slip.WRONG_NUMBER, Slip.LOST_OFFSET], 0.35),
}
# The share of untouched validation changes in which a line passes each threshold.
_FALSE_ALARMS = {"listed": 0.03, "inline": 0.008}


@dataclass(frozen=True)
class SlipRecipe:
    learning_rate: float = 3e-3
    weight_decay: float = 0.1
    batch_sites: int = 512
    passes: int = 2  # for each epoch of the run: they are quick, and it goes on learning
    balance: float = 0.5  # at 1, each kind of slip would weigh the same in all
    fix_weight: float = 8.0  # of a real fix against a planted slip


class SlipData:
    """The mined sites of several repositories. Each attribute has one value for each option."""

    def __init__(self, paths: Sequence[Path], purpose: str) -> None:
        mined = [arrays for path in paths if (arrays := load_file(path))]
        words = 0
        for number, arrays in enumerate(mined):
            arrays["context"], arrays["words"] = arrays["context"] + words, arrays["words"] + words
            words += len(arrays["slots"])
            arrays["changes"] = np.where(
                arrays["changes"] < 0, -1, arrays["changes"] * len(mined) + number
            )
        if not any(len(arrays["counts"]) for arrays in mined):
            raise AnalysisError(f"the {purpose} repositories have no code in which to plant a slip")

        def joined(name: str) -> NDArray[Any]:
            return np.concatenate([arrays.pop(name) for arrays in mined])

        sites = Described(*(joined(field.name) for field in fields(Described)))
        spelling = Spelling(Tokens(joined("tokens"), joined("lengths")), joined("slots"))
        self.table = SiteTable(sites, spelling)
        self.slips, self.reverse_slips = joined("slips"), joined("reverse_slips")
        self.changes = joined("changes").repeat(sites.counts)
        self.is_fix = joined("is_fix").repeat(sites.counts)
        self.lines = np.cumsum(np.diff(joined("lines"), prepend=-1) != 0).repeat(sites.counts)
        self.weights = np.repeat(1 / (sites.counts - 1), sites.counts).astype(np.float32)
        self.weights[self.table.firsts] = 0


def train_slips(
    run: TrainingRun, head: SlipHead, progress: Progress, recipe: SlipRecipe | None = None
) -> tuple[SlipHead, Card]:
    sampling, recipe = SlipSampling(), recipe or SlipRecipe()
    mined = mine_slips(run, sampling, progress)
    training = SlipData([mined[name] for name in run.names(validation=False)], "training")
    validation = SlipData([mined[name] for name in run.names(validation=True)], "validation")
    table, facts = training.table, training.table.sites.facts
    head.standardise.fit(facts[:: 1 + len(facts) // 200_000])
    plenty = np.bincount(training.reverse_slips, training.weights) + 1
    balance = np.minimum((plenty.mean() / plenty) ** recipe.balance, 4)[training.reverse_slips]
    weights = np.sqrt(training.weights) * balance * np.where(training.is_fix, recipe.fix_weight, 1)

    def batches(chance: np.random.Generator) -> list[NDArray[np.int64]]:
        order = chance.permutation(len(table.firsts))
        return np.array_split(order, 1 + len(order) // recipe.batch_sites)

    def loss(chosen: NDArray[np.int64], chance: np.random.Generator) -> Tensor:
        weight = tensor_for(head, weights[table.options(chosen)].astype(np.float32))
        return (functional.softplus(head(*table.batch(chosen))) * weight).sum() / len(chosen)

    def validate(candidate: SlipHead) -> float:
        return -_loss_by_kind(validation, candidate.margins(validation.table))

    schedule = Schedule(
        run.epochs * recipe.passes, recipe.learning_rate, recipe.weight_decay, run.seed
    )
    checkpoint = stage_folder(run.work, "slip-head", recipe, schedule, mined) / "checkpoint"
    best = fit(head, schedule, batches, loss, validate, checkpoint, progress)
    card = calibrate_slips(validation, best.margins(validation.table))
    return best, {**card, "training": {**asdict(schedule), **asdict(recipe), **asdict(sampling)}}


def _loss_by_kind(data: SlipData, margins: NDArray[Any]) -> float:
    """The mean over kinds of planted slip, so that the plentiful ones do not decide alone."""
    totals = np.bincount(data.reverse_slips, data.weights * np.logaddexp(0, margins))
    weights = np.bincount(data.reverse_slips, data.weights)
    return float(np.mean(totals[weights > 0] / weights[weights > 0]))


def calibrate_slips(data: SlipData, margins: NDArray[Any]) -> Card:
    """Real changes are taken to be right. Planting an option would only negate its margin."""
    counts, is_real = data.table.sites.counts, (data.weights > 0) & (data.changes >= 0)
    features = odds_features(margins, counts)
    shares = np.array([_RARER.get(slip, 1.0) for slip in Slip])
    expected = len(np.unique(data.lines)) / _LINES_PER_SLIP * shares / shares.sum()
    kinds = []
    for slip in Slip:
        right, planted = is_real & (data.slips == slip), is_real & (data.reverse_slips == slip)
        each = data.weights[planted] * expected[slip] / max(data.weights[planted].sum(), 1)
        fitted = logistic_regression(
            np.concatenate([features[right], features[planted] * [-1, 1]]),
            np.repeat([False, True], [right.sum(), planted.sum()]),
            np.concatenate([np.ones(right.sum()), each]) * 100,  # against the ridge
        )
        kinds.append(fitted if planted.any() else [0.0, 0.0, -30.0])

    odds = SlipCalibration(kinds).odds(margins, counts, data.slips)
    lines = line_probabilities(odds, data.lines, 0)[data.lines]
    likeliest = np.zeros(data.changes.max() + 2)
    np.maximum.at(likeliest, data.changes[is_real], lines[is_real])
    likeliest = likeliest[np.unique(data.changes[is_real])] if is_real.any() else np.ones(1)
    thresholds = {
        k: round(float(np.quantile(likeliest, 1 - v)), 4) for k, v in _FALSE_ALARMS.items()
    }
    fixes = margins[data.is_fix & (data.weights > 0)]
    figures = {
        "loss": _loss_by_kind(data, margins),
        "real_fixes": len(fixes),
        "real_fixes_preferred": (fixes < 0).sum() / max(len(fixes), 1),
    }
    return {
        "calibration": asdict(SlipCalibration(kinds, **thresholds)),
        "validation": means([figures]),
    }
