"""Keeping the database's installations and repositories as GitHub has them."""

from sqlalchemy import select, union

from bot.errors import GoneError
from bot.github import installations as github
from bot.github.app import GitHubApp
from bot.hints import Hint, Kind
from bot.store import rows
from bot.store.repositories import expire, forget, remember
from bot.store.tables import Flag, Installation, Repository, Triage, now
from ml.reasons import counted
from worker.context import Context
from worker.outcomes import POLLED_FOR


def sync(context: Context) -> str:
    """Whatever the event said, and however late it came, this goes by what is so now."""
    app, database, identity = (
        context.services.github,
        context.database,
        context.hint.installation_id,
    )
    installation = github.installation(app, identity)
    if installation is None or not context.services.settings.allows(installation.login):
        forget(database, identity)
        return "deleted: it is uninstalled, or its account is not allowed"
    [row] = rows.load(database, Installation, id=identity)
    row.account, row.suspended = installation.login, bool(installation.suspended_at)
    row.config_read_at = None
    rows.save(database, row)
    if row.suspended:
        return "it is suspended"

    listed = github.repositories(app, identity)
    remember(database, identity, *listed)
    known, ids = rows.load(database, Repository, installation_id=identity), {r.id for r in listed}
    forget(database, identity, [r.id for r in known if r.id not in ids and _is_gone(app, r)])
    new = [r for r in known if r.id in ids and not r.indexed_commit and not r.archived]
    context.services.jobs.add(*(_job(Kind.LEARN, repository) for repository in new))
    return f"it has {counted(len(listed), 'repository', 'repositories')}"


def _is_gone(app: GitHubApp, repository: Repository) -> bool:
    """Asked outright, as a list that changes between its pages can miss one."""
    try:
        app.mint(repository.installation_id, repository_ids=[repository.id])
    except GoneError:
        return True
    return False


def _job(kind: Kind, repository: Repository) -> Hint:
    return Hint(kind, repository.installation_id, repository.id, repository.full_name)


def upkeep(context: Context) -> str:
    """Expire old rows, make up for life-cycle events that never came, and have reactions read."""
    database, oldest = context.database, now() - POLLED_FOR
    expire(database, context.services.settings.retention_days)
    known = union(select(Installation.id), select(Repository.installation_id))
    ids = {
        *rows.values(database, known),
        *(i.id for i in github.installations(context.services.github)),
    }
    active = union(*(select(t.repository_id).where(t.created_at > oldest) for t in (Flag, Triage)))
    polled = rows.load(database, Repository, Repository.id.in_(active))
    context.services.jobs.add(
        *(Hint(Kind.SYNC, identity) for identity in sorted(ids)),
        *(_job(Kind.POLL, repository) for repository in polled),
    )
    return f"looked at {counted(len(ids), 'installation')}"
