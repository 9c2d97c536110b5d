"""Labelled rows for Bugsplorer, sampled from one repository's history.

Most changes are never fixed, so they are thinned out. Each kept file has a weight, the inverse of
its chance of being kept, and weighted figures estimate those of the whole history.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from ml.git.commits import Commit, commits_up_to, with_diffs
from ml.git.diffs import FileDiff
from ml.git.repository import Repository
from ml.history.features import HistoryView
from ml.history.fixes import YEAR
from ml.history.index import History
from ml.history.labels import Labels
from ml.lines.change import Change
from ml.lines.config import BugsplorerConfig
from ml.lines.rows import FEATURES, Rows, changed_rows, standing_rows
from ml.neural.base import BaseModel
from ml.paths import Purpose, is_authored, purpose_of
from ml.progress import Progress
from ml.syntax.languages import SOURCE_PATTERNS
from ml.syntax.source import read_source
from ml.training.corpus import open_clone
from ml.training.settings import TrainingRun
from ml.training.stages import mine_each

T = TypeVar("T")
Arrays = dict[str, NDArray[Any]]

_SLICE_LINES = 120  # of a standing file


@dataclass(frozen=True)
class Sampling:
    """The most that one repository gives, so that none dominates."""

    skip_commits: int = 100  # a project's first commits are unlike the rest
    max_added: int = 1000  # a larger commit is an import, not a change
    fixed_files: int = 600
    clean_files: int = 500
    test_files: int = 25  # twice so many are kept, whatever their fate
    validation_commits: int = 800
    scan_commits: int = 8
    scan_slices: int = 5  # for each such commit: so many with a fix ahead, and so many without


class _Example(NamedTuple):
    commit: int
    weight: float
    rows: Rows
    labels: list[bool]


def mine_corpus(
    run: TrainingRun, config: BugsplorerConfig, sampling: Sampling, progress: Progress
) -> dict[str, Path]:
    """A file of labelled rows for each repository."""
    settings = (config.context, config.line_tokens, FEATURES, sampling)
    return mine_each(run, "lines", settings, partial(_write_rows, run, config, sampling), progress)


def _write_rows(
    run: TrainingRun, config: BugsplorerConfig, sampling: Sampling, name: str, path: Path
) -> None:
    repository = open_clone(run.clones, name)
    head = repository.resolve("HEAD")
    commits = commits_up_to(repository, head)
    changes = list(with_diffs(repository, commits, SOURCE_PATTERNS))
    miner = _Miner(repository, changes, sampling, run.seed)
    found = miner.examples(config.context, validation=run.corpus[name])
    examples = [example for example in found if example.rows.scored.any()]
    arrays = _as_arrays(examples, BaseModel(run.base), config.line_tokens) if examples else {}
    save_file(arrays, path, metadata={"commit": head})


def _as_arrays(examples: list[_Example], base: BaseModel, line_tokens: int) -> Arrays:
    tokens = base.tokenize([text for e in examples for text in e.rows.texts], line_tokens)
    return {
        "tokens": tokens.ids,
        "lengths": tokens.lengths,
        "lines": np.concatenate([e.rows.lines for e in examples]).astype(np.int32),
        "groups": np.concatenate([e.rows.groups for e in examples]).astype(np.int32),
        "roles": np.concatenate([e.rows.roles for e in examples]).astype(np.int8),
        "kinds": np.concatenate([e.rows.kinds for e in examples]).astype(np.int8),
        "features": np.concatenate([e.rows.features for e in examples]).astype(np.float16),
        "labels": np.concatenate([e.labels for e in examples]),
        "file_rows": np.array([len(e.labels) for e in examples]),
        "file_commits": np.array([e.commit for e in examples]),
        "file_weights": np.array([e.weight for e in examples], np.float32),
    }


class _Miner:
    def __init__(
        self,
        repository: Repository,
        changes: Sequence[tuple[Commit, list[FileDiff]]],
        sampling: Sampling,
        seed: int,
    ) -> None:
        self.repository, self.changes, self.sampling = repository, changes, sampling
        self.random = random.Random(seed)
        future = History()  # gives labels, and never features
        # Each commit that has had a year to be fixed: its files, and whether a fix came to each.
        self.judged: dict[int, dict[str, bool]] = {}
        written: dict[tuple[int, str], range] = {}
        for number, (commit, files) in enumerate(changes):
            first = len(future.hunks["commit"])
            future.apply(commit, files)
            if not self._is_judged(number):
                continue
            for file in (file for file in files if file.path):
                if file.added and is_authored(file.name):
                    written[number, file.name] = range(first, first + len(file.hunks))
                first += len(file.hunks)
        self.labels = Labels(future)
        fixed_hunks = self.labels.defective_hunks()
        for (number, path), hunks in written.items():
            self.judged.setdefault(number, {})[path] = not fixed_hunks.isdisjoint(hunks)

    def _is_judged(self, number: int) -> bool:
        commit, files = self.changes[number]
        added = (file.added for file in files if purpose_of(file.name) is Purpose.PRODUCT)
        return (
            number >= self.sampling.skip_commits
            and commit.time <= self.changes[-1][0].time - YEAR
            and sum(added) <= self.sampling.max_added
        )

    def _sample(self, items: Sequence[T], most: int) -> dict[T, float]:
        kept = self.random.sample(items, min(most, len(items)))
        return {item: len(items) / len(kept) for item in kept}

    def _choose_files(self, validation: bool) -> dict[tuple[int, str], float]:
        strata = defaultdict(list)
        for number, files in self.judged.items():
            for path, fixed in files.items():
                strata[purpose_of(path) is Purpose.PRODUCT, fixed].append((number, path))
        sampling = self.sampling
        if validation:  # whole commits, because comments are chosen for a change as a whole
            product = strata[True, True] + strata[True, False]
            kept = self._sample(sorted({n for n, _ in product}), sampling.validation_commits)
            return {file: 1.0 for file in product if file[0] in kept}
        tests = self._sample(strata[False, True] + strata[False, False], 2 * sampling.test_files)
        return {
            **self._sample(strata[True, True], sampling.fixed_files),
            **self._sample(strata[True, False], sampling.clean_files),
            **dict.fromkeys(tests, 1.0),  # enough to learn that they differ, and no more
        }

    def examples(self, context: int, validation: bool) -> Iterator[_Example]:
        weights = self._choose_files(validation)
        scanned = self._sample(list(self.judged), self.sampling.scan_commits)
        chosen = [
            [file for file in files if file.path and (number, file.path) in weights]
            for number, (_, files) in enumerate(self.changes)
        ]
        contents = self.repository.blobs(file.blob for files in chosen for file in files)
        past = History()
        for number, (commit, files) in enumerate(self.changes):
            described = []
            if chosen[number]:
                view = HistoryView(past, commit.time, commit.author)
                change = Change(files, commit.title)
                for file in chosen[number]:
                    if source := read_source(file.name, next(contents)):
                        rows = changed_rows(source, file, change, view, context)
                        described.append((file.name, rows))
            past.apply(commit, files)
            for path, rows in described:
                yield self._labelled(past, path, rows, weights[number, path])
            if number in scanned:
                yield from self._standing_examples(past, commit)

    def _standing_examples(self, past: History, commit: Commit) -> Iterator[_Example]:
        strata = defaultdict(list)
        for path, origins in past.origins.items():
            for start in range(0, len(origins), _SLICE_LINES):
                if purpose_of(path) is Purpose.PRODUCT:
                    piece = origins[start : start + _SLICE_LINES]
                    fixed = any(self.labels.fix_within_year(o, commit.time) for o in piece)
                    strata[fixed].append((path, start))
        weights = {
            place: weight
            for pieces in strata.values()
            for place, weight in self._sample(pieces, self.sampling.scan_slices).items()
        }
        tree, view = self.repository.tree(commit.sha), HistoryView(past, commit.time, "")
        pieces = [(path, start) for path, start in weights if path in tree]
        contents = self.repository.blobs(tree[path] for path, _ in pieces)
        for (path, start), content in zip(pieces, contents, strict=True):
            if source := read_source(path, content):
                rows = standing_rows(
                    source, FileDiff(path, path), range(start, start + _SLICE_LINES), view
                )
                yield self._labelled(past, path, rows, weights[path, start])

    def _labelled(self, past: History, path: str, rows: Rows, weight: float) -> _Example:
        origins, now = past.origins[path], past.commits["time"][-1]
        labels = [
            scored and bool(self.labels.fix_within_year(origins[line], now))
            for line, scored in zip(rows.lines.tolist(), rows.scored.tolist(), strict=True)
        ]
        return _Example(len(past) - 1, weight, rows, labels)
