"""What both evaluations are told."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

from ml.datasets import Row
from ml.errors import AnalysisError
from ml.lines.results import Rules
from ml.lines.reviewer import Reviewer
from ml.lines.scorer import LineScorer
from ml.processes import in_processes
from ml.progress import Progress
from ml.training.corpus import open_clone

T = TypeVar("T")


@dataclass(frozen=True)
class Evaluation:
    clones: Path
    work: Path  # for the history and search indexes
    models: Path | None
    device: str
    base: str | None
    processes: int

    @cached_property
    def scorer(self) -> LineScorer:
        return LineScorer(self.models, self.device, self.base)

    def reviewer(self, name: str, rules: Rules) -> Reviewer:
        """For risks alone."""
        cache = self.work / "histories" / name
        return Reviewer(open_clone(self.clones, name), self.scorer, cache, rules, seek_slips=False)

    def each_repository(
        self,
        rows: Iterable[Row],
        measure: Callable[["Evaluation", str, list[Row]], T],
        progress: Progress,
    ) -> dict[str, T]:
        groups = defaultdict(list)
        for row in rows:
            groups[row["repo"]].append(row)
        if not groups:
            raise AnalysisError("there are no rows to evaluate")
        largest_first = sorted(groups, key=lambda name: -len(groups[name]))
        tasks = {name: partial(measure, self, name, groups[name]) for name in largest_first}
        return in_processes(tasks, "Evaluating repositories", self.processes, progress)
