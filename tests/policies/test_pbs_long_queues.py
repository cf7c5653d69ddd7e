"""A long queue under `pbs`, whose cycles leave out the jobs that are too large to start."""

from random import Random

import pandas as pd
import pytest

import schedlab as sl
from policies.pbs.checks import Checks
from policies.pbs.sizes import Room


def crowd(count, units, seed=0):
    """Jobs that arrive far faster than eight nodes of four cores can run them."""
    random = Random(seed)
    rows = []
    for number in range(count):
        unit, runtime = random.choice(units), random.randint(1, 40)
        row = {"submit": number // 8, "runtime": runtime, "walltime": runtime + random.randint(0, 40)}
        row |= {"queue": random.choice("aaaaaaab"), "user": random.choice("uvw"), "memory": random.randint(1, 6)}
        rows.append(row | {unit: random.randint(1, 4)})
    return rows


@pytest.mark.parametrize(
    ("options", "memory"),
    [
        ("by_queue=false", None),
        ("round_robin=true", None),
        ("max_starve=200", 8),
        ("max_user_run=3", None),
        ("load_balancing=true", 8),
        ("fair_share=true", None),
        ("sort_by=fair_share", None),
        ("resources_available.nodect=5", None),
    ],
)
def test_leaving_jobs_out_changes_no_start_and_no_reason(options, memory, monkeypatch):
    monkeypatch.setattr("policies.pbs.queues._INDEXED_FROM", 20)
    monkeypatch.setattr("policies.pbs.queues._INDEXED_DOWN_TO", 10)
    workload = crowd(70, ["nodes", "cores"])
    cluster = sl.Cluster(sl.Node(f"n{at}", 4, memory=memory) for at in range(8))
    quick = sl.run(workload, f"pbs:{options}", cluster)
    monkeypatch.setattr(Room, "admits", lambda room, job: True)
    thorough = sl.run(workload, f"pbs:{options}", cluster)
    pd.testing.assert_frame_equal(quick.attempts, thorough.attempts)
    pd.testing.assert_frame_equal(quick.wait_intervals(), thorough.wait_intervals())


def test_the_work_for_a_job_given_in_nodes_does_not_grow_with_the_queue(monkeypatch):
    visits = []
    for owner, name in ((Room, "admits"), (Checks, "try_to_start")):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given, original=original: visits.append(1) or original(*given))
    sl.run(crowd(2000, ["nodes"]), "pbs", "8x4")
    assert len(visits) < 30 * 2000
