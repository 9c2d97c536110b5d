"""Calibrating Bugsplorer, and measuring it, on the validation repositories."""

from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.arrays import runs
from ml.evaluation.metrics import auc, means, recall_at
from ml.lines.bugsplorer import Bugsplorer
from ml.lines.precedents import may_have_precedent
from ml.lines.ranges import Calibration, merge_lines, mode_of, range_features, sigmoid
from ml.lines.rows import Role
from ml.training.line_data import LineData

# Of changes, at the default threshold, have a range that may have a precedent. Somewhat fewer get a
# comment, since not every precedent is worth showing.
_COMMENTED_SHARE = 0.11


def logistic_regression(
    features: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any]
) -> list[float]:
    """Coefficients and then the intercept, by Newton's method. A slight ridge keeps them finite."""
    x = np.column_stack([features, np.ones(len(labels))]).astype(np.float64)
    fitted, ridge = np.zeros(x.shape[1]), 1e-2 * np.eye(x.shape[1])
    for _ in range(25):
        p = sigmoid(x @ fitted)
        curvature = (x.T * (weights * p * (1 - p))) @ x + ridge
        fitted -= np.linalg.solve(curvature, x.T @ (weights * (p - labels)) + ridge @ fitted)
    return [round(value, 5) for value in fitted.tolist()]


def ranking(data: LineData, logits: NDArray[Any], role: Role) -> dict[str, float]:
    return means(rankings(data, logits, role) or [{"auc": 0.5}])


def rankings(data: LineData, logits: NDArray[Any], role: Role) -> list[dict[str, float]]:
    """For each repository that has both fixed and clean lines."""
    results = []
    for rows in data.by_repository(role):
        scores, labels = logits[rows], data.labels[rows]
        if labels.any() and not labels.all():
            results.append({"auc": auc(scores, labels, data.weights[rows])})
            if role is Role.ADDED:  # standing lines are a weighted sample
                results[-1]["recall@20%"] = recall_at(0.2, scores, labels)
    return results


def calibrate(model: Bugsplorer, data: LineData) -> dict[str, Any]:
    """The card's calibrations, default threshold and validation figures."""
    card: dict[str, Any] = {"calibration": {}, "validation": {}}
    for history in (True, False):
        logits = model.logits(data.table, hide_history=not history)
        for role in (Role.ADDED, Role.STANDING):
            mode = mode_of(diff=role is Role.ADDED, history=history)
            calibration, ranges = _fit(data, logits, role)
            card["calibration"][mode] = asdict(calibration)
            card["validation"][mode] = ranking(data, logits, role)
            if role is Role.ADDED and history:
                card["threshold"], comments = _threshold(data, ranges)
                card["validation"][mode] |= comments
    return card


class _Ranges(NamedTuple):
    firsts: NDArray[np.intp]  # rows
    probabilities: NDArray[np.float64]
    right: NDArray[np.bool_]
    explained: NDArray[np.bool_]


def _fit(data: LineData, logits: NDArray[Any], role: Role) -> tuple[Calibration, _Ranges]:
    rows = np.flatnonzero(data.roles == role)
    weights = data.weights.copy()
    if role is Role.STANDING:  # or the largest repository would decide alone
        for part in data.by_repository(role):
            weights[part] /= weights[part].mean()
    line = logistic_regression(logits[rows], data.labels[rows], weights[rows])
    scores = Calibration(line, []).line_scores(logits[rows])

    ranges = []
    for file in runs(np.arange(len(rows)), data.files[rows]):
        merged = merge_lines(data.lines[rows[file]], data.groups[rows[file]], scores[file])
        ranges += [slice(file[0] + part.start, file[0] + part.stop) for part in merged]
    ranges.sort(key=lambda part: part.start)
    starts = [part.start for part in ranges]
    firsts, right = rows[starts], np.logical_or.reduceat(data.labels[rows], starts)
    explained = np.logical_or.reduceat(may_have_precedent(data.table.features)[rows], starts)
    fitted = logistic_regression(range_features(scores, ranges), right, weights[firsts])
    calibration = Calibration(line, fitted)
    probabilities = calibration.range_probabilities(scores, ranges)
    return calibration, _Ranges(firsts, probabilities, right, explained)


def _threshold(data: LineData, ranges: _Ranges) -> tuple[float, dict[str, float]]:
    """The default threshold, and how each change's best comment fares at it."""
    firsts, right = ranges.firsts, ranges.right
    probabilities = ranges.probabilities * ranges.explained
    changes = data.repositories[firsts] * (data.commits.max() + 1) + data.commits[firsts]
    best = [part[probabilities[part].argmax()] for part in runs(np.arange(len(firsts)), changes)]
    threshold = float(np.floor(100 * np.quantile(probabilities[best], 1 - _COMMENTED_SHARE)) / 100)
    spoken = [row for row in best if probabilities[row] >= threshold]
    figures = {
        "changes_with_a_comment": len(spoken) / len(best),
        "best_comment_stated": probabilities[spoken].mean(),
        "best_comment_right": right[spoken].mean(),
    }
    return threshold, means([figures])
