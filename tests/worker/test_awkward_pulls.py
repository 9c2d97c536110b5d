"""Pull requests that have broken other bots."""

import os
from urllib.parse import quote

from bot.store.tables import Review
from tests.support.shop import CART, CART_PATH, INVOICE, LOUD, NEW_DELAY_LINES, OTHERS


def summary(hosted):
    return hosted.check_runs[-1]["output"]["summary"]


def scored(worker):
    """Each scored line's text, by path and number."""
    files = worker.rows(Review)[-1].files
    return {
        (f["path"], n): text for f in files for n, score, text in f["lines"] if score is not None
    }


def test_lines_are_counted_by_lf_alone(shop, hosted, worker, configure):
    shop.edit(
        "Mark pages", "shop/retry.py", "MAX_DELAY = 60", "MAX_DELAY = 60  # a\x0cb\u2028c\r#d"
    )
    configure(LOUD)
    content = (shop.path / "shop/retry.py").read_bytes()
    rewritten = content.replace(b"min(attempt, 32)", b"min(attempt, 16)")
    pull = hosted.open_pull(shop.commit("Cap sooner", {"shop/retry.py": rewritten}))

    worker.handle(pull)

    assert [comment["line"] for comment in pull.review_comments] == [9]
    assert scored(worker) == {("shop/retry.py", 9): "    delay = base * 2 ** min(attempt, 16)"}


def test_files_are_reviewed_under_their_exact_names(shop, hosted, worker, configure):
    names = ["-rf.py", 'a b/it\'s "x".py', "größe/価格.py", ":(top)*[a].py", "tab\t`@you`).py"]
    rewrites = shop.fix_parts(names)
    configure("review: {threshold: 0, max_comments: 9}")
    pull = hosted.open_pull(shop.commit("Add a fee", rewrites))

    worker.handle(pull)
    worker.handle(pull)

    assert sorted(comment["path"] for comment in pull.review_comments) == sorted(names)
    assert all("finding open" in comment["body"] for comment in pull.review_comments)
    assert all(f"/{quote(name)}#L2)" in summary(hosted) for name in names)


def test_past_githubs_limits_all_is_scored_and_the_check_says_what_was_not(
    shop, hosted, pull, worker
):
    notes = {f"notes/{n}.txt": "a line\n" * 8 for n in range(3001)}
    notes |= {f"parts/{n}.py": f"size = {n}\n" for n in range(310)}
    pull.push(shop.commit("Take notes", notes))
    assert "shop/retry.py" not in [file["filename"] for file in pull.files()[:3000]]

    assert worker.handle(pull).state == "done"

    [review] = worker.rows(Review)
    assert (review.lines_scored, len(review.files)) == (310 + len(NEW_DELAY_LINES), 300)
    assert "and 2,971 more" in summary(hosted)


def test_files_that_cannot_be_scored_spoil_no_others(shop, hosted, pull, worker):
    shop.write({".gitattributes": "*.py -diff linguist-generated\n"})
    (shop.path / "module.py").mkdir()
    shop.git("update-index", "--add", "--cacheinfo", f"160000,{shop.fix},module.py")
    (shop.path / "link.py").symlink_to("shop/retry.py")
    files = {
        "logo.png": b"\x89PNG\0",
        "binary.py": b"a = 1\0",
        "large.py": "a = 1\n" * 200_000,
        "pointer.py": "version https://git-lfs.github.com/spec/v1\n",
        "latin.py": b"name = 'caf\xe9'\n",
        "broken.py": "def (:\n    return total +\n",
        os.fsdecode(b"caf\xe9.py"): "price = 1\n",
    }
    pull.push(shop.commit("Add oddities", files))

    assert worker.handle(pull).state == "done"

    skipped = {file["path"] for file in worker.rows(Review)[0].skipped}
    unread = {".gitattributes", "link.py", "module.py", "logo.png"}
    assert skipped == unread | {"binary.py", "large.py", "pointer.py"}
    assert all(f"- `{path}`: " in summary(hosted) for path in skipped)
    assert {path for path, _ in scored(worker)} == {
        "latin.py",
        "broken.py",
        "caf\ufffd.py",
        "shop/retry.py",
    }
    assert "shop/retry.py" in [comment["path"] for comment in pull.review_comments]


def test_renamed_indented_and_crlf_code_is_not_flagged(shop, hosted, worker, configure):
    configure(LOUD)
    retry = shop.read("shop/retry.py").replace("min(attempt, 32)", "min(attempt, 16)")
    changes = {
        "shop/retry.py": None,
        "net/backoff.py": retry,
        "shop/email.py": None,
        "net/email.py": OTHERS["shop/email.py"],
        "shop/invoice.py": INVOICE.replace("\n", "\r\n"),
        CART_PATH: CART.replace("    ", "\t"),
    }
    pull = hosted.open_pull(shop.commit("Tidy", changes))

    worker.handle(pull)

    assert list(scored(worker)) == [("net/backoff.py", 9)]
    assert [(c["path"], c["line"]) for c in pull.review_comments] == [("net/backoff.py", 9)]


def test_a_pull_request_with_unrelated_history_is_skipped(shop, hosted, worker):
    shop.git("checkout", "--quiet", "--orphan", "apart")

    worker.handle(hosted.open_pull(shop.commit("Start again")))

    assert [run["conclusion"] for run in hosted.check_runs] == ["skipped"]
    assert "it shares no history with its base branch" in summary(hosted)
