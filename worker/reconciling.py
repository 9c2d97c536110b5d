"""What has been said against what is now found, and where GitHub will take a comment. No I/O."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from bot.github.client import MARKER
from bot.github.objects import ChangedFile, Comment, InlineComment
from bot.store.tables import Flag, Standing
from ml.lines.results import Finding
from worker.fingerprints import are_alike, find, fingerprint

Sources = Mapping[str, Sequence[str]]  # the lines of each file

# It opens the comment, where no quoted text can stand.
_MARKER = re.compile(rf"{MARKER}finding ({'|'.join(Standing)}) (\w+) (\d\.\d+) ([0-9a-f.]+) -->")
_NOTICES = {Standing.GONE: "These lines have since changed", Standing.DISMISSED: "Dismissed"}
_FOLDED = re.compile(r"<details><summary>.*?</summary>\n\n(.*)\n\n</details>", re.DOTALL)


def _storable(path: str) -> str:
    """The same, unless it is not UTF-8."""
    return path.encode(errors="replace").decode()


def flag_for(finding: Finding) -> Flag:
    return Flag(
        path=_storable(finding.path),
        start_line=finding.start_line,
        end_line=finding.end_line,
        kind=finding.kind,
        probability=finding.probability,
        fingerprint=fingerprint(finding.code),
        standing=Standing.OPEN,
    )


def flag_in(comment: Comment) -> Flag | None:
    """A comment carries all that its flag needs, so a crash between the two loses nothing."""
    if not (marker := _MARKER.match(comment.body)):
        return None
    end = comment.line or comment.original_line or 0
    return Flag(
        comment_id=comment.id,
        path=comment.path,
        start_line=(comment.start_line if comment.line else comment.original_start_line) or end,
        end_line=end,
        standing=marker[1],
        kind=marker[2],
        probability=float(marker[3]),
        fingerprint=marker[4],
    )


def marked(flag: Flag, text: str) -> str:
    """A comment's whole body. What no longer stands is folded away."""
    if notice := _NOTICES.get(Standing(flag.standing)):
        text = f"<details><summary>{notice}</summary>\n\n{text}\n\n</details>"
    facts = f"{flag.standing} {flag.kind} {flag.probability:.4f} {flag.fingerprint}"
    return f"{MARKER}finding {facts} -->\n{text}"


def text_of(comment: Comment) -> str:
    text = comment.body.partition("\n")[2]
    return folded[1] if (folded := _FOLDED.fullmatch(text)) else text


def relocate(flag: Flag, sources: Sources) -> bool:
    """Move it to where its lines now stand, if they do. Only a file that is gone has a new name."""
    for path in [flag.path] if flag.path in sources else sources:
        if lines := find(flag.fingerprint, sources[path], flag.start_line):
            flag.path, flag.start_line, flag.end_line = _storable(path), lines[0], lines[-1]
            return True
    return False


def _is_same(flag: Flag, finding: Finding, sources: Sources) -> bool:
    in_file = flag.path == _storable(finding.path) or flag.path not in sources
    return in_file and are_alike(flag.fingerprint, fingerprint(finding.code))


def _overlaps(flag: Flag, finding: Finding) -> bool:
    in_file = (flag.path, flag.kind) == (finding.path, finding.kind)
    return in_file and flag.start_line <= finding.end_line and finding.start_line <= flag.end_line


def update_flags(flags: Iterable[Flag], findings: Sequence[Finding], sources: Sources) -> None:
    """A flag stands while its lines do, whatever they now score, or while it is found again."""
    for flag in flags:
        found = (f.inline and _is_same(flag, f, sources) for f in findings)
        stands = relocate(flag, sources) or any(found)
        if flag.standing != Standing.DISMISSED:
            flag.standing = Standing.OPEN if stands else Standing.GONE


def undismissed(
    findings: Iterable[Finding], flags: Sequence[Flag], sources: Sources
) -> list[Finding]:
    dismissed = [flag for flag in flags if flag.standing == Standing.DISMISSED]
    return [f for f in findings if not any(_is_same(flag, f, sources) for flag in dismissed)]


def unsaid(findings: Iterable[Finding], flags: Sequence[Flag], sources: Sources) -> list[Finding]:
    """The inline findings that no flag covers. Rewriting flagged lines earns no second comment."""
    return [
        f
        for f in findings
        if f.inline and not any(_is_same(flag, f, sources) or _overlaps(flag, f) for flag in flags)
    ]


def clipped(findings: Sequence[Finding], files: Iterable[ChangedFile]) -> list[Finding]:
    """Each cut to one of GitHub's own hunks: one stray line would fail the whole review.

    A finding outside them, or in a file with no patch, is left to the check's reading order.
    """
    wanted, hunks = {finding.path for finding in findings}, {}
    for file in files if wanted else ():  # pages are fetched as this goes, so it stops when it can
        hunks[file.filename] = file.hunks
        if wanted <= hunks.keys():
            break
    kept = []
    for finding in findings:
        parts = (
            range(max(hunk.start, finding.start_line), min(hunk.stop, finding.end_line + 1))
            for hunk in hunks.get(finding.path, [])
        )
        if lines := max(parts, key=len, default=None):
            kept.append(replace(finding, start_line=lines[0], end_line=lines[-1]))
    return kept


def inline_comment(finding: Finding, text: str) -> InlineComment:
    body = marked(flag_for(finding), text)
    comment = InlineComment(path=finding.path, body=body, line=finding.end_line)
    if finding.start_line < finding.end_line:
        comment.start_line, comment.start_side = finding.start_line, comment.side
    return comment
