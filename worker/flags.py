"""A pull request's flags, kept in step with our comments on it."""

from collections.abc import Sequence

from sqlalchemy import delete

from bot.github.objects import Comment
from bot.store import rows
from bot.store.tables import Flag, Standing
from worker.context import Context
from worker.reconciling import flag_in, marked, text_of


def stored_flags(context: Context) -> list[Flag]:
    return rows.load(context.database, Flag, **context.subject)


def save_flags(context: Context, flags: Sequence[Flag]) -> None:
    for flag in flags:
        flag.repository_id, flag.number = context.hint.repository_id, context.hint.number
    rows.save(context.database, *flags)


def posted_flags(context: Context) -> dict[Flag, Comment | None]:
    """Each with its comment. To delete our comment is to dismiss it."""
    stored = {flag.comment_id: flag for flag in stored_flags(context)}
    if stored.pop(None, None):  # from shadow mode, and now to be said for real
        rows.execute(context.database, delete(Flag).filter_by(**context.subject, comment_id=None))
    posted: dict[Flag, Comment | None] = dict.fromkeys(stored.values())
    for comment in context.client.own_comments("pulls", context.hint.number):
        if flag := stored.get(comment.id) or flag_in(comment):
            flag.thumbs_up = comment.reactions.thumbs_up
            flag.thumbs_down = comment.reactions.thumbs_down
            posted[flag] = comment
    for flag, found in posted.items():
        if found is None:
            flag.standing = Standing.DISMISSED
    save_flags(context, list(posted))
    return posted


def show_standing(context: Context, posted: dict[Flag, Comment | None]) -> None:
    """Edit each comment that no longer says how its flag stands."""
    save_flags(context, list(posted))
    for flag, comment in posted.items():
        if comment and (shown := flag_in(comment)) and shown.standing != flag.standing:
            context.client.edit_comment(comment, marked(flag, text_of(comment)))
