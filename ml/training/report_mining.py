"""Pools of candidate files for reports whose fixed files are known."""

import json
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save_file

from ml.datasets import Row
from ml.git.commits import read_commits
from ml.issues.earlier import FixedIssue
from ml.issues.features import FEATURES, POOL, Features
from ml.issues.index import Place, SearchIndex
from ml.issues.report import Report
from ml.issues.retrieval import POOL_WEIGHTS, retrieve
from ml.issues.terms import Numbers
from ml.progress import Progress
from ml.training.corpus import open_clone
from ml.training.report_samples import Reports, fixed_before
from ml.training.settings import TrainingRun
from ml.training.stages import run_stage, stage_folder


@dataclass(frozen=True)
class Case:
    """One report's pool."""

    repository: str
    text: str
    fixed: list[str]  # empty for a stray
    places: list[Place]
    features: Features

    def reordered(self, order: Numbers) -> "Case":
        places = [self.places[number] for number in order]
        return replace(self, places=places, features=self.features.reordered(order))


def open_index(clones: Path, work: Path, name: str) -> SearchIndex:
    return SearchIndex(open_clone(clones, name), work / "indexes" / name)


def replayed(
    index: SearchIndex, rows: Collection[Row], known: Sequence[Row]
) -> Iterator[tuple[Row, str, Report, list[FixedIssue]]]:
    """Each row with its commit, its report, and the known reports that were fixed by then.

    Oldest first: neighbouring commits share most of their files, and the index keeps the last tree.
    """
    shas = [index.repository.resolve(row["base_commit"]) for row in rows]
    times = {commit.sha: commit.time for commit in read_commits(index.repository, shas)}
    earlier = fixed_before(index.repository, known, shas)
    for sha, row in sorted(zip(shas, rows, strict=True), key=lambda pair: times[pair[0]]):
        yield row, sha, Report(row["title"], row.get("body")), earlier[sha]


def _write_pools(
    run: TrainingRun, name: str, rows: Sequence[Row], known: Sequence[Row], path: Path
) -> None:
    index = open_index(run.clones, run.work, name)
    about: list[object] = []
    arrays: dict[str, NDArray[Any]] = {}
    for row, commit, report, earlier in replayed(index, rows, known):
        # Half are told of no earlier issues, as on a new installation.
        is_new = zlib.crc32(str(row["id"]).encode()) % 2
        pool = retrieve(index, commit, report, earlier=() if is_new else earlier)
        if pool and len(pool.candidates) > 1:
            arrays |= {f"{len(about)} {key}": array for key, array in vars(pool.features).items()}
            about.append((report.text, row["files"], [c.place for c in pool.candidates]))
    save_file(arrays, path, {"cases": json.dumps(about)})


def _read_pools(name: str, path: Path) -> Iterator[Case]:
    with safe_open(path, "np") as file:
        for number, (text, fixed, places) in enumerate(json.loads(file.metadata()["cases"])):
            features = Features(*(file.get_tensor(f"{number} {f.name}") for f in fields(Features)))
            yield Case(name, text, fixed, [Place(*place) for place in places], features)


def mine_pools(
    run: TrainingRun, reports: Reports, known: Sequence[Row], progress: Progress
) -> list[Case]:
    ids = [(name, row["id"], row["base_commit"]) for name, rows in reports.items() for row in rows]
    folder = stage_folder(run.work, "pools", FEATURES, POOL, POOL_WEIGHTS, ids)
    tasks = {
        name: partial(_write_pools, run, name, rows, [r for r in known if r["repo"] == name])
        for name, rows in reports.items()
        if rows
    }
    paths = run_stage(folder, tasks, "Retrieving", run.processes, progress)
    return [case for name, path in paths.items() for case in _read_pools(name, path)]
