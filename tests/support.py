import os
import shutil
from pathlib import Path

import pandas as pd
import pytest

import schedlab as sl
from policies import registry
from schedlab.policy_checks import invariants

ROOT = Path(__file__).parent.parent
SHORTEST_FIRST = f"{ROOT}/examples/shortest_first.py:shortest_first"
MY_EASY = f"{ROOT}/examples/my_easy.py:my_easy"
FIVE = ["pj", "pbs", "estimation", "fcfs", "easy"]
SYSTEMS = ["pj", "pbs", "estimation", "hpc-pack", "hive"]


def jobs(columns, **rows):
    """jobs("submit cores runtime", A=(0, 3, 100)). A `time` column is both run time and limit."""
    table = pd.DataFrame(list(rows.values()), columns=columns.split())
    table.insert(0, "job_id", list(rows))
    if "time" in table:
        table["runtime"] = table["walltime"] = table.pop("time")
    return table


def outages(*rows):
    return [dict(zip(("node", "down", "up", "kind"), row, strict=False)) for row in rows]


def actions(*rows):
    return [dict(zip(("time", "job_id", "action", "priority"), row, strict=False)) for row in rows]


def runs(result):
    """(start, end, outcome) of each attempt."""
    return [(row.start, row.end, row.outcome) for row in result.attempts.itertuples()]


def cluster(**cores):
    return sl.Cluster(sl.Node(name, **(n if isinstance(n, dict) else {"cores": n})) for name, n in cores.items())


def column(result, name):
    return [None if pd.isna(value) else value for value in result.jobs[name]]


def starts(result):
    return column(result, "start")


def story(result, job_id, what="reason"):
    """(start, end, reason) of each stretch that the job waited."""
    intervals = result.wait_intervals(job_id)
    return [
        (row.start, row.end, None if pd.isna(getattr(row, what)) else getattr(row, what))
        for row in intervals.itertuples()
    ]


def spent(result):
    return {name: seconds for name, seconds in result.ledger.items() if seconds}


def check(result, workload, reopened=False):
    assert list(result.jobs["job_id"]) == list(workload["job_id"])
    invariants.check(result, reopened)


def assert_same(one, other):
    for name in ("jobs", "attempts", "waits", "outages"):
        pd.testing.assert_frame_equal(getattr(one, name), getattr(other, name), check_exact=True)
    assert (one.summary, one.ledger, one.lost_work) == (other.summary, other.ledger, other.lost_work)


def program(*names):
    """The first of these programs that is installed. Without any, the test is skipped, or in CI fails."""
    found = next(filter(None, map(shutil.which, names)), None)
    if found is None:
        (pytest.fail if os.environ.get("SCHEDLAB_NEEDS_PROGRAMS") else pytest.skip)(f"install {names[0]}")
    return found


# `green` refuses a run without power and carbon, so it has its own tests, in sim/energy.
POLICIES = {name: kind for name, kind in registry.POLICIES.items() if name != "green"}
