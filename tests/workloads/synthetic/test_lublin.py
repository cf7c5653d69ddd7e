import numpy as np
import pytest

import schedlab as sl
from workloads.synthetic.lublin import lublin_jobs


def test_the_published_marginals():
    jobs = lublin_jobs(np.random.default_rng(0), 40_000, 128)
    serial = jobs[jobs["cores"] == 1]
    assert len(serial) / len(jobs) == pytest.approx(0.244, abs=0.01)
    assert jobs["cores"].max() == 128
    short = 0.78 - 0.0054
    assert np.log(serial["runtime"] + 0.5).mean() == pytest.approx(
        short * 4.2 * 0.94 + (1 - short) * 312 * 0.03, abs=0.1
    )
    by_hour = (jobs["submit"] // 3600 % 24).value_counts()
    assert 11 <= by_hour.idxmax() <= 16
    assert by_hour[13] > 4 * by_hour[4]


def test_against_the_authors_program(data):
    theirs = sl.read_workload(data / "traces/lublin-256.swf.gz").jobs
    ours = lublin_jobs(np.random.default_rng(0), 50_000, 256)
    for measure in (lambda jobs: jobs["cores"], lambda jobs: jobs["runtime"], lambda jobs: jobs["submit"].diff()[1:]):
        one, other = (np.sort(measure(jobs).to_numpy(dtype=float)) for jobs in (ours, theirs))
        distance = np.abs(one.searchsorted(one, "right") / len(one) - other.searchsorted(one, "right") / len(other))
        assert distance.max() < 0.03


def test_the_demo():
    jobs = sl.read_workload("demo").jobs
    assert jobs.equals(sl.read_workload("demo", seed=0).jobs)
    assert not jobs.equals(sl.read_workload("demo", seed=1).jobs)
    assert jobs["user"].nunique() > 10
    assert (jobs["runtime"] <= jobs["walltime"]).all()
    assert (jobs["runtime"] / jobs["walltime"]).median() < 0.4
    waits = sl.compare("demo", ["fcfs", "easy"])["mean_wait"]
    assert waits["fcfs"] > 3 * waits["easy"] > 0
