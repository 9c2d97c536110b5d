from dataclasses import replace

import numpy as np
import pytest
import torch

from ml.issues.config import PRESETS
from ml.issues.locator import FULL
from ml.issues.report import Report
from ml.issues.retrieval import retrieve
from ml.issues.sgattention import SgAttention
from tests.support import shop as story

CHANGES = {
    "mask": lambda excerpt: replace(excerpt, mask=np.ones_like(excerpt.mask)),
    "statements": lambda e: replace(e, statements=replace(e.statements, ids=e.statements.ids + 1)),
    "overlap": lambda excerpt: replace(excerpt, terms=[terms[:0] for terms in excerpt.terms]),
    "lexical": lambda excerpt: replace(excerpt, lexical=excerpt.lexical[::-1].copy()),
}
BLIND_TO = {
    FULL: set(),
    "no_mask": {"mask"},
    "no_graph": {"mask", "statements", "overlap"},
    "no_lexical": {"lexical"},
    "mean_pooling": {"overlap"},
}


@pytest.fixture
def query(shop, index, locator):
    report = Report(story.TITLE, story.BODY)
    pool = retrieve(index, shop.fix, report)
    places = [candidate.place for candidate in pool.candidates]
    return locator.model.query(report.text, places, pool.features, index, locator.encoder)[1]


def test_each_shipped_variant_heeds_all_but_the_part_left_out(locator, query):
    def blind_to(model):
        altered = {
            n: replace(query, excerpts=list(map(f, query.excerpts))) for n, f in CHANGES.items()
        }
        return {n for n, other in altered.items() if torch.equal(*model([other]), *model([query]))}

    assert query.excerpts[0].mask.sum(axis=1).tolist() == [1, 2, 3, 3, 4]
    assert {name: blind_to(model) for name, model in locator.model.rerankers.items()} == BLIND_TO


def test_a_small_pool_scores_the_same_beside_a_larger_one(locator, query):
    ranker, small = locator.model.ranker, query.features.reordered(np.arange(4))

    together = ranker([small, query.features])[:, 0, :4]

    assert torch.allclose(together, ranker([small])[:, 0], atol=1e-4)


def test_the_paper_preset_scores_candidates(query):
    model = SgAttention(PRESETS["paper"], torch.zeros(50_368, 384)).eval()

    [logits] = model([replace(query, excerpts=query.excerpts[:2])])

    assert logits.shape == (11,)
    assert logits.isfinite().all()
    assert len(model.structure.graph_encoder.layers) == 6
