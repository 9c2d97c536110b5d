"""How long the dashboard's pages take over a large store: python -m benchmarks.dashboard [URL].

URL names an empty Postgres database; without it, the store is SQLite.
"""

import statistics
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

import httpx
from sqlalchemy import insert, text

from bot.settings import Settings
from bot.store.database import connect, migrate
from bot.store.tables import Finding, Flag, Repository, Review, Suggestion, Triage, now
from tests.support.processes import receiver_settings, serving

REVIEWS = 10_000  # each with ten findings, and as many issues; all of one repository
PASSWORD = "for the benchmark"
PAGES = (
    "",
    "/repositories/1",
    "/reviews",
    "/reviews?repository=1&page=400",
    "/reviews/1",
    "/issues",
)


def fill(engine):
    numbers, place = range(1, REVIEWS + 1), {"path": "a.py", "probability": 0.1}
    lines = [[n, n / 2000, "    total = price * quantity"] for n in range(200)]
    span, said = {"start_line": 1, "end_line": 2, "kind": "risk"}, {"reasons": ["A reason."] * 3}
    scored = {"base": "", "head": "", "lines_scored": 200, "skipped": []}
    scored["files"] = [{"path": "a.py", "lines": lines}]

    def subject(n):
        return {"id": n, "repository_id": 1, "number": n, "created_at": now() - timedelta(hours=n)}

    rows = {
        Repository: [
            {"id": n, "installation_id": 1, "full_name": f"a/{n}"} for n in range(1, 1001)
        ],
        Review: [subject(n) | scored for n in numbers],
        Finding: [{"review_id": n, "inline": True} | place | span | said for n in [*numbers] * 10],
        Flag: [subject(n) | place | span | {"fingerprint": ""} for n in numbers],
        Triage: [subject(n) | {"head": "", "confident": True} for n in numbers],
        Suggestion: [
            {"triage_id": n, "rank": rank, "listed": True, "symbols": []} | place | said
            for n in numbers
            for rank in range(5)
        ],
    }
    with engine.begin() as connection:
        for table, values in rows.items():
            connection.execute(insert(table), values)
        if engine.dialect.name == "postgresql":
            connection.execute(text("analyze"))  # as autovacuum would have, in time


def main(home, database_url=""):
    settings = receiver_settings(home) | {"dashboard_password": PASSWORD}
    engine = connect(Settings(home=home, database_url=database_url or None))
    migrate(engine)
    fill(engine)
    with (
        serving(settings | {"database_url": database_url}, home / "log") as server,
        httpx.Client(timeout=60) as client,
    ):
        client.post(f"{server.url}/dashboard/login", data={"password": PASSWORD})
        for path in PAGES:
            seconds = []
            for _ in range(9):
                started = time.perf_counter()
                client.get(f"{server.url}/dashboard{path}").raise_for_status()
                seconds.append(time.perf_counter() - started)
            print(f"{1000 * statistics.median(seconds):6.0f} ms  /dashboard{path}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), *sys.argv[1:])
