import multiprocessing
from datetime import date

import pytest

from mlops.ml.child import ChildFailed, Refused, run_in_child
from mlops.ml.stored import Source

TINY = Source(b"age,diabetes\n50,Yes\n", "", [], "outcome", "", date(2026, 1, 1))


def test_a_refusal_comes_back_in_words():
    with pytest.raises(Refused, match="no column “outcome”"):
        run_in_child("profile", TINY, progress=lambda share, step: None)


def test_the_time_limit_ends_the_child():
    with pytest.raises(ChildFailed, match="time limit"):
        run_in_child("profile", TINY, progress=lambda share, step: None, time_limit=0.1)
    assert not multiprocessing.active_children()


def test_cancelling_ends_the_child():
    def cancel(share, step):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        run_in_child("profile", TINY, progress=cancel)
    assert not multiprocessing.active_children()


def test_a_killed_child_is_a_clear_failure():
    with pytest.raises(ChildFailed, match="out of memory"):
        run_in_child("profile", TINY, progress=lambda share, step: multiprocessing.active_children()[0].kill())
