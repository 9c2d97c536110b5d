"""Checks of the App as GitHub knows it."""

import uuid
from collections.abc import Iterator, Mapping

import httpx

from bot.doctor.diagnosis import Diagnosis, broken, doubtful, fine, skipped
from bot.errors import ServiceError, SettingsError
from bot.events import signature_of
from bot.github.access import EVENTS, PERMISSIONS
from bot.github.app import GitHubApp
from bot.github.installations import attempts, installations
from bot.github.manifest import is_local
from bot.settings import Settings, is_hosted

_LEVELS = {"read": 1, "write": 2, "admin": 3}
_IMPLIED_EVENTS = {"check_run", "check_suite"}  # they come with the permission to write checks


def check_github(settings: Settings) -> Iterator[tuple[str, Diagnosis]]:
    app, key = _key(settings)
    yield "key", key
    for name, check in _CHECKS.items():
        try:
            yield name, check(app, settings) if app else skipped("it needs a key that works")
        except ServiceError as error:
            yield name, broken(str(error), "Run this again; GitHub may be having trouble.")


def _key(settings: Settings) -> tuple[GitHubApp | None, Diagnosis]:
    if missing := ", ".join(settings.missing_credentials()):
        setup = "Run `riskline serve` and open its set-up link, or set them."
        return None, broken(f"missing: {missing}", setup if settings.needs_setup else "Set them.")
    try:
        app = GitHubApp(settings)
        return app, fine(f"GitHub knows it as {app.about['html_url']}")
    except SettingsError as error:
        return None, broken(str(error), "Generate a key on the App's page, and give all its text.")
    except ServiceError as error:
        remedy = (
            "See that RISKLINE_APP_ID and the key are of the same App, and that the clock is right."
            if "answered 401" in str(error)
            else f"See that {settings.github_api_url} is GitHub's API, and can be reached."
        )
        return None, broken(str(error), remedy)


def _settings_page(app: GitHubApp, settings: Settings) -> str:
    owner = app.about["owner"]
    account = f"/organizations/{owner['login']}" if owner.get("type") == "Organization" else ""
    return f"{settings.github_url}{account}/settings/apps/{app.about['slug']}"


def _beyond(wanted: Mapping[str, str], held: Mapping[str, str]) -> str:
    return ", ".join(
        f"{name}: {level}"
        for name, level in wanted.items()
        if _LEVELS.get(level, 0) > _LEVELS.get(held.get(name, ""), 0)
    )


def _permissions(app: GitHubApp, settings: Settings) -> Diagnosis:
    granted, page = app.about["permissions"], f"{_settings_page(app, settings)}/permissions"
    if lacking := _beyond(PERMISSIONS, granted):
        return broken(f"the App lacks {lacking}", f"Grant them at {page}.")
    if needless := _beyond(granted, PERMISSIONS):
        return doubtful(f"the App has more than it needs: {needless}", f"Lower them at {page}.")
    return fine("those that it needs, and no more")


def _events(app: GitHubApp, settings: Settings) -> Diagnosis:
    if lacking := ", ".join(sorted(set(EVENTS) - _IMPLIED_EVENTS - set(app.about["events"]))):
        page = f"{_settings_page(app, settings)}/permissions"
        return broken(f"the App is not subscribed to {lacking}", f"Subscribe at {page}.")
    return fine("all that it needs")


def _installations(app: GitHubApp, settings: Settings) -> Diagnosis:
    found = installations(app)
    if not found:
        return broken("there are none", f"Install it at {app.about['html_url']}/installations/new.")
    served = [i for i in found if settings.allows(i.login) and not i.suspended_at]
    if not served:
        remedy = "Unsuspend one, or add its account to RISKLINE_ALLOWED_ACCOUNTS."
        return broken("each is suspended or not allowed", remedy)
    if behind := ", ".join(i.login for i in served if _beyond(PERMISSIONS, i.permissions)):
        remedy = "An owner of each must accept the request, under Settings, GitHub Apps."
        return doubtful(f"not all permissions are granted by {behind}", remedy)
    return fine(f"{len(served):,} in use")


def _webhook(app: GitHubApp, settings: Settings) -> Diagnosis:
    page = _settings_page(app, settings)
    readdress = f"Set the webhook URL at {page} to this server's public address and /webhook."
    url = app.send("GET", "/app/hook/config", app.jwt).json().get("url")
    if not url or (is_hosted(settings.github_url) and is_local(url)):
        return broken(f"GitHub has no address that it can reach: {url or 'none'}", readdress)
    last = next(attempts(app), None)
    got_through = last is not None and httpx.codes.is_success(last.status_code)
    try:
        status = _ping(url, settings)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        # From inside a private network, its own public address is often out of reach.
        report = doubtful if got_through else broken
        remedy = f"Start `riskline serve`, and its tunnel or proxy. If it has moved: {readdress}"
        return report(f"{url} does not answer from here ({type(error).__name__})", remedy)
    if status == 401:
        return broken(f"{url} has another secret", "Give every process the same webhook secret.")
    if status != 202:
        return broken(f"{url} answers {status}", f"See that `riskline serve` runs. {readdress}")
    if last and last.status_code == 401:
        return broken("GitHub signs with another secret", f"Enter ours at {page}, and redeliver.")
    if last and not got_through:
        finding = f"{url} answers, but GitHub's last delivery got {last.status_code or 'nothing'}"
        return doubtful(finding, f"Its log is at {page}/advanced.")
    return fine(f"{url} accepts a signed ping")


def _ping(url: str, settings: Settings) -> int:
    assert settings.webhook_secret
    headers = {
        "X-GitHub-Delivery": f"doctor-{uuid.uuid4()}",
        "X-GitHub-Event": "ping",
        "X-Hub-Signature-256": signature_of(b"{}", settings.webhook_secret.get_secret_value()),
    }
    return httpx.post(url, content=b"{}", headers=headers, timeout=10).status_code


_CHECKS = {
    "permissions": _permissions,
    "events": _events,
    "installations": _installations,
    "webhook": _webhook,
}
