"""Reading and writing rows, each time in a short transaction of its own."""

from collections.abc import Sequence
from typing import Any, TypeVar

from sqlalchemy import Engine, Executable, delete, select
from sqlalchemy.orm import Session

from bot.store.tables import Table

Row = TypeVar("Row", bound=Table)


def load(engine: Engine, table: type[Row], *where: Any, **equal: object) -> list[Row]:
    """In the order of their keys."""
    query = select(table).where(*where).filter_by(**equal).order_by(*table.__table__.primary_key)
    return values(engine, query)


def values(engine: Engine, query: Executable) -> list[Any]:
    with Session(engine) as session:
        return list(session.scalars(query))


def save(engine: Engine, *rows: Table, first: Sequence[Executable] = ()) -> None:
    """Of a row that was loaded, only the columns that have changed are written."""
    with Session(engine, expire_on_commit=False) as session, session.begin():
        for statement in first:
            session.execute(statement)
        session.add_all(rows)


def execute(engine: Engine, *statements: Executable) -> None:
    save(engine, first=statements)


def replace(engine: Engine, row: Table, *key: str) -> None:
    """Save it in place of any row with the same values in these columns."""
    same = {column: getattr(row, column) for column in key}
    save(engine, row, first=[delete(type(row)).filter_by(**same)])
