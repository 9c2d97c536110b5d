import pytest

from ml.git.repository import Repository
from ml.lines.reviewer import Reviewer
from tests.support.results import LOUD


@pytest.fixture
def reviewer(shop, scorer, tmp_path):
    def make(path=shop.path, rules=LOUD, cache="cache"):
        return Reviewer(Repository(path), scorer, tmp_path / cache, rules)

    return make
