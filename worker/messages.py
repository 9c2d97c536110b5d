"""What Riskline says of a pull request."""

from collections.abc import Sequence

from bot.github.objects import Annotation, Check
from bot.repo_config import ReviewConfig
from ml.lines.results import Finding, Result
from ml.reasons import counted, odds, plain
from ml.text import printable
from worker.configuration import Configuration
from worker.markdown import Links, block, code

NOT_REVIEWED = "Not reviewed"

_SKIPPED_SHOWN = 30
_MAX_SUMMARY_BYTES = 65_535
_MAX_ANNOTATIONS = 50  # in one request


def finding_comment(finding: Finding, links: Links, fix_rate: float | None = None) -> str:
    heading = "**Possible slip**"
    if finding.kind == "risk":
        typical = f" (typical here: {odds(fix_rate)})" if fix_rate else ""
        heading = (
            f"**Worth a second look** · {odds(finding.probability)} changes like this needed a fix "
            f"within a year{typical}"
        )
    return f"{heading}\n\n{explanation(finding, links)}"


def explanation(finding: Finding, links: Links) -> str:
    reasons = "\n".join(f"- {links.sentence(reason)}" for reason in finding.reasons)
    return f"{reasons}\n\n{links.sentence(finding.advice)}"


def suggested_change(finding: Finding) -> str:
    """Nothing unless the line can be shown exactly: one click commits it."""
    line = finding.correction
    exact = line and line.replace("\t", "").isprintable() and "\ufffd" not in line
    return f"\n\n{block([line], 'suggestion')}" if line and exact and len(line) < 2000 else ""


def review_body(comments: int, result: Result) -> str:
    return (
        f"Riskline read {counted(result.lines_scored, 'added line')} of code and marked "
        f"{counted(comments, 'place')} for a second look. A mark is an estimate of risk, not a "
        "defect found. The Riskline check has the full reading order."
    )


def reading_order(result: Result, head: str, links: Links) -> list[str]:
    """Paragraphs: the findings, and what was not scored."""
    findings, sections = result.findings, []
    if findings:
        listed = (f"{n}. {_reading_entry(f, head, links)}" for n, f in enumerate(findings, 1))
        heading = "Read in this order. The odds are that a fix changes those lines within a year."
        sections += [heading, "\n".join(listed)]
    if findings and not result.has_history:
        sections.append("No history was available, so the scores rest on the code alone.")
    if skipped := result.skipped:
        lines = [f"- {code(file.path)}: {file.reason}" for file in skipped[:_SKIPPED_SHOWN]]
        lines += [f"- and {len(skipped) - _SKIPPED_SHOWN:,} more"] * (len(skipped) > _SKIPPED_SHOWN)
        sections += ["Not scored:", "\n".join(lines)]
    return sections


def review_check(result: Result, config: ReviewConfig, links: Links, notes: Sequence[str]) -> Check:
    findings = result.findings
    scored = f"{counted(result.lines_scored, 'added line')} scored"
    marked = sum(finding.inline for finding in findings)
    title = f"{counted(marked, 'place')} worth a second look" if marked else "Nothing stands out"
    fails = any(finding.fails(config.fail_above) for finding in findings)
    return Check(
        conclusion="failure" if fails else "success" if result.lines_scored else "neutral",
        title=f"{title}; {scored}" if result.lines_scored else "No added code to score",
        summary=_summary(reading_order(result, result.head or "HEAD", links), notes),
        annotations=[_annotation(f) for f in findings[:_MAX_ANNOTATIONS] if config.annotations],
    )


def not_reviewed_check(conclusion: str, why: str, notes: Sequence[str]) -> Check:
    """Neutral or skipped, so that it neither blocks a merge nor passes for a clean review."""
    opening = f"Riskline did not review this pull request: {why}."
    return Check(
        conclusion=conclusion, title=f"{NOT_REVIEWED}: {why}", summary=_summary([opening], notes)
    )


def _summary(paragraphs: Sequence[str], notes: Sequence[str]) -> str:
    """Cut between lines, as a cut within one could leave quoted text unquoted. The notes stay."""
    ending = "".join(f"\n\n{note}" for note in notes)
    room, text = _MAX_SUMMARY_BYTES - len(ending.encode()), "\n\n".join(paragraphs).encode()
    return (text if len(text) <= room else text[:room].rpartition(b"\n")[0]).decode() + ending


def settings_notes(configuration: Configuration) -> list[str]:
    """Paragraphs: which settings were used, and what is wrong with them."""
    own, owners = configuration.own, configuration.owners
    sources = [f"{code(own.path)} on the default branch"] if own.path else []
    sources += ["those in the owner's `.github` repository"] * bool(owners.path)
    notes = [f"Settings: {', over '.join(sources) or 'the defaults'}."]
    # The owner's repository may be private, so nothing of its file is quoted.
    for layer, name, details in (
        (own, "This repository's", listed_problems(own.problem)),
        (owners, "The owner's", "`riskline config check` names the mistake."),
    ):
        if layer.problem:
            meanwhile = (
                "no comments are posted"
                if layer.valid is None
                else "the last valid ones hold, except where the new ones are quieter"
            )
            notes += [f"**{name} settings are invalid.** Until mended, {meanwhile}.", details]
    return notes + [
        f"{code(path)} is not read. Settings belong in one regular file, `.github/riskline.yml`."
        for path in configuration.unread[:3]
    ]


def listed_problems(problem: str) -> str:
    return "\n".join(f"- {code(line[:300])}" for line in problem.split("\n")[:10])


def _reading_entry(finding: Finding, head: str, links: Links) -> str:
    place = links.to_lines(finding.place, head, finding.path, finding.start_line, finding.end_line)
    weight = odds(finding.probability) if finding.kind == "risk" else "possible slip"
    return f"{place} · {weight} · {links.sentence(finding.reasons[0])}"


def _annotation(finding: Finding) -> Annotation:
    return Annotation(
        path=printable(finding.path),
        start_line=finding.start_line,
        end_line=finding.end_line,
        message="\n".join(
            printable(plain(reason))[:1000] for reason in [*finding.reasons, finding.advice]
        ),
    )
