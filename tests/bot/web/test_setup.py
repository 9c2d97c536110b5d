"""From a server with no credentials to one that answers webhooks, in a real browser."""

import re
import stat
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect
from pydantic import ValidationError

from bot.credentials import store_credentials
from bot.errors import SettingsError
from bot.github.access import EVENTS, PERMISSIONS
from bot.github.manifest import Registration
from bot.settings import Settings
from bot.store.database import connect
from tests.fake_github.server import Fault, signed_headers
from tests.support import shop as story
from tests.support.processes import free_port, outcome_of, serving


@pytest.fixture
def unset(tmp_path):
    @contextmanager
    def start(**settings):
        with serving({"home": tmp_path / "home", **settings}, tmp_path / "log") as server:
            found = re.search(r'http://[^"]+/setup\?token=[\w-]+', (tmp_path / "log").read_text())
            # Under another name than the fake GitHub's, so that its cookies are another site's.
            server.link = found[0].replace("127.0.0.1", "localhost")
            yield server

    return start


def test_from_the_link_to_the_first_comment(unset, page, github, hosted, tmp_path):
    home = tmp_path / "home"
    with unset() as server:
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(server.link)
        expect(page.get_by_text(f"cloudflared tunnel --url {server.url}")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        page.get_by_label("Public address").fill(server.url)
        page.get_by_label("Organisation").fill("acme")
        page.get_by_role("button", name="Continue").click()
        expect(page.get_by_role("alert")).to_contain_text("GitHub cannot reach")
        page.locator("[name=github_url]").fill(github.url)
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("button", name="Create it on GitHub").click()
        page.wait_for_url(f"{github.url}/apps/*/installations/new")

        app = github.app
        assert (app.organisation, app.public) == ("acme", False)
        assert (app.permissions, tuple(app.events)) == (PERMISSIONS, EVENTS)
        assert app.hook_url == f"{server.url}/webhook"
        stored = [home / "credentials", *(home / "credentials").iterdir()]
        assert [stat.S_IMODE(path.stat().st_mode) for path in stored] == [0o700, *[0o600] * 4]

        issue = hosted.open_issue(story.TITLE, story.BODY)
        assert github.deliver(server.url, issue, guid="first").status_code == 202
        assert page.goto(server.link).status == 404
        outcome_of(connect(Settings(home=home)), "first")

    assert len(issue.comments) == 1
    assert not Settings(home=home).needs_setup
    assert "PRIVATE KEY" not in (tmp_path / "log").read_text()


def test_only_the_first_visitor_gets_in_and_may_retry_until_webhooks_are_taken(
    unset, github, tmp_path
):
    broker = f"redis://127.0.0.1:{free_port()}"
    with unset(github_url=github.url, broker_url=broker) as server, httpx.Client() as operator:
        setup = server.link.partition("?")[0]
        assert httpx.get(f"{setup}?token=wrong").status_code == 403
        form = operator.get(server.link, follow_redirects=True).text
        state = re.search(r'name="state" value="(.+?)"', form)[1]
        choices = {"name": "R", "public_url": "r.example", "github_url": "https://other.example"}
        refused = [
            httpx.get(server.link),
            httpx.post(setup, data=choices | {"state": state}),
            httpx.get(f"{setup}/created", params={"code": "c", "state": state}),
            operator.post(setup, data=choices),
            operator.get(f"{setup}/created", params={"code": "c", "state": "wrong"}),
        ]
        assert ({answer.status_code for answer in refused}, github.requests) == ({403}, [])

        confirmation = operator.post(setup, data=choices | {"state": state}).text
        assert f'action="{github.url}/settings/apps/new?state={state}"' in confirmation
        github.app.code = "c"
        github.faults.append(Fault("conversions", 502))
        answers = [
            operator.get(f"{setup}/created", params={"code": code, "state": state})
            for code in ("c", "expired", "c")
        ]
        # At once, and on the connection that set-up used, as a proxy would send them.
        ping = signed_headers("ping", b"{}", "first")
        answers.append(operator.post(setup.replace("setup", "webhook"), content="{}", headers=ping))
        answers.append(operator.get(setup))

    assert [answer.status_code for answer in answers] == [502, 502, 303, 202, 404]
    assert "may have expired" in answers[1].text
    assert Settings(home=tmp_path / "home").github_api_url == github.show.api


@pytest.mark.parametrize(
    ("given", "webhook"),
    [
        (" riskline.example.com/ ", "https://riskline.example.com/webhook"),
        ("https://example.com:8443/bot/webhook", "https://example.com:8443/bot/webhook"),
    ],
)
def test_an_address_is_taken_as_people_paste_it(given, webhook):
    registration = Registration(name="R", public_url=given, github_url="github.com")

    assert registration.manifest("")["hook_attributes"] == {"url": webhook}
    assert registration.target == "https://github.com/settings/apps/new"


@pytest.mark.parametrize(
    "wrong",
    [
        {"public_url": "localhost:8000"},
        {"public_url": "http://192.168.1.5"},
        {"public_url": "http://[::1]:8000"},
        {"github_url": "javascript://x%0Aalert(1)"},
        {"organisation": "a/../b"},
        {"name": "x" * 35},
    ],
)
def test_a_choice_that_cannot_work_is_refused(wrong):
    with pytest.raises(ValidationError):
        Registration(**{"name": "R", "public_url": "r.example", "github_url": "github.com"} | wrong)


def test_stored_credentials_are_never_replaced_nor_mixed_with_others(tmp_path):
    values = {
        "app_id": "1",
        "private_key": "k",
        "webhook_secret": "s",
        "github_url": "https://g.io",
    }
    store_credentials(tmp_path, values)

    with pytest.raises(OSError, match="not empty"):
        store_credentials(tmp_path, values | {"app_id": "2"})

    assert [path.name for path in tmp_path.iterdir()] == ["credentials"]
    assert Settings(home=tmp_path).app_id == "1"
    assert Settings(home=tmp_path, app_id="3").private_key is None
    (tmp_path / "credentials/private_key").unlink()
    with pytest.raises(SettingsError, match="set-up stored"):
        Settings(home=tmp_path)
