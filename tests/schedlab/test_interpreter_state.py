"""A run leaves the interpreter as it found it."""

import csv
import gc
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import numpy as np
import pytest
import scipy.sparse.csgraph  # noqa: F401  (SciPy adds a filter of its own when it is first imported)

import schedlab as sl
from tests.support import jobs

ONE = jobs("submit cores runtime", A=(0, 1, 10))


@pytest.fixture(autouse=True)
def unusual_thresholds():
    usual = gc.get_threshold()
    gc.set_threshold(701, 11, 12)
    yield
    gc.set_threshold(*usual)


def run_calling(function):
    def policy(view):
        for job in view.queue:
            function()
            view.start(job)

    return sl.run(ONE, policy, "1x1")


def test_collection_stays_rare_until_the_last_of_two_runs_ends():
    began, may_end = Event(), Event()
    with ThreadPoolExecutor(1) as threads:
        later = []
        run_calling(lambda: (later.append(threads.submit(run_calling, lambda: (began.set(), may_end.wait(30)))), began.wait(30)))  # fmt: skip
        between = gc.get_threshold()
        may_end.set()
        later[0].result()
    assert (between, gc.get_threshold()) == ((1_000_000, 11, 12), (701, 11, 12))


def test_a_failed_run_restores_the_threshold():
    with pytest.raises(sl.InputError):
        sl.run(ONE, "fcfs", "0x0")
    assert gc.get_threshold() == (701, 11, 12)


def test_a_threshold_set_during_a_run_stays():
    run_calling(lambda: gc.set_threshold(55))
    assert gc.get_threshold() == (55, 11, 12)


def test_reading_and_transforming_change_nothing(tmp_path):
    def state():
        return list(warnings.filters), csv.field_size_limit(), sys.getrecursionlimit(), np.geterr(), list(sys.path)

    (path := tmp_path / "a.csv").write_text("submit,runtime,n,workflow\n1 Mar 2024,10,1,w\n2 Mar 2024,10,1,w\n")
    before = state()
    sl.run(path, "fcfs", "1x1", columns="cores=n*1", replicate="shake", load=0.5)
    assert state() == before
