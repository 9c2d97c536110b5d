"""What history says about places in a file, as it stood before a change."""

import posixpath
from array import array
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from ml.arrays import as_numpy, integers
from ml.history.corrections import CorrectionSearch
from ml.history.fixes import DAY
from ml.history.index import OFFSET_BITS, History, author_key
from ml.history.words import Words

_SIGNALS = ("age", "fresh", "by_recent_fix", "fixes", "edits", "same_author")
_REACHES = {"here": 0, "near": 3, "around": 25, "file": 10**9}  # lines on each side
_ACTIVITY = (
    *("commits", "fixes", "commits_month", "fixes_month", "commits_year", "fixes_year"),
    *("fix_share", "share_of_commits", "share_of_fixes", "idle", "since_fix", "age", "experience"),
)
_NORMS = ("commits", "commits_year", "fix_share", "recent_fix_share", "blame_rate")

HISTORY_FEATURES = (
    "has_history",
    *(f"{reach}_{signal}" for reach in (*_REACHES, "function") for signal in _SIGNALS),
    *("here_since_fix", "function_since_fix"),
    *("words_mended_mean", "words_mended_most", "words_new", "words_written", "like_a_correction"),
    *(f"file_{name}_total" for name in _ACTIVITY),
    # Experience is with the file alone: nothing else about an author is used.
    *(f"folder_{name}" for name in _ACTIVITY[:-1]),
    *(f"repository_{name}" for name in _NORMS),
)

_NEVER = 4000.0  # days; stands for "not yet"
_RECENT_COMMITS = 3000


class HistoryView:
    """A history as seen by one author at one time. It is good until the history moves on."""

    def __init__(self, history: History, now: int, author: str) -> None:
        self.history, self.now = history, now
        self._days = np.maximum(now - as_numpy(history.commits["time"]), 0) / DAY
        self._is_fix = as_numpy(history.commits["is_fix"]).astype(np.float64)
        self._is_own = as_numpy(history.commits["author"]) == author_key(author)

        recent = slice(-_RECENT_COMMITS, None)
        added = as_numpy(history.commits["added"])[recent]
        blamed = as_numpy(history.commits["blamed"])[recent]
        year = np.exp(-self._days[recent] / 365) * (added + blamed > 0)
        season = year**4
        self._commits_year, self._fixes_year = year.sum(), year @ self._is_fix[recent]
        self._norms = [
            np.log1p(len(history)),
            np.log1p(self._commits_year),
            (self._fixes_year + 1) / (self._commits_year + 8),
            (season @ self._is_fix[recent] + 1) / (season.sum() + 8),
            np.log((year @ blamed + 3) / (year @ np.minimum(added, 1000) + 500)),
        ]

    def features(
        self,
        old_path: str | None,
        path: str,
        here: NDArray[np.int64],
        functions: NDArray[np.int64],
        words: Words,
    ) -> NDArray[np.float32]:
        """HISTORY_FEATURES for some lines.

        `here` and `functions` are [lines, 2]: the start and end, in the old file, of what each line
        replaced and of the function around it.
        """
        history = self.history
        shared = [
            *self._activity(history.file_commits.get(old_path or "", integers())),
            *self._activity(history.folder_commits.get(posixpath.dirname(path), integers()))[:-1],
            *self._norms,
        ]
        hunks = as_numpy(history.origins.get(old_path or "", integers())) >> OFFSET_BITS
        reaches = [here + np.array([-reach, reach]) for reach in _REACHES.values()]
        places = np.clip([*reaches, functions], 0, len(hunks))  # [places, lines, 2]
        low, high, totals = places[..., 0], places[..., 1], self._running_totals(hunks)
        means = (totals[high] - totals[low]) / np.maximum(high - low, 1)[..., None]
        columns = [
            np.ones(len(here)),
            *means,
            *self._since_fix(hunks, places[[0, -1]]),
            *self._vocabulary(words),
            self.corrections.closest(words)[0],
            np.tile(shared, (len(here), 1)),
        ]
        return np.column_stack(columns).astype(np.float32)

    @cached_property
    def corrections(self) -> CorrectionSearch:
        return CorrectionSearch(self.history)

    def _since_fix(
        self, hunks: NDArray[np.int64], places: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        """For each span, the age of the newest fix to its lines or to their forerunners."""
        writers = as_numpy(self.history.hunks["commit"])
        earlier = as_numpy(self.history.hunks["earlier_fix"])[hunks]
        newest = np.where(self._is_fix[writers[hunks]], hunks, earlier)
        days = np.append(np.where(newest < 0, _NEVER, self._days[writers[newest]]), _NEVER)
        least = np.minimum.reduceat(days, places.ravel())[::2].reshape(places.shape[:2])
        return np.log1p(np.where(places[..., 0] < places[..., 1], least, _NEVER))

    def _vocabulary(self, words: Words) -> list[NDArray[np.float64]]:
        """Whether this repository's fixes keep returning to the names that a line uses."""
        written = as_numpy(self.history.words["written"])[words.slots]
        mended = as_numpy(self.history.words["mended"])[words.slots]
        usual = 0.5 * (len(self.history.fixes) + 1) / (len(self.history) + 8)
        excess = np.log((mended + 1) / (usual * written + 1))
        return [
            words.mean(excess),
            words.most(excess),
            words.mean(written == 0),
            words.mean(np.log((written + 1) / (len(self.history) + 20))),
        ]

    def _running_totals(self, hunks: NDArray[np.int64]) -> NDArray[np.float64]:
        """[lines + 1, signals]: the sum of each signal over the lines before each position."""
        columns = self.history.hunks
        commits = as_numpy(columns["commit"])[hunks]
        days = self._days[commits]
        signals = [
            np.log1p(days),
            np.exp(-days / 30),
            np.exp(-days / 365) * self._is_fix[commits],
            np.log1p(as_numpy(columns["fixes"])[hunks]),
            np.log1p(as_numpy(columns["edits"])[hunks]),
            self._is_own[commits],
        ]
        totals = np.zeros((len(hunks) + 1, len(signals)))
        np.cumsum(np.stack(signals, axis=1), axis=0, out=totals[1:])
        return totals

    def _activity(self, touches: "array[int]") -> list[float]:
        commits = as_numpy(touches)
        days, is_fix = self._days[commits], self._is_fix[commits]
        month, year = np.exp(-days / 30), np.exp(-days / 365)
        commits_year, fixes_year = year.sum(), year @ is_fix
        counts = [len(commits), is_fix.sum(), month.sum(), month @ is_fix, commits_year, fixes_year]
        return [
            *np.log1p(np.array(counts)),
            (fixes_year + 2 * self._norms[2]) / (commits_year + 2),
            np.log((commits_year + 0.1) / (self._commits_year + 1)),
            np.log((fixes_year + 0.1) / (self._fixes_year + 1)),
            np.log1p(days.min(initial=_NEVER)),
            np.log1p(days[is_fix > 0].min(initial=_NEVER)),
            np.log1p(days.max(initial=0)),
            np.log1p(self._is_own[commits].sum()),
        ]
