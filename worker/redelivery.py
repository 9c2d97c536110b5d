"""Asking GitHub for the webhooks that never arrived. It retries none by itself."""

import time
from datetime import timedelta
from itertools import takewhile

from sqlalchemy import func, select

from bot.errors import RefusedError
from bot.github import installations as github
from bot.hints import Kind
from bot.store import rows
from bot.store.tables import Delivery, Job, State, now
from ml.reasons import counted
from worker.context import Context

_KEPT_BY_GITHUB = timedelta(days=3)
_OVERLAP = timedelta(minutes=10)  # with the last look: GitHub lists an attempt some time after it
_HOPELESS = (400, 413)  # we refused the payload itself, and would again


def redeliver_missed(context: Context) -> str:
    app, database = context.services.github, context.database
    done = select(func.max(Job.started_at)).filter_by(kind=Kind.REDELIVER, state=State.DONE)
    [looked] = rows.values(database, done)
    since = now() - _KEPT_BY_GITHUB
    since = max(since, looked - _OVERLAP) if looked else since
    attempts = list(takewhile(lambda attempt: attempt.delivered_at >= since, github.attempts(app)))
    arrived = {a.guid for a in attempts if a.status_code // 100 == 2 or a.status_code in _HOPELESS}
    missed = {a.guid: a for a in reversed(attempts) if a.guid not in arrived}  # oldest first
    asked = 0
    for attempt in missed.values():
        if rows.load(database, Delivery, guid=attempt.guid):  # stored, though the answer was lost
            continue
        time.sleep(app.write_spacing * bool(asked))
        try:
            github.redeliver(app, attempt)
            asked += 1
        except RefusedError as error:
            if error.status not in (400, 404, 422):  # that one has expired; the rest may not have
                raise
    return f"asked for {counted(asked, 'delivery', 'deliveries')} again"
