"""The dashboard's door: one password, a signed cookie, and a token in each form."""

import asyncio
import hashlib
import secrets
from typing import Annotated

import structlog
from fastapi import APIRouter, Depends, HTTPException, Request, Response
from itsdangerous import BadSignature, TimestampSigner

from bot.settings import Settings
from bot.web.pages import Form, is_same, page, see_other, with_cookie

_COOKIE = "riskline_session"
_SESSION_SECONDS = 12 * 3600
_PAUSE_SECONDS = 1  # after a wrong password, for everyone

router = APIRouter(prefix="/dashboard")
log = structlog.get_logger()


class Door:
    def __init__(self, settings: Settings) -> None:
        assert settings.dashboard_password
        self.password = settings.dashboard_password.get_secret_value()
        # The same in every replica, void once the password changes, and not to be guessed offline.
        salt = settings.webhook_secret.get_secret_value() if settings.webhook_secret else None
        self.signer = TimestampSigner(self.password, salt, digest_method=hashlib.sha256)
        self.guessing = asyncio.Lock()


def _session(request: Request) -> str:
    door: Door = request.app.state.door
    try:
        return door.signer.unsign(request.cookies.get(_COOKIE, ""), _SESSION_SECONDS).decode()
    except BadSignature:
        raise HTTPException(303, "/dashboard/login") from None


Token = Annotated[str, Depends(_session)]  # of the session; a form proves itself ours with it


def require_own_form(token: Token, form: Form) -> None:
    if not is_same(form.get("token", ""), token):
        raise HTTPException(
            403, "That form is out of date. Go back, reload the page and try again."
        )


@router.get("/login")
def ask() -> Response:
    return page("login.html", wrong=False)


@router.post("/login")
async def log_in(request: Request, form: Form) -> Response:
    door: Door = request.app.state.door
    async with door.guessing:  # in turn, or many guesses could share one pause
        if not is_same(form.get("password", ""), door.password):
            log.warning("wrong password for the dashboard")
            await asyncio.sleep(_PAUSE_SECONDS)
            return page("login.html", 403, wrong=True)
    session = door.signer.sign(secrets.token_urlsafe()).decode()
    return with_cookie(request, "/dashboard", _COOKIE, session)


@router.post("/logout", dependencies=[Depends(require_own_form)])
def log_out() -> Response:
    response = see_other("/dashboard/login")
    response.delete_cookie(_COOKIE, path="/dashboard")
    return response
