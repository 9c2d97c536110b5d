"""Files that a report names outright: by path, link, dotted name, import, frame or bare name."""

import os

import numpy as np

from ml.issues.file_evidence import Evidence
from ml.issues.report import Report
from ml.issues.traces import Frame
from ml.issues.tree import Parts, Tree


class References:
    def __init__(self, tree: Tree, report: Report) -> None:
        self._tree, self._report = tree, report
        self.frames: dict[int, Frame] = {}  # of each file, the one nearest the fault
        for frame in report.frames:
            for number in self._files_at(frame.path):
                self.frames.setdefault(number, frame)
        self.lines = {n: line for path, line in report.links.items() for n in self._files_at(path)}
        self.used: dict[int, list[Parts]] = {}  # the reproduction's names that each file defines
        for parts in report.used_names:
            for number in tree.definition(parts):
                self.used.setdefault(number, []).append(parts)
        self.mentions = self._mentions()

    def _files_at(self, path: Parts) -> list[int]:
        numbers, shared = self._tree.closest(path)
        # One shared part is not enough: another package may have a utils.py too.
        return [
            n for n in numbers if shared >= min(2, len(path), len(self._tree.locations[n].parts))
        ]

    def _mentions(self) -> dict[int, float]:
        """1 for a file that is named beyond doubt."""
        strengths: dict[int, float] = {}
        for parts in self._report.mentions:
            for end in range(1, len(parts) + 1):
                numbers, shared = self._tree.closest(parts[:end])
                files = [n for n in numbers if parts[end:] == (self._tree.locations[n].suffix[1:],)]
                # `a.b` in `a.b.c.D` is only a package on the way, and a lone `a` may be any word.
                is_last = end >= len(parts) - 1
                for number in files or (numbers if shared > 1 else []):
                    strength = (1.0 if is_last else 0.3) / len(files or numbers)
                    strengths[number] = max(strengths.get(number, 0), strength)
        return strengths

    def evidence(self) -> Evidence:
        tree, report = self._tree, self._report
        title = {os.fsdecode(word) for word in report.title_words}
        sparse = {
            "mention": self.mentions,
            "linked": dict.fromkeys(self.lines, 1.0),
            "frame": dict.fromkeys(self.frames, 1.0),
            "frame_depth": {number: 1 / depth for depth, number in enumerate(self.frames, 1)},
            "used": {number: np.log1p(len(names)) for number, names in self.used.items()},
            "used_in_title": {
                number: float(any(parts[-1] in title for parts in names))
                for number, names in self.used.items()
            },
            "stem_named": self._stems(report.words),
            "stem_in_prose": self._stems(report.prose_words),
            "stem_in_title": self._stems(
                {*report.title_words, *map(bytes.lower, report.title_words)}
            ),
        }
        evidence = {name: np.zeros(len(tree)) for name in sparse}
        for name, values in sparse.items():
            evidence[name][list(values)] = list(values.values())
        return evidence | {"report_frames": np.full(len(tree), np.log1p(len(self.frames)))}

    def _stems(self, words: set[bytes]) -> dict[int, float]:
        namesakes = (self._tree.by_stem.get(os.fsdecode(word), []) for word in words)
        return {number: 1 / len(numbers) for numbers in namesakes for number in numbers}
