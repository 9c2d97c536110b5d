"""Results as JSON. Programs rely on these keys: see docs/commands.md."""

from collections.abc import Sequence
from dataclasses import asdict

from ml.issues.results import RankedFile
from ml.lines.results import FileScores, Result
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
                "advice": plain(finding.advice),
                "correction": finding.correction,
            }
            for finding in result.findings
        ],
        "skipped": [asdict(file) for file in result.skipped],
    }
    if all_lines:
        found["lines"] = [line for file in result.files for line in _scores(file)]
    return found


def _scores(file: FileScores) -> list[dict[str, object]]:
    scores = file.scores.round(_DIGITS).tolist()
    # Most slips are so unlikely that rounding would tie them.
    slips = [None] * len(scores) if file.slips is None else file.slips.tolist()
    return [
        {"path": file.path, "line": line, "score": score, "slip": slip}
        for line, score, slip in zip(file.lines.tolist(), scores, slips, strict=True)
    ]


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
