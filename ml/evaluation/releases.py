"""`scan` on whole releases, as in LineDP: on code lines, and as the Bugsplorer paper counts."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ml.datasets import Row
from ml.evaluation.metrics import auc, effort, means, recall_at
from ml.evaluation.settings import Evaluation
from ml.lines.config import PRESETS
from ml.lines.results import Rules
from ml.progress import Progress
from ml.syntax.source import parse

_SCORERS = ("bugsplorer", "line_length", "file_length")
# One for each line of a file, and one more for the padding of its windows.
_SLOT = np.dtype(
    [*((name, "f4") for name in _SCORERS), ("defective", "?"), ("is_code", "?"), ("slots", "i4")]
)


def evaluate_releases(
    evaluation: Evaluation, rows: Sequence[Row], progress: Progress
) -> dict[str, dict[str, float]]:
    measured = evaluation.each_repository(rows, _measure, progress).values()
    releases = {name: lines for project in measured for name, lines in project.items()}
    pooled = np.concatenate(list(releases.values()))
    return {
        **{name: _on_code(lines) for name, lines in {**releases, "pooled": pooled}.items()},
        **{f"as_the_paper_counts/{name}": _on_slots(pooled, name) for name in _SCORERS[:2]},
    }


def _measure(evaluation: Evaluation, name: str, rows: list[Row]) -> dict[str, NDArray[Any]]:
    reviewer, releases = evaluation.reviewer(name, Rules(listed=0)), {}
    for row in rows:
        tree, unmatched = reviewer.repository.tree(row["commit"]), row.get("unmatched_files", [])
        paths = [path for path in tree if path.endswith(".java") and path not in unmatched]
        scored = {f.path: f for f in reviewer.scan(row["commit"], paths, work_tree=False).files}
        files = []
        for path, content in zip(
            paths, reviewer.repository.blobs((tree[p] for p in paths), whole=True), strict=True
        ):
            lines = _lines(content or b"", row["defective"].get(path, []))
            if path in scored:
                lines["is_code"][scored[path].lines - 1] = True
                lines["bugsplorer"][scored[path].lines - 1] = scored[path].scores
            elif source := parse(path, content or b""):  # skipped, so it ranks last
                lines["is_code"][list(filter(source.is_code, range(len(lines) - 1)))] = True
            files.append(lines)
        releases[row["release"]] = np.concatenate(files)
    return releases


def _lines(content: bytes, defective: Iterable[int]) -> NDArray[Any]:
    texts, paper = content.removesuffix(b"\n").split(b"\n"), PRESETS["paper"]
    lines = np.zeros(len(texts) + 1, _SLOT)
    lines["line_length"][:-1] = [len(text.strip()) for text in texts]
    lines["file_length"][:-1] = len(texts)
    lines["defective"][[number - 1 for number in defective if number <= len(texts)]] = True
    for start in range(0, max(len(texts) - paper.overlap, 1), paper.window - paper.overlap):
        lines["slots"][start : min(start + paper.window, len(texts))] += 1
        lines["slots"][-1] += max(start + paper.window - len(texts), 0)
    return lines


def _on_code(lines: NDArray[Any]) -> dict[str, float]:
    code = lines[lines["is_code"]]
    figures = {f"{name}_auc": auc(code[name], code["defective"]) for name in _SCORERS}
    figures["recall@20%"] = recall_at(0.2, code["bugsplorer"], code["defective"])
    return {"defective": int(code["defective"].sum()), **means([figures])}


def _on_slots(lines: NDArray[Any], scorer: str) -> dict[str, float]:
    """Every slot of every window, padding included. The top fifth are called defective."""
    scores, labels = (np.repeat(lines[name], lines["slots"]) for name in (scorer, "defective"))
    recall = recall_at(0.2, scores, labels)
    false_alarms = (0.2 * len(labels) - recall * labels.sum()) / (~labels).sum()
    figures = {
        "balanced_accuracy": (recall + 1 - false_alarms) / 2,
        "auc": auc(scores, labels),
        "recall@20%": recall,
        "effort@20%": effort(0.2, scores, labels),
        "initial_false_alarms": float((scores > scores[labels].max()).mean()),
    }
    return means([figures])
