"""Trained Bugsplorer weights, loaded and ready to score rows."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ml.lines.bugsplorer import Bugsplorer
from ml.lines.config import BugsplorerConfig
from ml.lines.ranges import Calibration
from ml.lines.rows import FEATURES, Rows
from ml.lines.windows import Table, Windows, logits_of
from ml.neural.devices import choose_device
from ml.neural.weights import SHIPPED, loading, open_card, restore
from ml.slips.facts import FACTS
from ml.slips.finder import SlipFinder
from ml.slips.odds import SlipCalibration


class LineScorer:
    def __init__(
        self, folder: Path | None = None, device: str = "auto", base: str | None = None
    ) -> None:
        folder = folder or SHIPPED
        with loading(f"Bugsplorer from {folder}"):
            card, self.base, table = open_card(folder, "bugsplorer", base, FEATURES + FACTS)
            self.config = BugsplorerConfig(**card["config"])
            self.calibrations = {mode: Calibration(**c) for mode, c in card["calibration"].items()}
            self.threshold: float = card["threshold"]
            self.model = Bugsplorer(self.config, table)
            restore(self.model, folder, "bugsplorer")
            self.model.to(choose_device(device))
            calibration = SlipCalibration(**card["slips"]["calibration"])
            self.slips = SlipFinder(self.model.slip_head, self.base, calibration)

    def logits(self, files: Sequence[Rows]) -> list[NDArray[np.float32]]:
        """For each file, one logit a row. Each distinct line is tokenised once."""
        distinct: dict[str, int] = {}
        texts = [distinct.setdefault(text, len(distinct)) for rows in files for text in rows.texts]
        sizes = np.array([len(rows.texts) for rows in files])
        table = Table(
            tokens=self.base.tokenize(list(distinct), self.config.line_tokens),
            texts=np.array(texts),
            roles=np.concatenate([rows.roles for rows in files]),
            kinds=np.concatenate([rows.kinds for rows in files]),
            features=np.concatenate([rows.features for rows in files]),
            windows=Windows.over(sizes, self.config),
        )
        return np.split(logits_of(self.model, table), np.cumsum(sizes)[:-1])
