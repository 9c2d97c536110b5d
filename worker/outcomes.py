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

_FOLLOWED_FOR = timedelta(days=400)  # a year, and time for a push to come after it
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
    ours = {"repository_id": context.hint.repository_id}
    recent = rows.load(context.database, Thread, Thread.merged_at > now() - _FOLLOWED_FOR, **ours)
    merges = {thread.number: thread.merge_commit for thread in recent}
    flags = rows.load(context.database, Flag, changed_before_merge=False, fixed_by=None, **ours)
    chain = list(mirror.ancestry(history.head))[::-1] if flags else []
    position = {sha: number for number, sha in enumerate(chain)}  # as the history numbers them
    times = history.commits["time"]
    for flag in flags:
        merge = position.get(merges.get(flag.number) or "")
        if merge is None:
            continue
        fixes = {n for n in history.fixes if n > merge and times[n] - times[merge] <= YEAR}
        # A file that has since been renamed is known only under its new name.
        if fixes := fixes.intersection(history.file_commits.get(flag.path, fixes)):
            last_seen = _last_seen(mirror, flag, f"{chain[merge]}..{history.head}")
            if fixed := fixes & {position[sha] + 1 for sha in last_seen}:
                flag.fixed_by = chain[min(fixed)]
                rows.save(context.database, flag)


def _last_seen(mirror: Repository, flag: Flag, commits: str) -> list[str]:
    """For each of its lines, the last of these commits in which that line still stood."""
    blame = ("blame", "--reverse", "--first-parent", "--porcelain", "-w", "--no-textconv")
    output = mirror.run(*blame, f"-L{flag.start_line},{flag.end_line}", commits, "--", flag.path)
    return [sha.decode() for sha in _BLAMED.findall(output)]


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
