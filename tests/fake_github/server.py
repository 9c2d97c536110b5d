"""The fake's door: authentication, redirects, faults and webhooks."""

import base64
import hashlib
import hmac
import json
import os
import re
import threading
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from http.server import ThreadingHTTPServer

import httpx
import jwt
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from tests.fake_github import openapi, registration
from tests.fake_github.app_routes import APP_ROUTES
from tests.fake_github.documents import Documents
from tests.fake_github.events import Events
from tests.fake_github.routes import ROUTES
from tests.fake_github.state import APP_ID, App, Attempt, HttpError, Installation, Pull, Repository
from tests.fake_github.wire import Handler, git_backend

WEBHOOK_SECRET = "a secret for tests"


@cache
def app_key():
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def signed_headers(event, body, guid=None, secret=WEBHOOK_SECRET):
    digest = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return {
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": guid or str(uuid.uuid4()),
        "X-Hub-Signature-256": f"sha256={digest}",
        "Content-Type": "application/json",
        "User-Agent": "GitHub-Hookshot/fake",
    }


@dataclass
class Fault:
    """The answer to the next request whose method and path match. Status 0 is the usual one."""

    pattern: str
    status: int = 0
    headers: dict = field(default_factory=dict)
    message: str = "Something went wrong"
    after_storing: bool = False
    delay: float = 0  # seconds
    then: Callable = lambda: None  # called as the request arrives


