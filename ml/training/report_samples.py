"""Which reports the issue model learns from, and what was already known when each was filed."""

import os
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ml.datasets import REPORT_FIELDS, Row, read_rows
from ml.errors import AnalysisError
from ml.git.commits import read_commits, touched_paths
from ml.git.repository import Repository, git_output
from ml.history.fixes import sounds_like_fix
from ml.issues.earlier import FixedIssue
from ml.paths import Purpose, purpose_of
from ml.syntax.languages import language_of

Reports = dict[str, list[Row]]  # by repository

_MOST_FILES = 8  # a fix that touches more does not say where the fault was
# Python reports are scarce, so more of them are taken from each repository.
_MOST_REPORTS = {"python": 300, "java": 110}
_MOST_OTHER_REPORTS = 25
_STRAY_SHARE = 0.06
_MOST_FURTHER_REPORTS = 100
_MOST_COMMITS = 10
_LEAST_TITLE_WORDS = 6
_MOST_COMMIT_FILES = 3


def read_reports(folder: Path, corpus: Mapping[str, bool]) -> list[Row]:
    rows = (row for p in sorted(folder.glob("*.jsonl*")) for row in read_rows(p, REPORT_FIELDS))
    if known := [row for row in rows if row["repo"] in corpus]:
        return known
    raise AnalysisError(f"{folder} has no reports of the repositories in the corpus")


def choose_reports(
    known: Sequence[Row], corpus: Mapping[str, bool], seed: int
) -> tuple[Reports, Reports]:
    """A sample for both models, and a further one for the ranker, which needs nothing encoded.

    The first has a few strays: other projects' reports, with no answer. Every published report has
    one, and a model that saw no others could not keep silent.
    """
    groups: dict[tuple[str, str], list[Row]] = defaultdict(list)
    for row in known:
        if len(row["files"]) <= _MOST_FILES:
            groups[row["repo"], row.get("language", "")].append(row)
    chance = random.Random(seed)
    own: Reports = defaultdict(list)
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
    further: Reports = defaultdict(list)
    for (name, language), rows in groups.items():
        taken = {row["id"] for row in own[name]}
        left = [row for row in rows if row["id"] not in taken]
        if left and language in _MOST_REPORTS and not corpus[name]:
            further[name] += chance.sample(left, min(_MOST_FURTHER_REPORTS, len(left)))
    return chosen, further


def fix_commits(repository: Repository, reports: Sequence[Row]) -> list[Row]:
    """Small fixes with a descriptive message, as reports. They precede those of real reports,
    so that their files are mostly in the index already.
    """
    taken = {row.get("fix_commit") for row in reports}
    near = (
        repository.run("rev-list", "--first-parent", "-n8", row["base_commit"], "--").decode()
        for row in reports[: 4 * _MOST_COMMITS]
    )
    commits = [
        commit
        for commit in read_commits(repository, list(dict.fromkeys("".join(near).split())))
        if commit.parent and commit.sha not in taken
        if sounds_like_fix(commit.title) and len(commit.title.split()) >= _LEAST_TITLE_WORDS
    ]
    rows: list[Row] = []
    for commit, paths in zip(commits, touched_paths(repository, commits), strict=True):
        files = [p for p in paths if language_of(p) and purpose_of(p) is Purpose.PRODUCT]
        if 0 < len(files) <= _MOST_COMMIT_FILES and len(rows) < _MOST_COMMITS:
            body = os.fsdecode(repository.run("log", "-1", "--format=%b", commit.sha, "--"))
            about = {"id": commit.sha, "base_commit": commit.parent, "files": files}
            rows.append({**about, "title": commit.title, "body": body})
    return rows


def fixed_before(
    repository: Repository, known: Iterable[Row], commits: Sequence[str]
) -> dict[str, list[FixedIssue]]:
    """For each commit, the known reports whose fix is in its history."""
    issues: list[FixedIssue] = []
    fixed: dict[str, int] = defaultdict(int)  # bit n stands for issue n
    for row in known:
        fixed[row.get("fix_commit") or ""] |= 1 << len(issues)
        title, body = row["title"] or "", row.get("body") or ""
        issues.append(FixedIssue(len(issues), title, body, tuple(row["files"])))
    if issues:
        walk = ("rev-list", "--topo-order", "--reverse", "--parents", "--stdin")
        with git_output(repository.root, *walk, stdin="\n".join(commits).encode()) as output:
            for commit, *parents in (line.decode().split() for line in output):
                for parent in parents:
                    fixed[commit] |= fixed[parent]
    return {c: [issue for issue in issues if fixed[c] >> issue.number & 1] for c in commits}
