"""Results as JSON. Programs rely on these keys: see docs/commands.md."""

from collections.abc import Sequence
from dataclasses import asdict

from ml.issues.results import RankedFile
from ml.lines.results import Result
from ml.reasons import plain

_DIGITS = 6


def lines(result: Result, all_lines: bool) -> dict[str, object]:
    found: dict[str, object] = {
        "base": result.base,
        "head": result.head,
        "findings": [
            {
                "path": finding.path,
                "start_line": finding.start_line,
                "end_line": finding.end_line,
                "kind": finding.kind,
                "probability": round(finding.probability, _DIGITS),
                "inline": finding.inline,
                "reasons": [plain(reason) for reason in finding.reasons],
            }
            for finding in result.findings
        ],
        "skipped": [asdict(file) for file in result.skipped],
    }
    if all_lines:
        found["lines"] = [
            {"path": file.path, "line": line, "score": score, "slip": None}
            for file in result.files
            for line, score in zip(
                file.lines.tolist(), file.scores.round(_DIGITS).tolist(), strict=True
            )
        ]
    return found


def files(ranked: Sequence[RankedFile], confident: bool) -> dict[str, object]:
    return {
        "confident": confident,
        "files": [
            {
                "path": file.path,
                "probability": round(file.probability, _DIGITS),
                "symbols": [asdict(symbol) for symbol in file.symbols],
                "reasons": [plain(reason) for reason in file.reasons],
            }
            for file in ranked
        ],
    }
