"""The configuration that the App works under: a repository's own, over its owner's."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from datetime import timedelta

from sqlalchemy import update

from bot.config_file import CONFIG_PATHS, ConfigFile
from bot.config_layers import Keys, Layer, combine
from bot.store import rows, tables
from ml.git.repository import Repository
from worker.configuration import Configuration, find_file
from worker.context import DEFAULT_BRANCH, Context

# A push to the owner's .github repository cuts this short, if the App is installed there.
_OWNERS_KEPT = timedelta(minutes=5)
_VERSIONS_READ = 20


def fetch_with_configuration(
    context: Context, refs: Mapping[str, str] | None = None
) -> tuple[Repository, Configuration]:
    """The mirror, brought up to date, and the settings on its default branch."""
    stored = context.stored
    with ThreadPoolExecutor(1) as pool:  # so that asking GitHub adds nothing to the wait for git
        owners = pool.submit(_owners_layer, context)
        mirror = context.fetch(refs)
    file, unread = find_file(mirror, DEFAULT_BRANCH)
    own = _layer(file, stored.config)
    if own.problem:  # the history knows of versions that came and went between jobs
        own = _layer(file, _last_valid(mirror, stored.config))
    stored.config = own.valid
    rows.save(context.database, stored)
    return mirror, Configuration(combine(owners.result(), own), own, owners.result(), unread)


def ask_for_configuration(context: Context) -> Configuration:
    """For a job that needs no mirror, or must work when there can be none."""
    own = _layer(context.client.config_file(), context.stored.config)
    owners = _owners_layer(context)
    return Configuration(combine(owners, own), own, owners)


def _layer(file: ConfigFile | None, last_valid: Keys | None) -> Layer:
    return Layer.read(*file, last_valid) if file else Layer()


def _last_valid(mirror: Repository, otherwise: Keys | None) -> Keys | None:
    edits = ("--first-parent", f"-n{_VERSIONS_READ}", DEFAULT_BRANCH, "--", *CONFIG_PATHS)
    for commit in mirror.run("rev-list", *edits).decode().split():
        if not (layer := _layer(find_file(mirror, commit)[0], None)).problem:
            return layer.valid
    return otherwise


def _owners_layer(context: Context) -> Layer:
    which = {"id": context.hint.installation_id}
    [stored] = rows.load(context.database, tables.Installation, **which)
    layer = Layer(**stored.config or {})
    if not stored.config_read_at or tables.now() - stored.config_read_at > _OWNERS_KEPT:
        layer = _layer(context.client.owners_config_file(), layer.valid)
        read = {"config": asdict(layer), "config_read_at": tables.now()}
        rows.execute(context.database, update(tables.Installation).filter_by(**which).values(read))
    return layer
