import random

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


def test_no_damage_gives_a_wrong_value(tmp_path):
    chance, keys = random.Random(0), [str(number) for number in range(30)]
    values = [key.encode() * 40 * int(key) for key in keys]

    def read(path):
        return Cache(path).get("long", keys, lambda new: (values[int(key)] for key in new))

    read(tmp_path / "whole")
    whole = (tmp_path / "whole").read_bytes()
    for _ in range(60):
        at, size = chance.randrange(len(whole)), chance.choice([1, 30, 3000])
        rest = chance.choice([chance.randbytes(size) + whole[at + size :]] * 3 + [b""])
        (tmp_path / "damaged").write_bytes(whole[:at] + rest)

        assert read(tmp_path / "damaged") == values
