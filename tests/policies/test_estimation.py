import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests.support import cluster, column, jobs, starts, story


def schedule(result):
    nodes = result.cluster.nodes
    return {row.job_id: (nodes[int(row.nodes)].name, row.start, row.end) for row in result.attempts.itertuples()}


@pytest.mark.parametrize(
    ("heuristic", "expected"),
    [
        ("MinMin", {"T1": ("a", 0, 10), "T2": ("b", 0, 35), "T3": ("a", 10, 30)}),
        ("max_min", {"T1": ("b", 0, 20), "T2": ("a", 0, 30), "T3": ("a", 30, 50)}),
        ("sufferage", {"T1": ("a", 20, 30), "T2": ("b", 0, 35), "T3": ("a", 0, 20)}),
    ],
)
@pytest.mark.parametrize("estimator", ["model", "oracle"])
@pytest.mark.parametrize("original", [False, True])
def test_heuristics(heuristic, estimator, original, expected):
    workload = jobs("submit cores runtime runtime_on_b", T1=(0, 1, 10, 20), T2=(0, 1, 30, 35), T3=(0, 1, 20, 60))
    workload = workload.assign(estimate_on_a=workload["runtime"], estimate_on_b=workload["runtime_on_b"])
    result = sl.run(
        workload,
        f"estimation:heuristic={heuristic},estimator={estimator},one_task_per_node={original}",
        cluster(a=1, b=1),
    )
    assert schedule(result) == expected
    assert (result.summary["fallbacks"], result.summary["oracle"]) == (0, estimator == "oracle")


XYZ = cluster(x={"cores": 4, "packages": ["p", "q"]}, y={"cores": 2, "packages": "p"}, z={"cores": 4, "packages": "p"})


@pytest.mark.parametrize(("heuristic", "packages"), [("fallback", "ppppp"), ("sufferage", "pppppq")])
def test_fall_back(heuristic, packages):
    workload = pd.DataFrame({"submit": 0, "cores": 1, "runtime": 10, "package": list(packages)})
    result = sl.run(workload, f"estimation:heuristic={heuristic}", XYZ)
    assert "".join(node for node, _, _ in schedule(result).values())[:5] == "yzxyz"
    assert (set(starts(result)), result.summary["fallbacks"]) == ({0}, 1)


def test_a_task_waits_for_a_fast_node():
    nodes = cluster(fast={"cores": 1, "speed": 10}, slow=1)
    result = sl.run(jobs("submit cores time", A=(0, 1, 100), B=(1, 1, 100)), "estimation", nodes)
    assert schedule(result) == {"A": ("fast", 0, 10), "B": ("fast", 10, 20)}
    assert story(result, "B") == [(1, 10, "planned_later")]


def test_a_plan_that_counts_on_an_overdue_task_is_discarded():
    workload = jobs("submit cores runtime work", A=(0, 1, 100, 10), B=(20, 1, 5, 5))
    result = sl.run(workload, "estimation", "2x1")
    assert (schedule(result)["B"], result.summary["fallbacks"]) == (("n1", 20, 25), 1)


def test_a_parallel_job_spans_kinds_if_that_ends_sooner():
    nodes = cluster(a={"cores": 2, "speed": 2}, b=2)
    workload = jobs("submit cores time", A=(0, 1, 1000), B=(1, 2, 100), C=(200, 1, 100))
    result = sl.run(workload, "estimation", nodes)
    assert (list(result.attempts["nodes"]), column(result, "end")) == (["0", "0-1", "0"], [500, 101, 250])


@pytest.mark.parametrize(("window", "expected"), [(32, [0, 16, 11, 10]), (2, [0, 16, 10, 15]), (1, [0, 10, 19, 24])])
def test_the_window(window, expected):
    workload = jobs("submit cores time", A=(0, 2, 10), B=(1, 2, 9), C=(2, 2, 5), D=(3, 2, 1))
    assert starts(sl.run(workload, f"estimation:window={window}", "2x1")) == expected


