"""What came of what was said: reactions, changes before the merge, and fixes after it."""

import re
from datetime import timedelta

from sqlalchemy import select, update

from bot.github.objects import PullRequest
from bot.store import rows
from bot.store.tables import Flag, Thread, Triage, now
from ml.git.repository import Repository
from ml.history.fixes import YEAR
from ml.history.index import History
from ml.reasons import counted
from worker.contents import source_lines
from worker.context import Context
from worker.flags import save_flags, stored_flags
from worker.mirrors import forget_pull, pull_refs
from worker.reconciling import relocate

POLLED_FOR = timedelta(days=14)  # GitHub sends no event for a reaction

_MOST_POLLED = 200  # pull requests, and issues
_BLAMED = re.compile(rb"^([0-9a-f]{40,64}) \d+ \d+", re.MULTILINE)


def settle(context: Context, pull: PullRequest) -> str:
    """For a pull request that has been closed."""
    flags, commit = stored_flags(context), pull.merge_commit_sha
    if flags and pull.merged_at and commit:
        mirror = context.fetch({pull_refs(pull.number)[0]: commit})
        sources = source_lines(mirror, commit, {flag.path for flag in flags})
        for flag in flags:
            flag.changed_before_merge = not relocate(flag, sources)
        save_flags(context, flags)
        context.thread.merge_commit, context.thread.merged_at = commit, pull.merged_at
        rows.save(context.database, context.thread)
    forget_pull(context.folder, pull.number)
    return "it is merged" if pull.merged_at else "skipped: it is closed"


def record_later_fixes(context: Context, mirror: Repository, history: History) -> None:
    """For each flag whose lines were merged as they stood, the first fix to change one of them."""
    fixes = {fix.sha: fix.time for fix in history.fixes.values()}
    chain = list(mirror.ancestry(history.head))  # newest first
    age = {sha: number for number, sha in enumerate(chain)}
    recent = Thread.merged_at > now() - timedelta(seconds=YEAR + 30 * 86_400)
    ours = {"repository_id": context.hint.repository_id}
    merges = {t.number: t for t in rows.load(context.database, Thread, recent, **ours)}
    for flag in rows.load(
        context.database, Flag, changed_before_merge=False, fixed_by=None, **ours
    ):
        merge = merges.get(flag.number)
        if not (merge and merge.merged_at and age.get(merge.merge_commit or "")):
            continue
        # In reverse, blame names the last commit in which each line still stood.
        blame = ("blame", "--reverse", "--first-parent", "--porcelain", "-w", "--no-textconv")
        span = (f"-L{flag.start_line},{flag.end_line}", f"{merge.merge_commit}..{history.head}")
        last_seen = _BLAMED.findall(mirror.run(*blame, *span, "--", flag.path))
        changers = {chain[age[sha] - 1] for sha in map(bytes.decode, last_seen) if age.get(sha)}
        deadline = merge.merged_at.timestamp() + YEAR
        if fixed := [sha for sha in changers if sha in fixes and fixes[sha] <= deadline]:
            flag.fixed_by = max(fixed, key=age.__getitem__)
            rows.save(context.database, flag)


def poll_reactions(context: Context) -> str:
    client, ours = context.client, {"repository_id": context.hint.repository_id}
    oldest = now() - POLLED_FOR
    pulls = select(Flag.number).filter_by(**ours).distinct().order_by(Flag.number.desc())
    pulls = pulls.where(Flag.comment_id.is_not(None), Flag.created_at > oldest)
    updates = [
        update(Flag).filter_by(**ours, comment_id=comment.id).values(comment.reactions.model_dump())
        for number in rows.values(context.database, pulls.limit(_MOST_POLLED))
        for comment in client.own_comments("pulls", number)
    ]
    issues = select(Triage.number).filter_by(**ours).where(Triage.created_at > oldest)
    answered = (Thread.number.in_(issues), Thread.comment_id.is_not(None))
    for thread in rows.load(context.database, Thread, *answered, **ours)[-_MOST_POLLED:]:
        if comment := client.comment("issues", thread.comment_id or 0):
            triage = update(Triage).filter_by(**ours, number=thread.number)
            updates.append(triage.values(comment.reactions.model_dump()))
    rows.execute(context.database, *updates)
    return f"read the reactions to {counted(len(updates), 'comment')}"
