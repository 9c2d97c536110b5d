"""Ranking measures. Tied scores get the mean over the orders that they could take."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _tiers(
    scores: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any] | None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The weight of defective and of clean lines at each distinct score, highest first."""
    tier = np.unique(-scores, return_inverse=True)[1]
    weights = np.ones(len(scores)) if weights is None else weights
    return np.bincount(tier, weights * labels), np.bincount(tier, weights * ~labels)


def auc(scores: NDArray[Any], labels: NDArray[Any], weights: NDArray[Any] | None = None) -> float:
    """The chance that a defective line outranks a clean one."""
    defective, clean = _tiers(scores, labels, weights)
    return float(clean @ (np.cumsum(defective) - defective / 2) / (defective.sum() * clean.sum()))


def recall_at(share: float, scores: NDArray[Any], labels: NDArray[Any]) -> float:
    """The share of defective lines that lie in the top share of all lines."""
    read, found = _reading(scores, labels)
    return float(np.interp(share, read, found))


def effort(share: float, scores: NDArray[Any], labels: NDArray[Any]) -> float:
    """The share of all lines to read, from the top, to find this share of the defective ones."""
    read, found = _reading(scores, labels)
    enough = slice(np.searchsorted(found, share) - 1, np.searchsorted(found, share) + 1)
    return float(np.interp(share, found[enough], read[enough]))


def _reading(scores: NDArray[Any], labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    defective, clean = _tiers(scores, labels, None)
    read, found = (np.cumsum(np.append(0, part)) for part in (defective + clean, defective))
    return read / read[-1], found / found[-1]


def file_ranking(ranked: Sequence[str], fixed: Collection[str]) -> dict[str, float]:
    """One report's hits, reciprocal rank and average precision."""
    ranks = [rank for rank, path in enumerate(ranked, 1) if path in fixed]
    first = ranks[0] if ranks else np.inf
    return {
        **{f"hit@{k}": float(first <= k) for k in (1, 3, 5, 10)},
        "mrr": 1 / first,
        "map": sum(found / rank for found, rank in enumerate(ranks, 1)) / len(set(fixed)),
    }


def interval(values: Sequence[float] | NDArray[Any]) -> tuple[float, float]:
    """The 95% interval of a mean, by a seeded bootstrap."""
    draws = np.random.default_rng(0).choice(values, (2000, len(values)))
    low, high = np.quantile(draws.mean(axis=1), [0.025, 0.975]).round(4).tolist()
    return low, high


def share(name: str, values: Sequence[float]) -> dict[str, float]:
    """A mean, and the ends of its interval."""
    low, high = interval(values)
    return {name: round(float(np.mean(values)), 4), f"{name}_low": low, f"{name}_high": high}


def shares(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    each = (share(key, [row[key] for row in rows]) for key in rows[0])
    return {"count": len(rows)} | {key: value for one in each for key, value in one.items()}


def means(rows: Sequence[dict[str, float]]) -> dict[str, float]:
    return {key: round(float(np.mean([row[key] for row in rows])), 4) for key in rows[0]}
