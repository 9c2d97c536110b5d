"""The issue job."""

from collections.abc import Sequence
from dataclasses import asdict

from bot.errors import ConfigError
from bot.github.objects import Issue
from bot.repo_config import TriageConfig, matches
from bot.store import tables
from bot.store.results import save_result
from ml.issues.report import Report
from ml.issues.results import RankedFile, suggestion
from ml.reasons import counted, plain
from ml.text import printable
from worker.configuration import read_configuration
from worker.context import DEFAULT_BRANCH, Context
from worker.messages import TRIAGE_MARKER, triage_comment

_STORED = 10  # files


def triage(context: Context) -> str:
    """Gives the outcome, in words."""
    client = context.client
    issue = client.issue(context.hint.number)
    if issue.state != "open" or issue.locked or client.repository.archived:
        return "skipped: it is closed or locked"
    mirror = context.fetch()
    commit = mirror.resolve(DEFAULT_BRANCH)
    try:
        config = read_configuration(mirror, commit).values
    except ConfigError as error:
        return f"skipped: {error}"
    if why := _reason_to_skip(issue, config.triage):
        return f"skipped: {why}"

    report = Report(issue.title, issue.body)
    ranked = context.services.locator.rank(
        context.search_index(mirror), commit, report, config.ignores
    )
    files = suggestion(ranked, report, config.triage.threshold, config.triage.max_files)
    save_result(context.services.database, _as_row(context, commit, ranked, bool(files)))
    if config.shadow:
        return "stored, in shadow mode"
    if not files:
        return "stored; too unsure to comment"

    # A first index takes a while, and a maintainer may have labelled the issue meanwhile.
    if why := _reason_to_skip(client.issue(issue.number), config.triage):
        return f"stored; {why}"
    if not any(c.body.startswith(TRIAGE_MARKER) for c in client.own_issue_comments(issue.number)):
        client.post_comment(issue.number, triage_comment(files, commit, context.links))
    labels = {
        label for pattern, label in config.triage.labels.items() if matches(files[0].path, pattern)
    }
    if new := sorted(label for label in labels if not issue.has_label((label,))):
        client.add_labels(issue.number, new)
    return f"suggested {counted(len(files), 'file')}"


def _reason_to_skip(issue: Issue, config: TriageConfig) -> str | None:
    reasons = {
        "triage is turned off": not config.enabled,
        "a bot opened it": issue.is_by_bot,
        "it has a skipped label": issue.has_label(config.skip_labels),
        "it lacks a required label": config.only_labels and not issue.has_label(config.only_labels),
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


def _as_row(
    context: Context, commit: str, ranked: Sequence[RankedFile], confident: bool
) -> tables.Triage:
    return tables.Triage(
        **context.subject,
        head=commit,
        confident=confident,
        suggestions=[
            tables.Suggestion(
                rank=rank,
                path=printable(file.path),
                probability=file.probability,
                symbols=[asdict(symbol) for symbol in file.symbols],
                reasons=[plain(reason) for reason in file.reasons],
            )
            for rank, file in enumerate(ranked[:_STORED], 1)
        ],
    )
