"""The pull-request job."""

from dataclasses import asdict
from fnmatch import fnmatchcase

import structlog

from bot.errors import ConfigError, RefusedError, UnavailableError
from bot.github.objects import Check, PullRequest
from bot.repo_config import ReviewConfig
from bot.store import tables
from bot.store.results import save_result
from ml.errors import GitError
from ml.lines.results import Result
from ml.lines.reviewer import Reviewer
from ml.reasons import counted, plain
from ml.text import printable
from worker.configuration import read_configuration
from worker.context import DEFAULT_BRANCH, Context
from worker.messages import not_reviewed_check, review_body, review_check
from worker.reconciling import anchored, unsaid

log = structlog.get_logger()


def review(context: Context) -> str:
    """Gives the outcome, in words."""
    pull = context.client.pull_request(context.hint.number)
    if pull.state != "open" or context.client.repository.archived:
        return "skipped: it is closed"
    base_ref, head_ref = (f"refs/riskline/{side}/{pull.number}" for side in ("base", "head"))
    mirror = context.fetch(
        {base_ref: f"refs/heads/{pull.base.ref}", head_ref: f"refs/pull/{pull.number}/head"}
    )
    head = pull.head.sha
    if mirror.find(head) is None:
        raise UnavailableError(f"GitHub does not yet serve commit {head[:10]}")

    try:
        configuration = read_configuration(mirror, DEFAULT_BRANCH)
    except ConfigError as error:  # the defaults might be louder than the maintainer asked for
        _set_check(context, pull, not_reviewed_check("its settings are invalid", str(error)))
        return f"skipped: {error}"
    config = configuration.values

    def decline(why: str) -> str:
        if not config.shadow:
            _set_check(context, pull, not_reviewed_check(why))
        return f"skipped: {why}"

    if not config.review.enabled:
        return "skipped: reviews are turned off"
    if why := _reason_to_skip(pull, config.review):
        return decline(why)
    try:
        base = mirror.merge_base(base_ref, head)
    except GitError:
        return decline("it shares no history with its base branch")

    reviewer = Reviewer(mirror, context.services.scorer, context.folder, configuration.rules)
    result = reviewer.review(base, head, pull.title)
    save_result(context.services.database, _as_row(context, result))
    if config.shadow:
        return "stored, in shadow mode"
    outcome = _post_comments(context, pull, result, config.review.max_comments)
    _set_check(context, pull, review_check(result, head, configuration, context.links))
    return outcome


def _reason_to_skip(pull: PullRequest, config: ReviewConfig) -> str | None:
    skip, author = config.skip, pull.user.login.lower() if pull.user else ""
    reasons = {
        "it is a draft": pull.draft and not config.drafts,
        "a bot opened it": pull.is_by_bot,
        "its author is skipped": author in (name.lower().lstrip("@") for name in skip.authors),
        "it has a skipped label": pull.has_label(skip.labels),
        "its title is skipped": any(text.lower() in pull.title.lower() for text in skip.titles),
        "its base branch is skipped": any(
            fnmatchcase(pull.base.ref, b) for b in skip.base_branches
        ),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _post_comments(context: Context, pull: PullRequest, result: Result, max_comments: int) -> str:
    client, findings = context.client, [finding for finding in result.findings if finding.inline]
    if findings and not pull.locked:
        findings = unsaid(findings, client.own_review_comments(pull.number), max_comments)
        files = client.changed_files(pull.number)
        if findings and (comments := anchored(findings, files, context.links)):
            # The hunks just read are the current head's, and a push brings its own job.
            if client.pull_request(pull.number).head.sha != pull.head.sha:
                return "stored; a newer head has taken its place"
            client.post_review(
                pull.number, pull.head.sha, review_body(len(comments), result), comments
            )
            return f"posted {counted(len(comments), 'comment')}"
    return "stored; nothing new to say"


def _set_check(context: Context, pull: PullRequest, check: Check) -> None:
    try:
        context.client.set_check(pull.number, pull.head.sha, check)
    except RefusedError as error:  # an installation may not have granted that permission
        log.warning("no check run was made", error=str(error))


def _as_row(context: Context, result: Result) -> tables.Review:
    return tables.Review(
        **context.subject,
        base=result.base,
        head=result.head,
        lines_scored=result.lines_scored,
        skipped=[asdict(file) for file in result.skipped],
        findings=[
            tables.Finding(
                path=printable(finding.path),
                start_line=finding.start_line,
                end_line=finding.end_line,
                kind=finding.kind,
                probability=finding.probability,
                inline=finding.inline,
                reasons=[plain(reason) for reason in finding.reasons],
            )
            for finding in result.findings
        ],
    )
