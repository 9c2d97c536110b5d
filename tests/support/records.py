"""Stored results with known totals, for the dashboard to show."""

from datetime import timedelta

from sqlalchemy.orm import Session

from bot.store.tables import Finding, Flag, Job, Repository, Review, Suggestion, Triage, now

MARKUP = "<img src=x onerror=alert(1)>\"'</code><script>alert(1)</script>{{7*7}}"
SHOP, EMPTY = 2**33, 2**33 + 1
REVIEWS = 30


def store_records(engine):
    with Session(engine) as session, session.begin():
        indexed = {"indexed_commit": "a" * 40, "indexed_at": now()}
        session.add(Repository(id=SHOP, installation_id=1, full_name="acme/shop", **indexed))
        session.add(Repository(id=EMPTY, installation_id=1, full_name="acme/new_" + "x" * 90))
        session.flush()
        session.add_all(map(_review, range(1, REVIEWS + 1)))
        session.add_all(
            [
                _flag(0, comment_id=1, thumbs_up=3, changed_before_merge=True),
                _flag(0, comment_id=2, thumbs_down=1, standing="dismissed"),
                _flag(70, comment_id=3, changed_before_merge=False, fixed_by="b" * 40),
                _flag(800, changed_before_merge=False),
                _triage(1, [False, True], thumbs_up=1),
                _triage(2, [False, False, True]),  # the fixed file was ranked, but not listed
                _triage(3, [None, None]),
                _triage(4, [True], confident=False),
                _failed_job("review", SHOP, number=7),
                _failed_job("learn", EMPTY),
            ]
        )


def _review(number):
    lines = [[8, None, "def f():"], [9, 0.005, f"    {MARKUP * 3}"], [10, 0.2, "    g()"]]
    place = {"path": f"{MARKUP}.py", "start_line": 9, "end_line": 10}
    reasons = [f'`f` was fixed by 1234567 "{MARKUP}".']
    return Review(
        repository_id=SHOP,
        number=number,
        title=f"Change {number} {MARKUP}",
        base="b" * 40,
        head=f"{number:040}",
        lines_scored=2,
        files=[{"path": place["path"], "lines": lines}] * (number > 1),
        skipped=[{"path": MARKUP, "reason": "not Python or Java"}],
        findings=[Finding(**place, kind="risk", probability=0.25, inline=True, reasons=reasons)],
    )


def _flag(days_ago, **outcome):
    place = {"repository_id": SHOP, "number": 1, "path": "a.py", "start_line": 1, "end_line": 1}
    when = now() - timedelta(days=days_ago)
    return Flag(**place, kind="risk", probability=0.2, fingerprint="", created_at=when, **outcome)


def _triage(number, hits, confident=True, **reactions):
    about = {"path": MARKUP, "probability": 0.4, "symbols": [], "reasons": [MARKUP]}
    files = [
        Suggestion(rank=rank, listed=confident and rank < 3, hit=hit, **about)
        for rank, hit in enumerate(hits, 1)
    ]
    issue = {"repository_id": SHOP, "number": 100 + number, "title": MARKUP, "head": "a" * 40}
    return Triage(**issue, confident=confident, suggestions=files, **reactions)


def _failed_job(kind, repository_id, number=0):
    hint = {"installation_id": 1, "repository": "acme/shop", "number": number, "detail": ""}
    end = {"state": "failed", "attempts": 5, "outcome": MARKUP, "finished_at": now()}
    return Job(kind=kind, repository_id=repository_id, lane="fast", lock=kind, **hint, **end)
