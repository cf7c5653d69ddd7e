import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests.support import actions, cluster, column, jobs, outages, runs, spent, starts, story


def test_ramp_up():
    task = (0, 1, 100)
    result = sl.run(jobs("submit cores runtime", A=task, B=task, C=task, D=task), "hive", "1x4")
    assert starts(result) == [0, 40, 80, 100]
    assert story(result, "D") == [(0, 100, "heartbeat")]


def test_turn_taking():
    rows = {
        f"{name[0]}{n}": (0, 1, 10, name, name, f"{name[0]}{n}" == "B3") for name in ("Alice", "Bob") for n in "123"
    }
    result = sl.run(
        jobs("submit cores runtime user workflow priority", **rows).astype({"priority": int}), "hive", "1x1"
    )
    assert list(result.attempts["job_id"]) == ["B3", "A1", "B1", "A2", "B2", "A3"]
    assert list(result.attempts["start"]) == [0, 10, 20, 30, 40, 50]


def lost_worker(*outage, options=""):
    workload = jobs("submit cores runtime", A=(0, 1, 1000))
    policy = f"hive:workers.s2.first_beat=10,{options}"
    return sl.run(workload, policy, cluster(s1=1, s2=1), native=True, outages=outages(("s1", *outage)))


def test_a_lost_worker():
    result = lost_worker(100, None)
    assert list(result.outages["noticed"]) == [360]
    assert runs(result) == [(0, 540, "failed"), (570, 1570, "completed")]
    assert (list(result.attempts["nodes"]), result.attempts["message"][0]) == (["0", "1"], "Slave timed out.")


def test_a_restarted_worker_does_not_report_its_lost_task():
    assert runs(lost_worker(100, 200))[0] == (0, 540, "failed")


def test_an_offline_worker_that_returns_in_time_keeps_its_task():
    result = lost_worker(100, 500, "partition")
    assert (runs(result), result.summary["false_alarms"]) == ([(0, 1000, "completed")], 1)


def test_a_silence_of_exactly_the_timeout_is_not_too_long():
    assert list(lost_worker(30, None).outages["noticed"]) == [360]


def test_a_task_in_transfer_has_longer():
    assert runs(lost_worker(100, None, options="download_time=200"))[0] == (0, 1080, "failed")


def test_a_workers_own_interval_counts_for_its_lease():
    # Beats at 0 and 30 give 30 + 330 = 360, which the janitor at 360 lets pass; 20 would not.
    assert runs(lost_worker(35, None, options="workers.s1.heartbeat_interval=30"))[0][1] == 540
    assert runs(lost_worker(35, None))[0][1] == 360


def test_pause_restart_and_container():
    workload = jobs("submit cores runtime child_of", P=(0, 1, 0, None), C=(0, 1, 200, "P"))
    result = sl.run(workload, "hive", "1x1", actions=actions((50, "C", "pause"), (130, "C", "restart")))
    assert runs(result) == [(0, 80, "paused"), (160, 280, "completed")]
    assert result.attempts["saved"][0] == 80
    assert (column(result, "closed"), column(result, "attempts")) == ([360, 280], [0, 2])
    assert (column(result, "state"), story(result, "P")) == (["completed"] * 2, [(280, 360, "janitor")])


def test_a_container_finishes_although_its_child_was_aborted():
    workload = jobs("submit cores runtime child_of", P=(0, 1, 0, None), C=(0, 1, 200, "P"))
    result = sl.run(workload, "hive", "1x1", actions=actions((50, "C", "abort")))
    assert (column(result, "state"), column(result, "closed")) == (["completed", "cancelled"], [180, 80])


@pytest.mark.parametrize(
    ("action", "running", "next_start", "waiting"),
    [("stop", "completed", 80, "cancelled"), ("abort", "cancelled", 120, "cancelled")],
)
def test_stop_and_abort(action, running, next_start, waiting):
    workload = jobs("submit cores runtime", A=(0, 1, 500), B=(0, 1, 10), C=(0, 1, 10))
    result = sl.run(workload, "hive", "1x1", actions=actions((50, "A", action), (50, "C", action)))
    assert column(result, "state") == [running, "completed", waiting]
    assert (column(result, "closed"), starts(result)[1]) == ([80, next_start + 10, 50], next_start)


def test_restart_clears_a_pending_command():
    asked = actions((50, "A", "pause"), (60, "A", "restart"))
    result = sl.run(jobs("submit cores runtime", A=(0, 1, 200)), "hive", "1x1", actions=asked)
    assert runs(result) == [(0, 200, "completed")]


