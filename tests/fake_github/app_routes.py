"""The operations that take the App's JWT."""

import secrets
import threading
import time

from tests.fake_github.documents import moment
from tests.fake_github.routes import pattern_of
from tests.fake_github.state import APP_ID, HttpError, Token

APP_ROUTES = []


def app_route(method, path):
    def register(handler):
        APP_ROUTES.append((method, path, pattern_of(path), handler))
        return handler

    return register


def _installation(request, identity):
    for installation in request.github.installations:
        if installation.id == int(identity):
            return installation
    raise HttpError(404, "Not Found")


@app_route("GET", "/app")
def get_app(request):
    return 200, request.show.app()


@app_route("GET", "/app/installations")
def list_installations(request):
    return 200, list(map(request.show.installation, request.github.installations))


@app_route("GET", "/app/installations/{installation_id}")
def get_installation(request, identity):
    return 200, request.show.installation(_installation(request, identity))


@app_route("POST", "/app/installations/{installation_id}/access_tokens")
def mint(request, identity):
    github, asked = request.github, request.json or {}
    installation = _installation(request, identity)
    if installation.suspended:
        raise HttpError(403, "This installation has been suspended")
    ids = {r.full_name.split("/")[1]: r.id for r in github.repositories_of(installation)}
    wanted = {*asked.get("repository_ids", ()), *map(ids.get, asked.get("repositories", ()))}
    if not wanted <= set(ids.values()):
        raise HttpError(422, "There is at least one repository that is not accessible")
    # Both the old short form and the new long one.
    long = f"{APP_ID}_{secrets.token_urlsafe(180)}.{secrets.token_urlsafe(200)}"
    text = "ghs_" + (secrets.token_hex(18) if len(github.tokens) % 2 else long)
    permissions = dict(asked.get("permissions", installation.permissions))
    token = Token(installation, wanted or set(ids.values()), permissions, time.time() + 3600)
    github.tokens[text] = token
    return 201, {"token": text, "expires_at": moment(token.expires), "permissions": permissions}


@app_route("GET", "/app/hook/config")
def get_hook(request):
    return 200, {"url": request.github.app.hook_url, "content_type": "json", "secret": "********"}


@app_route("GET", "/app/hook/deliveries")
def list_attempts(request):
    """Newest first, and paged by a cursor."""
    size = min(int(request.query.get("per_page", 30)), 100)
    before = int(request.query.get("cursor", 2**63))
    older = sorted((a for a in request.github.attempts if a.id < before), key=lambda a: -a.id)
    if len(older) > size:
        url = f"{request.show.api}{request.path}?per_page={size}&cursor={older[size - 1].id}"
        request.reply_headers["Link"] = f'<{url}>; rel="next"'
    return 200, list(map(request.show.attempt, older[:size]))


@app_route("POST", "/app/hook/deliveries/{delivery_id}/attempts")
def redeliver(request, identity):
    github = request.github
    for attempt in github.attempts:
        if attempt.id == int(identity):
            again = (attempt.receiver, attempt.event, attempt.payload, attempt.guid)
            threading.Thread(target=github.send, args=again, daemon=True).start()
            return 202, {}
    raise HttpError(422, "No such delivery")
