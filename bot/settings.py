"""The operator's settings, from RISKLINE_* environment variables."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from bot import credentials
from bot.errors import SettingsError

_CREDENTIALS = ("app_id", "private_key", "webhook_secret")
_SHORTEST_PASSWORD = 12


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="RISKLINE_", env_ignore_empty=True, validate_default=True
    )

    home: Path = Path("~/.riskline")
    app_id: str | None = None
    private_key: SecretStr | None = None
    private_key_file: Path | None = None
    webhook_secret: SecretStr | None = None
    webhook_secret_file: Path | None = None
    dashboard_password: SecretStr | None = None  # the dashboard is closed without one
    dashboard_password_file: Path | None = None
    github_url: str = "https://github.com"
    github_api_url: str = ""
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    device: Literal["auto", "cpu", "cuda"] = "auto"
    models: Path | None = None  # a folder of trained weights, in place of the shipped ones
    base_model: str | None = None
    allowed_accounts: Annotated[frozenset[str], NoDecode] = frozenset()  # empty: any
    cache_quota_gb: float = Field(20, gt=0)  # for the mirrors and indexes in one home
    retention_days: int = Field(30, ge=1, le=36_500)
    github_timeout: float = Field(20, ge=1, le=600)  # seconds
    redelivery_seconds: int = Field(300, ge=1)  # between looks for missed deliveries

    @field_validator("allowed_accounts", mode="before")
    @classmethod
    def _logins(cls, given: object) -> object:
        return re.findall(r"[\w.-]+", given.lower()) if isinstance(given, str) else given

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @field_validator("github_url", "github_api_url")
    @classmethod
    def _web_address(cls, url: str) -> str:
        if url and (urlsplit(url).scheme not in ("http", "https") or not urlsplit(url).hostname):
            raise ValueError("must start with https:// and a host name")
        return url.rstrip("/")

    @field_validator("broker_url")
    @classmethod
    def _redis_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://")):
            raise ValueError("must start with redis:// or rediss://")
        return url

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.private_key = _secret("PRIVATE_KEY", self.private_key, self.private_key_file)
        self.webhook_secret = _secret(
            "WEBHOOK_SECRET", self.webhook_secret, self.webhook_secret_file
        )
        self.dashboard_password = _secret(
            "DASHBOARD_PASSWORD", self.dashboard_password, self.dashboard_password_file
        )
        if 0 < len(self.dashboard_password or "") < _SHORTEST_PASSWORD:
            raise SettingsError(
                f"RISKLINE_DASHBOARD_PASSWORD must have at least {_SHORTEST_PASSWORD} characters"
            )
        if self.needs_setup and os.path.exists(self.home / credentials.FOLDER):
            self._use_stored_credentials()
        # Follows the web address, so that an Enterprise App's JWT never goes to github.com.
        host = urlsplit(self.github_url).hostname or ""
        if not self.github_api_url:
            hosted = is_hosted(self.github_url)
            self.github_api_url = f"https://api.{host}" if hosted else f"{self.github_url}/api/v3"
        return self

    def _use_stored_credentials(self) -> None:
        self.app_id = credentials.read_credential(self.home, "app_id")
        self.private_key = SecretStr(credentials.read_credential(self.home, "private_key"))
        self.webhook_secret = SecretStr(credentials.read_credential(self.home, "webhook_secret"))
        if "github_url" not in self.model_fields_set:
            self.github_url = credentials.read_credential(self.home, "github_url")

    @property
    def needs_setup(self) -> bool:
        return not any(getattr(self, name) for name in _CREDENTIALS)

    @property
    def model_source(self) -> tuple[Path | None, str, str | None]:
        """What loading either model takes: its folder, the device and the base model."""
        return self.models, self.device, self.base_model

    @property
    def lease_seconds(self) -> float:
        """A worker silent for so long is taken for dead. Any write of its has ended by then."""
        return 3 * self.github_timeout

    def allows(self, account: str) -> bool:
        return not self.allowed_accounts or account.lower() in self.allowed_accounts

    def missing_credentials(self) -> list[str]:
        return [f"RISKLINE_{name.upper()}" for name in _CREDENTIALS if not getattr(self, name)]

    def folder(self, *parts: str) -> Path:
        """A folder under `home`, which only its owner may enter: it holds private code."""
        folder = self.home.joinpath(*parts)
        try:
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise SettingsError(f"RISKLINE_HOME cannot be used: {error}") from None
        return folder


def is_hosted(github_url: str) -> bool:
    """Whether GitHub runs it, as against an Enterprise Server."""
    host = urlsplit(github_url).hostname or ""
    return host == "github.com" or host.endswith(".ghe.com")


def _secret(name: str, value: SecretStr | None, file: Path | None) -> SecretStr | None:
    if file is None:
        return value
    if value:
        raise SettingsError(f"set RISKLINE_{name} or RISKLINE_{name}_FILE, not both")
    try:
        return SecretStr(file.expanduser().read_text("utf-8-sig").strip())
    except (OSError, UnicodeDecodeError) as error:
        raise SettingsError(f"cannot read RISKLINE_{name}_FILE: {error}") from None


def load_settings() -> Settings:
    try:
        return Settings()
    except ValidationError as error:
        problems = (f"RISKLINE_{str(e['loc'][0]).upper()}: {e['msg']}" for e in error.errors())
        raise SettingsError("; ".join(problems).replace("Value error, ", "")) from None
