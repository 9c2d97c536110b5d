"""Webhook payloads, reduced to a hint of what to look at. A job reads the rest afresh."""

import hashlib
import hmac
from typing import Annotated, Any

from pydantic import BaseModel, Field

from bot.hints import Hint, Kind

FULL_NAME = r"^[\w.-]{1,100}/[\w.-]{1,100}$"

_Id = Annotated[int, Field(gt=0, lt=2**63)]
_REVIEWED_ACTIONS = {"opened", "reopened", "synchronize", "ready_for_review"}


class _Installation(BaseModel):
    id: _Id


class _Repository(BaseModel):
    id: _Id
    full_name: str = Field(pattern=FULL_NAME)


class _Numbered(BaseModel):
    number: _Id


class _Event(BaseModel):
    action: str = ""
    changes: dict[str, Any] | None = None


class _Subject(BaseModel):
    installation: _Installation | None = None  # absent unless the webhook is an App's
    repository: _Repository
    pull_request: _Numbered | None = None
    issue: _Numbered | None = None


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    expected = "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode())


def read_event(name: str, payload: bytes) -> Hint | None:
    """None for an event that needs no work. Raises ValueError for a malformed one."""
    event = _Event.model_validate_json(payload)
    retargeted = event.action == "edited" and "base" in (event.changes or {})
    if name == "pull_request" and (event.action in _REVIEWED_ACTIONS or retargeted):
        job = Kind.REVIEW
    elif name == "issues" and event.action == "opened":
        job = Kind.TRIAGE
    else:
        return None
    subject = _Subject.model_validate_json(payload)
    numbered = subject.pull_request if job is Kind.REVIEW else subject.issue
    if numbered is None:
        raise ValueError(f"a {name} event without its subject")
    if subject.installation is None:
        return None
    repository = subject.repository
    return Hint(job, subject.installation.id, repository.id, repository.full_name, numbered.number)
