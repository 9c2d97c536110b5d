"""From the slip head's opinion of each site to a probability for each line, and suspects."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.arrays import starts_of
from ml.neural.base import BaseModel
from ml.slips.odds import SlipCalibration, line_probabilities
from ml.slips.sites import Site
from ml.slips.survey import FileSites, Survey, survey
from ml.slips.table import SiteTable
from ml.syntax.source import Source

_SUSPECTS_KEPT = 10  # of a file
_CERTAIN = 0.9  # the probability of one correction, for it to be offered ready to commit


class Suspect(NamedTuple):
    line: int  # from 0
    probability: float
    is_sure: bool  # enough for a comment
    site: Site
    option: int  # the one that was probably meant
    corrected: str  # the whole line
    is_certain: bool  # enough to offer that as a suggestion


class Slips(NamedTuple):
    probabilities: NDArray[np.float64]  # for each line that was searched
    suspects: list[Suspect]


@dataclass(frozen=True)
class SlipFinder:
    margins: Callable[[SiteTable], NDArray[np.float32]]
    base: BaseModel
    calibration: SlipCalibration

    def find(self, source: Source, lines: NDArray[np.int64]) -> Slips:
        """In these sorted lines."""
        return self.judge(survey([(source, lines)], self.base))[0]

    def judge(self, surveyed: Survey) -> list[Slips]:
        """For each file."""
        if (table := surveyed.table) is None:
            return [Slips(np.zeros(len(file.lines)), []) for file in surveyed.files]
        odds = self.calibration.odds(self.margins(table), table.sites.counts, surveyed.slips)
        cuts = np.cumsum([len(file.sites) for file in surveyed.files])[:-1]
        parts = np.split(odds, np.append(table.firsts, len(odds))[cuts])
        judged = []
        for file, own, counts in zip(
            surveyed.files, parts, np.split(table.sites.counts, cuts), strict=True
        ):
            chances = line_probabilities(own, np.repeat(file.rows, counts), len(file.lines))
            judged.append(Slips(chances, list(self._suspects(file, own, counts, chances))))
        return judged

    def _suspects(
        self,
        file: FileSites,
        odds: NDArray[np.float64],
        counts: NDArray[np.int64],
        probabilities: NDArray[np.float64],
    ) -> Iterator[Suspect]:
        calibration, site_of = self.calibration, np.repeat(np.arange(len(counts)), counts)
        for row in np.argsort(-probabilities, kind="stable")[:_SUSPECTS_KEPT].tolist():
            probability, own = float(probabilities[row]), odds * (file.rows[site_of] == row)
            if probability < calibration.listed or not own.any():
                return
            best = int(own.argmax())
            site, option = file.sites[site_of[best]], int(best - starts_of(counts)[site_of[best]])
            yield Suspect(
                line=int(file.lines[row]),
                probability=probability,
                is_sure=probability >= calibration.inline,
                site=site,
                option=option,
                corrected=site.rewrite(file.content, option).decode(errors="replace"),
                is_certain=bool(own[best] / (1 + own.sum()) >= max(_CERTAIN, calibration.inline)),
            )
