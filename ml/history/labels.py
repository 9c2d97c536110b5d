"""Which lines turned out to be defective, by the time that a history ends."""

from ml.history.fixes import YEAR
from ml.history.index import OFFSET_BITS, Fix, History


class Labels:
    def __init__(self, history: History) -> None:
        self._history = history
        fixes = map(history.fixes.__getitem__, history.blames["commit"])
        self._fixes = dict(zip(history.blames["origin"], fixes, strict=True))

    def fix_within_year(self, origin: int, since: int) -> Fix | None:
        """The fix that changed this line in the year after the given time."""
        fix = self._fixes.get(origin)
        return fix if fix and fix.time - since <= YEAR else None

    def defective_hunks(self) -> set[int]:
        """Those with a line that a fix changed within a year of its writing."""
        times, writers = self._history.commits["time"], self._history.hunks["commit"]
        return {
            origin >> OFFSET_BITS
            for origin in self._fixes
            if self.fix_within_year(origin, times[writers[origin >> OFFSET_BITS]])
        }
