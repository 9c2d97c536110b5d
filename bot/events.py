"""Webhook payloads, reduced to hints of what to look at."""

import hashlib
import hmac
import re
from typing import Annotated, Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field

from bot.github.objects import FULL_NAME, SHA
from bot.hints import Hint, Kind, Occasion

_Id = Annotated[int, Field(gt=0, lt=2**63)]

_WORK = {
    (event, action): (kind, occasion)
    for event, actions, kind, occasion in [
        ("pull_request", "opened reopened synchronize ready_for_review closed", Kind.REVIEW, ""),
        ("pull_request", "edited unlabeled", Kind.REVIEW, Occasion.EDITED),
        ("issues", "opened", Kind.TRIAGE, ""),
        ("issues", "edited labeled unlabeled", Kind.TRIAGE, Occasion.EDITED),
        ("issues", "closed", Kind.LEARN, ""),
        ("push", "", Kind.LEARN, ""),
        ("issue_comment", "created", Kind.COMMAND, ""),
        ("pull_request_review_comment", "created", Kind.COMMAND, ""),
        ("check_run", "rerequested", Kind.RERUN, ""),
        ("check_suite", "rerequested", Kind.RERUN, ""),
        ("merge_group", "checks_requested", Kind.MERGE_GROUP, ""),
        ("installation", "created deleted suspend unsuspend", Kind.SYNC, ""),
        ("installation_repositories", "added removed", Kind.SYNC, ""),
        ("repository", "renamed transferred archived unarchived deleted", Kind.SYNC, ""),
    ]
    for action in actions.split(" ")
}
_MAY_BE_COMMAND = re.compile(r"^ {0,3}/riskline\b", re.IGNORECASE | re.MULTILINE)


def _under(key: str, *parents: str) -> AliasChoices:
    return AliasChoices(*(AliasPath(parent, key) for parent in parents))


class _Event(BaseModel):
    action: Any = ""


class _Repository(BaseModel):
    id: _Id
    full_name: str = Field(pattern=FULL_NAME)
    default_branch: str = ""


class _Comment(BaseModel):
    id: _Id
    body: str = ""


class _Payload(BaseModel):
    # Absent unless the webhook is an App's.
    installation_id: _Id | None = Field(None, validation_alias=_under("id", "installation"))
    repository: _Repository | None = None
    changes: dict[str, Any] | None = None
    ref: str = ""
    comment: _Comment | None = None
    sender_type: str = Field("", validation_alias=_under("type", "sender"))
    number: _Id | None = Field(None, validation_alias=_under("number", "pull_request", "issue"))
    head: str | None = Field(
        None,
        pattern=SHA,
        validation_alias=_under("head_sha", "check_run", "check_suite", "merge_group"),
    )


def signature_of(body: bytes, secret: str) -> str:
    return "sha256=" + hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()


def is_signed(body: bytes, signature: str, secret: str) -> bool:
    return hmac.compare_digest(signature_of(body, secret).encode(), signature.encode())


def read_event(name: str, body: bytes) -> list[Hint]:
    """Nothing for an event that needs no work. Raises ValueError for a malformed one."""
    action = str(_Event.model_validate_json(body).action)
    if (name, action) not in _WORK:
        return []
    (kind, detail), payload = _WORK[name, action], _Payload.model_validate_json(body)
    installation_id, changes = payload.installation_id, payload.changes or {}
    if kind is Kind.SYNC:
        return [Hint(kind, installation_id)] if installation_id else []
    repository = _required(payload.repository)
    if not installation_id:
        return []
    where = (installation_id, repository.id, repository.full_name)

    match kind:
        case Kind.LEARN if name == "push":
            if payload.ref != f"refs/heads/{repository.default_branch}":
                return []
            # A sync has the owner's settings read again.
            is_owners = repository.full_name.endswith("/.github")
            return [Hint(kind, *where)] + [Hint(Kind.SYNC, installation_id)] * is_owners
        case Kind.LEARN:
            return [Hint(kind, *where)]
        case Kind.RERUN | Kind.MERGE_GROUP:
            return [Hint(kind, *where, detail=_required(payload.head))]
        case Kind.COMMAND:
            comment = _required(payload.comment)
            if payload.sender_type == "Bot" or not _MAY_BE_COMMAND.search(comment.body):
                return []
            detail = f"{'issues' if name == 'issue_comment' else 'pulls'}/{comment.id}"
        case Kind.REVIEW if "base" in changes:
            detail = ""
        case Kind.REVIEW if action == "edited" and "title" not in changes:
            return []
    return [Hint(kind, *where, _required(payload.number), detail)]


def _required(value: Any) -> Any:
    if value is None:
        raise ValueError("an event without its subject")
    return value
