"""A backtest summed up: how often the App would have spoken, and how often a fix followed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ml.arrays import runs
from ml.evaluation.metrics import auc, recall_at
from ml.git.commits import Commit
from ml.history.index import Fix
from ml.lines.backtest import Replayed
from ml.lines.ranges import MAX_RANGE
from ml.lines.results import Finding
from ml.paths import Purpose, purpose_of

_THRESHOLDS = (0.04, 0.06, 0.08, 0.1, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4)
QUIET = 0.2  # of changes, at most, get a comment at a threshold worth recommending
ENOUGH = 20  # judged comments, to recommend anything
_EXAMPLES = 10


@dataclass(frozen=True)
class Rate:
    hits: int
    total: int

    @property
    def share(self) -> float:
        return self.hits / max(self.total, 1)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's, at 95%."""
        spread = 1.96 * math.sqrt(self.hits * (1 - self.share) + 0.96)
        low, high = ((self.hits + 1.92 + way * spread) / (self.total + 3.84) for way in (-1, 1))
        return max(low, 0), min(high, 1)


def _rate(outcomes: Sequence[object]) -> Rate:
    return Rate(sum(map(bool, outcomes)), len(outcomes))


@dataclass(frozen=True)
class Setting:
    """What the judged changes would have been told of their risks."""

    threshold: float | None  # None for the settings as they are
    changes: Rate  # those with a comment
    comments: Rate  # those whose lines a fix changed within a year
    stated: float  # their mean probability


@dataclass(frozen=True)
class Ranking:
    auc: float
    recall: float  # of the fixed lines, in the top fifth
    curve: list[float]  # the same, at each twentieth


class Hit(NamedTuple):
    commit: Commit
    finding: Finding
    fix: Fix


@dataclass(frozen=True)
class Record:
    commits: int
    recent: Rate  # of the changes too recent to judge, those with a comment
    current: Setting
    slips: Rate  # comments on slips, which are judged apart
    any_range: Rate
    longest_ranges: Rate  # as many comments, chosen by line length alone
    lines: Rate
    rankings: dict[str, Ranking]  # empty until some lines are fixed and some are not
    table: list[Setting]
    recommended: float | None
    examples: list[Hit]  # newest first


def summarise(replayed: Sequence[Replayed], max_comments: int) -> Record:
    """A change is a commit that adds product code."""
    changes = [c for c in replayed if any(_is_product(file.path) for file in c.result.files)]
    judged = [change for change in changes if change.is_judged]
    current = _setting(judged, None, max_comments)
    table = [_setting(judged, threshold, max_comments) for threshold in _THRESHOLDS]
    fit = [s for s in table if s.changes.share <= QUIET and s.comments.total >= ENOUGH]
    best = max(fit, key=lambda setting: setting.comments.interval[0], default=None)

    ranges = [list(_plain_ranges(change)) for change in judged]
    any_range = _rate([fixed for own in ranges for _, fixed in own])
    by_length = [sorted(own, key=lambda pair: -pair[0])[:max_comments] for own in ranges]
    longest = sorted((pair for own in by_length for pair in own), key=lambda pair: -pair[0])
    inline = [(c, f, c.fix_of(f)) for c in judged for f in c.result.findings if f.inline]
    lines, rankings = _rankings(judged)
    return Record(
        commits=len(replayed),
        recent=_rate(
            [any(f.inline for f in c.result.findings) for c in changes if not c.is_judged]
        ),
        current=current,
        slips=_rate([fix for _, finding, fix in inline if finding.kind == "slip"]),
        any_range=any_range,
        longest_ranges=_rate([fixed for _, fixed in longest[: current.comments.total]]),
        lines=lines,
        rankings=rankings,
        table=[setting for setting in table if setting.comments.total],
        recommended=best.threshold
        if best and best.comments.interval[0] > any_range.share
        else None,
        examples=[Hit(c.commit, finding, fix) for c, finding, fix in inline[::-1] if fix][
            :_EXAMPLES
        ],
    )


def _is_product(path: str) -> bool:
    return purpose_of(path) is Purpose.PRODUCT


def _setting(judged: Sequence[Replayed], threshold: float | None, max_comments: int) -> Setting:
    def is_spoken(finding: Finding) -> bool:
        if threshold is None:
            return finding.inline
        return finding.eligible and finding.probability >= threshold

    spoken = [
        [f for f in change.result.findings if f.kind == "risk" and is_spoken(f)][:max_comments]
        for change in judged
    ]
    pairs = [
        (change, finding) for change, own in zip(judged, spoken, strict=True) for finding in own
    ]
    stated = sum(finding.probability for _, finding in pairs) / max(len(pairs), 1)
    return Setting(threshold, _rate(spoken), _rate([c.fix_of(f) for c, f in pairs]), stated)


def _plain_ranges(change: Replayed) -> Iterator[tuple[int, bool]]:
    """The added code cut into ranges with no model: each one's length, and whether it was fixed."""
    for file in (file for file in change.result.files if _is_product(file.path)):
        starts = np.zeros(len(file.lines), np.int64)
        start = -MAX_RANGE
        for row, line in enumerate(file.lines.tolist()):
            starts[row] = start = line if line - start >= MAX_RANGE else start
        for rows in runs(np.arange(len(starts)), starts):
            fixed = any((file.path, line) in change.fixes for line in file.lines[rows].tolist())
            yield int(file.lengths[rows].sum()), fixed


def _rankings(judged: Sequence[Replayed]) -> tuple[Rate, dict[str, Ranking]]:
    files = [(c, file) for c in judged for file in c.result.files if _is_product(file.path)]
    fixed = [(file.path, line) in c.fixes for c, file in files for line in file.lines.tolist()]
    if all(fixed) or not any(fixed):
        return _rate(fixed), {}
    labels, rankings = np.array(fixed), {}
    for name, column in (("Riskline", "scores"), ("Line length", "lengths")):
        scores = np.concatenate([getattr(file, column) for _, file in files])
        curve = [recall_at(step / 20, scores, labels) for step in range(21)]
        rankings[name] = Ranking(auc(scores, labels), curve[4], curve)
    return _rate(fixed), rankings
