"""The slow job that follows the default branch: indexes, fixed issues and later fixes."""

from datetime import datetime, timedelta

from sqlalchemy import select

from bot import metrics
from bot.hints import Kind
from bot.store import rows
from bot.store.tables import Review, now
from ml.history.snapshots import history_at
from ml.reasons import counted
from worker.context import DEFAULT_BRANCH, Context
from worker.fixed_issues import link_fixed_issues
from worker.in_force import fetch_with_configuration
from worker.mirrors import MissingBranchError, compact
from worker.outcomes import record_later_fixes

_RECALIBRATE_EVERY = timedelta(days=30)


def learn(context: Context) -> str:
    try:
        mirror, configuration = fetch_with_configuration(context)
    except MissingBranchError:
        return "skipped: the repository is empty"
    stored, tip, started = context.stored, mirror.resolve(DEFAULT_BRANCH), now()
    with metrics.stage("index"):
        history = None if mirror.is_shallow else history_at(mirror, tip, context.folder)
        context.search_index(mirror).update(tip)
    stored.indexed_commit, stored.indexed_at = tip, now()
    rows.save(context.database, stored)

    if history:
        _review_again(context, stored.linked_at)
        record_later_fixes(context, mirror, history)
        if not stored.calibrated_at or now() - stored.calibrated_at > _RECALIBRATE_EVERY:
            stored.calibrated_at = now()  # even if that job fails: it is too heavy for each push
            context.follow_with(Kind.CALIBRATE)
    linked = link_fixed_issues(context, mirror, tip, configuration.values.triage)
    stored.linked_at = started
    rows.save(context.database, stored)
    compact(context.folder)
    return f"indexed {tip[:10]}, and linked {counted(linked, 'issue')} to a fix"


def _review_again(context: Context, since: datetime | None) -> None:
    """Those that came, since the last run of this job, while there was no history."""
    without = select(Review.number).filter_by(repository_id=context.stored.id, has_history=False)
    if since:
        without = without.where(Review.created_at >= since)
    for number in rows.values(context.database, without.distinct()):
        context.follow_with(Kind.REVIEW, number)
