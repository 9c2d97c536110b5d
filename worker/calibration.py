"""Fitting the risk probabilities to one repository's own rate of fixes, if that does any good."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bot.store import rows
from ml.git.commits import commits_up_to
from ml.history.fixes import YEAR
from ml.lines.ranges import sigmoid
from ml.reasons import counted
from worker.context import DEFAULT_BRANCH, Context
from worker.in_force import fetch_with_configuration

_CHANGES = 600  # the latest that a year of history follows
_RANGES = 30  # of each change, so that no one change decides
_LEAST_FIXED = 10  # with fewer, the titles may just not say what is a fix
_SHIFTS = np.linspace(-2, 2, 81)  # in log-odds


def recalibrate(context: Context) -> str:
    mirror, configuration = fetch_with_configuration(context)
    commits = commits_up_to(mirror, mirror.resolve(DEFAULT_BRANCH))
    end = min(max(commit.time for commit in commits), time.time())  # any one date may be wrong
    judged = set([commit.sha for commit in commits if commit.time <= end - YEAR][-_CHANGES:])
    outcomes = []
    if judged:  # only now is torch worth its memory
        from ml.lines.backtest import backtest
        from ml.lines.reviewer import Reviewer

        rules = replace(configuration.rules, max_comments=0, listed=_RANGES)
        reviewer = Reviewer(
            mirror, context.services.scorer, context.folder, rules, seek_slips=False
        )
        outcomes = [
            (finding.probability, change.fix_of(finding) is not None)
            for change in backtest(reviewer, commits[-1].sha, lambda commit: commit.sha in judged)
            for finding in change.result.findings
        ]
    stored, fixed = context.stored, sum(was_fixed for _, was_fixed in outcomes)
    stored.shift = proven_shift(outcomes)
    stored.fix_rate = fixed / len(outcomes) if fixed >= _LEAST_FIXED else None
    rows.save(context.database, stored)
    return f"shift {stored.shift:+.2f}, from {counted(len(outcomes), 'range')}, {fixed} later fixed"


def proven_shift(outcomes: Sequence[tuple[float, bool]]) -> float:
    """From each range's probability and fate, oldest first.

    The shift is fitted to the older two thirds, and is 0 unless it also suits the newest third.
    """
    older, newer = np.split(np.reshape(outcomes, (-1, 2)), [2 * len(outcomes) // 3])
    if older[:, 1].sum() < _LEAST_FIXED:
        return 0.0
    shift = min(_SHIFTS.tolist(), key=lambda shift: _log_loss(older, shift))
    return round(float(shift), 2) if _log_loss(newer, shift) < _log_loss(newer, 0) else 0.0


def _log_loss(outcomes: NDArray[np.float64], shift: float) -> float:
    said, fixed = outcomes[:, 0].clip(1e-6, 1 - 1e-6), outcomes[:, 1]
    shifted = sigmoid(np.log(said / (1 - said)) + shift)
    return float(-np.log(np.where(fixed, shifted, 1 - shifted)).sum())
