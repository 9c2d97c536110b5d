"""Work that is cheaper in bulk. Alone, an item waits for nothing; in a crowd, it shares a turn."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Generic, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_LARGEST = 500  # items in a batch


class Batches(Generic[Item, Answer]):
    """One thread takes all that arrived during its last batch. `work` answers each, in order."""

    def __init__(self, work: Callable[[list[Item]], Sequence[Answer]]) -> None:
        self._work, self._thread = work, ThreadPoolExecutor(1)
        self._waiting: deque[tuple[Item, Future[Answer]]] = deque()

    def submit(self, item: Item) -> Future[Answer]:
        future = Future[Answer]()
        future.set_running_or_notify_cancel()  # so it is done even if nobody waits any longer
        self._waiting.append((item, future))
        self._thread.submit(self._take_turn)
        return future

    def _take_turn(self) -> None:
        batch = [self._waiting.popleft() for _ in range(min(len(self._waiting), _LARGEST))]
        try:
            answers = self._work([item for item, _ in batch]) if batch else []
        except Exception as error:
            for _, future in batch:
                future.set_exception(error)
        else:
            for (_, future), answer in zip(batch, answers, strict=True):
                future.set_result(answer)
