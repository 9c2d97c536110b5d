"""Reading JSON Lines files of reports and labels, plain or gzipped."""

import gzip
import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

from ml.errors import AnalysisError

Row = dict[str, Any]

CHANGE_FIELDS = ("repo", "commit", "lines", "defective")
COMMIT_FIELDS = ("repo", "commit", "defective")
RELEASE_FIELDS = (*COMMIT_FIELDS, "release")
REPORT_FIELDS = ("id", "repo", "base_commit", "title", "files")


def read_rows(path: Path, required: Collection[str]) -> list[Row]:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            lines = list(file)
    except (OSError, EOFError, UnicodeDecodeError) as error:
        raise AnalysisError(f"cannot read {path} as UTF-8 JSON Lines: {error}") from None
    rows = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
        except json.JSONDecodeError as error:
            raise AnalysisError(f"{path}, line {number}: not JSON: {error.msg}") from None
        if absent := [key for key in required if not isinstance(row, dict) or key not in row]:
            raise AnalysisError(f"{path}, line {number}: no {', '.join(absent)}")
        for key in ("title", "body", "base_commit"):
            if not isinstance(row.get(key) or "", str):
                raise AnalysisError(f"{path}, line {number}: {key} should be a string")
        rows.append(row)
    return rows
