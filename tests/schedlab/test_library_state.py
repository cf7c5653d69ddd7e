"""Reports, sweeps and commands leave the interpreter as they found it, also from threads that overlap."""

import gc
import logging
import os
import signal
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import cloudpickle
import matplotlib
import pytest

import schedlab as sl
from schedlab.reports import studies
from schedlab.reports.parts import Section, picture
from schedlab.warning import ignoring

STORED = Path(__file__).parent / "stored"


def state():
    return (
        {name: matplotlib.rcParams[name] for name in ("font.size", "svg.fonttype", "svg.hashsalt")},
        *(list(warnings.filters), list(sys.path), dict(os.environ), signal.getsignal(signal.SIGINT)),
        *(logging.root.manager.disable, gc.get_freeze_count(), sys.stdout.errors),
        cloudpickle.list_registry_pickle_by_value(),
    )


def test_reports_that_overlap(tmp_path, monkeypatch):
    """The second would begin within the first, and end after it."""
    first_began, second_began, first_ended = Event(), Event(), Event()

    def plot(ax):
        began, awaited = (second_began, first_ended) if first_began.is_set() else (first_began, second_began)
        began.set()
        awaited.wait(0.5)

    def sections(*_):
        yield Section("", pictures=[picture("", plot)])

    monkeypatch.setattr(studies, "sections", sections)
    done, report = sl.load_sweep(STORED / "sweep-1"), sl.report
    with matplotlib.rc_context({"font.size": 31}), ThreadPoolExecutor(2) as threads:
        before = state()
        first = threads.submit(report, done, tmp_path / "first.html")
        first_began.wait(60)
        second = threads.submit(report, done, tmp_path / "second.html")
        first.result()
        first_ended.set()
        second.result()
        assert state() == before


def test_filters_that_end_in_the_order_in_which_they_began():
    before, first, second = list(warnings.filters), ignoring("one"), ignoring("two")
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    warnings.warn("two", stacklevel=1)
    with pytest.raises(UserWarning):
        warnings.warn("one", stacklevel=1)
    second.__exit__(None, None, None)
    assert warnings.filters == before


def test_commands_called_from_python(cli):
    Path("s.toml").write_text('workload = "bags:count=1,tasks=2"\ncluster = "1x1"\n')
    logging.disable(logging.INFO)
    try:
        before = state()
        assert [cli("run", "s.toml")[0], cli("sweep", "s.toml")[0]] == [0, 0]
        assert state() == before
    finally:
        logging.disable(logging.NOTSET)
