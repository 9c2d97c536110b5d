"""Obeying the commands in a comment. Each gives a reply, or None if its work speaks for it."""

import difflib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import cast

from bot.config_layers import flattened
from bot.github.client import MARKER
from bot.github.objects import Among, Comment, Issue
from bot.hints import Kind, Occasion
from bot.store import rows
from bot.store.tables import Standing
from ml.reasons import odds
from worker.command_syntax import commands_in, place_in
from worker.configuration import Configuration
from worker.context import Context
from worker.flags import posted_flags, show_standing
from worker.in_force import ask_for_configuration
from worker.markdown import block, code
from worker.messages import explanation, settings_notes
from worker.scoring import fetch_pull, score
from worker.sensitive import is_labelled_sensitive

_HELP = """\
| Command | Does |
|---|---|
| `/riskline review` | Reviews this pull request now, even if it would be skipped |
| `/riskline explain path:line` | Gives the score of an added line, and the reasons |
| `/riskline dismiss` | As a reply to a finding, dismisses it for good |
| `/riskline locate` | Suggests files for this issue, even if unsure |
| `/riskline pause`, `/riskline resume` | Stops and restarts automatic work here |
| `/riskline config` | Shows the settings in force |
| `/riskline help` | Shows this table |"""
_ONLY_PULLS = "That command works on open pull requests."


@dataclass(frozen=True)
class Request:
    context: Context
    issue: Issue
    comment: Comment
    configuration: Configuration

    @property
    def is_on_open_pull(self) -> bool:
        return self.issue.pull_request is not None and self.issue.state == "open"


def obey(context: Context) -> str:
    client, number = context.client, context.hint.number
    among, _, comment_id = context.hint.detail.partition("/")
    comment = client.comment(cast(Among, among), int(comment_id))
    if not comment or not comment.user or comment.user.type == "Bot":
        return "skipped: the comment is gone, or a bot's"
    if not client.may_write(comment.user.login):  # in silence, or anyone could make us post
        return "skipped: its author may not write to the repository"
    if not (commands := commands_in(comment.body)):
        return "skipped: it only quotes a command"
    request = Request(context, client.issue(number), comment, ask_for_configuration(context))
    if request.configuration.values.shadow or request.issue.locked:
        return "skipped: it is locked, or in shadow mode"

    client.react(comment, "eyes")
    replies = [
        _VERBS[verb](request, argument) if verb in _VERBS else _unknown(verb)
        for verb, argument in commands
    ]
    marker = f"{MARKER}reply {comment.id} -->\n"
    if any(replies) and not any(
        own.body.startswith(marker) for own in client.own_comments(comment.among, number)
    ):
        client.post_comment(number, marker + "\n\n".join(filter(None, replies)), under=comment)
    return "obeyed " + ", ".join(verb if verb in _VERBS else "help" for verb, _ in commands)


def _review(request: Request, _: str) -> str | None:
    if not request.is_on_open_pull:
        return _ONLY_PULLS
    if not request.configuration.values.review.enabled:
        return "Reviews are turned off in this repository's settings."
    request.context.follow_with(Kind.REVIEW, request.issue.number, Occasion.ASKED)
    return None


def _locate(request: Request, _: str) -> str | None:
    config = request.configuration.values.triage
    if request.issue.pull_request is not None:
        return "That command works on issues."
    if not config.enabled or is_labelled_sensitive(request.issue, config):
        return "This repository's settings rule out suggestions here."
    request.context.follow_with(Kind.TRIAGE, request.issue.number, Occasion.ASKED)
    return None


def _explain(request: Request, argument: str) -> str:
    context, rules = request.context, request.configuration.rules
    if not request.is_on_open_pull:
        return _ONLY_PULLS
    if not (place := place_in(argument)):
        return "Name a line, as in `/riskline explain src/app.py:12`."
    (path, line), pull = place, context.client.pull_request(request.issue.number)
    mirror, _, base = fetch_pull(context, pull)
    if base is None:
        return "This pull request shares no history with its base branch."
    alone = replace(rules, ignores=lambda other: other != path or rules.ignores(path), listed=10**6)
    result, name = score(context, mirror, pull, base, alone), code(f"{path}:{line}")
    if skipped := [file.reason for file in result.skipped if file.path == path]:
        return f"{name} was not scored: {skipped[0]}."
    scores = [s for file in result.files for s in file.scores[file.lines == line]]
    if not scores:
        return f"{name} is not a line of code that this pull request adds."
    paragraphs = [f"{name}: {odds(scores[0])} lines like this needed a fix within a year."]
    for finding in result.findings:
        if finding.start_line <= line <= finding.end_line:
            paragraphs.append(explanation(finding, context.links))
    return "\n\n".join(paragraphs)


def _dismiss(request: Request, _: str) -> str | None:
    parent = request.comment.in_reply_to_id
    for flag, comment in (posted_flags(request.context) if parent else {}).items():
        if flag.comment_id == parent:
            flag.standing = Standing.DISMISSED
            show_standing(request.context, {flag: comment})
            # So that the check stops listing it, or failing for it.
            request.context.follow_with(Kind.REVIEW, request.issue.number)
            return None
    return "To dismiss a finding, say so in a reply to it."


def _set_paused(request: Request, paused: bool) -> None:
    """The later comment wins, in whichever order the two are delivered."""
    thread, said_at = request.context.thread, request.comment.created_at
    if not thread.paused_at or said_at >= thread.paused_at:
        thread.paused, thread.paused_at = paused, said_at
        rows.save(request.context.database, thread)


def _resume(request: Request, _: str) -> None:
    _set_paused(request, False)
    kind = Kind.TRIAGE if request.issue.pull_request is None else Kind.REVIEW
    request.context.follow_with(kind, request.issue.number, Occasion.EDITED)


def _config(request: Request, _: str) -> str:
    """Names and patterns of the owner's are left out, as that repository may be private."""
    configuration, lines = request.configuration, []
    owners = flattened(configuration.owners.valid or {}).keys() - flattened(
        configuration.own.valid or {}
    )
    owners |= flattened(configuration.owners.legible).keys()
    for key, value in flattened(configuration.values.model_dump(mode="json")).items():
        hidden = key in owners and isinstance(value, list | dict)
        shown = "…" if hidden else json.dumps(value, ensure_ascii=False)[:500]
        lines.append(f"{key}: {shown}" + "  # the owner's" * (key in owners))
    return "\n\n".join([*settings_notes(configuration), block(lines, "yaml")])


def _unknown(verb: str) -> str:
    likely = "".join(f" Did you mean `{v}`?" for v in difflib.get_close_matches(verb, _VERBS, 1))
    return f"There is no command {code(verb)}.{likely}\n\n{_HELP}"


_VERBS: dict[str, Callable[[Request, str], str | None]] = {
    "review": _review,
    "locate": _locate,
    "explain": _explain,
    "dismiss": _dismiss,
    "pause": lambda request, _: _set_paused(request, True),
    "resume": _resume,
    "config": _config,
    "help": lambda *_: _HELP,
}
