"""Python keeps the memory of a big file or library for good, so a process that has grown is replaced once idle."""

import threading
import time
from collections.abc import Callable
from typing import Any

import psutil

MOST_GROWTH_BYTES = 50_000_000


def when_grown_and_idle(replace: Callable[[], None], *, began: Any, ended: Any, seconds: float) -> None:
    """`began` and `ended` are the signals around each piece of work. None begins while `replace` runs."""
    own, lock = psutil.Process(), threading.Lock()
    under_way, last_ended = 0, time.monotonic()

    def count(change: int) -> None:
        nonlocal under_way, last_ended
        with lock:
            under_way, last_ended = under_way + change, time.monotonic()

    def watch(limit: int) -> None:
        while True:
            time.sleep(1)
            with lock:
                if not under_way and time.monotonic() - last_ended > seconds and own.memory_info().rss > limit:
                    return replace()

    began.connect(lambda **_: count(1), weak=False)
    ended.connect(lambda **_: count(-1), weak=False)
    threading.Thread(target=watch, args=[own.memory_info().rss + MOST_GROWTH_BYTES], daemon=True).start()
