import math

import numpy as np
import pytest

from ml.issues.terms import Documents, count_terms

TEXTS = (b"cat cat dog", b"", b"dog", b"eel eel")
DOCUMENTS = Documents([count_terms(text) for text in TEXTS])


def terms(text):
    return set(count_terms(text.encode())[:, 0].tolist())


def test_identifiers_are_split_stemmed_and_kept_whole():
    assert terms("readTimeouts") == terms("read_timeouts") > terms("the timeout of reading")
    assert terms("HTTPServer") > terms("http server")


def test_bm25_is_the_textbook_formula():
    query = count_terms(b"cat fish")

    scores = DOCUMENTS.search(query).bm25(query)

    expected = math.log(1 + 3.5 / 1.5) * 2 * 2.2 / (2 + 1.2 * (0.25 + 0.75 * 3 / 1.5))
    assert scores.tolist() == pytest.approx([expected, 0, 0, 0])


def test_merged_documents_score_as_their_joined_texts_do():
    query = count_terms(b"cat dog eel")
    joined = Documents([count_terms(b"dog eel eel"), count_terms(b"cat cat dog dog")])

    merged = DOCUMENTS.search(query).merged(
        np.array([0, 2, 2, 3]), np.array([1, 1, 0, 0]), np.ones(4), 2
    )

    assert merged.bm25(query) == pytest.approx(joined.search(query).bm25(query))
