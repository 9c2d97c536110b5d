"""What all pages share: templates, headers, forms, cookies and errors."""

import hmac
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles
from sqlalchemy.exc import OperationalError
from starlette.exceptions import HTTPException

from bot.bodies import read_body
from bot.store.tables import now
from bot.web.templating import templates_of

_MAX_FORM = 16_384  # bytes
_HEADERS = {
    "Cache-Control": "no-store",
    # No script runs, and nothing is fetched from elsewhere.
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _ago(time: datetime) -> str:
    seconds = (now() - time).total_seconds()
    for length, unit in ((86_400, "d"), (3600, "h"), (60, "min")):
        if seconds >= length:
            return f"{seconds // length:.0f} {unit} ago"
    return "just now"


_TEMPLATES = templates_of("bot.web")
_TEMPLATES.filters.update(ago=_ago, percent="{:.0%}".format, thousands="{:,}".format)


def page(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values), status, _HEADERS)


def see_other(address: str) -> Response:
    return RedirectResponse(address, 303, _HEADERS)


def with_cookie(request: Request, path: str, name: str, value: str) -> Response:
    """Leads to the path, to which alone the cookie is sent. Lax, so that GitHub can lead back."""
    response = see_other(path)
    secure = "https" in (request.url.scheme, request.headers.get("x-forwarded-proto"))
    response.set_cookie(name, value, path=path, secure=secure, httponly=True, samesite="lax")
    return response


def is_same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(), secret.encode())


async def _read_form(request: Request) -> Mapping[str, str]:
    return dict(parse_qsl((await read_body(request, _MAX_FORM)).decode(errors="replace")))


Form = Annotated[Mapping[str, str], Depends(_read_form)]


def pages_app() -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))

    @app.exception_handler(HTTPException)
    def refused(_: Request, error: HTTPException) -> Response:
        if error.status_code == 303:
            return see_other(error.detail)
        return page("error.html", error.status_code, message=error.detail)

    @app.exception_handler(RequestValidationError)
    def malformed(*_: object) -> Response:
        return page("error.html", 404, message="Not Found")

    @app.exception_handler(OperationalError)
    def no_database(*_: object) -> Response:
        return page("error.html", 503, message="The database does not answer. Try again shortly.")

    return app
