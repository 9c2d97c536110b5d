"""What both training commands are told."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class TrainingRun:
    clones: Path  # holds owner/name
    corpus: dict[str, bool]  # owner/name: whether it is held out for validation
    work: Path  # mined data and checkpoints; a rerun resumes from what is here
    output: Path
    preset: str
    base: str
    device: str
    epochs: int
    seed: int
    processes: int

    def names(self, *, validation: bool) -> list[str]:
        return [name for name, held_out in self.corpus.items() if held_out == validation]
