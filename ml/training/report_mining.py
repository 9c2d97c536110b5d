"""Pools of candidate files for reports whose fixed files are known."""

import json
import random
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import partial
from pathlib import Path

from ml.datasets import REPORT_FIELDS, Row, read_rows
from ml.errors import AnalysisError
from ml.git.commits import read_commits
from ml.issues.index import SearchIndex
from ml.issues.report import Report
from ml.issues.retrieval import FEATURES, POOL, retrieve
from ml.progress import Progress
from ml.training.corpus import open_clone
from ml.training.settings import TrainingRun
from ml.training.stages import run_stage, stage_folder

_MOST_FILES = 8  # a fix that touches more does not say where the fault was
# Python reports are scarce, so more of them are taken from each repository.
_MOST_REPORTS = {"python": 300, "java": 110}
_MOST_OTHER_REPORTS = 25
_STRAY_SHARE = 0.06


def choose_reports(folder: Path, corpus: Mapping[str, bool], seed: int) -> dict[str, list[Row]]:
    """A sample for each repository, with a few strays: other projects' reports, with no answer.

    Every published report has an answer, and a model that saw no others could not keep silent.
    """
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for path in sorted(folder.glob("*.jsonl*")):
        for row in read_rows(path, REPORT_FIELDS):
            if row["repo"] in corpus and len(row["files"]) <= _MOST_FILES:
                groups[row["repo"], row.get("language", "")].append(row)
    if not groups:
        raise AnalysisError(f"{folder} has no reports of the repositories in the corpus")
    chance = random.Random(seed)
    own: dict[str, list[Row]] = defaultdict(list)
    for (name, language), rows in groups.items():
        most = _MOST_REPORTS.get(language, _MOST_OTHER_REPORTS)
        own[name] += chance.sample(rows, min(most, len(rows)))
    chosen = {}
    for name, rows in own.items():
        others = [r for n, rs in own.items() if n != name and corpus[n] == corpus[name] for r in rs]
        strays = chance.sample(others, min(len(others), round(_STRAY_SHARE * len(rows))))
        here = [
            {**r, "base_commit": chance.choice(rows)["base_commit"], "files": []} for r in strays
        ]
        chosen[name] = rows + here
    return chosen


def in_commit_order(index: SearchIndex, rows: Collection[Row]) -> list[Row]:
    """Neighbouring commits share most of their files, and the index keeps the last tree."""
    shas = [index.repository.resolve(row["base_commit"]) for row in rows]
    times = {commit.sha: commit.time for commit in read_commits(index.repository, shas)}
    return [row for _, row in sorted(zip(shas, rows, strict=True), key=lambda p: times[p[0]])]


def open_index(clones: Path, work: Path, name: str) -> SearchIndex:
    return SearchIndex(open_clone(clones, name), work / "indexes" / name)


def _write_pools(clones: Path, work: Path, name: str, rows: Sequence[Row], path: Path) -> None:
    index = open_index(clones, work, name)
    with path.open("w") as file:
        for row in in_commit_order(index, rows):
            report = Report(row["title"], row.get("body"))
            pool = retrieve(index, index.repository.resolve(row["base_commit"]), report)
            mined = {
                "id": row["id"],
                "text": report.text,
                "files": row["files"],
                "features": pool.features.tolist(),
                "places": [candidate.place for candidate in pool.candidates],
            }
            print(json.dumps(mined), file=file)


def mine_pools(
    run: TrainingRun, reports: Mapping[str, list[Row]], progress: Progress
) -> dict[str, list[Row]]:
    ids = [(name, row["id"], row["base_commit"]) for name, rows in reports.items() for row in rows]
    folder = stage_folder(run.work, "pools", FEATURES, POOL, ids)
    tasks = {
        name: partial(_write_pools, run.clones, run.work, name, rows)
        for name, rows in reports.items()
    }
    paths = run_stage(folder, tasks, "Retrieving", run.processes, progress)
    return {name: read_rows(path, ()) for name, path in paths.items()}
