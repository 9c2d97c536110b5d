import shutil

import pytest
import torch
import transformers
from safetensors.torch import save_file

from ml.errors import ModelError
from ml.neural.base import BaseModel
from ml.neural.encoder import TextEncoder

CPU = torch.device("cpu")


@pytest.fixture
def folder(locator, tmp_path):
    for name in ("tokenizer.json", "config.json"):
        shutil.copy(locator.encoder.base.file(name), tmp_path)
    return tmp_path


@pytest.fixture(autouse=True)
def in_fp32(monkeypatch):
    monkeypatch.setattr("ml.neural.encoder.has_bf16", lambda device: False)


def assert_agrees(base, reference, text):
    ids = torch.as_tensor(base.tokenize([text], 90, special=True).ids).long()[None]
    with torch.no_grad():
        expected = torch.nn.functional.normalize(reference(input_ids=ids).last_hidden_state[:, 0])
    assert TextEncoder(base, CPU).encode([text], 90) == pytest.approx(expected.numpy(), abs=1e-5)


def test_the_default_base_gives_the_vectors_that_transformers_does(locator):
    base = locator.encoder.base
    reference = transformers.AutoModel.from_pretrained(
        base.file("config.json").parent, dtype=torch.float32
    )

    # Longer than the window of the local layers.
    assert_agrees(base, reference, " ".join(f"total_{n} = price" for n in range(30)))


def test_another_kind_of_base_is_left_to_transformers(folder):
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    reference = transformers.BertModel(transformers.BertConfig(vocab_size=50_368, **sizes)).eval()
    reference.save_pretrained(folder)

    assert_agrees(BaseModel(str(folder)), reference, "return total")


def test_a_base_that_lacks_weights_is_an_error(folder):
    save_file(
        {"embeddings.tok_embeddings.weight": torch.ones(9, 384)}, folder / "model.safetensors"
    )

    with pytest.raises(ModelError, match="cannot load the base model"):
        TextEncoder(BaseModel(str(folder)), CPU).encode(["total"], 8)
