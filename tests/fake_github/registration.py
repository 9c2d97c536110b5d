"""Creating the App from a manifest: the pages that a browser visits, and the code's redemption."""

import json
import re
import secrets
from urllib.parse import parse_qsl, urlencode

from tests.fake_github.state import HttpError

# The permission without which an event cannot be subscribed to.
_NEEDS = {
    "check_run": "checks",
    "check_suite": "checks",
    "issue_comment": "issues",
    "issues": "issues",
    "merge_group": "merge_queues",
    "pull_request": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "push": "contents",
    "repository": "metadata",
}


def is_page(path):
    return re.fullmatch(r"(/organizations/[^/]+)?/settings/apps/new|/apps/.*|/favicon.ico", path)


def page(github, request):
    """The user confirms at once, and is sent back with a code."""
    request.reply_headers["Content-Type"] = "text/html"
    if request.method == "GET":
        return 200, b"<h1>Install</h1>"
    manifest = json.loads(dict(parse_qsl(request.body.decode()))["manifest"])
    permissions, events = manifest["default_permissions"], manifest["default_events"]
    is_complete = manifest.get("url") and manifest["hook_attributes"].get("url")
    if not is_complete or any(_NEEDS.get(event) not in permissions for event in events):
        raise HttpError(422, "Invalid GitHub App configuration")
    app, code = github.app, secrets.token_hex(20)
    app.permissions, app.events, app.public = permissions, events, manifest["public"]
    app.hook_url, app.code = manifest["hook_attributes"]["url"], code
    app.organisation = request.path.split("/")[2] if "/organizations/" in request.path else None
    query = urlencode({"code": code, "state": request.query["state"]})
    request.reply_headers["Location"] = f"{manifest['redirect_url']}?{query}"
    return 302, b""


def redeem(github, code):
    if code != github.app.code:
        raise HttpError(404, "Not Found")
    github.app.code, settings = None, github.settings
    secret = {"pem": settings["private_key"], "webhook_secret": settings["webhook_secret"]}
    return 201, {**github.show.app(), **secret, "client_id": "Iv1.test", "client_secret": "unused"}
