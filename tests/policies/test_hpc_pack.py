import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from policies.hpc_pack.balanced import share_out
from tests import strategies
from tests.support import actions, cluster, column, jobs, outages, runs, starts, story

AT_ONCE = "hpc-pack:grace_period=0"


def bag(name, count, runtime=100, submit=0, **columns):
    rows = {"job_id": [f"{name}{n + 1}" for n in range(count)], "submit": submit, "runtime": runtime, "workflow": name}
    return pd.DataFrame(rows | ({} if {"nodes", "sockets"} & set(columns) else {"cores": 1}) | columns)


def together(*tables):
    return pd.concat(tables, ignore_index=True)


def spans(result):
    return {row.workflow: (row.start, row.end) for row in result.workflows.itertuples()}


def cores_at(result, time):
    jobs = result.status(time).jobs
    return jobs[jobs["state"] == "running"].groupby("workflow")["cores"].sum().to_dict()


@pytest.mark.parametrize(
    ("limit", "options", "expected"),
    [(60, "", [0, 90, 2, 140]), (120, "", [0, 90, 140, 140]), (98, "", [0, 90, 2, 140]),
     (60, "backfill_look_ahead=0", [0, 90, 140, 140])],
)  # fmt: skip
def test_backfill(limit, options, expected):
    workload = jobs(
        "submit cores walltime runtime", A=(0, 3, 100, 90), B=(1, 4, 60, 50), C=(2, 1, limit, 40), D=(3, 1, None, 10)
    )
    result = sl.run(workload, f"hpc-pack:{options}", "1x4")
    assert starts(result) == expected
    assert (story(result, "B"), story(result, "D")[0][2]) == ([(1, 90, "no_cores")], "queue_order")


def test_backfill_needs_a_bound_and_looks_only_so_far():
    workload = jobs(
        "submit cores walltime runtime", A=(0, 3, None, 90), B=(1, 4, 60, 50), C=(2, 1, None, 5), D=(2, 1, 5, 5)
    )
    assert starts(sl.run(workload, "hpc-pack", "1x4"))[3] == 140
    workload.loc[0, "walltime"] = 100
    assert [starts(sl.run(workload, f"hpc-pack:backfill_look_ahead={n}", "1x4"))[3] for n in (1, 2, -1)] == [140, 2, 2]


def test_a_backfilled_job_gets_its_minimum_and_does_not_grow():
    workload = together(jobs("submit cores time", A=(0, 1, 100), B=(1, 4, 10)), bag("C", 3, 10, submit=2))
    result = sl.run(workload, "hpc-pack", "1x4", workflows=[{"workflow": "C", "limit": 50}])
    assert starts(result) == [0, 100, 2, 12, 22]


def low_and_high(options, minimum=1, **low):
    workload = together(bag("L", 8, priority="Lowest", **low), bag("H", 1, 50, submit=30, cores=2, priority="Highest"))
    return sl.run(
        workload, f"hpc-pack:{options}", "1x4", workflows=[{"workflow": "L", "minimum": minimum, "maximum": 4}]
    )


@pytest.mark.parametrize(
    ("preemption", "high", "low_ends", "lost"),
    [("Graceful", (100, 150), 250, 0), ("Immediate", (30, 80), 280, 60), ("None", (200, 250), 200, 0)],
)
def test_preemption(preemption, high, low_ends, lost):
    result = low_and_high(f"grace_period=0,preemption={preemption}")
    assert spans(result) == {"L": (0, low_ends), "H": high}
    assert (result.ledger["lost"], result.summary["retries"]) == (lost, 0)


def test_the_latest_tasks_go_first_and_have_the_grace_period():
    result = low_and_high("preemption=immediate")
    stopped = result.attempts[result.attempts["outcome"] == "preempted"]
    assert (list(stopped["job_id"]), list(stopped["end"])) == (["L3", "L4"], [45, 45])
    assert story(result, "H1") == [(30, 45, "preempting")]


@pytest.mark.parametrize(
    ("options", "more"), [("", {"minimum": 3}), ("preempt_tasks=false", {}), ("", {"can_shrink": False})]
)
def test_a_victim_that_gives_up_everything(options, more):
    result = low_and_high(f"grace_period=0,preemption=immediate,{options}", **more)
    assert (result.ledger["lost"], spans(result)["H"]) == (120, (30, 80))


def test_a_job_that_may_not_be_preempted():
    assert spans(low_and_high("preemption=immediate", can_preempt=False))["H"] == (200, 250)


