import os
import shutil

import pytest

from bot.store.rows import save
from bot.store.tables import Repository
from tests.support.repos import Repo
from worker.caches import Caches, using


def garble(paths):
    for path in paths:
        if path.is_file():
            path.chmod(0o600)
            path.write_bytes(path.read_bytes()[:9])


@pytest.mark.parametrize(
    "damage",
    [
        lambda mirror: garble(mirror.glob("objects/*/*")),
        lambda mirror: garble(mirror.glob("refs/**/*")),
        lambda mirror: (mirror / "HEAD").unlink(),
        lambda mirror: (mirror / "config").write_text("[co"),
        lambda mirror: shutil.rmtree(mirror / "objects"),
        lambda mirror: (mirror / "refs/riskline/head/1.lock").touch(),
        lambda mirror: garble(p for p in mirror.parent.rglob("*") if mirror not in p.parents),
    ],
    ids=["objects", "refs", "HEAD", "config", "no objects", "stale lock", "indexes"],
)
def test_a_damaged_mirror_or_index_is_rebuilt(shop, hosted, pull, worker, tmp_path, damage):
    outer = Repo(tmp_path)  # as when the home lies in someone's dotfiles
    worker.handle(pull)
    damage(worker.settings.home / "repositories" / str(hosted.id) / "mirror.git")
    pull.push(shop.commit("More", {"README": "More"}))

    job = worker.retry(worker.handle(pull, "synchronize"))

    assert (job.outcome, len(hosted.check_runs)) == ("stored; nothing new to say", 2)
    assert outer.git("count-objects").startswith("0 objects")


def test_a_lost_settings_file_is_never_taken_for_no_settings(shop, hosted, pull, worker, configure):
    configure("shadow: true")
    worker.handle(pull)
    blob = shop.git("rev-parse", "main:.github/riskline.yml")
    [stored] = worker.settings.home.glob(f"repositories/*/mirror.git/objects/{blob[:2]}/{blob[2:]}")
    stored.unlink()

    assert worker.retry(worker.handle(pull)).outcome == "stored, in shadow mode"


def test_the_least_recently_used_go_first_and_none_that_is_in_use(worker):
    settings, caches = worker.settings, Caches(worker.settings, worker.database)
    for identity, used_at in {1: 100, 2: 400, 3: 200, 4: 300}.items():
        save(worker.database, Repository(id=identity, installation_id=1, full_name="a/b"))
        with using(settings, identity) as folder:
            (folder / "pack").write_bytes(bytes(1000))
        os.utime(settings.home / "locks" / str(identity), (used_at, used_at))

    def kept_within(size):
        settings.cache_quota_gb = size / 1e9
        caches.tidy()
        return sorted(int(folder.name) for folder in settings.home.glob("repositories/*"))

    assert kept_within(4500) == [1, 2, 3, 4]
    assert kept_within(2500) == [2, 4]
    with using(settings, 4):
        assert kept_within(500) == [4]


@pytest.mark.parametrize("tidied_meanwhile", [False, True])
def test_a_folder_that_a_job_has_grown_is_measured_again(worker, tidied_meanwhile):
    settings, caches = worker.settings, Caches(worker.settings, worker.database)
    settings.cache_quota_gb = 1500 / 1e9
    for identity in (1, 2):
        save(worker.database, Repository(id=identity, installation_id=1, full_name="a/b"))
        with using(settings, identity) as folder:
            (folder / "pack").write_bytes(bytes(500))
        os.utime(settings.home / "locks" / str(identity), (identity, identity))

    def kept():
        caches.tidy()
        return sorted(int(folder.name) for folder in settings.home.glob("repositories/*"))

    assert kept() == [1, 2]
    with using(settings, 1) as folder:
        assert not tidied_meanwhile or kept() == [1, 2]
        (folder / "pack").write_bytes(bytes(1200))
        assert not tidied_meanwhile or kept() == [1]
    assert kept() == [1]