def original(tasks, nodes, heuristic):
    """The original broker on one-core nodes. A task is (submit, true durations, estimates)."""
    placed = {}
    for now in range(1000):
        busy = {node: (task, start) for task, (node, start) in placed.items() if start + tasks[task][1][node] > now}
        ends = any(start + tasks[task][1][node] == now for task, (node, start) in placed.items())
        ready = sorted(
            (task for task in range(len(tasks)) if tasks[task][0] <= now and task not in placed),
            key=lambda task: tasks[task][0],
        )
        if not ready or not (ends or any(task[0] == now for task in tasks)):
            continue
        free = [
            max(tasks[busy[node][0]][2][node] - (now - busy[node][1]), 0) if node in busy else 0
            for node in range(nodes)
        ]
        plan, unplaced = [], list(ready)
        while unplaced:
            ranked = {
                task: sorted((free[node] + tasks[task][2][node], node) for node in range(nodes)) for task in unplaced
            }
            scores = {
                task: {"min_min": -r[0][0], "max_min": r[0][0], "sufferage": r[1][0] - r[0][0]}[heuristic]
                for task, r in ranked.items()
            }
            unplaced.remove(task := max(unplaced, key=scores.get))
            finish, node = ranked[task][0]
            plan.append((task, node, free[node] == 0))
            free[node] = finish
        sane = [(task, node, run) for task, node, run in plan if not (run and node in busy)]
        runs = [(task, node) for task, node, run in sane if run]
        if not sane:
            runs = zip(ready, (node for node in range(nodes) if node not in busy), strict=False)
        placed |= {task: (node, now) for task, node in runs}
    return placed


@settings(max_examples=settings().max_examples * 4)
@given(st.data(), st.integers(2, 4), st.sampled_from(["min_min", "max_min", "sufferage"]), st.booleans(), st.booleans())
def test_one_core_tasks_get_the_original_answers(data, nodes, heuristic, exact, alike):
    durations = (
        st.integers(1, 9).map(lambda d: [d] * nodes)
        if alike
        else st.lists(st.integers(1, 9), min_size=nodes, max_size=nodes)
    )
    tasks = data.draw(st.lists(st.tuples(st.integers(0, 12), durations, durations), min_size=2, max_size=9))
    tasks = [(submit, true, true if exact else estimates) for submit, true, estimates in tasks]
    workload = pd.DataFrame({"job_id": range(len(tasks)), "submit": [task[0] for task in tasks], "cores": 1})
    workload["runtime"], workload["work"] = [task[1][0] for task in tasks], [task[2][0] for task in tasks]
    for node in () if alike else range(nodes):
        workload[f"runtime_on_n{node}"] = [task[1][node] for task in tasks]
        workload[f"estimate_on_n{node}"] = [task[2][node] for task in tasks]
    result = sl.run(
        workload, f"estimation:heuristic={heuristic},one_task_per_node={data.draw(st.booleans())}", f"{nodes}x1"
    )
    assert {row.job_id: (int(row.nodes), row.start) for row in result.attempts.itertuples()} == original(
        tasks, nodes, heuristic
    )


def test_history_is_the_mean_of_the_users_last_two():
    workload = jobs(
        "submit cores runtime walltime user",
        A=(0, 1, 10, 99, "u"), B=(20, 1, 15, 99, "u"), C=(40, 1, 31, 99, "u"), D=(80, 1, 1, 20, "u"), E=(80, 1, 1, 99, "v"),
    )  # fmt: skip
    assert column(sl.run(workload, "easy:estimator=history", "1x1"), "estimate") == [99, 99, 12, 20, 99]


def test_the_model_is_refitted_every_ten_runs():
    workload = pd.DataFrame({"submit": 0, "cores": 1, "runtime": [30] * 10 + [10] * 11, "work": 20})
    assert column(sl.run(workload, "fcfs:estimator=model", "1x1"), "estimate") == [20] * 10 + [30] * 10 + [20]


def test_noise_is_seeded_and_the_same_for_every_policy():
    workload = pd.DataFrame({"submit": range(0, 4000, 10), "cores": 1, "runtime": 100})
    options = "estimator=noisy,estimate_error=0.3"
    one, same, other = (
        sl.run(workload, f"{policy}:{options}", "8x1", seed=seed).jobs["estimate"]
        for policy, seed in (("easy", 1), ("estimation", 1), ("easy", 2))
    )
    assert one.equals(same)
    assert not one.equals(other)
    assert np.log(one / 100).std() == pytest.approx(0.3, rel=0.15)


def test_an_estimator_of_ones_own():
    class Constant(sl.Estimator):
        def __init__(self, seconds):
            self.seconds = seconds

        def estimate(self, job, node):
            return self.seconds

    workload = jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 3))
    assert column(sl.run(workload, {"name": "easy", "estimator": Constant(5)}, "1x1"), "estimate") == [5, 3]
    with pytest.raises(sl.PolicyError, match="job A, time 0: estimated -1"):
        sl.run(workload, {"name": "easy", "estimator": Constant(-1)}, "1x1")
