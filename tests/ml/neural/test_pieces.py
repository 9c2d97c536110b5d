import random

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from ml.neural import pieces
from ml.neural.pieces import Pieces
from tests.support.slips import JAVA, PYTHON

PARTS = (
    *"aZ9_.(['\"|< \t\u00e9\u0301\x1f",
    *("'s", "'ll", "'S", " '", "12", "self", "[MASK]", "[unused3]", "|||IP_ADDRESS|||"),
)


def whole(tokenizer, texts):
    return [tokenizer.encode(text, add_special_tokens=False).ids for text in texts]


@pytest.mark.parametrize("most_known", [10, 100_000])
def test_it_gives_the_tokenisers_own_tokens(scorer, monkeypatch, most_known):
    monkeypatch.setattr(pieces, "_MOST_KNOWN", most_known)
    chance, tokenizer = random.Random(1), scorer.base.tokenizer
    texts = [f" {line.strip()}" for line in (PYTHON + JAVA).split("\n")]
    texts += ["".join(chance.choices(PARTS, k=chance.randrange(7))) for _ in range(20_000)]
    reader = Pieces(tokenizer)

    assert reader.ids(texts[:500]) + reader.ids(texts[500:]) == whole(tokenizer, texts)


def test_another_kind_of_tokeniser_sees_whole_texts():
    tokenizer = Tokenizer(models.WordLevel({"a.b": 0, "?": 1}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()

    assert Pieces(tokenizer).ids([" a.b c"]) == [[0, 1]]
