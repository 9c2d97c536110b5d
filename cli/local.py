"""A repository on this machine, with the settings, cache and configuration that go with it."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from bot.settings import load_settings
from cli.progress import show_progress
from ml.cores import helpers
from ml.errors import AnalysisError
from ml.git.repository import Repository
from ml.lines.results import Rules
from ml.lines.reviewer import Reviewer
from ml.lines.scorer import LineScorer
from ml.syntax.languages import language_of
from worker.configuration import Configuration, read_configuration


class Local:
    def __init__(self, folder: Path) -> None:
        self.folder, self.repository, self.settings = folder, Repository(folder), load_settings()
        name = hashlib.sha256(os.fsencode(self.repository.git_dir)).hexdigest()[:16]
        self.cache = self.settings.folder("local", name)

    def configuration(self, commit: str | None) -> Configuration:
        """The work tree's, so that an edit can be tried at once; failing that, the commit's."""
        return read_configuration(self.repository, None if self.repository.work_tree else commit)

    def reviewer(self, scorer: LineScorer, rules: Rules, *, seek_slips: bool = True) -> Reviewer:
        return Reviewer(
            self.repository,
            scorer,
            self.cache,
            rules,
            show_progress,
            seek_slips=seek_slips,
            helpers=helpers(),
        )

    def source_files(self, commit: str | None, targets: Sequence[Path]) -> list[str]:
        """The Python and Java files under the targets, and any file that is named outright."""
        repository = self.repository
        if commit:
            paths = list(repository.tree(commit))
        else:
            listed = repository.work_files("--cached", "--others")
            paths = [path for path in listed if os.path.lexists(repository.root / path)]
        chosen: set[str] = set()
        for target in targets or [Path()]:
            name = self.from_root(target)
            found = [p for p in paths if name in (".", p) or p.startswith(f"{name}/")]
            if targets and not found:
                raise AnalysisError(f"{target} is not in the repository, or git ignores it")
            chosen.update(path for path in found if path == name or language_of(path))
        return sorted(chosen)

    def from_root(self, target: Path) -> str:
        """Targets are relative to --repo, as with `git -C`."""
        work_tree = self.repository.work_tree
        if work_tree is None:
            return Path(os.path.normpath(target)).as_posix()
        return Path(os.path.relpath((self.folder / target).resolve(), work_tree)).as_posix()
