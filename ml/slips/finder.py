"""Looking for slips in some lines of a file."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ml.neural.base import BaseModel
from ml.reasons import Reason
from ml.slips.explanations import explain_slip
from ml.slips.facts import describe
from ml.slips.head import SiteTable, SlipHead, Vocabulary, margins_of
from ml.slips.odds import SlipCalibration, line_probabilities
from ml.slips.reader import Reader
from ml.syntax.source import Source

_LINES_AT_ONCE = 2000  # bounds the memory of a long file
_SUSPECTS_KEPT = 10  # of those
_CERTAIN = 0.9  # the probability of one correction, for it to be offered ready to commit


class Suspect(NamedTuple):
    line: int  # from 0
    probability: float
    is_sure: bool  # enough for a comment
    reasons: list[Reason]
    advice: Reason
    corrected: str  # the whole line
    is_certain: bool  # enough to offer that as a suggestion


@dataclass(frozen=True)
class SlipFinder:
    head: SlipHead
    base: BaseModel
    calibration: SlipCalibration

    def find(
        self, source: Source, lines: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], list[Suspect]]:
        """The probability of a slip in each of these sorted lines, and the likeliest explained."""
        reader, probabilities, suspects = Reader(source), [], []
        for part in np.array_split(lines, 1 + len(lines) // _LINES_AT_ONCE):
            own, found = self._find(reader, part)
            probabilities.append(own)
            suspects += found
        return np.concatenate(probabilities), suspects

    def _find(
        self, reader: Reader, lines: NDArray[np.int64]
    ) -> tuple[NDArray[np.float64], list[Suspect]]:
        if not (sites := reader.sites(lines.tolist())):
            return np.zeros(len(lines)), []
        vocabulary, calibration = Vocabulary(), self.calibration
        described = describe(reader.stream, sites, vocabulary.__getitem__)
        table = SiteTable(described, vocabulary.spelled(self.base))
        slips = [site.slip(option) for site, *_ in sites for option in range(len(site.options))]
        odds = calibration.odds(margins_of(self.head, table), described.counts, np.array(slips))
        site_of = np.repeat(np.arange(len(sites)), described.counts)
        rows = np.searchsorted(lines, [located.line for located in sites])[site_of]
        probabilities = line_probabilities(odds, rows, len(lines))

        suspects = []
        for row in np.argsort(-probabilities, kind="stable")[:_SUSPECTS_KEPT].tolist():
            probability, own = float(probabilities[row]), odds * (rows == row)
            if probability < calibration.listed or not own.any():
                break
            best = int(own.argmax())
            located, option = sites[site_of[best]], best - table.firsts[site_of[best]]
            corrected = located.site.rewrite(reader.source.content, option).decode(errors="replace")
            is_certain = own[best] / (1 + own.sum()) >= max(_CERTAIN, calibration.inline)
            reasons, advice = explain_slip(reader, located, option)
            is_sure = probability >= calibration.inline
            suspects.append(
                Suspect(
                    located.line, probability, is_sure, reasons, advice, corrected, bool(is_certain)
                )
            )
        return probabilities, suspects
