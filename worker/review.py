"""The pull-request job."""

from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase

import structlog

from bot.config_layers import Layer
from bot.errors import RefusedError
from bot.github.objects import PullRequest
from bot.hints import Kind, Occasion
from bot.repo_config import ReviewConfig
from bot.store import rows
from bot.store.tables import Flag
from ml.git.repository import Repository
from ml.lines.results import Finding, Result
from ml.reasons import counted
from worker import messages
from worker.checks import earlier_run, set_check
from worker.configuration import Configuration, find_file
from worker.contents import source_lines
from worker.context import Context
from worker.flags import posted_flags, save_flags, show_standing, stored_flags
from worker.markdown import code
from worker.outcomes import settle
from worker.reconciling import clipped, flag_for, inline_comment, undismissed, unsaid, update_flags
from worker.scoring import fetch_pull, review_row, riskiest_files, score

log = structlog.get_logger()


def review(context: Context) -> str:
    pull, occasion = context.client.pull_request(context.hint.number), context.hint.detail
    if pull.state != "open":
        return settle(context, pull)
    if occasion == Occasion.EDITED:
        earlier = earlier_run(context, pull.head.sha)
        if not earlier or earlier.conclusion != "skipped":
            return "skipped: the edit changes nothing"
    mirror, configuration, base = fetch_pull(context, pull)
    config = configuration.values
    if not config.review.enabled:
        return "skipped: reviews are turned off"

    why = None if occasion == Occasion.ASKED else _reason_to_skip(context, pull, config.review)
    if why or base is None:
        why = why or "it shares no history with its base branch"
        if not config.shadow:
            notes = ["`/riskline review` asks for a review all the same."] * bool(base)
            notes += _notes(configuration, mirror, base, pull.head.sha)
            set_check(context, pull.head.sha, messages.not_reviewed_check("skipped", why, notes))
        return f"skipped: {why}"

    result = score(context, mirror, pull, base, configuration.rules)
    posted = {} if config.shadow else posted_flags(context)
    flags = stored_flags(context) if config.shadow else list(posted)
    paths = {f.path for f in riskiest_files(result)} | {f.path for f in result.findings}
    sources = source_lines(mirror, pull.head.sha, paths | {flag.path for flag in flags})
    row = review_row(context, pull, result, sources, config.shadow)
    rows.replace(context.database, row, "repository_id", "number", "head")
    if not row.has_history:  # it will be reviewed again once there is some
        context.follow_with(Kind.LEARN)

    update_flags(flags, result.findings, sources)
    result = replace(result, findings=undismissed(result.findings, flags, sources))
    new, budget = unsaid(result.findings, flags, sources), _budget(flags, config.review)
    if config.shadow:
        save_flags(context, [*flags, *map(flag_for, new[:budget])])
        return "stored, in shadow mode"

    new = clipped(new if budget else [], context.client.changed_files(pull.number))[:budget]
    # The hunks just read are the current head's, and a push or a new base brings its own job.
    current = context.client.pull_request(pull.number)
    if current.state != "open" or (current.head, current.base.ref) != (pull.head, pull.base.ref):
        return "stored; the pull request has moved on"
    is_posted = bool(new) and not current.locked and _post(context, pull, result, new)
    notes = _notes(configuration, mirror, base, pull.head.sha)
    check = messages.review_check(result, config.review, context.links, notes)
    set_check(context, pull.head.sha, check)
    show_standing(context, posted)
    if not is_posted:
        return "stored; nothing new to say"
    posted_flags(context)  # learns the new comments' ids, so that one deleted will be missed
    return f"posted {counted(len(new), 'comment')}"


def _reason_to_skip(context: Context, pull: PullRequest, config: ReviewConfig) -> str | None:
    skip, author = config.skip, pull.user.login.lower() if pull.user else ""
    reasons = {
        "reviews of it are paused": context.thread.paused,
        "it is a draft": pull.draft and not config.drafts,
        "a bot opened it": pull.is_by_bot,
        "its author is skipped": author in (name.lower().lstrip("@") for name in skip.authors),
        "it has a skipped label": pull.has_label(skip.labels),
        "its title is skipped": any(t and t.lower() in pull.title.lower() for t in skip.titles),
        "its base branch is skipped": any(
            fnmatchcase(pull.base.ref, b) for b in skip.base_branches
        ),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _budget(flags: Sequence[Flag], config: ReviewConfig) -> int:
    """Each comment ever made counts, whatever has become of it."""
    return max(config.max_comments - len(flags), 0)


def _post(context: Context, pull: PullRequest, result: Result, new: Sequence[Finding]) -> bool:
    comments = [
        inline_comment(
            finding,
            messages.finding_comment(finding, context.links, context.stored.fix_rate)
            + messages.suggested_change(finding),
        )
        for finding in new
    ]
    body = messages.review_body(len(comments), result)
    try:
        context.client.post_review(pull.number, pull.head.sha, body, comments)
    except RefusedError as error:
        if error.status != 422:
            raise
        log.warning("GitHub refused the comments, which the check lists", error=str(error))
        return False
    return True


def _notes(
    configuration: Configuration, mirror: Repository, base: str | None, head: str
) -> list[str]:
    """On the settings in force, and on those that the pull request proposes."""
    notes, (proposed, _) = messages.settings_notes(configuration), find_file(mirror, head)
    if proposed and base and proposed != find_file(mirror, base)[0]:
        opening = f"This pull request changes {code(proposed.path)}"
        if problem := Layer.read(*proposed, None).problem:
            notes += [f"**{opening}, and leaves it invalid:**", messages.listed_problems(problem)]
        else:
            notes.append(f"{opening}. It is valid, and will hold once on the default branch.")
    return notes