def test_victims_are_the_lowest_then_the_latest_and_only_if_that_is_enough():
    workload = jobs(
        "submit cores time priority",
        A=(0, 1, 99, "BelowNormal"), B=(1, 1, 99, "Lowest"), C=(2, 1, 99, "below normal"), D=(3, 1, 99, None), H=(9, 2, 5, 2000),
    )  # fmt: skip
    policy = f"{AT_ONCE},preemption=immediate"
    assert column(sl.run(workload, policy, "1x4"), "attempts") == [1, 2, 2, 1, 1]
    workload.loc[4, "cores"] = 4
    assert set(sl.run(workload, policy, "1x4").attempts.query("end < 99")["job_id"]) == set()


def test_graceful_marks_stay_on_their_tasks():
    """L2 is marked at 5. L1's core is reused at 10, and H does not then wait for that later task."""
    low = bag("L", 4, [10, 50, 100, 100], priority=0)
    result = sl.run(together(low, bag("H", 1, 5, submit=5, priority=4000)), "hpc-pack", "1x2")
    assert starts(result) == [0, 0, 10, 55, 50]


@pytest.mark.parametrize(("grows", "cores"), [(False, {"H": 1, "L": 3}), (True, {"H": 3, "L": 1})])
def test_growth_by_preemption(grows, cores):
    workload = together(bag("L", 4, priority=0), bag("H", 3, submit=10, priority=4000))
    result = sl.run(workload, f"{AT_ONCE},preemption=immediate,grow_by_preemption={grows}", "1x4")
    assert cores_at(result, 10) == cores


def test_growth_and_shrinking():
    workload = together(
        jobs("submit cores runtime", A=(0, 2, 10)),
        bag("G", 4, [100, 20, 20, 20]),
        jobs("submit cores runtime", B=(1, 3, 5)),
    )
    assert starts(sl.run(workload, "hpc-pack", "1x4")) == [0, 0, 0, 10, 10, 30]
    fixed = sl.run(workload, "hpc-pack:grow=false,shrink=false", "1x4")
    assert starts(fixed) == [0, 0, 0, 20, 40, 100]
    assert (fixed.ledger["held"], story(fixed, "G4")) == (40, [(0, 40, "job_maximum")])
    assert fixed.holds[["workflow", "start", "end", "core_ids"]].to_numpy().tolist() == [["G", 60, 100, "3"]]


def test_minimum_and_maximum():
    workload = together(jobs("submit cores runtime", A=(0, 2, 10)), bag("G", 5, 10))
    result = sl.run(workload, "hpc-pack", "1x4", workflows=[{"workflow": "G", "minimum": 3, "maximum": 3}])
    assert starts(result) == [0, 10, 10, 10, 20, 20]
    assert story(result, "G5") == [(0, 10, "job_minimum"), (10, 20, "job_maximum")]


def test_jobs_for_other_nodes_pass_the_head():
    nodes = cluster(a={"cores": 2, "groups": "G"}, b={"cores": 2, "groups": "H"})
    workload = jobs(
        "submit cores runtime node_groups", A=(0, 1, 10, "G"), B=(1, 2, 10, "G"), C=(2, 1, 50, None), D=(3, 2, 5, "H")
    )
    result = sl.run(workload, "hpc-pack", nodes)
    assert (starts(result), list(result.attempts["nodes"])) == ([0, 10, 2, 52], ["0", "1", "0", "1"])


@pytest.mark.parametrize(("single_group", "nodes"), [(False, ["0", "1"]), (True, ["1", "2"])])
def test_union_and_uniform(single_group, nodes):
    groups = cluster(a={"cores": 1, "groups": "G"}, b={"cores": 1, "groups": "H"}, c={"cores": 1, "groups": "H"})
    job = {"workflow": "J", "minimum": 2, "allowed_nodes": "G H", "single_group": single_group}
    assert list(sl.run(bag("J", 2), "hpc-pack", groups, workflows=[job]).attempts["nodes"]) == nodes


@pytest.mark.parametrize(("bias", "shares"), [("NoBias", (7, 7)), ("MediumBias", (5, 9)), ("HighBias", (2, 12))])
@pytest.mark.parametrize("second_arrives", [0, 33])
def test_balanced_shares(bias, shares, second_arrives):
    workload = together(bag("N", 40, priority="Normal"), bag("A", 40, submit=second_arrives, priority="AboveNormal"))
    bounds = [{"workflow": name, "minimum": 1, "maximum": 14} for name in "NA"]
    result = sl.run(workload, f"{AT_ONCE},mode=Balanced,priority_bias={bias}", "1x14", workflows=bounds)
    assert cores_at(result, 33) == cores_at(result, 150) == dict(zip("NA", shares, strict=True))
    assert result.ledger["lost"] == second_arrives * shares[1]


