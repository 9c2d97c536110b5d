"""Failures of the service. Their messages are shown as they are, and hold no secret."""

from typing import Any


class ServiceError(Exception):
    pass


class SettingsError(ServiceError):
    """The operator's settings are wrong, or a service that they name cannot be used."""


class ConfigError(ServiceError):
    """A repository's riskline.yml is invalid."""

    def __init__(self, message: str, legible: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.legible = legible or {}  # the keys that could be read all the same


class RefusedError(ServiceError):
    """GitHub said no, and would say so again."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class GoneError(ServiceError):
    """A job's subject is out of our reach by someone's choice, so there is nothing to do."""


class UnavailableError(ServiceError):
    """It may work later. If this was a write, it may also have gone through."""


class RateLimitedError(UnavailableError):
    def __init__(self, seconds: float) -> None:
        super().__init__(f"GitHub's rate limit: waiting {seconds:.0f} s")
        self.seconds = seconds
