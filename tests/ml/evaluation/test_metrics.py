import numpy as np
import pytest

from ml.evaluation.metrics import auc, file_ranking, interval, recall_at


def test_auc_counts_pairs_with_ties_as_half():
    chance = np.random.default_rng(5)
    scores, labels = chance.integers(0, 6, 200), chance.random(200) < 0.2

    pairs = np.sign(scores[labels][:, None] - scores[~labels])

    assert auc(scores, labels) == pytest.approx((pairs.mean() + 1) / 2)


def test_recall_shares_out_a_tie_at_the_cut():
    scores = np.array([9, 5, 5, 5, 5, 1, 1, 1, 1, 1])
    labels = np.array([1, 0, 0, 0, 1, 0, 0, 0, 0, 0], bool)

    assert recall_at(0.2, scores, labels) == pytest.approx((1 + 1 / 4) / 2)


def test_a_fixed_file_that_is_not_ranked_lowers_precision():
    figures = file_ranking(["a", "b", "c", "d"], ["b", "d", "absent"])

    assert figures == pytest.approx(
        {"hit@1": 0, "hit@3": 1, "hit@5": 1, "hit@10": 1, "mrr": 1 / 2, "map": (1 / 2 + 2 / 4) / 3}
    )


def test_the_interval_of_a_share_is_close_to_the_textbook_one():
    half = 1.96 * (0.25 / 400) ** 0.5
    assert interval([0, 1] * 200) == pytest.approx((0.5 - half, 0.5 + half), abs=0.005)
