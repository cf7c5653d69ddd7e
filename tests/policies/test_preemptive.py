import math
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import schedlab as sl
from tests.support import check, column, jobs

CASES = ["philly-2869ce", "philly-e13805", "philly-ed69ec", "ties"]


def gpu_nodes(count, gpus=4, **more):
    return sl.Cluster(sl.Node(f"n{number}", 16, gpus=gpus, **more) for number in range(count))


def stretches(result):
    return list(result.attempts[["job_id", "start", "end"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("case", CASES)
def test_every_end_is_that_of_helios_and_tiresias(data, case):
    folder, summary = data / "gpu" / case, pd.read_csv(data / "gpu/summary.csv")
    ends, rows = pd.read_csv(folder / "ends.csv"), summary[summary["case"] == case]
    assert len(rows) >= 5
    for row in rows.itertuples():
        result = sl.run(folder / "jobs.csv", row.policy, folder / "nodes.csv")
        assert result.jobs["end"].tolist() == ends[row.column].tolist(), row.policy
        assert len(result.attempts) - len(result.jobs) == row.preemptions
        assert result.jobs["queued"].mean() == pytest.approx(row.mean_queued)
        for name in ("mean_turnaround", "mean_wait", "gpu_utilization"):
            assert result.summary[name] == pytest.approx(getattr(row, name), abs=1e-6)


def test_what_is_unpaid_at_a_further_preemption_stays_owed():
    workload = jobs("submit cores runtime", A=(0, 1, 100), B=(10, 1, 20), C=(32, 1, 8))
    result = sl.run(workload, "srtf:preemption_cost=5", "1x1")
    # A pays 2 s of its first 5 before C comes, and then owes 3 + 5 on top of the 90 s that are left.
    assert stretches(result) == [("A", 0, 10), ("B", 10, 30), ("A", 30, 32), ("C", 32, 40), ("A", 40, 138)]
    assert (result.ledger["overhead"], result.ledger["useful"], result.ledger["lost"]) == (10, 128, 0)
    check(result, workload)


def test_a_waiting_job_wins_a_tie_only_once():
    result = sl.run(jobs("submit cores runtime", A=(0, 1, 20), B=(10, 1, 10)), "srtf", "1x1")
    assert stretches(result) == [("A", 0, 10), ("B", 10, 20), ("A", 20, 30)]


def test_service_is_counted_in_gpu_seconds():
    workload = jobs("submit cores gpus runtime", A=(0, 1, 4, 100), B=(1, 1, 1, 50))
    result = sl.run(workload, "las:thresholds=30", gpu_nodes(1))
    # A moves after ceil(30 / 4) seconds and B after 30, when it falls in behind A.
    assert stretches(result) == [("A", 0, 8), ("B", 8, 38), ("A", 38, 130), ("B", 130, 150)]


def test_consolidation_takes_the_fullest_node_and_waits_for_whole_ones():
    workload = jobs(
        "submit cores gpus runtime", A=(0, 2, 2, 10), B=(0, 3, 3, 20), C=(0, 1, 1, 20), D=(0, 6, 6, 5), E=(0, 4, 4, 5)
    )
    result = sl.run(workload, "fcfs:placement=consolidate", gpu_nodes(3))
    assert result.attempts["nodes"].tolist()[:3] == ["0", "1", "1"]
    assert column(result, "start") == [0, 0, 0, 0, 5]
    # Two GPUs are free from the start, but on two nodes.
    split = jobs("submit cores gpus runtime", A=(0, 3, 3, 10), B=(0, 3, 3, 20), C=(0, 2, 2, 5))
    assert column(sl.run(split, "fcfs:placement=consolidate", gpu_nodes(2)), "start")[2] == 10
    assert column(sl.run(split, "fcfs", gpu_nodes(2)), "start")[2] == 0


RATE, SIZES, CHANCES = 0.025, np.array([5.0, 20.0, 100.0]), np.array([0.5, 0.35, 0.15])


def shortest_remaining(size):
    """Schrage and Miller (1966), where a job waits for the earlier ones of its own size."""
    load_below = lambda bound: RATE * (CHANCES * SIZES)[bound > SIZES].sum()  # noqa: E731
    second_moment = CHANCES @ np.minimum(SIZES, size) ** 2
    waiting = RATE * second_moment / (2 * (1 - load_below(size)) * (1 - load_below(size + 1)))
    edges = [0, *SIZES[size >= SIZES]]
    return waiting + sum((high - low) / (1 - load_below(high)) for low, high in pairwise(edges))


def multilevel(size, thresholds=(0, 10, 40, math.inf)):
    """Kleinrock's Queueing Systems II, section 4.7, with first come first served in each level."""
    level = np.searchsorted(thresholds, size)
    below, within = np.minimum(SIZES, thresholds[level - 1]), np.minimum(SIZES, thresholds[level])
    work_found = RATE * (CHANCES @ within**2) / (2 * (1 - RATE * (CHANCES @ within)))
    return (work_found + size) / (1 - RATE * (CHANCES @ below))


@pytest.mark.parametrize(("policy", "formula"), [("srtf", shortest_remaining), ("las:thresholds=10+40", multilevel)])
def test_one_server_agrees_with_the_mg1_formula(policy, formula):
    random, count = np.random.default_rng(1), 45_000
    runtime = random.choice(SIZES, count, p=CHANCES)
    workload = pd.DataFrame({"submit": random.exponential(1 / RATE, count).cumsum(), "runtime": runtime, "cores": 1})
    turnaround = sl.run(workload, policy, "1x1").jobs["turnaround"].to_numpy()
    for size in SIZES:
        batches = np.array([each.mean() for each in np.array_split(turnaround[runtime == size], 30)])
        error = batches.std(ddof=1) / math.sqrt(len(batches))
        assert abs(batches.mean() - formula(size)) < 3 * error < 0.1 * formula(size)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ("las:thresholds=9+3", "must rise"),
        ("srtf:preemption_cost=dear", "preemption_cost"),
        ("las:order=area", "order"),
    ],
)
def test_bad_options(policy, message):
    with pytest.raises(sl.InputError, match=message):
        sl.run(jobs("submit cores runtime", A=(0, 1, 1)), policy, "1x1")


def plain_ends(rows, cores, cost=0, thresholds=None):
    """Goes through every job at every event. Without thresholds it is SRTF. Times are thousandths, and never tie."""
    ends, left, now = {}, {at: runtime for at, (_, _, runtime) in enumerate(rows)}, 0
    served, level, arrived, present, running = dict.fromkeys(left, 0), dict.fromkeys(left, 0), 0, [], []

    def until_move(at):
        if thresholds is None or level[at] == len(thresholds):
            return math.inf
        return 1000 * math.ceil(thresholds[level[at]] / rows[at][1]) - served[at]

    while len(ends) < len(rows):
        steps = [step for at in running for step in (left[at], until_move(at))]
        step = min(steps + [submit - now for submit, _, _ in rows[arrived : arrived + 1]])
        now += step
        for at in sorted(running):
            left[at], served[at] = left[at] - step, served[at] + step
            if not left[at]:
                ends[at] = now
                present.remove(at)
            while left[at] and until_move(at) == 0:
                level[at] += 1
                present.append(present.pop(present.index(at)))
        if arrived < len(rows) and rows[arrived][0] == now:
            present.append(arrived)
            arrived += 1
        free, chosen = cores, []
        for at in sorted(present, key=left.get if thresholds is None else level.get):
            if rows[at][1] <= free:
                chosen.append(at)
                free -= rows[at][1]
        for at in set(running) - set(chosen):
            left[at] += 1000 * cost
        running = chosen
        present.sort(key=lambda at: at not in chosen)
    return [ends[at] / 1000 for at in range(len(rows))]


@pytest.mark.parametrize("seed", range(8))
def test_every_end_is_that_of_a_plain_model(seed):
    random = np.random.default_rng(seed)
    submits, runtimes = random.integers(1, 60_000, 40).cumsum(), random.integers(1, 200_000, 40)
    rows = list(zip(submits.tolist(), random.integers(1, 7, 40).tolist(), runtimes.tolist(), strict=True))
    workload = pd.DataFrame(rows, columns=["submit", "cores", "runtime"]) / [1000, 1, 1000]
    for policy, options in {
        "srtf:preemption_cost=7": {"cost": 7},
        "las:thresholds=50+200": {"thresholds": (50, 200)},
    }.items():
        result = sl.run(workload, policy, "2x4")
        assert result.jobs["end"].tolist() == pytest.approx(plain_ends(rows, 8, **options), abs=1e-6), policy
        assert len(result.attempts) > 45
