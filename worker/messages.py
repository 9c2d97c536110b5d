"""All that Riskline writes on GitHub."""

from collections.abc import Sequence

from bot.github.objects import Annotation, Check
from ml.issues.results import RankedFile
from ml.lines.results import Finding, Result
from ml.reasons import counted, odds, plain
from ml.text import printable
from worker.configuration import Configuration
from worker.markdown import Links, code

TRIAGE_MARKER = "<!-- riskline:triage -->"

_SKIPPED_SHOWN = 30
_MAX_SUMMARY_BYTES = 65_535
_MAX_ANNOTATIONS = 50  # in one request


def finding_comment(finding: Finding, links: Links) -> str:
    reasons = "\n".join(f"- {links.sentence(reason)}" for reason in finding.reasons)
    return (
        f"**Worth a second look** · {odds(finding.probability)} changes like this needed a fix "
        f"within a year\n\n{reasons}\n\n{links.sentence(finding.advice)}"
    )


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


def review_check(result: Result, head: str, configuration: Configuration, links: Links) -> Check:
    config, findings = configuration.values.review, result.findings
    sections = reading_order(result, head, links)
    source = (
        f"{code(configuration.path)} on the default branch"
        if configuration.path
        else "the defaults"
    )
    sections.append(f"Settings: {source}.")

    scored = f"{counted(result.lines_scored, 'added line')} scored"
    marked = sum(finding.inline for finding in findings)
    title = f"{counted(marked, 'place')} worth a second look" if marked else "Nothing stands out"
    fails = any(finding.fails(config.fail_above) for finding in findings)
    return Check(
        conclusion="failure" if fails else "success" if findings else "neutral",
        title=f"{title}; {scored}" if findings else "No added code to score",
        summary="\n\n".join(sections).encode()[:_MAX_SUMMARY_BYTES].decode(errors="ignore"),
        annotations=[_annotation(f) for f in findings[:_MAX_ANNOTATIONS] if config.annotations],
    )


def _reading_entry(finding: Finding, head: str, links: Links) -> str:
    place = links.to_lines(finding.place, head, finding.path, finding.start_line, finding.end_line)
    return f"{place} · {odds(finding.probability)} · {links.sentence(finding.reasons[0])}"


def _annotation(finding: Finding) -> Annotation:
    return Annotation(
        path=printable(finding.path),
        start_line=finding.start_line,
        end_line=finding.end_line,
        message="\n".join(
            printable(plain(reason)) for reason in [*finding.reasons, finding.advice]
        ),
    )


def not_reviewed_check(why: str, details: str = "") -> Check:
    """Neutral or skipped, so that it neither blocks a merge nor passes for a clean review."""
    lines = "".join(f"\n- {code(line)}" for line in details.splitlines()[:20])
    return Check(
        conclusion="neutral" if details else "skipped",
        title=f"Not reviewed: {why}",
        summary=f"Riskline did not review this pull request: {why}.\n{lines}",
    )


def triage_comment(files: Sequence[RankedFile], commit: str, links: Links) -> str:
    entries = []
    for number, file in enumerate(files, 1):
        link = links.to_lines(file.path, commit, file.path)
        entries.append(f"{number}. {link} · {min(max(file.probability, 0.01), 0.99):.0%}")
        entries += [f"   - {links.sentence(reason)}" for reason in file.reasons]
        if symbols := [links.to_lines(s.name, commit, file.path, s.line) for s in file.symbols]:
            entries.append(f"   - Start at {', '.join(symbols)}.")
    return "\n".join(
        [
            TRIAGE_MARKER,
            "**Where to start looking**\n",
            *entries,
            f"\n<sub>Riskline's estimate from the report, the code at {commit[:7]} and its history."
            " Each figure is the chance that the fix lies in that file.</sub>",
        ]
    )
