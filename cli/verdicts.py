"""How much each finding matters to a build, and its wording for tools that take plain text."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

from ml.lines.results import Finding, Result
from ml.reasons import odds, plain


class Rule(NamedTuple):
    title: str
    meaning: str


RULES = {  # by a finding's kind
    "risk": Rule("Lines to look at", "Lines like these are more often changed by a later fix."),
    "slip": Rule("Possible slip", "The line may hold a small mistake of a known kind."),
}


class Level(Enum):
    LISTED = auto()  # in the reading order
    MARKED = auto()  # the App would comment on it
    FAILING = auto()  # above the gate


@dataclass(frozen=True)
class Verdict:
    finding: Finding
    level: Level

    @property
    def sentences(self) -> list[str]:
        finding = self.finding
        chance = f"{odds(finding.probability).capitalize()} like this needed a fix within a year."
        # A slip's probability rests on an assumed prior, so it is not given as odds.
        return [
            "Possible slip." if finding.kind == "slip" else chance,
            *map(plain, [*finding.reasons, finding.advice]),
        ]


def judge(result: Result, fail_above: float | None) -> list[Verdict]:
    def level(finding: Finding) -> Level:
        if finding.fails(fail_above):
            return Level.FAILING
        return Level.MARKED if finding.inline else Level.LISTED

    return [Verdict(finding, level(finding)) for finding in result.findings]
