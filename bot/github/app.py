"""Being the App: its JWT, its tokens, and what GitHub's answers mean."""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

import httpx

from bot import metrics
from bot.errors import GoneError, RateLimitedError, RefusedError, SettingsError, UnavailableError
from bot.settings import Settings

if TYPE_CHECKING:
    from github.Auth import AppAuth

_HEADERS = {
    "Accept": "application/vnd.github+json",
    "User-Agent": "riskline",
    "X-GitHub-Api-Version": "2022-11-28",
}
_TOKEN_MARGIN = 35 * 60  # seconds that a cached token must have left: more than any job takes
_KEEP_ALIVE = 50  # seconds; at the default of 5, nearly every job would open a new connection
_JWT_REUSE = 60  # seconds, of the 300 that it lasts; signing one takes longer than a call
# A token, a JWT, and a token as git sends it, in base64 after its user name.
_SECRETS = re.compile(r"(ghs_|eyJ|eC1hY2Nlc3MtdG9rZW46)[\w.+/=-]{36,}")


def app_auth(settings: Settings) -> "AppAuth":
    from github.Auth import AppAuth  # 20 MB, which a receiver alone has no use for

    if not (settings.app_id and settings.private_key):
        raise SettingsError(f"set {', '.join(settings.missing_credentials())}")
    # A key in an environment file often has its line breaks written as \n.
    auth = AppAuth(settings.app_id, settings.private_key.get_secret_value().replace("\\n", "\n"))
    try:
        auth.create_jwt()
    except Exception:  # PyJWT and cryptography each have their own kinds, which may quote the key
        raise SettingsError(
            "RISKLINE_PRIVATE_KEY is not the RSA key in PEM that GitHub gave"
        ) from None
    return auth


def redacted(text: str) -> str:
    return _SECRETS.sub("[redacted]", text)


class GitHubApp:
    """Nothing is retried here. A failed job runs again, and looks before it writes."""

    def __init__(self, settings: Settings, write_spacing: float = 1.0) -> None:
        self._auth = app_auth(settings)
        self._http = httpx.Client(
            base_url=settings.github_api_url,
            headers=_HEADERS,
            timeout=settings.github_timeout,
            limits=httpx.Limits(keepalive_expiry=_KEEP_ALIVE),
            follow_redirects=True,
            event_hooks={"request": [self._stay_on_host]},
        )
        self._tokens: dict[tuple[int, int], tuple[str, float]] = {}
        self._signed = 0.0, ""
        self.write_spacing = write_spacing  # seconds; GitHub asks for one between writes

    @property
    def jwt(self) -> str:
        if not 0 <= time.time() - self._signed[0] < _JWT_REUSE:
            self._signed = time.time(), self._auth.token
        return self._signed[1]

    @cached_property
    def about(self) -> dict[str, Any]:
        return dict(self.send("GET", "/app", self.jwt).json())

    def token(self, installation_id: int, repository_id: int) -> str:
        """A token for that one repository."""
        least = time.time() + _TOKEN_MARGIN
        self._tokens = {key: held for key, held in self._tokens.items() if held[1] > least}
        if (key := (installation_id, repository_id)) not in self._tokens:
            self._tokens[key] = self.mint(installation_id, repository_ids=[repository_id])
        return self._tokens[key][0]

    def mint(self, installation_id: int, **narrowing: object) -> tuple[str, float]:
        """A new token, and when it expires. Raises GoneError if the App may no longer have it."""
        path = f"/app/installations/{installation_id}/access_tokens"
        try:
            minted = self.send("POST", path, self.jwt, narrowing).json()
        except RefusedError as error:
            if error.status in (404, 422) and self.about:  # a wrong address answers 404 to all
                raise GoneError("the App is not installed on the repository") from None
            raise
        return minted["token"], datetime.fromisoformat(minted["expires_at"]).timestamp()

    def pages(self, url: str | None, token: str, within: str | None = None) -> Iterator[Any]:
        """Each item of a list, fetched only as far as it is read."""
        while url:
            response = self.send("GET", url, token)
            yield from response.json()[within] if within else response.json()
            url = response.links.get("next", {}).get("url")

    def send(self, method: str, url: str, token: str, body: object = None) -> httpx.Response:
        request = self._http.build_request(
            method, url, json=body, headers={"Authorization": f"Bearer {token}"}
        )
        what = f"{method} {request.url.path}"
        try:
            with metrics.stage("github"):
                response = self._http.send(request)
        except httpx.HTTPError as error:
            raise UnavailableError(redacted(f"{what}: {type(error).__name__}: {error}")) from None
        for (installation_id, _), (held, _) in self._tokens.items():
            if held == token:
                metrics.note_rate_limit(installation_id, response.headers)
        if response.is_success:
            return response
        if response.status_code == 401:
            self._tokens = {key: held for key, held in self._tokens.items() if held[0] != token}
        raise _failure(response, what)

    def _stay_on_host(self, request: httpx.Request) -> None:
        url, home = request.url, self._http.base_url
        if (url.scheme, url.netloc) != (home.scheme, home.netloc):
            raise RefusedError("a link or redirect leads away from RISKLINE_GITHUB_API_URL", 400)


def _failure(response: httpx.Response, what: str) -> Exception:
    status, headers, said = response.status_code, response.headers, redacted(response.text)[:300]
    if status in (403, 429):
        if headers.get("retry-after", "").isdigit():
            return RateLimitedError(int(headers["retry-after"]))
        if headers.get("x-ratelimit-remaining") == "0":
            return RateLimitedError(max(int(headers["x-ratelimit-reset"]) - time.time(), 0) + 1)
        if status == 429 or "rate limit" in said.lower():
            return RateLimitedError(60)
        if "installation has been suspended" in said:
            return GoneError("the installation is suspended")
    message = f"{what}: GitHub answered {status}: {said}"
    # A token that is only seconds old can get 401.
    if status == 401 or status >= 500 or "too quickly" in said:
        return UnavailableError(message)
    return RefusedError(message, status)