def test_transfers():
    """The cores are taken for the download and free during the upload; neither counts against the limit."""
    workload = jobs(
        "submit cores time after download_time", A=(0, 1, 100, None, None), B=(0, 1, 10, None, 0), C=(0, 1, 5, "A", 0)
    )
    result = sl.run(workload, "hive:download_time=7,upload_time=30", "1x1")
    assert runs(result) == [(0, 107, "completed"), (107, 117, "completed"), (157, 162, "completed")]
    assert (column(result, "closed"), result.ledger["overhead"]) == ([137, 147, 192], 7)


def test_start_timeout_and_errors_are_final():
    workload = jobs("submit cores runtime startup", A=(0, 1, 10, 47), B=(0, 1, 10, 46))
    result = sl.run(workload, "hive:download_time=5", "2x1", native=True)
    assert runs(result) == [(0, 51, "timeout"), (0, 61, "completed")]
    assert column(result, "message")[0] == "Timeout when starting the task. TaskStarted event was not fired."
    crashed = sl.run(workload[1:], "hive", "1x1", native=True, crash_probability=1)
    assert (column(crashed, "reason"), column(crashed, "attempts")) == (["crash"], [1])


def test_a_checkpoint_makes_a_task_compete_again():
    workload = jobs("submit cores runtime user", A=(0, 1, 70_000, "u"), B=(0, 1, 100, "v"))
    result = sl.run(workload, "hive", "1x1")
    assert runs(result) == [(0, 65_100, "preempted"), (65_100, 65_200, "completed"), (65_200, 70_100, "completed")]
    assert spent(result) == {"useful": 70_100}
    assert runs(sl.run(workload[:1], "hive", "1x1"))[1] == (65_100, 70_000, "completed")


def test_downtime_pauses_tasks_at_the_next_beat():
    result = sl.run(
        jobs("submit cores runtime", A=(0, 1, 200)), "hive", "1x1", outages=outages(("n0", 50, 210, "downtime"))
    )
    assert runs(result) == [(0, 80, "preempted"), (240, 360, "completed")]


def test_a_parent_spawns_children_and_waits_without_cores():
    workload = jobs(
        "submit cores runtime spawn_at child_of",
        P=(0, 1, 100, 30, None),
        C=(0, 1, 10, None, "P"),
        D=(0, 1, 20, None, "P"),
    )
    result = sl.run(workload, "hive", "1x1")
    assert runs(result) == [(0, 30, "paused"), (30, 40, "completed"), (40, 60, "completed"), (60, 130, "completed")]
    assert (story(result, "P"), column(result, "wait")) == ([(30, 60, "children")], [0, 0, 10])


def test_small_tasks_starve_a_large_one():
    workload = jobs("submit cores runtime", A=(0, 1, 100), L=(1, 2, 10), B=(2, 1, 100), C=(3, 1, 100))
    assert starts(sl.run(workload, "hive", "1x2")) == [0, 200, 40, 100]


def test_a_wide_job_is_split_and_counts_once():
    workload = jobs("submit cores runtime after", A=(0, 1, 30, None), W=(0, 5, 100, None), Z=(0, 1, 10, "W"))
    result = sl.run(workload, "hive", "3x2")
    parts = result.attempts[result.attempts["job_id"] == "W"]
    assert parts[["part", "start", "cores"]].to_numpy().tolist() == [[1, 0, 2], [2, 0, 2], [3, 30, 1]]
    wide = result.jobs.iloc[1]
    assert wide[["start", "end", "wait", "queued", "cores", "attempts", "split_into"]].tolist() == [
        0,
        130,
        0,
        30,
        5,
        1,
        3,
    ]
    assert (wide["bounded_slowdown"], starts(result)[2]) == (1.3, 130)
    assert (result.summary["jobs"], result.summary["completed"], result.summary["jobs_without_limit"]) == (3, 3, 3)
    assert result.waits.groupby("job_id")["seconds"].sum().to_dict() == {"W": 30}
    assert "part 3, attempt 1 on n0, completed" in result.explain("W")
    assert column(sl.run(workload, "hive:split=false", "3x2"), "reason") == [None, "too_wide", "parent_not_completed"]