def test_balanced_takes_a_minimum_from_a_higher_priority_and_skips_what_does_not_fit():
    workload = together(
        bag("H", 8, priority=4000), jobs("submit cores runtime priority", W=(5, 4, 5, 0), L=(6, 2, 10, 0))
    )
    result = sl.run(workload, "hpc-pack:mode=balanced", "1x4")
    assert column(result, "start")[8:] == [spans(result)["H"][1], 21]


def test_balanced_hands_on_idle_units_at_the_timer():
    workload = together(bag("A", 2, [13, 100]), bag("B", 3))
    assert starts(sl.run(workload, "hpc-pack:mode=balanced", "1x4")) == [0, 0, 0, 0, 20]


@pytest.mark.parametrize(
    ("total", "weights", "caps", "shares"),
    [(10, [1, 1, 1], [9, 9, 9], [4, 3, 3]), (10, [10, 1, 2], [1, 9, 9], [1, 3, 6]), (10, [1, 1], [2, 3], [2, 3])],
)
def test_share_out(total, weights, caps, shares):
    assert share_out(total, weights, caps) == shares


def two_nodes():
    return cluster(n1={"cores": 8, "sockets": 2, "groups": ("G", "H")}, n2={"cores": 8, "sockets": 2, "groups": "G"})


def test_groups_units_and_heartbeats():
    workload = jobs("submit nodes sockets runtime node_groups", X=(0, 2, None, 1, "G H"), S=(0, None, 1, 500, "G"))
    result = sl.run(workload, "hpc-pack", two_nodes(), native=True, outages=outages(("n1", 100, None)))
    assert column(result, "state") == ["rejected", "completed"]
    assert runs(result) == [(0, 180, "failed"), (180, 680, "completed")]
    assert list(result.attempts["core_ids"]) == ["0-3", "8-11"]


def test_a_minimum_beyond_its_nodes_fails_validation():
    job = {"workflow": "J", "minimum": 3, "node_groups": "H"}
    assert (
        column(sl.run(bag("J", 2, sockets=1), "hpc-pack", two_nodes(), workflows=[job]), "reason")
        == ["invalid_request"] * 2
    )


def test_an_idle_minimum_of_sockets_is_held():
    workload = together(bag("J", 1, 10, sockets=1), jobs("submit cores runtime", B=(0, 8, 5)))
    result = sl.run(workload, "hpc-pack", two_nodes(), workflows=[{"workflow": "J", "minimum": 3, "can_shrink": False}])
    assert (starts(result), result.ledger["held"]) == ([0, 10], 80)


def test_the_next_beat_brings_a_node_back():
    workload = jobs("submit cores runtime rerunnable", A=(0, 1, 500, True), B=(0, 1, 500, "No"))
    result = sl.run(workload, "hpc-pack", "1x2", native=True, outages=outages(("n0", 100, 200)))
    assert runs(result) == [(0, 180, "failed"), (0, 180, "failed"), (210, 710, "completed")]
    assert column(result, "state") == ["completed", "failed"]


def test_retries_are_for_system_errors_only():
    workload = jobs("submit cores runtime", A=(0, 1, 500))
    assert column(sl.run(workload, "hpc-pack", "1x1", native=True, crash_probability=1), "attempts") == [1]
    down = outages(("n0", 10, 20), ("n0", 40, 50))
    assert column(sl.run(workload, "hpc-pack:retry_count=1", "1x1", native=True, outages=down), "reason") == [
        "retry_limit"
    ]


def test_job_and_task_limits():
    workload = bag("J", 4, [100, 10, 100, 100], walltime=[20, None, None, None])
    result = sl.run(workload, "hpc-pack", "1x1", native=True, workflows=[{"workflow": "J", "limit": 60}])
    assert runs(result) == [(0, 35, "timeout"), (35, 45, "completed"), (45, 75, "timeout")]
    assert column(result, "reason") == ["walltime", None, "workflow_limit", "workflow_limit"]
    assert column(result, "message")[3].startswith("Canceled by the scheduler")


@pytest.mark.parametrize(("action", "end"), [("cancel", 105), ("force_cancel", 90)])
def test_cancel_holds_resources_for_the_whole_grace_period(action, end):
    asked = [{"time": 90, "job_id": "J", "action": action, "message": "wrong input"}]
    result = sl.run(together(bag("J", 2), jobs("submit cores runtime", B=(1, 1, 5))), "hpc-pack", "1x1", actions=asked)
    assert runs(result) == [(0, end, "cancelled"), (end, end + 5, "completed")]
    assert column(result, "message") == ["wrong input", "wrong input", None]


