import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.support import check, column, jobs

WEEK = 604_800
FOUR = jobs(
    "submit cores runtime walltime user memory",
    A=(100, 1, 10, 50, "u", 2**30), B=(110, 2, 20, 10, "v", None), C=(130, 4, 0, None, None, 2**31), D=(140, 1, 30, 90, "u", 1),
)  # fmt: skip


def run(workload=FOUR, **settings):
    return sl.run(workload, "fcfs", "1x4", **settings)


@pytest.mark.parametrize(
    ("settings", "kept"),
    [({"filter": "cores<=2, Runtime > 10s"}, "BD"), ({"filter": "user=u+v"}, "ABD"), ({"filter": ["user != u"]}, "BC"),
     ({"filter": "memory>=1GB"}, "AC"), ({"window": "10..40"}, "BC"), ({"window": "30s.."}, "CD"), ({"window": (0, 10)}, "A"),
     ({"replicate": "windows", "replicate_window": 20, "seed": 0}, "AB"), ({"replicate": "windows", "replicate_window": 20, "seed": 1}, "C")],
)  # fmt: skip
def test_selections(settings, kept):
    result = run(**settings)
    assert "".join(result.jobs["job_id"]) == kept
    assert result.notes[0].endswith(f"kept {len(kept)} of 4 jobs")


def test_load():
    """80 core-seconds over 40 s on 4 cores are 50%."""
    result = run(FOUR.assign(not_before=[None, 115, None, None]), load="25%")
    assert (column(result, "submit"), column(result, "not_before")[1]) == ([100, 120, 160, 180], 125)


@pytest.mark.parametrize(
    ("settings", "limits"),
    [
        ({"limit_factor": 2}, [20, 40, 1, 60]),
        ({"limit_accuracy": 0.5}, [30, 10, None, 60]),
        ({"limit_accuracy": "100%"}, [10, 10, None, 30]),
    ],
)
def test_limits(settings, limits):
    assert column(run(**settings), "walltime") == limits


def test_linked_jobs_stay_together_in_a_window_and_a_filter_says_what_it_cuts():
    workload = FOUR.assign(after=[None, None, "A", None], workflow=[None, "w", None, "w"])
    assert "".join(run(workload, window="..5").jobs["job_id"]) == "AC"
    filtered = run(workload, filter="cores>1", workflows=[{"workflow": "w", "priority": 3}])
    assert (column(filtered, "after"), column(filtered, "priority")) == ([None, None], [3, None])
    assert "filter took out jobs that 1 others name in after" in filtered.notes[1]


def test_shaking():
    workload = pd.DataFrame({"submit": np.arange(1000) * 100, "cores": 1, "runtime": 1})
    one, same, other = (run(workload, replicate="shake", shake=30, seed=seed).jobs["submit"] for seed in (1, 1, 2))
    moved = one - workload["submit"]
    assert (one.equals(same), one.equals(other), one.min() >= 0, moved.abs().max() <= 30) == (True, False, True, True)
    assert moved.std() == pytest.approx(30 / 3**0.5, rel=0.05)


def test_weeks_are_drawn_for_each_user_apart():
    rows = [
        {"job_id": f"{user}{week}{task}", "submit": week * WEEK + hour, "user": user, "week": week, "workflow": f"{user}{week}", "after": f"{user}{week}a" if task == "b" else None}
        for week in range(41) for user, hour in (("u", 0), ("v", 3600)) for task in "ab"
    ]  # fmt: skip
    limits = [{"workflow": f"u{week}", "limit": 15} for week in range(41)]
    drawn = run(pd.DataFrame(rows).assign(cores=1, runtime=10), replicate="weeks", workflows=limits).jobs
    drawn = drawn.sort_values("submit", kind="stable")
    assert list(drawn["submit"]) == [row["submit"] for row in rows[:160]]
    assert list(drawn["after"][1::2]) == [str(job_id) for job_id in drawn["job_id"][::2]]
    assert list(drawn["state"]) == ["completed", "timeout", "completed", "completed"] * 40
    of_u, of_v = (drawn["week"][start::4].tolist() for start in (0, 2))
    # With replacement, 40 x (1 - (39/40)^40) = 25.5 differ, give or take 2.
    assert (of_u != of_v, 19 <= len(set(of_u)) <= 32, max(of_u + of_v) < 40) == (True, True, True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"filter": "cores"}, "not a condition"), ({"filter": "core<2"}, "did you mean 'cores'"), ({"filter": "user<u"}, "use = or !="),
     ({"filter": "cores=many"}, "filter: cores: 'many'"), ({"filter": "cores>9"}, "none of the 4 jobs is left"), ({"window": "5d"}, "FROM..TO"),
     ({"load": 80}, "load: 80.* is not allowed"), ({"window": "..1", "load": 1}, "submitted at once"), ({"replicate": "weeks"}, "two whole weeks"),
     ({"limit_factor": 1, "limit_accuracy": 1}, "keep one"), ({"warm_up": 30, "cool_down": 15}, "no job to measure")],
)  # fmt: skip
def test_refusals(settings, message):
    with pytest.raises(sl.InputError, match=message):
        run(**settings)


