"""Sites for the slip head, from one repository: in its code as it stands, and in its fixes."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save_file

from ml.git.commits import commits_up_to
from ml.git.repository import Repository
from ml.history.samples import added_code, mended_lines, sized_changes
from ml.neural.base import BaseModel
from ml.paths import Purpose, purpose_of
from ml.progress import Progress
from ml.slips.facts import FACTS, Described, describe
from ml.slips.kinds import Choice, slip_of
from ml.slips.reader import Located, Reader
from ml.slips.stream import lex
from ml.slips.table import Vocabulary
from ml.syntax.languages import language_of
from ml.syntax.source import read_source
from ml.training.corpus import open_clone
from ml.training.settings import TrainingRun
from ml.training.stages import mine_each

# The share of sites kept for training, where they are plentiful or mostly easy.
_KEPT = {Choice.VARIABLE: 0.4, Choice.ASSIGNMENT: 0.5, Choice.NUMBER: 0.5, Choice.ORDER: 0.7}


@dataclass(frozen=True)
class SlipSampling:
    standing_lines: int = 20_000  # of one repository
    other_variables: int = 4  # offered at a site in training
    fix_commits: int = 500
    validation_changes: int = 130


class _Example(NamedTuple):
    reader: Reader
    sites: list[Located]
    change: int = -1  # for validation, the number of the change that added these lines
    is_fix: bool = False  # each site's second option is what stood there before a real fix


def mine_slips(run: TrainingRun, sampling: SlipSampling, progress: Progress) -> dict[str, Path]:
    return mine_each(
        run, "slips", (FACTS, sampling), partial(_write_sites, run, sampling), progress
    )


def _write_sites(run: TrainingRun, sampling: SlipSampling, name: str, path: Path) -> None:
    repository, chance = open_clone(run.clones, name), random.Random(run.seed)
    find = _added if run.corpus[name] else _standing
    vocabulary, parts = Vocabulary(), []
    for examples in (find(repository, sampling, chance), _fixed(repository, sampling, chance)):
        for reader, sites, change, is_fix in examples:
            described = describe(reader.stream, sites, vocabulary.__getitem__)
            pairs = [(s.choice, s.options[0], option) for s, *_ in sites for option in s.options]
            parts.append(
                {
                    **{field.name: getattr(described, field.name) for field in fields(Described)},
                    "slips": np.array([slip_of(*pair) for pair in pairs], np.int8),
                    "reverse_slips": np.array([slip_of(c, b, a) for c, a, b in pairs], np.int8),
                    "changes": np.full(len(sites), change, np.int32),
                    "lines": np.array([located.line for located in sites], np.int32),
                    "is_fix": np.full(len(sites), is_fix),
                }
            )
    arrays = (
        {key: np.concatenate([part[key] for part in parts]) for key in parts[0]} if parts else {}
    )
    spelling = vocabulary.spelled(BaseModel(run.base))
    words: dict[str, NDArray[Any]] = {
        "tokens": spelling.tokens.ids,
        "lengths": spelling.tokens.lengths,
    }
    save_file({**arrays, **words, "slots": spelling.slots} if parts else {}, path)


def _standing(
    repository: Repository, sampling: SlipSampling, chance: random.Random
) -> Iterator[_Example]:
    tree = repository.tree(repository.resolve("HEAD"))
    paths = [path for path in tree if language_of(path) and purpose_of(path) is Purpose.PRODUCT]
    chance.shuffle(paths)
    left = sampling.standing_lines
    for path, content in zip(paths, repository.blobs(map(tree.__getitem__, paths)), strict=True):
        if left <= 0:
            return
        if source := read_source(path, content):
            lines = list(filter(source.is_code, range(len(source.lines))))[:1500]
            left -= len(lines)
            reader = Reader(source)
            kept = (s for s in reader.sites(lines) if chance.random() < _KEPT.get(s.site.choice, 1))
            yield _Example(reader, [_thinned(located, sampling, chance) for located in kept])


def _thinned(located: Located, sampling: SlipSampling, chance: random.Random) -> Located:
    written, *others = located.site.options
    return _offering(
        located, [written, *chance.sample(others, min(len(others), sampling.other_variables))]
    )


def _offering(located: Located, options: list[bytes]) -> Located:
    return located._replace(site=located.site._replace(options=options))


def _added(
    repository: Repository, sampling: SlipSampling, chance: random.Random
) -> Iterator[_Example]:
    changes = sized_changes(repository, commits_up_to(repository, "HEAD"), chance)
    for number, (_, files) in zip(range(sampling.validation_changes), changes, strict=False):
        for file, source in files:
            reader = Reader(source)
            yield _Example(reader, reader.sites(added_code(file, source)), change=number)


def _fixed(
    repository: Repository, sampling: SlipSampling, chance: random.Random
) -> Iterator[_Example]:
    """Real fixes of a known kind. Read backwards, each is a slip that someone really made."""
    commits = commits_up_to(repository, "HEAD")
    for mended in mended_lines(repository, commits, sampling.fix_commits, chance, most_tokens=3):
        reader, old = Reader(mended.after), lex(mended.before.lines[mended.old_line].strip())
        found: Sequence[Located] = [
            _offering(located, [located.site.options[0], option])
            for located in reader.sites([mended.line])
            for index, option in enumerate(located.site.options)
            if index and lex(located.site.rewrite(mended.after.code, index).strip()) == old
        ]
        yield _Example(reader, list(found[:1]), is_fix=True)
