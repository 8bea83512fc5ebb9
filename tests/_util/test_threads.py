import threading
import time

import numpy as np
import pytest

from cprtrack._util.threads import THREADS_VARIABLE, by_rows, map_on_threads, run_both


def thread_id(_=None):
    time.sleep(0.005)  # or one thread would do it all
    return threading.get_ident()


@pytest.mark.parametrize("limit", [1, 2])
def test_every_pool_keeps_to_the_limit(limit, monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, str(limit))
    assert len(set(map_on_threads(thread_id, range(20)))) == limit
    assert len(set(run_both(thread_id, thread_id))) == limit
    assert len(set(by_rows(lambda rows: np.array([thread_id()]), 100))) == limit


def test_results_come_in_order(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "3")
    numbers = np.arange(101)
    assert list(map_on_threads(str, range(50))) == [str(number) for number in range(50)]
    assert run_both(lambda: "first", lambda: "second") == ("first", "second")
    assert np.array_equal(by_rows(numbers.__getitem__, len(numbers)), numbers)
