"""Other people's text stays text, as judged by a CommonMark parser."""

import random
import re

import numpy as np
from markdown_it import MarkdownIt

from bot.config_layers import Layer
from bot.repo_config import RepoConfig
from ml.issues.earlier import FixedIssue
from ml.issues.results import RankedFile, Symbol
from ml.lines.results import FileScores, Finding, Result, Skipped
from ml.reasons import Code, CommitLink
from tests.support.shop import LOUD
from worker import messages
from worker.configuration import Configuration
from worker.markdown import Links, block
from worker.triage import triage_comment

LINKS = Links("https://git.test/a/b")
PIECES = [
    *"`\\*_[]()<>|!&#~ \t\n\r\x1b\x00\u202e\u2028",
    *("``", "```", "\n\n", "](", "@EVIL", "closes #EVIL", "<EVIL>", "<!-- riskline:EVIL -->"),
]


def assert_inert(markdown):
    """All that is hostile here says EVIL, and may stand only in code or in a link of ours."""
    assert not re.search("[\x00\x1b\r\u202e\u2028]", markdown)
    for token in MarkdownIt().enable("table").parse(markdown):
        for part in token.children or [token]:
            assert part.type in ("code_inline", "fence") or "EVIL" not in part.content, markdown
            assert part.type != "image"
            assert part.attrs.get("href", LINKS.repository).startswith(LINKS.repository)


def review_of(texts):
    reason = ("It changes ", Code(texts[0]), ", as did ", CommitLink("a" * 40, texts[1]), ".")
    finding = Finding(texts[2], 1, 2, 0.3, True, [reason], reason, [], correction=texts[3])
    scores = [FileScores(texts[2], np.array([1]), np.array([0.3]), np.array([5]))]
    return Result("a", "b", [finding], [Skipped(texts[3], "binary file")], scores, True)


def test_no_text_escapes_from_any_message():
    rng = random.Random(0)
    for _ in range(300):
        texts = ["".join(rng.choices(PIECES, k=rng.choice([0, 2, 6, 150]))) for _ in range(4)]
        result, config = review_of(texts), RepoConfig()
        [finding], own = result.findings, Layer(".github/riskline.yml", problem=texts[0])
        notes = messages.settings_notes(Configuration(config, own, unread=(texts[1],)))
        files = [RankedFile(texts[0], 0.8, [Symbol(texts[1], 1)], finding.reasons)]

        assert_inert(messages.finding_comment(finding, LINKS) + messages.suggested_change(finding))
        assert_inert(messages.review_check(result, config.review, LINKS, notes).summary)
        assert_inert(triage_comment(files, True, [FixedIssue(1, texts[2], "", ())], "a", LINKS))
        assert_inert(block(texts))


def test_a_summary_that_is_too_long_is_cut_between_entries_and_keeps_its_notes():
    for padding in range(0, 3000, 500):
        result = review_of(["@EVIL " * 50, "@EVIL " * 50, "é" * (9000 + padding), ""])
        result.findings.append(result.findings[0])

        check = messages.review_check(result, RepoConfig().review, LINKS, ["Settings: ours."])

        assert (len(check.summary.encode()) <= 65_535, check.summary[-15:]) == (
            True,
            "Settings: ours.",
        )
        assert_inert(check.summary)


def test_a_commit_title_stays_text_all_the_way(shop, hosted, worker, configure):
    title = "Fix `x` for @EVIL, closes #1 <img src=x> \x1b[31m"
    shop.edit(title, "shop/retry.py", "min(attempt, 32)", "min(attempt, 31)")
    configure(LOUD)
    pull = hosted.open_pull(shop.edit("Again", "shop/retry.py", "31)", "30)"))

    worker.handle(pull)

    body = pull.review_comments[0]["body"].partition("\n")[2]
    assert "`` Fix `x` for @EVIL, closes #1 <img src=x> \ufffd[31m ``" in body
    assert not re.search("[@#<\x1b]", re.sub(r"(`+).+?\1", "", body))
