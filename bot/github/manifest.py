"""Creating the App from a manifest: what is asked of GitHub, and what it gives back."""

import ipaddress
import re
from typing import Self
from urllib.parse import quote, urlsplit

import httpx
from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from bot.errors import RefusedError, UnavailableError
from bot.github.access import EVENTS, PERMISSIONS
from bot.settings import Settings, is_hosted

_LONGEST_NAME = 34


def is_local(url: str) -> bool:
    """Whether the address plainly cannot be reached from the internet."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".localhost", ".local", ".internal"))


class Registration(BaseModel):
    """The operator's choices. Each error is a sentence for them to read."""

    model_config = ConfigDict(str_strip_whitespace=True, validate_default=True)

    name: str = ""
    public_url: str = ""
    github_url: str = ""
    organisation: str = ""  # empty for a personal account
    public: bool = False

    @field_validator("name")
    @classmethod
    def _name(cls, name: str) -> str:
        if not 0 < len(name) <= _LONGEST_NAME:
            raise ValueError(f"Give the App a name of at most {_LONGEST_NAME} characters.")
        return name

    @field_validator("public_url", "github_url")
    @classmethod
    def _address(cls, given: str) -> str:
        url = given if "://" in given else f"https://{given}"
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~-]*)?", url):
            raise ValueError(f"“{given}” is not an address like https://example.com.")
        return url.rstrip("/").removesuffix("/webhook")

    @field_validator("organisation")
    @classmethod
    def _login(cls, login: str) -> str:
        if not re.fullmatch(r"@?[\w-]{0,39}", login, re.ASCII):
            raise ValueError("Give the organisation's login, as it stands in its address.")
        return login.removeprefix("@")

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        if is_hosted(self.github_url) and is_local(self.public_url):
            raise ValueError(f"GitHub cannot reach {self.public_url}. Give a public address.")
        return self

    @property
    def target(self) -> str:
        """Where the browser posts the manifest."""
        owner = f"/organizations/{self.organisation}" if self.organisation else ""
        return f"{self.github_url}{owner}/settings/apps/new"

    def manifest(self, redirect_url: str) -> dict[str, object]:
        return {
            "name": self.name,
            "description": "Says where to look in a pull request, or for the cause of an issue.",
            "url": self.public_url,
            "hook_attributes": {"url": f"{self.public_url}/webhook"},
            "redirect_url": redirect_url,
            "public": self.public,
            "default_permissions": PERMISSIONS,
            "default_events": EVENTS,
        }


class CreatedApp(BaseModel):
    id: int
    html_url: str
    pem: str
    webhook_secret: str


def redeem(settings: Settings, code: str) -> CreatedApp:
    """A code works once, within an hour. No error quotes it, nor the answer."""
    try:
        response = httpx.post(
            f"{settings.github_api_url}/app-manifests/{quote(code, safe='')}/conversions",
            headers={"Accept": "application/vnd.github+json", "User-Agent": "riskline"},
            timeout=settings.github_timeout,
        )
        if response.is_client_error:
            status = response.status_code
            raise RefusedError(f"GitHub answered {status}: the code may have expired.", status)
        return CreatedApp(**response.raise_for_status().json())
    except (httpx.HTTPError, ValueError) as error:
        raise UnavailableError(
            f"{settings.github_api_url} did not give the App's key ({type(error).__name__})."
        ) from None
