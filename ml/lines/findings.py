"""Choosing which ranges to list and which to comment on, and explaining those."""

from dataclasses import replace

from ml.history.features import HistoryView
from ml.history.fixes import sounds_like_fix
from ml.lines.change import Change, squeezed
from ml.lines.explanations import explain
from ml.lines.precedents import Place
from ml.lines.results import Finding, Rules
from ml.lines.scoring import Range
from ml.paths import Purpose, purpose_of
from ml.slips.explanations import explain_slip
from ml.syntax.source import parse

_NEAR = 5  # lines; a second comment as close as this would only say the same again


def choose_findings(
    ranges: list[Range], rules: Rules, change: Change | None, view: HistoryView | None
) -> list[Finding]:
    """Likeliest first. Tests and examples are listed only when alone, and never inline.

    A comment needs a specific reason. Slips have the first claim on the comments allowed.
    """
    ranges = [r for r in ranges if not (change and _is_deliberate(r, change))]
    product = [r for r in ranges if purpose_of(r.subject.file.name) is Purpose.PRODUCT]
    findings: list[Finding] = []
    eligible: list[Range] = []
    comments = risks = slips = 0
    for candidate in sorted(product or ranges, key=lambda r: (not r.suspect, -r.probability)):
        suspect = candidate.suspect
        wanted = comments < rules.max_comments and (
            candidate.probability >= rules.threshold(candidate.subject.file.name)
        )
        is_listed = (slips if suspect else risks) < rules.listed
        if not is_listed and not wanted:
            continue
        may_speak = (
            bool(product)
            and (suspect.is_sure if suspect else candidate.may_have_precedent)
            and not any(_adjoin(candidate, other) for other in eligible)
        )
        if not is_listed and not may_speak:
            continue
        finding = _finding(candidate, change, view)
        may_speak &= finding.eligible
        if may_speak:
            eligible.append(candidate)
        if is_listed or may_speak:
            findings.append(replace(finding, eligible=may_speak, inline=may_speak and wanted))
            comments += may_speak and wanted
            risks, slips = risks + (not suspect), slips + bool(suspect)
    return sorted(findings, key=lambda finding: -finding.probability)


def _is_deliberate(candidate: Range, change: Change) -> bool:
    """A slip that a fix makes on purpose: correcting it would only undo the fix."""
    if candidate.suspect is None or not sounds_like_fix(change.title):
        return False
    return squeezed(candidate.suspect.corrected.encode()) in change.removed_lines


def _adjoin(one: Range, other: Range) -> bool:
    gap = max(one.lines.start, other.lines.start) - min(one.lines.stop, other.lines.stop)
    return one.subject is other.subject and gap <= _NEAR


def _finding(candidate: Range, change: Change | None, view: HistoryView | None) -> Finding:
    subject, lines, suspect = candidate.subject, candidate.lines, candidate.suspect
    source = parse(subject.file.name, subject.content)
    assert source is not None
    if suspect:
        (reasons, advice), is_specific = explain_slip(source, suspect.site, suspect.option), True
    else:
        function = source.function_by_line[candidate.peak]
        place = Place(subject.file, source, lines, function, change, view)
        reasons, advice, is_specific = explain(place)
    code = source.content.split(b"\n")[lines.start : lines.stop]
    return Finding(
        path=subject.file.name,
        start_line=lines.start + 1,
        end_line=lines.stop,
        probability=candidate.probability,
        inline=False,
        reasons=reasons,
        advice=advice,
        code=[line.decode(errors="replace").rstrip() for line in code],
        kind="slip" if suspect else "risk",
        eligible=is_specific,
        correction=suspect.corrected if suspect and suspect.is_certain else None,
    )