OPTIONAL = {
    "filter": st.sampled_from(["user=u", "runtime>0"]),
    "window": st.just("0..9"),
    "replicate": st.sampled_from(["shake", "weeks"]),
    "load": st.just(0.5),
    "limit_factor": st.just(1.5),
    "warm_up": st.just("20%"),
}


@given(strategies.workloads(), st.fixed_dictionaries({}, optional=OPTIONAL))
def test_any_mix_gives_a_sound_workload_or_a_refusal(workload, settings):
    if settings.get("replicate") == "weeks":
        workload["submit"] *= WEEK
    try:
        result = sl.run(workload, "easy", "3x2", **settings)
    except sl.InputError:
        return
    check(result, result.jobs)
    assert result.summary["unfinished"] == 0


@pytest.mark.parametrize("too_much", [{"cores": 9}, {"memory": 99}, {"gpus": 3}, {"nodes": 2}, {"node_groups": "other"}, {"allowed_nodes": "z"}])  # fmt: skip
def test_load_counts_only_what_can_run(too_much):
    """A and B are 200 core-seconds. Two cores of speed 2 do 4 a second, so a load of 0.25 takes 200 s."""
    rows = [
        {"job_id": "early", "submit": 0} | too_much, {"job_id": "A", "submit": 50}, {"job_id": "B", "submit": 450},
        {"job_id": "late", "submit": 850} | too_much, {"job_id": "child", "submit": 850, "after": "late"},
    ]  # fmt: skip
    node = {"name": "a", "cores": 2, "speed": 2, "memory": 8, "gpus": 2, "groups": "g"}
    result = sl.run([{"cores": 1, "runtime": 100} | row for row in rows], "fcfs", [node], load=0.25)
    assert column(result, "submit") == [0, 50, 250, 450, 450]
    assert any("leaves out the work of 3 of 5 jobs" in note for note in result.notes)


@pytest.mark.parametrize("target", ["job_id", "workflow"])
def test_an_action_goes_to_every_copy_of_its_job(target):
    rows = [{"job_id": 9 - week, "submit": week * WEEK, "workflow": f"w{week}"} for week in range(4)]
    workload = pd.DataFrame(rows).assign(runtime=1000, cores=1, user="u")
    cancel = [{"time": WEEK + 400, "job_id": rows[1][target], "action": "cancel"}]
    copies = set()
    for seed in range(8):
        table = run(workload, replicate="weeks", seed=seed, actions=cancel).jobs
        assert list(table["end"] - table["submit"]) == [400 if old == 8 else 1000 for old in table["original_id"]]
        copies.add(int((table["original_id"] == 8).sum()))
    assert (min(copies), max(copies) > 1) == (0, True)


def test_actions_beside_other_transforms():
    cancel = [{"time": 115, "job_id": "B", "action": "cancel"}]
    assert "its job was left out by filter" in run(filter="user=u", actions=cancel).warnings[0]
    assert "actions keep their times" in run(load=1, actions=cancel).warnings[0]
    with pytest.raises(sl.InputError, match=r"before job B is submitted, at 120; .* leave out load"):
        run(load=0.25, actions=cancel)


def test_a_name_in_a_filter_that_no_job_has():
    assert any("'bbo', which no job has" in note for note in run(filter="user!=bbo").notes)


@given(st.permutations(range(12)), st.sampled_from([("shake", 7), ("weeks", WEEK / 3), ("windows", WEEK)]))
def test_replicas_do_not_depend_on_the_order_of_the_rows(order, how):
    replicate, gap = how
    workflows = [None, "w", None, None, "w", "x"] * 2
    workload = pd.DataFrame({"job_id": range(12), "submit": np.arange(12) * gap, "user": list("uvw") * 4})
    workload = workload.assign(workflow=workflows, runtime=100, cores=4, mark=range(12))
    one, other = (
        run(rows, replicate=replicate).jobs.sort_values("job_id")[["mark", "submit", "start"]].to_numpy().tolist()
        for rows in (workload, workload.take(order))
    )
    assert one == other
