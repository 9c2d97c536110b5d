"""Keeping what a job found. Running a job again replaces its rows."""

from sqlalchemy import Engine, delete
from sqlalchemy.orm import Session

from bot.store.tables import Review, Triage


def save_result(engine: Engine, result: Review | Triage) -> None:
    table = type(result)
    same = [table.repository_id == result.repository_id, table.number == result.number]
    if isinstance(result, Review):  # each head of a pull request keeps its own
        same.append(Review.head == result.head)
    with Session(engine) as session, session.begin():
        session.execute(delete(table).where(*same))
        session.add(result)