class FakeGitHub:
    """`violations` lists traffic that the API description forbids, when a variable names one."""

    def __init__(self, folder):
        self.folder, self.installation = folder, Installation()
        self.installations, self.repositories = [self.installation], []
        self.tokens, self.attempts = {}, []
        self.faults, self.requests, self.violations = [], [], []
        self._lock, self._webhooks = threading.Lock(), httpx.Client(timeout=10)
        path = os.environ.get(openapi.VARIABLE)
        self._description = openapi.load(path) if path else None
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.app = App()
        self.show = Documents(self.url, self.app)
        self.events = Events(self.show)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        self._webhooks.close()

    @property
    def settings(self):
        key = app_key().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        return {
            "app_id": str(APP_ID),
            "private_key": key.decode(),
            "webhook_secret": WEBHOOK_SECRET,
            "github_url": self.url,
            "github_api_url": self.show.api,
        }

    def host(self, source, full_name="acme/shop", installation=None):
        """A repository that can be pushed any commit of a local one."""
        path = self.folder / uuid.uuid4().hex
        repository = Repository(full_name, path, installation or self.installation)
        repository.share_objects_of(source)
        self.repositories.append(repository)
        return repository

    def install(self, account):
        self.installations.append(Installation(account=account))
        return self.installations[-1]

    def repositories_of(self, installation):
        return [r for r in self.repositories if r.installation is installation]

    def deliver(self, receiver, subject, action="opened", guid=None):
        return self.send(receiver, *self.events.of_subject(subject, action), guid)

    def send(self, receiver, event, payload, guid=None):
        """Once only, as GitHub does. Gives the answer, or None if there was none."""
        body = json.dumps(payload).encode()
        headers = signed_headers(event, body, guid)
        try:
            response = self._webhooks.post(f"{receiver}/webhook", content=body, headers=headers)
        except httpx.TransportError:
            response = None
        status = response.status_code if response else 0
        self.attempts.append(
            Attempt(receiver, event, payload, headers["X-GitHub-Delivery"], status)
        )
        return response

    def answer(self, request):
        with self._lock:
            line = f"{request.method} {request.path}"
            self.requests.append(line)
            left = str(max(5000 - len(self.requests), 1))  # only a Fault reaches the limit
            request.reply_headers |= {"x-ratelimit-limit": "5000", "x-ratelimit-remaining": left}
            fault = next((f for f in self.faults if re.search(f.pattern, line)), None)
            if fault is None:
                return self._dispatch(request)
            self.faults.remove(fault)
            fault.then()
            if not fault.status:
                return self._dispatch(request)
            if fault.after_storing:
                self._dispatch(request)
        time.sleep(fault.delay)
        raise HttpError(fault.status, fault.message, headers=fault.headers)

    def _dispatch(self, request):
        request.github, request.show = self, self.show
        if not request.headers.get("User-Agent"):
            raise HttpError(403, "Please make sure your request has a User-Agent header")
        if request.headers.get("X-GitHub-Api-Version", "2022-11-28") != "2022-11-28":
            raise HttpError(400, "Unsupported 'X-GitHub-Api-Version' header")
        for method, template, pattern, handler in APP_ROUTES:
            if method == request.method and (found := pattern.match(request.path)):
                self._require_jwt(request)
                return self._checked(request, template, partial(handler, request, *found.groups()))
        if found := re.fullmatch(r"/app-manifests/([^/]+)/conversions", request.path):
            template = "/app-manifests/{code}/conversions"
            return self._checked(request, template, partial(registration.redeem, self, found[1]))
        if request.path == "/installation/repositories":
            return self._checked(request, request.path, partial(self._list_repositories, request))
        return self._on_repository(request)

    def _bearer(self, request):
        scheme, _, text = request.headers.get("Authorization", "").partition(" ")
        return self._token(text if scheme in ("Bearer", "token") else "")

    def _list_repositories(self, request):
        token = self._bearer(request)
        shown = [self.show.repository(r) for r in self.repositories if _reaches(token, r)]
        return 200, {"total_count": len(shown), "repositories": shown}

    def _on_repository(self, request):
        token = self._bearer(request)
        named = re.fullmatch(r"/(?:repos/([^/]+/[^/]+)|repositories/(\d+))(.*)", request.path)
        if not named:
            raise HttpError(404, "Not Found")
        repository = request.repository = self._repository(named[1] or int(named[2]), token)
        request.rest = named[3]
        if named[1] and named[1] != repository.full_name:
            location = {"Location": f"{self.show.api}/repositories/{repository.id}{request.rest}"}
            raise HttpError(301 if request.method == "GET" else 307, "Moved", headers=location)

        for method, template, pattern, permission, handler in ROUTES:
            if method == request.method and (found := pattern.match(request.rest)):
                on_number = "{issue_number}" in template
                if on_number and isinstance(repository.issues.get(int(found[1])), Pull):
                    permission = "pull_requests"
                _require_permission(token, permission, "read" if method == "GET" else "write")
                if method != "GET" and not _reaches(token, repository):
                    raise HttpError(403, "Resource not accessible by integration")
                if repository.archived and method != "GET":
                    raise HttpError(403, "Repository was archived so is read-only.")
                template = "/repos/{owner}/{repo}" + template
                return self._checked(request, template, partial(handler, request, *found.groups()))
        raise HttpError(404, "Not Found")

    def _checked(self, request, template, handler):
        description, where = self._description, (request.method, template)
        if description is None:
            return handler()
        if problems := description.request_problems(*where, request.query, request.json):
            self.violations += [(*where, problem) for problem in problems]
            raise HttpError(422, f"Invalid request: {problems[0]}")
        status, body = handler()
        self.violations += [
            (*where, p) for p in description.response_problems(*where, status, body)
        ]
        return status, body

    def _require_jwt(self, request):
        scheme, _, text = request.headers.get("Authorization", "").partition(" ")
        try:
            required = {"require": ["iat", "exp", "iss"]}
            claims = jwt.decode(
                text, app_key().public_key(), ["RS256"], required, issuer=str(APP_ID)
            )
        except jwt.InvalidTokenError:
            raise HttpError(401, "A JSON web token could not be decoded") from None
        if scheme != "Bearer" or claims["exp"] > time.time() + 600:
            raise HttpError(401, "'Expiration time' claim ('exp') is too far in the future")

    def _token(self, text):
        token = self.tokens.get(text)
        if not (token and token.expires > time.time() and token.installation in self.installations):
            raise HttpError(401, "Bad credentials", headers={"WWW-Authenticate": "Basic"})
        if token.installation.suspended:
            raise HttpError(403, "This installation has been suspended")
        return token

    def _repository(self, name_or_id, token):
        current = [r for r in self.repositories if name_or_id in (r.id, r.full_name)]
        found = current or [r for r in self.repositories if name_or_id in r.former_names]
        if not found or (found[0].private and not _reaches(token, found[0])):
            raise HttpError(404, "Not Found")  # as for any private repository that is out of sight
        return found[0]

    def serve_git(self, request, name, rest):
        credentials = request.headers.get("Authorization", "").removeprefix("Basic ")
        user, _, text = base64.b64decode(credentials).decode().partition(":")
        token = self._token(text if user == "x-access-token" else "")
        repository = self._repository(name, token)
        _require_permission(token, "contents", "read")
        return git_backend(request, repository, rest)


def _reaches(token, repository):
    return repository.id in token.repository_ids and repository.installation is token.installation


def _require_permission(token, permission, level):
    if token.permissions.get(permission) not in ("write", level):
        needed = {"X-Accepted-GitHub-Permissions": f"{permission}={level}"}
        raise HttpError(403, "Resource not accessible by integration", headers=needed)
