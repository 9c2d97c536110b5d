import pytest

from ml.issues.earlier import FixedIssue
from ml.issues.index import SearchIndex
from ml.issues.report import Report
from ml.issues.results import RankedFile, Symbol, suggestion
from ml.reasons import plain
from tests.support import shop as story

REPORT = Report(story.TITLE, story.BODY)


def test_a_traceback_leads_to_its_file_and_function(shop, index, locator):
    ranked = locator.rank(index, shop.fix, REPORT)

    assert len(ranked) == 11
    assert 0.7 < ranked[0].probability < sum(file.probability for file in ranked) < 1
    assert ranked[0].path == "shop/invoice.py"
    assert ranked[0].symbols == [Symbol("Invoice.total_with_discount", 5)]
    assert list(map(plain, ranked[0].reasons)) == [
        "The stack trace passes through it, in `total_with_discount`.",
        "It holds the text `coupon discount exceeds` from the report.",
        "It defines `total_with_discount`, which the report mentions.",
    ]


@pytest.mark.parametrize(
    ("title", "path"),
    [
        ("Cart.addItem accepts a null item", story.CART_PATH),
        ("The delay between retry attempts grows without limit", "shop/retry.py"),
        ("Tooltip flickers when hovering", "web/tooltip.ts"),
    ],
)
def test_a_title_alone_is_enough(shop, index, locator, title, path):
    commit = shop.commit("Add a page", {"web/tooltip.ts": "export function hover(tooltip) {}\n"})

    assert locator.rank(index, commit, Report(title, None))[0].path == path


def test_shared_words_leave_out_those_that_most_files_have(shop, index, locator):
    [first, *_] = locator.rank(index, shop.fix, Report("Wrong return for a large attempt", None))

    assert list(map(plain, first.reasons)) == ["It shares words with the report: `attempt`."]


def test_a_similar_fixed_issue_is_a_reason(shop, index, locator):
    report = Report("Labels print upside down", None)
    earlier = [
        FixedIssue(41, "Some labels print upside down", "", ("shop/parcel.py",)),
        FixedIssue(42, "Labels are missing", "", ("shop/email.py",)),
    ]

    ranked = locator.rank(index, shop.fix, report, earlier=earlier)

    assert [(file.path, plain(reason)) for file in ranked for reason in file.reasons] == [
        (
            "shop/parcel.py",
            'The fix for a similar issue changed it: #41 "Some labels print upside down".',
        )
    ]


def test_a_name_in_a_reproduction_is_a_reason(shop, index, locator):
    commit = shop.commit("Export it", {"shop/__init__.py": "from .retry import retry_delay\n"})

    [first, *_] = locator.rank(index, commit, Report("Too long", "shop.retry_delay(99)"))

    assert plain(first.reasons[0]) == "The report's `shop.retry_delay` is defined here."


def test_ignored_and_vendored_files_are_not_candidates(shop, index, locator):
    commit = shop.commit("Vendor it", {"vendor/invoice.py": story.INVOICE})

    ranked = locator.rank(index, commit, REPORT, lambda path: path == "shop/invoice.py")

    assert len(ranked) == 10
    assert not any("invoice" in file.path for file in ranked)


def test_neither_the_future_nor_the_cache_changes_a_ranking(shop, index, locator, tmp_path):
    before = locator.rank(SearchIndex(index.repository, tmp_path / "other"), shop.fix, REPORT)
    later = shop.commit(
        story.TITLE, {"shop/email.py": story.INVOICE, "shop/coupon.py": story.INVOICE}
    )
    locator.rank(index, later, REPORT)

    for used in (index, SearchIndex(index.repository, tmp_path / "cache")):
        after = locator.rank(used, shop.fix, REPORT)
        assert [f.path for f in after] == [f.path for f in before]
        assert [f.probability for f in after] == pytest.approx(
            [f.probability for f in before], abs=1e-3
        )


def test_a_second_report_reads_only_what_has_changed(shop, index):
    index.files(shop.fix)
    commit, totals = shop.propose(), []

    def count(items, label, total):
        totals.append(total)
        return items

    index.progress = count
    assert len(index.files(commit)[0]) == 11
    assert totals == [1]


def test_a_restart_reads_nothing_again(shop, index, locator, tmp_path, monkeypatch):
    before = locator.rank(index, shop.fix, REPORT)
    for slow in (
        "ml.issues.index.count_terms",
        "ml.issues.index.parse",
        "ml.issues.excerpts.parse",
    ):
        monkeypatch.setattr(slow, None)
    monkeypatch.setattr(locator.encoder, "encode", None)

    restarted = SearchIndex(index.repository, tmp_path / "cache")

    assert locator.rank(restarted, shop.fix, REPORT) == before


def cut_short(content):
    return content[: len(content) // 2]


def garble_a_record(content):
    return content.replace(b"[null, [", b"[nu\xffl, ]")


@pytest.mark.parametrize("damage", [cut_short, garble_a_record, bytes.swapcase])
def test_a_damaged_index_is_rebuilt(shop, index, locator, tmp_path, damage):
    before = locator.rank(index, shop.fix, REPORT)
    [file] = (tmp_path / "cache").iterdir()
    file.write_bytes(damage(file.read_bytes()))

    after = locator.rank(SearchIndex(index.repository, file.parent), shop.fix, REPORT)

    assert [f.path for f in after] == [f.path for f in before]
    assert after[0].probability == pytest.approx(before[0].probability, abs=1e-3)


@pytest.mark.parametrize(
    ("probabilities", "listed"),
    [
        ([0.9, 0.01, 0.01], 1),
        ([0.4, 0.2, 0.15, 0.1], 3),
        ([0.68, 0.03, 0.01], 2),
        ([0.3, 0.2, 0.1, 0.1], 0),
    ],
)
def test_files_are_named_only_when_together_they_are_likely_enough(probabilities, listed):
    ranked = [
        RankedFile(str(n), probability, [], []) for n, probability in enumerate(probabilities)
    ]

    assert suggestion(ranked, REPORT, 0.7, 3) == ranked[:listed]
