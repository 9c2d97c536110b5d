import pytest

from ml.git.repository import Repository
from ml.issues.index import SearchIndex


@pytest.fixture
def index(shop, tmp_path):
    return SearchIndex(Repository(shop.path), tmp_path / "cache")
