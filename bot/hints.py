"""What a job is asked to look at. It reads everything else afresh."""

from dataclasses import dataclass
from enum import StrEnum


class Lane(StrEnum):
    """A queue with workers of its own, so that indexing never delays a review."""

    FAST = "fast"
    SLOW = "slow"

    @property
    def queue(self) -> str:
        return f"riskline-{self}"


class Kind(StrEnum):
    REVIEW = "review"
    TRIAGE = "triage"
    COMMAND = "command"
    RERUN = "rerun"
    MERGE_GROUP = "merge_group"
    REPORT = "report"  # that a review failed
    SYNC = "sync"  # an installation's repositories
    LEARN = "learn"
    CALIBRATE = "calibrate"
    POLL = "poll"  # reactions
    REDELIVER = "redeliver"
    UPKEEP = "upkeep"

    @property
    def lane(self) -> Lane:
        slow = (Kind.LEARN, Kind.CALIBRATE, Kind.POLL, Kind.REDELIVER, Kind.UPKEEP)
        return Lane.SLOW if self in slow else Lane.FAST


class Occasion(StrEnum):
    """The detail of a review or a triage, where it is not an ordinary one."""

    ASKED = "asked"  # by a command
    RERUN = "rerun"  # from the Checks tab
    EDITED = "edited"  # only its words or labels changed


@dataclass(frozen=True)
class Hint:
    """A field that does not apply to the kind is 0 or empty."""

    kind: Kind
    installation_id: int = 0
    repository_id: int = 0
    repository: str = ""
    number: int = 0  # of the pull request or issue
    detail: str = ""  # an occasion, a commit, a comment's place or a failure's cause

    @property
    def lock(self) -> str:
        """Jobs with the same lock take turns."""
        if self.number:
            return f"{self.repository_id}#{self.number}"
        return f"{self.kind} {self.repository_id or self.installation_id}"
