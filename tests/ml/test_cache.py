import pytest

from ml.cache import Cache


@pytest.mark.parametrize("damage", [b"", b"not a database" * 100])
def test_values_are_computed_once_unless_the_file_is_damaged(tmp_path, damage):
    cache, asked = Cache(tmp_path / "cache"), []

    def shout(keys):
        asked.append(keys)
        return [key.upper().encode() for key in keys]

    assert cache.get("loud", ["a", "b", "a"], shout) == [b"A", b"B", b"A"]
    assert cache.get("loud", ["c", "b"], shout) == [b"C", b"B"]
    (tmp_path / "cache").write_bytes(damage)
    assert cache.get("loud", ["a"], shout) == [b"A"]
    assert asked == [["a", "b"], ["c"], ["a"]]
