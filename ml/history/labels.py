"""Which lines turned out to be defective, by the time that a history ends."""

from ml.history.fixes import YEAR
from ml.history.index import OFFSET_BITS, History


class Labels:
    def __init__(self, history: History) -> None:
        self._history = history
        times = map(history.commits["time"].__getitem__, history.blames["commit"])
        self._fixed_at = dict(zip(history.blames["origin"], times, strict=True))

    def fixed_within_year(self, origin: int, since: int) -> bool:
        """Whether a fix changed this line in the year after the given time."""
        return origin in self._fixed_at and self._fixed_at[origin] - since <= YEAR

    def defective_hunks(self) -> set[int]:
        """Those with a line that a fix changed within a year of its writing."""
        times, writers = self._history.commits["time"], self._history.hunks["commit"]
        return {
            origin >> OFFSET_BITS
            for origin in self._fixed_at
            if self.fixed_within_year(origin, times[writers[origin >> OFFSET_BITS]])
        }
