"""Which findings still need a comment, and where GitHub will take one. No I/O happens here."""

import hashlib
import re
from collections.abc import Iterable, Sequence

from bot.github.objects import ChangedFile, Comment, InlineComment
from ml.lines.results import Finding
from worker.markdown import Links
from worker.messages import finding_comment

# It opens the comment, where no quoted text can stand.
_MARKER = re.compile(r"<!-- riskline:finding ([0-9a-f ]*) -->")


def _fingerprints(finding: Finding) -> set[str]:
    """One for each line, by its text alone, so that they outlast a rebase, a move and a rename."""
    texts = {"".join(line.split()) for line in finding.code}
    # A line like `else:` or `return` says nothing about which finding this is.
    telling = {text for text in texts if len(text) >= 20} or {"".join(sorted(texts))}
    return {hashlib.sha256(text.encode()).hexdigest()[:8] for text in telling}


def _covers(comment: Comment, fingerprints: str, finding: Finding) -> bool:
    if not _fingerprints(finding).isdisjoint(fingerprints.split()):
        return True
    if comment.path != finding.path or comment.line is None:
        return False
    first = comment.start_line or comment.line
    return first <= finding.end_line and finding.start_line <= comment.line


def unsaid(
    findings: Iterable[Finding], posted: Iterable[Comment], max_comments: int
) -> list[Finding]:
    """The inline findings that no comment of ours covers, within the pull request's one budget."""
    ours = [(comment, found[1]) for comment in posted if (found := _MARKER.match(comment.body))]
    new = [f for f in findings if f.inline and not any(_covers(*comment, f) for comment in ours)]
    return new[: max(max_comments - len(ours), 0)]


def anchored(
    findings: Sequence[Finding], files: Iterable[ChangedFile], links: Links
) -> list[InlineComment]:
    """Comments clipped to GitHub's own hunks: one stray line would fail the whole review.

    A finding outside them, or in a file with no patch, is left to the check's reading order.
    """
    wanted, hunks = {finding.path for finding in findings}, {}
    for file in files:  # pages are fetched as this goes, so it stops as soon as it can
        hunks[file.filename] = file.hunks
        if wanted <= hunks.keys():
            break
    comments = []
    for finding in findings:
        clipped = (
            range(max(hunk.start, finding.start_line), min(hunk.stop, finding.end_line + 1))
            for hunk in hunks.get(finding.path, [])
        )
        if lines := max(clipped, key=len, default=None):
            marker = f"<!-- riskline:finding {' '.join(sorted(_fingerprints(finding)))} -->"
            body = f"{marker}\n{finding_comment(finding, links)}"
            comment = InlineComment(path=finding.path, body=body, line=lines[-1])
            if len(lines) > 1:
                comment.start_line, comment.start_side = lines[0], comment.side
            comments.append(comment)
    return comments
