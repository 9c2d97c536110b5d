from bot.hints import Lane
from bot.queue import MOST_UNREAD, Queue
from bot.settings import Settings


def test_messages_do_not_pile_up_while_no_worker_takes_them(tmp_path):
    queue = Queue(Settings(home=tmp_path))

    def unread(lane):
        return len(list(tmp_path.rglob(f"*.{lane.queue}.msg")))

    queue.wake(Lane.SLOW, 2)
    for _ in range(3):
        queue.wake(Lane.FAST, MOST_UNREAD - 1)

    assert (unread(Lane.FAST), unread(Lane.SLOW)) == (MOST_UNREAD, 2)
