"""From described files to findings: score, merge into ranges, choose and explain."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ml.git.diffs import FileDiff
from ml.lines.explanations import Past, Place, explain
from ml.lines.ranges import Calibration, merge_lines
from ml.lines.results import FileScores, Finding, Rules
from ml.lines.rows import Rows
from ml.lines.scorer import LineScorer
from ml.paths import Purpose, purpose_of
from ml.syntax.source import parse

_ROWS_AT_ONCE = 30_000  # bounds the memory of a large scan


@dataclass(frozen=True, eq=False)
class Subject:
    """A file to score."""

    file: FileDiff  # against the commit that the history ends at
    content: bytes
    is_review: bool


class Range(NamedTuple):
    subject: Subject
    lines: range  # from 0
    peak: int  # the riskiest of them
    probability: float


def score_files(
    described: Iterable[tuple[Subject, Rows]], scorer: LineScorer, calibration: Calibration
) -> tuple[list[FileScores], list[Range]]:
    files, ranges = [], []
    for chunk in _chunks(described):
        all_logits = scorer.logits([rows for _, rows in chunk])
        for (subject, rows), logits in zip(chunk, all_logits, strict=True):
            lines, scores = rows.lines[rows.scored], calibration.line_scores(logits[rows.scored])
            files.append(FileScores(subject.file.name, lines + 1, scores))
            parts = list(merge_lines(lines, rows.groups[rows.scored], scores))
            probabilities = calibration.range_probabilities(scores, parts).tolist()
            for part, probability in zip(parts, probabilities, strict=True):
                own = lines[part].tolist()
                peak = own[scores[part].argmax()]
                ranges.append(Range(subject, range(own[0], own[-1] + 1), peak, probability))
    return files, ranges


def _chunks(described: Iterable[tuple[Subject, Rows]]) -> Iterator[list[tuple[Subject, Rows]]]:
    chunk, size = [], 0
    for subject, rows in described:
        if rows.scored.any():
            chunk.append((subject, rows))
            size += len(rows.texts)
        if size >= _ROWS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def choose_findings(
    ranges: list[Range], rules: Rules, past_of: Callable[[Subject], Past | None]
) -> list[Finding]:
    """Riskiest first. Tests and examples are listed only when alone, and never inline."""
    product = [r for r in ranges if purpose_of(r.subject.file.name) is Purpose.PRODUCT]
    findings: list[Finding] = []
    commented: list[Range] = []
    for candidate in sorted(product or ranges, key=lambda r: -r.probability):
        inline = (
            bool(product)
            and len(commented) < rules.max_comments
            and candidate.probability >= rules.threshold(candidate.subject.file.name)
            and not any(_adjoin(candidate, other) for other in commented)
        )
        if inline:
            commented.append(candidate)
        if inline or len(findings) < rules.listed:
            findings.append(_finding(candidate, inline, past_of(candidate.subject)))
    return findings


def _adjoin(one: Range, other: Range) -> bool:
    """A second comment on the lines next to the first would only say the same again."""
    gap = max(one.lines.start, other.lines.start) - min(one.lines.stop, other.lines.stop)
    return one.subject is other.subject and gap <= 5


def _finding(candidate: Range, inline: bool, past: Past | None) -> Finding:
    subject, lines = candidate.subject, candidate.lines
    source = parse(subject.file.name, subject.content)
    assert source is not None
    hunks = (hunk for hunk in subject.file.hunks if hunk.new_start <= lines.start < hunk.new_end)
    hunk = next(hunks) if subject.is_review else None
    reasons, advice = explain(
        Place(source, lines, source.function_by_line[candidate.peak], hunk, past)
    )
    code = source.content.split(b"\n")[lines.start : lines.stop]
    return Finding(
        path=subject.file.name,
        start_line=lines.start + 1,
        end_line=lines.stop,
        probability=candidate.probability,
        inline=inline,
        reasons=reasons,
        advice=advice,
        code=[line.decode(errors="replace").rstrip() for line in code],
    )
