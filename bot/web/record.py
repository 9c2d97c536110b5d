"""A repository's record: what the App said, and what came of it. The database does the counting."""

from collections import Counter
from dataclasses import dataclass
from datetime import date
from typing import Any

from sqlalchemy import ColumnElement, extract, func, select
from sqlalchemy.orm import Session

from bot.store.tables import Flag, Review, Standing, Suggestion, Triage, now

_MONTHS = 12


@dataclass(frozen=True)
class Record:
    reviews: int
    total: Counter[str]
    months: dict[date, Counter[str]]  # the last twelve, by when the App spoke


def _how_many(condition: ColumnElement[bool]) -> ColumnElement[int]:
    return func.count().filter(condition)


def _listed(condition: ColumnElement[bool]) -> ColumnElement[bool]:
    own = Suggestion.triage_id == Triage.id
    return select(Suggestion.id).where(own, Suggestion.listed, condition).exists()


_MEASURES: dict[type[Flag | Triage], dict[str, ColumnElement[Any]]] = {
    Flag: {
        "marks": func.count(),
        "comments": func.count(Flag.comment_id),
        "dismissed": _how_many(Flag.standing == Standing.DISMISSED),
        "merged": func.count(Flag.changed_before_merge),
        "changed": _how_many(Flag.changed_before_merge.is_(True)),
        "fixed": func.count(Flag.fixed_by),
    },
    Triage: {
        "issues": func.count(),
        "suggested": _how_many(Triage.confident.is_(True)),
        "judged": _how_many(_listed(Suggestion.hit.is_not(None))),
        "hits": _how_many(_listed(Suggestion.hit.is_(True))),
    },
}


def read_record(session: Session, repository_id: int) -> Record:
    latest = now().year * 12 + now().month - 1
    shown = (divmod(month, 12) for month in range(latest - _MONTHS + 1, latest + 1))
    months = {date(year, month + 1, 1): Counter[str]() for year, month in shown}
    total = Counter[str]()
    for table, own in _MEASURES.items():
        measures = own | {"up": func.sum(table.thumbs_up), "down": func.sum(table.thumbs_down)}
        when = extract("year", table.created_at), extract("month", table.created_at)
        query = select(*when, *measures.values()).where(table.repository_id == repository_id)
        for year, month, *values in session.execute(query.group_by(*when)):
            counts = dict(zip(measures, map(int, values), strict=True))
            total.update(counts)
            months.get(date(int(year), int(month), 1), Counter()).update(counts)
    reviews = select(func.count()).where(Review.repository_id == repository_id)
    return Record(session.execute(reviews).scalar_one(), total, months)
