"""What each part of Bugsplorer is worth: models trained without it, on a quarter of the corpus."""

from dataclasses import replace

import numpy as np

from ml.evaluation.metrics import share
from ml.lines.config import PRESETS
from ml.lines.rows import Role
from ml.progress import Progress
from ml.training.line_calibration import rankings
from ml.training.line_data import LineData
from ml.training.line_mining import Sampling, mine_corpus
from ml.training.lines import RECIPES, fit_risks
from ml.training.settings import TrainingRun


def ablate_lines(run: TrainingRun, progress: Progress) -> dict[str, dict[str, float]]:
    """Mean AUC over the validation repositories, and how it differs from the whole model's."""
    config, recipe = PRESETS[run.preset], RECIPES[run.preset]
    mined = mine_corpus(run, config, Sampling(), progress)
    validation = LineData(
        [mined[name] for name in run.names(validation=True)], config, "validation"
    )
    paths = [mined[name] for name in run.names(validation=False)[::4]]
    variants = {
        "whole": (config, recipe),
        "no_history": (config, replace(recipe, hidden_history=1)),
        "no_line_classifier": (replace(config, classifier_layers=0), recipe),
        "file_level_loss": (config, replace(recipe, by_file=True)),
    }
    aucs = {}
    for name, variant in variants.items():
        model = fit_risks(run, *variant, paths, validation, progress)
        logits = model.logits(validation.table, hide_history=name == "no_history")
        aucs[name] = np.array([row["auc"] for row in rankings(validation, logits, Role.ADDED)])
    return {
        name: share("auc", own.tolist()) | share("change", (own - aucs["whole"]).tolist())
        for name, own in aucs.items()
    }
