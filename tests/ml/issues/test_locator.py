from dataclasses import replace

import numpy as np
import pytest
import torch

from ml.git.repository import Repository
from ml.issues.config import PRESETS
from ml.issues.excerpts import Excerpt, Place, excerpts_of
from ml.issues.index import SearchIndex
from ml.issues.report import Report
from ml.issues.results import RankedFile, Symbol, suggestion
from ml.issues.retrieval import FEATURES
from ml.issues.sgattention import Query, SgAttention
from ml.neural.base import Tokens
from ml.reasons import plain
from tests.support import shop as story

REPORT = Report(story.TITLE, story.BODY)


@pytest.fixture
def index(shop, tmp_path):
    return SearchIndex(Repository(shop.path), tmp_path / "cache")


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


@pytest.mark.parametrize(
    ("title", "body"),
    [
        ("", None),
        ("Thanks!", ""),
        ("Cheap flights to the mountains", "Book now and win a holiday."),
    ],
)
def test_empty_and_unrelated_reports_get_no_suggestion(shop, index, locator, title, body):
    report = Report(title, body)

    assert suggestion(locator.rank(index, shop.fix, report), report, 0.7, 3) == []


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
    assert len(index.files(commit)) == 11
    assert totals == [1]


def test_the_shipped_structure_encoder_heeds_the_mask(shop, index, locator):
    blob = index.repository.tree(shop.fix)["shop/invoice.py"]
    [excerpt] = excerpts_of(
        [Place("shop/invoice.py", blob, 1)], index, locator.encoder, locator.config
    )
    unmasked = replace(excerpt, mask=np.ones_like(excerpt.mask))

    vectors = locator.model.structure([excerpt, unmasked])

    assert excerpt.mask.sum(axis=1).tolist() == [1, 2, 3, 3, 4]
    assert not torch.allclose(vectors[0], vectors[1], atol=1e-3)


def test_the_paper_preset_scores_candidates():
    model = SgAttention(PRESETS["paper"], torch.randn(9, 768)).eval()
    vector = np.ones(768, np.float32)
    excerpt = Excerpt(Tokens(np.arange(5), np.array([2, 3])), np.eye(2, dtype=bool), vector)

    [logits] = model([Query(np.zeros((4, len(FEATURES)), np.float32), vector, [excerpt] * 2)])

    assert logits.shape == (4,)
    assert logits.isfinite().all()
    assert len(model.structure.graph_encoder.layers) == 6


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
