from datetime import timedelta

import pytest
import torch
from sqlalchemy import update

from bot.hints import Hint, Kind
from bot.settings import Settings
from bot.store.database import connect, migrate
from bot.store.jobs import Jobs
from bot.store.tables import Job, now
from cli import doctor as command
from tests.fake_github.server import WEBHOOK_SECRET
from tests.fake_github.state import Attempt
from tests.support.processes import free_port, receiver_settings, serving


@pytest.fixture(scope="module")
def receiver(tmp_path_factory):
    home = tmp_path_factory.mktemp("receiver")
    with serving(receiver_settings(home, WEBHOOK_SECRET), home / "log") as server:
        yield server


@pytest.fixture
def doctor(riskline, github, receiver, monkeypatch, tmp_path):
    """On an installation in good health, but for the changes. Gives what is not ok."""
    github.app.hook_url = f"{receiver.url}/webhook"
    database = connect(Settings(home=tmp_path / "home"))
    migrate(database)

    def run(*, with_models=False, as_text=False, **changes):
        for name, value in (github.settings | {"home": tmp_path / "home"} | changes).items():
            monkeypatch.setenv(f"RISKLINE_{name.upper()}", str(value))
        if not with_models:  # as in the receiver's image, and much quicker
            monkeypatch.setattr(command, "find_spec", lambda _: None)
        if as_text:
            return riskline("doctor")
        done = riskline("doctor", "--format", "json")
        ill = {n: it for n, it in done.json().items() if it["health"] in ("failed", "warning")}
        assert done.status == any(it["health"] == "failed" for it in ill.values())
        assert all(it["remedy"] for it in ill.values())
        return {name: " ".join(it.values()) for name, it in ill.items()}

    run.database = database
    return run


def test_a_sound_installation(doctor, postgres_url, redis_url):
    migrate(engine := connect(Settings(database_url=postgres_url)))
    engine.dispose()

    done = doctor(with_models=True, as_text=True, database_url=postgres_url, broker_url=redis_url)

    names = "key permissions events installations webhook database broker jobs git device models"
    assert [line.split()[:2] for line in done.out.splitlines()] == [
        ["ok", n] for n in names.split()
    ]
    assert done.status == 0


@pytest.mark.parametrize(
    ("changes", "name", "said"),
    [
        ({"app_id": "", "private_key": "", "webhook_secret": ""}, "key", "set-up link"),
        ({"private_key": "not a key"}, "key", "Generate a key"),
        ({"app_id": "7"}, "key", "of the same App"),
        ({"github_api_url": "http://127.0.0.1:{closed}"}, "key", "can be reached"),
        ({"webhook_secret": "another"}, "webhook", "same webhook secret"),
        ({"allowed_accounts": "others"}, "installations", "RISKLINE_ALLOWED_ACCOUNTS"),
        ({"database_url": "postgres://a:hush@127.0.0.1:{closed}/b"}, "database", "Start it"),
        ({"database_url": "sqlite://"}, "database", "riskline migrate"),
        ({"broker_url": "redis://:hush@127.0.0.1:{closed}"}, "broker", "Start Redis"),
    ],
)
def test_a_wrong_setting(doctor, changes, name, said):
    ill = doctor(**{key: value.format(closed=free_port()) for key, value in changes.items()})

    assert list(ill) == [name]
    assert said in ill[name]
    assert "hush" not in ill[name]


def test_an_app_with_the_wrong_access(doctor, github):
    github.app.organisation = "acme"
    github.app.events.remove("push")
    github.app.permissions["contents"] = "write"
    del github.installation.permissions["checks"]

    ill = doctor()

    assert "more than it needs: contents: write" in ill["permissions"]
    assert "not subscribed to push Subscribe at" in ill["events"]
    assert f"{github.url}/organizations/acme/settings/apps/" in ill["events"]
    assert "not all permissions are granted by acme" in ill["installations"]

    github.app.permissions["issues"] = "read"
    github.installations.clear()
    ill = doctor()

    assert "lacks issues: write" in ill["permissions"]
    assert "/installations/new" in ill["installations"]


@pytest.mark.parametrize(
    ("address", "last_status", "said"),
    [
        ("http://127.0.0.1:{closed}/webhook", None, "failed"),
        ("http://127.0.0.1:{closed}/webhook", 202, "warning"),
        ("{receiver}/hook", None, "answers 404"),
        ("{receiver}/webhook", 401, "GitHub signs with another secret"),
        ("{receiver}/webhook", 502, "last delivery got 502"),
    ],
)
def test_webhooks_that_do_not_arrive(doctor, github, receiver, address, last_status, said):
    github.app.hook_url = address.format(closed=free_port(), receiver=receiver.url)
    if last_status:
        github.attempts.append(Attempt(receiver.url, "ping", {}, "a", last_status))

    assert said in doctor()["webhook"]


def test_jobs_that_wait_or_have_failed(doctor):
    def change(**values):
        with doctor.database.begin() as connection:
            connection.execute(update(Job).values(values))
        return doctor().get("jobs", "")

    Jobs(doctor.database).add(Hint(Kind.SYNC))

    assert change(created_at=now()) == ""
    assert "Start a worker" in change(created_at=now() - timedelta(hours=1))
    assert "riskline jobs list" in change(state="failed")


def test_models_and_a_device_that_are_not_there(doctor, tmp_path):
    ill = doctor(with_models=True, models=tmp_path / "absent", device="cuda")

    assert "RISKLINE_MODELS" in ill["models"]
    assert ("RISKLINE_DEVICE=cpu" in ill.get("device", "")) != torch.cuda.is_available()