def test_requeue_keeps_finished_tasks_and_goes_to_the_back():
    workload = together(bag("J", 3, 10), jobs("submit cores runtime", B=(1, 1, 5)))
    result = sl.run(workload, "hpc-pack", "1x1", actions=actions((15, "J", "requeue")))
    assert list(result.attempts["job_id"]) == ["J1", "J2", "B", "J2", "J3"]
    assert (list(result.attempts["start"]), column(result, "requeue_count")) == (
        [0, 10, 15, 20, 30],
        [None, 1, 1, None],
    )


def test_requeue_brings_back_a_cancelled_job_but_not_a_finished_one():
    workload = bag("J", 3, 10, after=[None, "J1", "J2"])
    asked = actions((15, "J2", "force_cancel"), (100, "J", "requeue"), (500, "J", "requeue"))
    result = sl.run(workload, "hpc-pack", "1x1", actions=asked)
    assert runs(result) == [
        (0, 10, "completed"),
        (10, 15, "cancelled"),
        (100, 110, "completed"),
        (110, 120, "completed"),
    ]
    assert result.notes[-1].startswith("1 of the user actions had no effect")
    assert column(sl.run(workload, "fcfs", "1x1", actions=asked), "state") == ["completed", "cancelled", "failed"]


def test_priority_changes_in_flight():
    workload = jobs("submit cores runtime", A=(0, 1, 100), B=(1, 1, 10), C=(2, 1, 10))
    policy = f"{AT_ONCE},preemption=immediate"
    assert starts(sl.run(workload, policy, "1x1", actions=actions((5, "B", "priority", "BelowNormal")))) == [
        0,
        110,
        100,
    ]
    assert starts(sl.run(workload, policy, "1x1", actions=actions((5, "A", "priority", "Lowest")))) == [0, 5, 15]


@given(strategies.workloads(plain=True))
def test_bounding_the_heads_start_by_counts_equals_placing_it(workload):
    """A request for memory, of which there is plenty, rules the shortcut out."""
    nodes = cluster(a={"cores": 3, "memory": 999}, b={"cores": 3, "memory": 999})
    assert starts(sl.run(workload, "hpc-pack", nodes)) == starts(sl.run(workload.assign(memory=1), "hpc-pack", nodes))


def plain_queued(rows, bounds, cores):
    """Queued mode on counts of cores, with neither preemption nor backfill. Gives each task's start."""
    start, owned = {}, dict.fromkeys(bounds, 0)
    tasks = {name: [row for row in rows if row["workflow"] == name] for name in bounds}
    order = sorted(bounds, key=lambda name: (-tasks[name][0]["priority"], tasks[name][0]["submit"], name))

    def used(name):
        return sum(row["cores"] for row in tasks[name] if start.get(row["job_id"], -99) + row["runtime"] > now)

    def fill(name, most):
        for row in (row for row in tasks[name] if row["job_id"] not in start):
            if used(name) + row["cores"] > most:
                break
            start[row["job_id"]] = now

    for now in range(1000):
        if not any(now in (row["submit"], start.get(row["job_id"], -99) + row["runtime"]) for row in rows):
            continue
        for name in order:
            fill(name, owned[name])
            owned[name] = used(name)
        for name in order:
            waiting = [row for row in tasks[name] if row["job_id"] not in start and row["submit"] <= now]
            if not waiting:
                continue
            free, (least, most) = cores - sum(owned.values()), bounds[name]
            least = 0 if owned[name] else max(least, waiting[0]["cores"])
            if least > free:
                break
            fill(name, min(most, owned[name] + free))
            owned[name] = max(used(name), least)
    return [start[row["job_id"]] for row in rows]


JOB = st.tuples(
    st.integers(0, 20),
    st.integers(0, 1),
    st.tuples(st.integers(1, 3), st.integers(3, 6)),
    st.lists(st.tuples(st.integers(1, 3), st.integers(1, 15)), min_size=1, max_size=5),
)


@settings(max_examples=settings().max_examples * 2)
@given(st.lists(JOB, min_size=2, max_size=5))
def test_queued_mode_equals_a_plain_model(drawn):
    rows = [
        {
            "job_id": f"{at}.{n}",
            "workflow": f"j{at}",
            "submit": submit,
            "priority": priority,
            "cores": cores,
            "runtime": time,
        }
        for at, (submit, priority, _, tasks) in enumerate(drawn)
        for n, (cores, time) in enumerate(tasks, 1)
    ]
    bounds = {f"j{at}": job[2] for at, job in enumerate(drawn)}
    table = [{"workflow": name, "minimum": least, "maximum": most} for name, (least, most) in bounds.items()]
    result = sl.run(pd.DataFrame(rows), "hpc-pack:preemption=none", "2x3", workflows=table)
    assert starts(result) == plain_queued(rows, bounds, 6)
