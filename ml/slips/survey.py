"""The sites in some lines of many files, ready for the slip head. None of this needs torch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from ml.neural.base import BaseModel
from ml.slips.facts import Described, describe
from ml.slips.reader import Reader
from ml.slips.sites import Site
from ml.slips.table import SiteTable, Vocabulary
from ml.syntax.source import Source

_LINES_AT_ONCE = 2000  # bounds the memory of a long file


@dataclass(frozen=True)
class FileSites:
    content: bytes
    lines: NDArray[np.int64]  # those that were searched, sorted
    sites: list[Site]
    rows: NDArray[np.intp]  # for each site, its place in `lines`


@dataclass(frozen=True)
class Survey:
    files: list[FileSites]
    table: SiteTable | None  # of all their sites, if they have any
    slips: NDArray[np.int8]  # for each option, the kind of slip, had it been meant


def survey(files: Sequence[tuple[Source, NDArray[np.int64]]], base: BaseModel) -> Survey:
    vocabulary, parts, found = Vocabulary(), [], []
    for source, lines in files:
        reader, own = Reader(source), []
        for part in np.array_split(lines, 1 + len(lines) // _LINES_AT_ONCE):
            if located := reader.sites(part.tolist()):
                parts.append(describe(reader.stream, located, vocabulary.__getitem__))
                own += located
        rows = np.searchsorted(lines, [located.line for located in own])
        found.append(FileSites(source.content, lines, [located.site for located in own], rows))
    slips = [s.slip(n) for file in found for s in file.sites for n in range(len(s.options))]
    table = SiteTable(_joined(parts), vocabulary.spelled(base)) if parts else None
    return Survey(found, table, np.array(slips, np.int8))


def _joined(parts: Sequence[Described]) -> Described:
    columns = ([getattr(part, field.name) for part in parts] for field in fields(Described))
    return Described(*map(np.concatenate, columns))
