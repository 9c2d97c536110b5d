"""The Riskline check: one for each head, and never left for a merge to wait on."""

import structlog

from bot.errors import RefusedError
from bot.github.objects import Check, CheckRun
from bot.hints import Kind, Occasion
from worker.context import Context
from worker.in_force import ask_for_configuration
from worker.markdown import code
from worker.messages import NOT_REVIEWED, not_reviewed_check

_MERGE_GROUP = "merge group"  # the external id of such a run; a pull request's is its number
_PASSED = Check(
    conclusion="success",
    title="Reviewed on its pull requests",
    summary="Riskline reviews each pull request before it is queued, and holds up no merge group.",
)

log = structlog.get_logger()


def earlier_run(context: Context, head: str) -> CheckRun | None:
    """Two pull requests may share a head, so each has a run of its own."""
    runs = context.client.check_runs(head)
    return next((run for run in runs if run.external_id == _external_id(context)), None)


def _external_id(context: Context) -> str:
    return str(context.hint.number or _MERGE_GROUP)


def set_check(context: Context, head: str, check: Check) -> None:
    try:
        earlier = earlier_run(context, head)
        # After a re-run GitHub shows the check as waiting until it is written, changed or not.
        if not earlier or context.hint.detail == Occasion.RERUN or _improves(check, earlier):
            context.client.write_check(head, _external_id(context), check, earlier)
    except RefusedError as error:
        if error.status != 403:
            raise
        log.warning("the installation has not granted the checks permission", error=str(error))


def _improves(check: Check, earlier: CheckRun) -> bool:
    """A review of this very head is worth more than word that a later job did not review it."""
    was = earlier.output
    if check.title.startswith(NOT_REVIEWED) and not (was.title or "").startswith(NOT_REVIEWED):
        return False
    return (check.conclusion, check.title, check.summary) != (
        earlier.conclusion,
        was.title,
        was.summary,
    )


def _is_silent(context: Context) -> bool:
    config = ask_for_configuration(context).values
    return config.shadow or not config.review.enabled


def rerun(context: Context) -> str:
    """The event names no pull request when that comes from a fork, but our own runs do."""
    head = context.hint.detail
    names = {run.external_id or "" for run in context.client.check_runs(head)}
    for name in names:
        if name.isdecimal():
            context.follow_with(Kind.REVIEW, int(name), Occasion.RERUN)
        elif name == _MERGE_GROUP:
            context.client.write_check(head, name, _PASSED, earlier_run(context, head))
    return "run again" if names else "skipped: that commit has no check of ours"


def pass_merge_group(context: Context) -> str:
    if _is_silent(context):
        return "skipped: reviews are off or in shadow mode"
    set_check(context, context.hint.detail, _PASSED)
    return "passed"


def report_failure(context: Context) -> str:
    """A job of its own, which touches neither git nor the models, as they may be the cause."""
    pull = context.client.pull_request(context.hint.number)
    if pull.state != "open" or _is_silent(context):
        return "skipped: no check is wanted"
    notes = [
        f"The cause: {code(context.hint.detail[:300])}",
        "Re-run this check to try again. Whoever runs Riskline can see more with "
        "`riskline jobs list`.",
    ]
    set_check(context, pull.head.sha, not_reviewed_check("neutral", "Riskline failed", notes))
    return "reported"
