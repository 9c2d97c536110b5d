"""/setup: from a one-time link, through GitHub's manifest flow, to stored credentials.

These pages are served only while there are no credentials.
"""

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import structlog
from fastapi import FastAPI, HTTPException, Request, Response
from pydantic import ValidationError

from bot.credentials import store_credentials
from bot.errors import ServiceError
from bot.github.access import PERMISSIONS
from bot.github.manifest import Registration, is_local, redeem
from bot.settings import Settings
from bot.web.pages import Form, is_same, page, pages_app, see_other, with_cookie

_COOKIE = "riskline_setup"
_NOT_INVITED = (
    "Set-up opens only through the one-time link that the server printed. "
    "Restart the server for a new link."
)

log = structlog.get_logger()


@dataclass
class Invitation:
    """The link's token is swapped for a cookie, so that a log which holds it opens nothing."""

    token: str | None = field(default_factory=secrets.token_urlsafe)  # None once used
    cookie: str = field(default_factory=secrets.token_urlsafe)
    state: str = field(default_factory=secrets.token_urlsafe)  # proves a form or a return ours
    github_url: str = ""  # where the manifest last went

    def link(self, address: str) -> str:
        return f"{address}/setup?token={self.token}"

    def admit(self, request: Request, state: str | None = None) -> None:
        has_cookie = is_same(request.cookies.get(_COOKIE, ""), self.cookie)
        if not (has_cookie and (state is None or is_same(state, self.state))):
            raise HTTPException(403, _NOT_INVITED)


def setup_app(settings: Settings, invitation: Invitation, finish: Callable[[], None]) -> FastAPI:
    app = pages_app()
    # A host that the operator has set is not for a form to change.
    fixed = {"github_url": settings.github_url} if "github_url" in settings.model_fields_set else {}

    def show_form(request: Request, values: Mapping[str, str], problems: list[str]) -> Response:
        return page(
            "setup.html",
            400 if problems else 200,
            values=values,
            problems=problems,
            state=invitation.state,
            host_is_fixed=bool(fixed),
            port=request.scope["server"][1],
        )

    @app.get("/")
    def home() -> Response:
        return see_other("/setup")

    @app.get("/setup")
    async def start(request: Request, token: str = "") -> Response:
        if invitation.token and is_same(token, invitation.token):
            invitation.token = None
            return with_cookie(request, "/setup", _COOKIE, invitation.cookie)
        invitation.admit(request)
        here = f"https://{request.url.netloc}"
        suggested = {
            "name": f"Riskline {secrets.token_hex(2)}",  # names are unique across GitHub
            "public_url": "" if is_local(here) else here,
            "github_url": settings.github_url,
        }
        return show_form(request, suggested, [])

    @app.post("/setup")
    def confirm(request: Request, form: Form) -> Response:
        invitation.admit(request, form.get("state", ""))
        try:
            registration = Registration.model_validate({**form, **fixed})
        except ValidationError as error:
            problems = [e["msg"].removeprefix("Value error, ") for e in error.errors()]
            return show_form(request, {**form, **fixed}, problems)
        invitation.github_url = registration.github_url
        # Back to where this browser's cookie is, which behind a proxy only the browser knows.
        origin = request.headers.get("origin") or str(request.base_url).rstrip("/")
        return page(
            "confirm.html",
            registration=registration,
            permissions=PERMISSIONS,
            manifest=json.dumps(registration.manifest(f"{origin}/setup/created")),
            state=invitation.state,
        )

    @app.get("/setup/created")
    def created(request: Request, code: str, state: str = "") -> Response:
        invitation.admit(request, state)
        host = invitation.github_url or settings.github_url
        try:
            made = redeem(settings if fixed else Settings(github_url=host), code)
        except ServiceError as error:
            raise HTTPException(
                502, f"{error} Reload this page, or start again at /setup."
            ) from None
        values = {"app_id": str(made.id), "private_key": made.pem, "github_url": host}
        try:
            store_credentials(settings.folder(), values | {"webhook_secret": made.webhook_secret})
        except OSError as error:
            lost = f"The App was created, but its key could not be stored: {error}."
            raise HTTPException(500, f"{lost} Delete {made.html_url} and start again.") from None
        finish()  # first, as installing the App sends a webhook at once
        log.info(f"The App is created. Install it at {made.html_url}/installations/new")
        return see_other(f"{made.html_url}/installations/new")

    return app
