"""What one check finds."""

from dataclasses import dataclass
from enum import StrEnum


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"
    SKIPPED = "skipped"


@dataclass(frozen=True)
class Diagnosis:
    health: Health
    finding: str
    remedy: str = ""


def fine(finding: str) -> Diagnosis:
    return Diagnosis(Health.OK, finding)


def doubtful(finding: str, remedy: str) -> Diagnosis:
    return Diagnosis(Health.WARNING, finding, remedy)


def broken(finding: str, remedy: str) -> Diagnosis:
    return Diagnosis(Health.FAILED, finding, remedy)


def skipped(why: str) -> Diagnosis:
    return Diagnosis(Health.SKIPPED, why)
