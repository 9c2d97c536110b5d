"""What a riskline.yml may say. `make reference` turns this into its manual and its schema."""

from functools import lru_cache
from typing import Annotated, Any, TypeVar

from pathspec import GitIgnoreSpec
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

T = TypeVar("T")


@lru_cache(maxsize=1024)
def _compiled(patterns: tuple[str, ...]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(patterns)


def matches(path: str, *patterns: str) -> bool:
    """By gitignore's rules."""
    return bool(patterns) and _compiled(patterns).match_file(path)


def _from_percent(value: Any) -> Any:
    is_percent = isinstance(value, str) and value.endswith("%")
    return float(value[:-1]) / 100 if is_percent else value


def _checked_pattern(pattern: str) -> str:
    _compiled((pattern,))
    return pattern.removeprefix(".") if pattern.startswith("./") else pattern


Probability = Annotated[
    float,
    Field(ge=0, le=1),
    BeforeValidator(_from_percent),
    WithJsonSchema(
        {
            "type": ["number", "string"],
            "minimum": 0,
            "maximum": 1,
            "pattern": r"^(0?\.\d+|[01](\.0*)?|(100|\d?\d(\.\d+)?) ?%)$",
        }
    ),
]
Pattern = Annotated[str, AfterValidator(_checked_pattern)]
Many = Annotated[tuple[T, ...], BeforeValidator(lambda v: [v] if isinstance(v, str | dict) else v)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    def stated(self) -> dict[str, Any]:
        """What the file said, without the defaults."""
        return self.model_dump(mode="json", exclude_unset=True)


class Skip(Section):
    authors: Many[str] = ()
    """Logins whose pull requests are skipped."""
    labels: Many[str] = ()
    """Labels that have a pull request skipped."""
    titles: Many[str] = ()
    """Text that has a pull request skipped if its title holds it, in any case."""
    base_branches: Many[str] = ()
    """Base branches to skip, as in `release/*`."""


class PathRule(Section):
    match: Pattern
    threshold: Probability


class ReviewConfig(Section):
    enabled: bool = True
    """Review pull requests."""
    threshold: Probability = 0.1  # as on the card of the shipped line model
    """The least probability for an inline comment."""
    max_comments: int = Field(3, ge=0, le=25)
    """Inline comments for the whole pull request, not for each push. 0 to 25."""
    fail_above: Probability | None = None
    """Fail the check if a finding in product code is likelier than this."""
    drafts: bool = False
    """Review drafts too."""
    annotations: bool = False
    """Also show the reading order in the diff, outside `max_comments`."""
    skip: Skip = Skip()
    paths: Many[PathRule] = ()
    """Thresholds by path, as in `[{match: "billing/**", threshold: 0.05}]`. The last match wins."""

    def threshold_for(self, path: str) -> float:
        rules = (rule for rule in reversed(self.paths) if matches(path, rule.match))
        return next((rule.threshold for rule in rules), self.threshold)


class TriageConfig(Section):
    enabled: bool = True
    """Suggest files for new issues."""
    threshold: Probability = 0.85  # as on the card of the shipped issue model
    """The least probability that one of the listed files is right."""
    max_files: int = Field(3, ge=1, le=10)
    """Files in a comment. 1 to 10."""
    only_labels: Many[str] = ()
    """Answer an issue only once it has one of these labels."""
    skip_labels: Many[str] = ("security",)
    """Leave issues with these labels alone, and delete a comment already made."""
    labels: dict[Pattern, str] = {}
    """Labels to add when the first file matches, as in `{"billing/**": billing}`."""


class RepoConfig(Section):
    shadow: bool = False
    """Score and store, but post nothing."""
    review: ReviewConfig = ReviewConfig()
    triage: TriageConfig = TriageConfig()
    ignore: Many[Pattern] = ()
    """Paths that are neither scored nor suggested, in gitignore's syntax."""

    def ignores(self, path: str) -> bool:
        return matches(path, *self.ignore)
