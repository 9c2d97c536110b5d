import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file

from bot.repo_config import ReviewConfig, TriageConfig
from ml.errors import ModelError
from ml.issues.locator import Locator
from ml.lines.scorer import LineScorer
from ml.neural.cards import SHIPPED
from ml.training.corpus import LINE_CORPUS, REPORT_CORPUS, read_corpus


def loaded_scorer(*arguments, **options):
    LineScorer(*arguments, **options).load()


MODELS = {"bugsplorer": loaded_scorer, "sgattention": Locator}


def drop_a_tensor(path):
    tensors = {name: value.clone() for name, value in load_file(path).items()}
    tensors.popitem()
    save_file(tensors, path)


DAMAGE = {
    "absent": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "incomplete": drop_a_tensor,
    "no card": lambda path: path.with_suffix(".json").write_text("{"),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", MODELS)
def test_damaged_weights_are_an_error(tmp_path, name, damage):
    folder = shutil.copytree(SHIPPED, tmp_path / "weights")
    DAMAGE[damage](folder / f"{name}.safetensors")

    with pytest.raises(ModelError, match=f"cannot load .* from {folder}"):
        MODELS[name](folder)


@pytest.mark.parametrize("name", MODELS)
def test_another_base_model_is_not_taken_in_its_place(tmp_path, name):
    save_file({"tok_embeddings.weight": torch.ones(200, 384)}, tmp_path / "model.safetensors")

    with pytest.raises(ModelError, match="is not that model"):
        MODELS[name](base=str(tmp_path))


def test_the_base_model_can_come_from_a_folder(scorer):
    folder = scorer.base.file("config.json").parent

    assert LineScorer(base=str(folder)).base.file("tokenizer.json") == folder / "tokenizer.json"


def test_cuda_is_never_swapped_for_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)

    with pytest.raises(ModelError, match="no CUDA device"):
        loaded_scorer(device="cuda")


def test_the_shipped_cards_agree_with_the_defaults_and_the_corpus():
    lines, issues = (json.loads((SHIPPED / f"{name}.json").read_text()) for name in MODELS)

    assert ReviewConfig().threshold == lines["threshold"]
    assert TriageConfig().threshold == issues["threshold"]
    for card, corpus in ((lines, LINE_CORPUS), (issues, REPORT_CORPUS)):
        used = dict.fromkeys(card["trained_on"], False) | dict.fromkeys(card["validated_on"], True)
        assert used == read_corpus(corpus)
