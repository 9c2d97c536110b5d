"""Mined rows of several repositories, as one labelled table."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ml.arrays import runs
from ml.errors import AnalysisError
from ml.lines.config import BugsplorerConfig
from ml.lines.rows import Role
from ml.lines.windows import Table, Windows
from ml.neural.base import Tokens


class LineData:
    """Every attribute but `table` has one value for each row."""

    def __init__(self, paths: Sequence[Path], config: BugsplorerConfig, purpose: str) -> None:
        mined = [arrays for path in paths if (arrays := load_file(path))]
        if not any(arrays["labels"].any() for arrays in mined):
            raise AnalysisError(f"no line of the {purpose} repositories was fixed within a year")

        def joined(name: str) -> NDArray[Any]:
            return np.concatenate([arrays.pop(name) for arrays in mined])

        self.repositories = np.repeat(np.arange(len(mined)), [len(a["labels"]) for a in mined])
        file_rows = joined("file_rows")
        self.files = np.repeat(np.arange(len(file_rows)), file_rows)
        self.commits = np.repeat(joined("file_commits"), file_rows)
        self.weights = np.repeat(joined("file_weights"), file_rows)
        self.labels, self.lines, self.groups = joined("labels"), joined("lines"), joined("groups")
        self.roles = joined("roles")
        self.table = Table(
            tokens=Tokens(joined("tokens"), joined("lengths")),
            texts=np.arange(len(self.labels)),
            roles=self.roles,
            kinds=joined("kinds"),
            features=joined("features"),
            windows=Windows.over(file_rows, config),
        )

    def by_repository(self, role: Role) -> list[NDArray[np.intp]]:
        return runs(np.flatnonzero(self.roles == role), self.repositories)
