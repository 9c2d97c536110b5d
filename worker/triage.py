"""The issue job."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta

from sqlalchemy import select

from bot import metrics
from bot.github.client import MARKER
from bot.github.objects import Comment, Issue
from bot.hints import Occasion
from bot.repo_config import TriageConfig, matches
from bot.store import rows, tables
from ml.issues.earlier import FixedIssue, similar_issues
from ml.issues.report import Report
from ml.issues.results import RankedFile, suggestion
from ml.reasons import IssueLink, counted, plain, with_commas
from ml.text import printable
from worker.context import DEFAULT_BRANCH, Context
from worker.in_force import fetch_with_configuration
from worker.markdown import Links
from worker.mirrors import MissingBranchError
from worker.sensitive import is_labelled_sensitive, reads_as_sensitive

_MARKER = f"{MARKER}triage "
_WITHDRAWN = "Since this issue was edited, Riskline is no longer sure which files it concerns."
_OLD = timedelta(days=7)
_STORED = 10  # files
_EARLIER = 10_000  # issues


def triage(context: Context) -> str:
    client, occasion = context.client, context.hint.detail
    issue, thread = client.issue(context.hint.number), context.thread
    if issue.pull_request is not None:
        return "skipped: it is a pull request"
    if not occasion:
        thread.is_new = True
        rows.save(context.database, thread)
    # A transferred issue is opened anew, but keeps its age.
    is_old = not thread.is_new or issue.updated_at - issue.created_at > _OLD
    if is_old and not thread.comment_id and occasion != Occasion.ASKED:
        return "skipped: it is old"
    try:
        mirror, configuration = fetch_with_configuration(context)
    except MissingBranchError:
        return "skipped: the repository is empty"
    config, posted = configuration.values, _own_comment(context)
    if why := _reason_to_stop(context, issue, config.triage, posted):
        return f"skipped: {why}"
    marker = f"{_MARKER}{_digest(issue)} -->\n"
    if posted and posted.body.startswith(marker) and occasion == Occasion.EDITED:
        return "skipped: its words are the same"

    commit, earlier = mirror.resolve(DEFAULT_BRANCH), _earlier_issues(context)
    report, index = Report(issue.title, issue.body), context.search_index(mirror)
    with metrics.stage("locate"):
        ranked = context.services.locator.rank(index, commit, report, config.ignores, earlier)
    sure = suggestion(ranked, report, config.triage.threshold, config.triage.max_files)
    row = _as_row(context, issue, commit, ranked, len(sure), config.shadow)
    rows.replace(context.database, row, "repository_id", "number")
    if config.shadow:
        return "stored, in shadow mode"
    if not (sure or posted or occasion == Occasion.ASKED):
        return "stored; too unsure to comment"

    # Ranking can take a while, and a maintainer may have closed or labelled the issue meanwhile.
    issue = client.issue(issue.number)
    if why := _reason_to_stop(context, issue, config.triage, posted):
        return f"stored; {why}"
    files = sure or ranked[: config.triage.max_files * (occasion == Occasion.ASKED)]
    text = triage_comment(files, bool(sure), similar_issues(report, earlier), commit, context.links)
    if posted:
        client.edit_comment(posted, marker + text)
    else:
        thread.comment_id = client.post_comment(issue.number, marker + text).id
        rows.save(context.database, thread)
    if sure:
        _add_labels(context, issue, sure[0].path, config.triage)
    return f"suggested {counted(len(files), 'file')}"


def _digest(issue: Issue) -> str:
    return hashlib.sha256(ascii((issue.title, issue.body)).encode()).hexdigest()[:12]


def _own_comment(context: Context) -> Comment | None:
    comments = context.client.own_comments("issues", context.hint.number)
    posted = next((comment for comment in comments if comment.body.startswith(_MARKER)), None)
    if posted:  # the answer to its POST may have been lost
        context.thread.comment_id = posted.id
        rows.save(context.database, context.thread)
    return posted


def _reason_to_stop(
    context: Context, issue: Issue, config: TriageConfig, posted: Comment | None
) -> str | None:
    """A comment on what turns out to be sensitive is deleted: an edit would leave its history."""
    unasked, thread = context.hint.detail != Occasion.ASKED, context.thread
    if is_labelled_sensitive(issue, config) or (unasked and reads_as_sensitive(issue)):
        if posted:
            context.client.delete_comment(posted)
        return "it has a skipped label, or may be a security report"
    wanted = not config.only_labels or issue.has_label(config.only_labels)
    reasons = {
        "triage is turned off": not config.enabled,
        "it is locked": issue.locked,
        "it is closed": unasked and issue.state != "open",
        "it is paused": unasked and thread.paused,
        "our comment was deleted": unasked and thread.comment_id and not posted,
        "a bot opened it": unasked and issue.is_by_bot,
        "it lacks a required label": unasked and not wanted,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _earlier_issues(context: Context) -> list[FixedIssue]:
    table, hint = tables.FixedIssue, context.hint
    others = (table.repository_id == hint.repository_id, table.number != hint.number)
    latest = select(table).where(*others).order_by(table.number.desc()).limit(_EARLIER)
    return [
        FixedIssue(row.number, row.title, row.body, tuple(row.paths))
        for row in rows.values(context.database, latest)
    ]


def _add_labels(context: Context, issue: Issue, path: str, config: TriageConfig) -> None:
    """Each only once, so that a maintainer may take it off again."""
    thread = context.thread
    labels = {label for pattern, label in config.labels.items() if matches(path, pattern)}
    if new := sorted(n for n in labels if n not in thread.labels and not issue.has_label((n,))):
        context.client.add_labels(issue.number, new)
        thread.labels = [*thread.labels, *new]
        rows.save(context.database, thread)


def triage_comment(
    files: Sequence[RankedFile],
    sure: bool,
    similar: Sequence[FixedIssue],
    commit: str,
    links: Links,
) -> str:
    if not files:
        return _WITHDRAWN
    lines = ["**Where to start looking**" + " · these are only guesses" * (not sure), ""]
    for number, file in enumerate(files, 1):
        link = links.to_lines(file.path, commit, file.path)
        lines.append(f"{number}. {link} · {min(max(file.probability, 0.01), 0.99):.0%}")
        lines += [f"    - {links.sentence(reason)}" for reason in file.reasons]
        if symbols := [links.to_lines(s.name, commit, file.path, s.line) for s in file.symbols]:
            lines.append(f"    - Start at {', '.join(symbols)}.")
    if similar:
        issues = with_commas(IssueLink(issue.number, issue.title) for issue in similar)
        lines.append(f"\nSimilar issues that were fixed: {links.sentence(issues)}.")
    lines.append(
        f"\n<sub>Riskline's estimate from the report, the code at {commit[:7]} and its history."
        " Each figure is the chance that the fix lies in that file.</sub>"
    )
    return "\n".join(lines)


def _as_row(
    context: Context,
    issue: Issue,
    commit: str,
    ranked: Sequence[RankedFile],
    sure: int,
    shadow: bool,
) -> tables.Triage:
    return tables.Triage(
        **context.subject,
        title=printable(issue.title),
        head=commit,
        shadow=shadow,
        confident=bool(sure),
        suggestions=[
            tables.Suggestion(
                rank=rank,
                path=printable(file.path),
                probability=file.probability,
                listed=rank <= sure,
                symbols=[asdict(symbol) for symbol in file.symbols],
                reasons=[printable(plain(reason)) for reason in file.reasons],
            )
            for rank, file in enumerate(ranked[:_STORED], 1)
        ],
    )
