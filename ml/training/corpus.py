"""The public repositories that the models learn from, in a folder of clones."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from ml.errors import AnalysisError
from ml.git.repository import Repository, git
from ml.progress import Progress

LINE_CORPUS = Path(__file__).with_name("line_corpus.txt")
REPORT_CORPUS = Path(__file__).with_name("report_corpus.txt")


def read_corpus(file: Path) -> dict[str, bool]:
    """Each repository's `owner/name`, and whether it is held out for validation."""
    entries = [line.partition("#")[0].split() for line in file.read_text("utf-8-sig").splitlines()]
    for entry in entries:
        if entry[1:] not in ([], ["validation"]):
            raise AnalysisError(f"{file}: expected 'owner/name [validation]': {' '.join(entry)}")
    return {entry[0]: len(entry) > 1 for entry in entries if entry}


def open_clone(clones: Path, name: str) -> Repository:
    if not (clones / name).is_dir():
        raise AnalysisError(f"{clones} has no clone of {name}: add --clone to fetch it")
    repository = Repository(clones / name)
    if repository.is_shallow:
        raise AnalysisError(f"the clone of {name} is shallow, and its whole history is needed")
    return repository


def clone_missing(clones: Path, names: Sequence[str], host: str, progress: Progress) -> None:
    """Mirror each repository, with all its refs: some reports refer to unmerged commits."""
    missing = [name for name in names if not (clones / name).exists()]
    for name in progress(missing, "Cloning", len(missing)):
        partial = (clones / f"{name}.partial").absolute()
        shutil.rmtree(partial, ignore_errors=True)
        partial.parent.mkdir(parents=True, exist_ok=True)
        git(partial.parent, "clone", "--mirror", "--quiet", "--", f"{host}/{name}", str(partial))
        partial.rename(clones / name)
