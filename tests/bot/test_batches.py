import threading

import pytest

from bot.batches import Batches


def test_what_arrives_during_a_batch_shares_the_next_and_its_failure():
    seen, started, release = [], threading.Event(), threading.Event()

    def double(numbers):
        seen.append(numbers)
        started.set()
        release.wait()
        return [2 * number for number in numbers]

    batches = Batches(double)
    first = batches.submit(1)
    started.wait()
    spoiled = [batches.submit(2), batches.submit(None)]
    release.set()

    assert first.result() == 2
    for future in spoiled:
        with pytest.raises(TypeError):
            future.result()
    assert batches.submit(3).result() == 6
    assert seen == [[1], [2, None], [3]]
