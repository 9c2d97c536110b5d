"""Trained Bugsplorer weights. torch is imported only once there is something to score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ml.aside import Aside
from ml.lines.config import BugsplorerConfig
from ml.lines.ranges import Calibration
from ml.lines.rows import FEATURES, Rows
from ml.lines.windows import Table, Windows
from ml.neural.cards import SHIPPED, loading, open_card
from ml.slips.facts import FACTS
from ml.slips.finder import SlipFinder
from ml.slips.odds import SlipCalibration
from ml.slips.table import SiteTable


class LineScorer:
    def __init__(
        self,
        folder: Path | None = None,
        device: str = "auto",
        base: str | None = None,
        aside: Aside | None = None,
    ) -> None:
        """Without an `aside` that has been entered, the network runs in this process."""
        folder, self._network = folder or SHIPPED, aside or Aside()
        with loading(f"Bugsplorer from {folder}"):
            card, self.base = open_card(folder, "bugsplorer", base, FEATURES + FACTS)
            self.config = BugsplorerConfig(**card["config"])
            self.calibrations = {mode: Calibration(**c) for mode, c in card["calibration"].items()}
            self.threshold: float = card["threshold"]
            calibration = SlipCalibration(**card["slips"]["calibration"])
        self.slips = SlipFinder(self.margins, self.base, calibration)
        self._network.hold("ml.lines.bugsplorer:trained", folder, card, self.base, device)

    def load(self) -> None:
        """Now, and not at first use. Raises ModelError."""
        self._network.wait()
        self.base.tokenize(["ready"], 1)

    def table(self, files: Sequence[Rows]) -> Table:
        """Each distinct line is tokenised once."""
        distinct: dict[str, int] = {}
        texts = [distinct.setdefault(text, len(distinct)) for rows in files for text in rows.texts]
        return Table(
            tokens=self.base.tokenize(list(distinct), self.config.line_tokens),
            texts=np.array(texts),
            roles=np.concatenate([rows.roles for rows in files]),
            kinds=np.concatenate([rows.kinds for rows in files]),
            features=np.concatenate([rows.features for rows in files]),
            windows=Windows.over(np.array([len(rows.texts) for rows in files]), self.config),
        )

    def logits(self, table: Table) -> NDArray[np.float32]:
        return np.asarray(self._network.ask("logits", table))

    def margins(self, table: SiteTable) -> NDArray[np.float32]:
        return np.asarray(self._network.ask("slip_head.margins", table))
