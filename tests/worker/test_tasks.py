import pytest

from bot.settings import Settings
from ml.errors import ModelError
from worker.tasks import check_models

BASE_FILES = ("config.json", "model.safetensors", "tokenizer.json")


@pytest.mark.parametrize("absent", BASE_FILES)
def test_an_incomplete_base_model_is_found_before_any_job(scorer, tmp_path, absent):
    for name in set(BASE_FILES) - {absent}:
        (tmp_path / name).symlink_to(scorer.base.file(name))

    with pytest.raises(ModelError, match=f"has no {absent}"):
        check_models(Settings(base_model=str(tmp_path)))
