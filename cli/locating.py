"""The work of `locate`: retrieval here, and the reranker aside."""

import json
import sys
from pathlib import Path

from cli import as_json, as_text
from cli.local import Local
from cli.options import Format
from cli.progress import show_progress
from ml.aside import Aside
from ml.datasets import read_rows
from ml.errors import AnalysisError
from ml.issues.index import SearchIndex
from ml.issues.report import Report
from ml.issues.results import suggestion
from ml.issues.retrieval import retrieve
from ml.progress import silent


def locate_each(
    aside: Aside, repo: Path, rev: str, asked: Path | tuple[str, str], top: int, output: Format
) -> None:
    """`asked` is a file of reports, or one report's title and body."""
    local, batch = Local(repo), isinstance(asked, Path)
    aside.hold("ml.issues.locator:Locator", *local.settings.model_source)
    if isinstance(asked, Path):
        rows = read_rows(asked, ("id", "title"))
    elif "\0" in asked[1]:
        raise AnalysisError("the body is not UTF-8 text; if it is UTF-16, save it as UTF-8")
    else:
        rows = [{"title": asked[0], "body": asked[1]}]
    commits = [local.repository.resolve(row.get("base_commit") or rev) for row in rows]

    index = SearchIndex(local.repository, local.cache, show_progress)
    stored = SearchIndex(local.repository, local.cache)  # holds no tree, so it is light to send
    progress = show_progress if batch and not sys.stdout.isatty() else silent  # or answers show it
    for row, commit in progress(zip(rows, commits, strict=True), "Locating", len(rows)):
        report, settings = Report(row["title"], row.get("body")), local.configuration(commit).values
        pool = retrieve(index, commit, report, settings.ignores)
        ranked = aside.ask("ranked", stored, pool, report) if pool else []
        sure = bool(
            suggestion(ranked, report, settings.triage.threshold, settings.triage.max_files)
        )
        if batch or output is Format.JSON:
            identity = {"id": row["id"]} if batch else {}
            print(json.dumps(identity | as_json.files(ranked[:top], sure)), flush=True)
        else:
            as_text.files(ranked[:top], sure)
