"""The dashboard's pages, over 100,000 findings in Postgres."""

import statistics
from datetime import timedelta

import httpx
from sqlalchemy import insert, text

from benchmarks.speed.measuring import peaks, report
from bot.settings import Settings
from bot.store.database import connect, migrate
from bot.store.tables import Finding, Flag, Repository, Review, Suggestion, Triage, now
from tests.support.processes import receiver_settings, serving
from tests.support.servers import Postgres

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
        connection.execute(text("analyze"))  # as autovacuum would have, in time


def pages(bench):
    settings = receiver_settings(bench.scratch / "dashboard") | {"dashboard_password": PASSWORD}
    with Postgres() as postgres, httpx.Client(timeout=60) as client:
        settings["database_url"] = postgres.url
        engine = connect(Settings(**settings))
        migrate(engine)
        fill(engine)
        with serving(settings, bench.scratch / "log") as server:
            client.post(f"{server.url}/dashboard/login", data={"password": PASSWORD})
            for path in PAGES:
                answers = [client.get(f"{server.url}/dashboard{path}") for _ in range(9)]
                seconds = [a.raise_for_status().elapsed.total_seconds() for a in answers]
                report(f"/dashboard{path}", f"{1000 * statistics.median(seconds):.0f} ms")
            report("memory of the receiver", f"{sum(peaks(server.pid))} MB")