def test_a_split_job_fails_with_any_part():
    workload = jobs("submit cores runtime", W=(0, 2, 100))
    result = sl.run(workload, "hive", "2x1", outages=outages(("n1", 40, 50)), on_failure="fail")
    assert (column(result, "reason"), result.lost_work, result.ledger["useful"]) == (
        ["node_failure"],
        {"node_failure": 140},
        0,
    )
    cancelled = sl.run(workload, "hive", "2x1", actions=actions((10, "W", "abort")))
    assert runs(cancelled) == [(0, 40, "cancelled")] * 2


def test_a_split_goes_by_memory_too_and_has_a_limit():
    nodes = cluster(a={"cores": 4, "memory": 8}, b={"cores": 4, "memory": 8})
    assert column(sl.run(jobs("submit cores memory runtime", A=(0, 2, 12, 1)), "hive", nodes), "split_into") == [2]
    with pytest.raises(sl.InputError, match="over 5,000,000 parts"):
        sl.run(pd.DataFrame({"submit": range(600), "cores": 10_000, "runtime": 1}), "hive", "10000x1")


def test_assigned_workers():
    nodes = cluster(a=1, b={"cores": 1, "groups": "lab"}, c=1)
    workload = jobs(
        "submit cores runtime allowed_nodes", A=(0, 1, 5, "lab c"), B=(0, 1, 5, "lab c"), C=(0, 1, 5, "lab c")
    )
    assert list(sl.run(workload, "hive", nodes).attempts["nodes"]) == ["1", "2", "1"]


def test_beats_that_can_change_nothing_cost_no_decision():
    """A wide task waits for a week beside a free core."""
    workload = jobs("submit cores runtime", A=(0, 1, 604_800), B=(1, 2, 10))
    simulation = sl.Simulation(workload, "hive:checkpoint_after=none", "1x2")
    assert sum(iter(simulation.step, False)) == 3


def test_timeouts_without_native_are_reported():
    result = sl.run(jobs("submit cores runtime", A=(0, 1, 1)), "hive:worker_timeout=60", "1x1")
    assert "policy hive: worker_timeout applies only in native runs; set native too" in result.warnings


def plain_hive(rows, workers):
    """Every second, and every heartbeat of every worker. Gives each task's start and worker."""
    placed, stamps, turn = {}, {}, 0
    next_beat = [first for _, _, first in workers]
    for now in range(3000):
        for row in rows:
            if row["submit"] == now and row["user"] not in stamps:
                stamps[row["user"]] = turn = turn + 1
        for worker, (cores, interval, _) in enumerate(workers):
            ends = [
                (placed[row["job_id"]][0] + row["runtime"], row["cores"])
                for row in rows
                if placed.get(row["job_id"], (0, -1))[1] == worker
            ]
            if now != next_beat[worker] and all(end != now for end, _ in ends):
                continue
            next_beat[worker] = now + interval
            free = cores - sum(used for end, used in ends if end > now)
            waiting = [
                row for row in rows if row["submit"] <= now and row["job_id"] not in placed and row["cores"] <= free
            ]
            if waiting:
                row = min(
                    waiting, key=lambda row: (-row["priority"], stamps[row["user"]], row["submit"], row["job_id"])
                )
                placed[row["job_id"]] = (now, worker)
                stamps[row["user"]] = turn = turn + 1
        if len(placed) == len(rows):
            return placed
    raise AssertionError("the plain model did not finish")


TASK = {
    "submit": st.integers(0, 40),
    "runtime": st.integers(1, 25),
    "cores": st.integers(1, 3),
    "user": st.sampled_from("uvw"),
    "priority": st.sampled_from([0, 0, 1]),
}
WORKER = st.tuples(st.integers(1, 4), st.sampled_from([5, 7]), st.integers(0, 4))


@settings(max_examples=settings().max_examples * 2)
@given(st.lists(st.fixed_dictionaries(TASK), min_size=5, max_size=14), st.lists(WORKER, max_size=3))
def test_skipping_beats_changes_nothing(rows, workers):
    rows, workers = [row | {"job_id": number} for number, row in enumerate(rows)], [*workers, (3, 5, 0)]
    own = {
        f"n{at}": {"heartbeat_interval": interval, "first_beat": first}
        for at, (_, interval, first) in enumerate(workers)
    }
    nodes = cluster(**{f"n{at}": worker[0] for at, worker in enumerate(workers)})
    result = sl.run(pd.DataFrame(rows), {"name": "hive", "workers": own}, nodes)
    assert {row.job_id: (row.start, int(row.nodes)) for row in result.attempts.itertuples()} == plain_hive(
        rows, workers
    )
