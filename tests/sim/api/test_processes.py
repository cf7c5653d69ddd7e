"""SimPy processes that join a run."""

import math
import runpy

import numpy as np
import pandas as pd
import pytest
import simpy

import schedlab as sl
from schedlab.policy_checks import invariants
from tests.scenarios import seeds, troubled_scenario, variant
from tests.support import POLICIES, ROOT, assert_same, cluster, column, jobs, runs, spent, starts

TWO = jobs("submit cores time", A=(100, 1, 10), B=(105, 1, 20))


def at(simulation, time, command):
    """A process that gives one command, and does not keep the run going."""

    def process():
        yield simulation.env.timeout(time - simulation.env.now)
        command()

    return simulation.env.process(process())


# The same tables as without processes


@pytest.mark.parametrize("policy", POLICIES)
def test_watching_changes_nothing(policy):
    for seed in seeds(3):
        settings = troubled_scenario(seed) | {"policy": variant(policy, seed), "mtbf": 90, "repair": 3}
        simulation, seen = sl.Simulation(**settings), []

        def monitor(env, view=simulation.view, seen=seen):
            while True:
                seen.append((env.now, view.now))
                yield env.timeout(0.37 if len(seen) % 2 else 0.63)

        simulation.env.process(monitor(simulation.env))
        simulation.env.run()
        result = simulation.finish()
        assert_same(result, sl.run(**settings))
        assert all(env_now == view_now for env_now, view_now in seen)
        assert 0 <= result.jobs["closed"].max() - seen[-1][0] <= 0.63


@pytest.mark.parametrize("policy", POLICIES)
def test_commands_give_the_tables_of_listed_outages_and_actions(policy):
    """The times are moved off the whole seconds, where a process comes after repairs and a list before them."""
    for seed in seeds(4):
        settings = troubled_scenario(seed) | {"policy": variant(policy, seed)}
        first = min(job["submit"] for job in settings["workload"])
        outages = [
            row | {"down": first + row["down"] + number / 8 + 0.1, "up": first + row["up"] + number / 8 + 0.1}
            for number, row in enumerate(settings.pop("outages"))
            if row["kind"] != "maintenance"
        ]
        actions = settings.pop("actions")
        simulation = sl.Simulation(**settings)
        for row in outages:
            at(
                simulation,
                row["down"],
                lambda row=row, s=simulation: s.fail_nodes(row["node"], row["up"] - row["down"], kind=row["kind"]),
            )
        for row in actions:
            at(simulation, row["time"], lambda row=row, s=simulation: s.user_action(row["job_id"], row["action"]))
        assert_same(simulation.finish(), sl.run(**settings, outages=outages or None, actions=actions))


@pytest.mark.parametrize("policy", POLICIES)
def test_submitted_jobs_give_the_tables_of_a_workload(policy):
    for seed in seeds(4):
        settings = troubled_scenario(seed) | {"policy": variant(policy, seed), "client_mtbf": 500}
        del settings["actions"]
        # Each job comes after its parent, and the tasks of a workflow cannot be known before they are submitted.
        rows = [job | {"submit": 2 * job["job_id"] - 2, "workflow": None} for job in settings.pop("workload")]
        simulation = sl.Simulation([], **settings)

        def submitter(env, rows=rows, simulation=simulation):
            for row in rows:
                yield env.timeout(row["submit"] - env.now)
                simulation.submit(**{name: value for name, value in row.items() if name != "submit"})

        simulation.process(submitter(simulation.env))
        joined, listed = simulation.finish(), sl.run(pd.DataFrame(rows).drop(columns="workflow"), **settings)
        pd.testing.assert_frame_equal(joined.jobs, listed.jobs, check_like=True)
        pd.testing.assert_frame_equal(joined.attempts, listed.attempts)
        assert joined.ledger == pytest.approx(listed.ledger)
        assert sorted(joined.waits.fillna(-1).astype(str).values.tolist()) == sorted(
            listed.waits.fillna(-1).astype(str).values.tolist()
        )


def test_a_closed_loop_agrees_with_the_machine_repairman_formula():
    users, think, service = 10, 600, 60
    idle = 1 / sum(math.perm(users, waiting) * (service / think) ** waiting for waiting in range(users + 1))
    theory = users * service / (1 - idle) - think
    table = runpy.run_path(ROOT / "examples/closed_loop.py")["closed_loop"](users, 3000).jobs
    # Only while all the users are still at work.
    table = table[table["submit"] <= table.groupby("user")["submit"].max().min()]
    batches = [each.mean() for each in np.array_split((table["end"] - table["submit"]).to_numpy(), 30)]
    half_width = 2.045 * np.std(batches, ddof=1) / math.sqrt(30)
    assert abs(np.mean(batches) - theory) < half_width < 0.05 * theory


# The clock


def test_simpy_drives_the_run():
    simulation = sl.Simulation(TWO, "fcfs", "1x1")
    env, view = simulation.env, simulation.view
    assert isinstance(env, simpy.Environment)
    assert (env.now, env.peek()) == (100, 100)
    env.run(until=110)
    assert (env.now, view.now, view.running[0].job.job_id) == (110, 110, "A")
    env.step()
    assert (env.now, view.running[0].job.job_id) == (110, "B")
    simulation.advance(115)
    assert (env.now, view.now, env.run(simulation.when_ended("B")), env.now) == (115, 115, "completed", 130)
    env.run(until=999)
    assert (env.now, env.peek(), simulation.step()) == (130, math.inf, False)
    with pytest.raises(simpy.core.EmptySchedule):
        env.step()
    assert starts(simulation.finish()) == [100, 110]


def test_the_view_stays_at_the_last_instant_until_the_environment_is_asked_for():
    simulation = sl.Simulation(TWO, "fcfs", "1x1")
    simulation.advance(108)
    assert (simulation.view.now, simulation.env.now, simulation.view.now) == (105, 108, 108)


def test_a_process_wakes_after_the_ends_and_before_the_decision():
    simulation, seen = sl.Simulation(TWO, "fcfs", "1x1"), []

    def look_and_submit():
        seen.append((simulation.view.free_cores, len(simulation.view.queue)))
        simulation.submit(job_id="C", runtime=1, cores=1, priority=5)

    at(simulation, 110, look_and_submit)
    assert (starts(simulation.finish()), seen) == ([100, 111, 110], [(1, 1)])


def test_sums_of_fractions_meet_the_model_s_instants():
    simulation = sl.Simulation(jobs("submit cores runtime", A=(0, 1, 0.3), B=(0, 1, 1)), "fcfs", "1x1")

    def process(env):
        yield env.timeout(0.1)
        yield env.timeout(0.2)
        simulation.user_action("B", "cancel")

    simulation.process(process(simulation.env))
    assert column(simulation.finish(), "attempts") == [1, 0]


@pytest.mark.parametrize("pause", [100, 90 * 86_400])
def test_a_job_submitted_between_two_advances_arrives_at_the_time_reached(pause):
    simulation = sl.Simulation([], "fcfs", "1x1")
    simulation.advance(50)
    simulation.submit(runtime=10, cores=1)
    simulation.advance(50 + pause)
    simulation.submit(runtime=10, cores=1)
    result = simulation.finish()
    assert (starts(result), spent(result)) == ([50, 50 + pause], {"useful": 20, "idle": pause - 10})


def test_a_command_through_the_view_keeps_the_ledger_right():
    simulation = sl.Simulation(jobs("submit cores time", A=(0, 1, 100), B=(0, 1, 50)), "fcfs", "1x2")
    at(simulation, 20, lambda: simulation.view.stop(simulation.view.running[0].job, "cancel"))
    assert spent(simulation.finish()) == {"useful": 50, "lost": 20, "idle": 30}


# The end of the run


def endless_user(simulation, think):
    while True:
        yield simulation.when_ended(simulation.submit(runtime=10, cores=1))
        if think:
            yield simulation.env.timeout(think)


@pytest.mark.parametrize(
    ("think", "states"), [(0, ["completed"] * 3 + ["unfinished"]), (15, ["completed", "unfinished"])]
)
def test_the_horizon_ends_a_loop(think, states):
    simulation = sl.Simulation([], "fcfs", "1x1", horizon=30)
    simulation.process(endless_user(simulation, think))
    result = simulation.finish()
    assert column(result, "state") == states
    invariants.check(result)


@pytest.mark.parametrize(("think", "submits"), [(99, [0, 109, 218]), (101, [0])])
def test_a_user_who_thinks_for_too_long_stalls_the_run(think, submits):
    simulation = sl.Simulation([], "fcfs", "1x1", stall=100, horizon=300)
    simulation.process(endless_user(simulation, think))
    assert column(simulation.finish(), "submit") == submits


def test_a_loop_that_submits_without_end_is_refused(monkeypatch):
    monkeypatch.setattr("sim.api.processes.MAX_SUBMITTED", 20)
    simulation = sl.Simulation([], "fcfs", "1x1")
    simulation.process(endless_user(simulation, 0))
    with pytest.raises(sl.InputError, match="over 20 jobs have been submitted"):
        simulation.finish()


def test_a_watcher_hears_of_the_last_end_and_may_add_a_job():
    simulation = sl.Simulation(TWO, "fcfs", "1x1")
    simulation.when_ended("B").callbacks.append(lambda _: simulation.submit(runtime=5, cores=1))
    result = simulation.finish()
    assert (column(result, "job_id"), column(result, "end")) == (["A", "B", "1"], [110, 130, 135])


def test_an_error_in_a_process_reaches_the_caller():
    simulation = sl.Simulation(TWO, "fcfs", "1x1")
    at(simulation, 101, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        simulation.finish()


# Jobs and nodes


def test_the_events_of_jobs(monkeypatch):
    monkeypatch.setattr("sim.state.job_table.BATCH", 1)
    workload = jobs("submit cores time", A=(0, 1, 10), B=(20, 9, 10), C=(30, 1, 10), D=(50, 4, 10))
    simulation = sl.Simulation(workload, "hive:heartbeat_interval=1", "2x2")
    early = [event(name) for name in "ABD" for event in (simulation.when_started, simulation.when_ended)]
    simulation.env.run()
    late = [event(name) for name in "ABD" for event in (simulation.when_started, simulation.when_ended)]
    simulation.env.run()
    for events in (early, late):
        assert [event.value for event in events] == [0, "completed", None, "rejected", 50, "completed"]


def test_a_job_that_completed_long_ago_can_be_waited_for_and_followed(monkeypatch):
    monkeypatch.setattr("sim.state.job_table.BATCH", 1)
    simulation = sl.Simulation(
        jobs("submit cores time", **{f"j{n}": (10 * n + 5, 1, 1) for n in range(6)}), "fcfs", "1x1"
    )
    simulation.advance(50)
    assert simulation._engine.state.jobs.records[0] is None
    assert (simulation.when_started("j0").value, simulation.when_ended("j0").value) == (5, "completed")
    simulation.submit(runtime=1, cores=1, after="j0")
    simulation.submit(runtime=1, cores=1, after=["j0", "j5"])
    simulation.submit(runtime=1, cores=1, after=simulation.submit(runtime=1, cores=2))
    result = simulation.finish()
    assert (starts(result)[6:], column(result, "state")[8:]) == ([50, 56, None, None], ["rejected", "failed"])


def test_submitted_tasks_join_their_workflow():
    workflows = [{"workflow": "w", "limit": 25, "priority": 3}]
    simulation = sl.Simulation(TWO.assign(workflow="w")[:1], "fcfs", "1x1", workflows=workflows)
    task = simulation.submit(runtime=60, cores=1, workflow="w")
    at(simulation, 125, lambda: simulation.submit(runtime=1, cores=1, workflow="w"))
    result = simulation.finish()
    assert (task.priority, column(result, "closed"), column(result, "reason")[1:]) == (
        3,
        [110, 125, 125],
        ["workflow_limit"] * 2,
    )


@pytest.mark.parametrize("policy", POLICIES)
def test_a_job_that_needs_more_than_the_workload_s_did(policy, tmp_path):
    """Until it is submitted, any cores will do for every job of the run."""
    nodes = cluster(a={"cores": 2, "gpus": 1}, b={"cores": 2, "gpus": 1})
    simulation = sl.Simulation(jobs("submit cores time", A=(0, 1, 500)), policy, nodes)
    simulation.advance(120)
    for _ in range(2):
        simulation.submit(runtime="2m", cores=1, gpus=1, allowed_nodes=["b"], startup=10, tag=1.5)
    result = simulation.finish()
    invariants.check(result)
    first, second = sorted(runs(result)[1:])
    assert (first[1] - first[0], second[0] >= first[1], list(result.attempts["nodes"][1:])) == (130, True, ["1", "1"])
    result.save(tmp_path / "out")
    assert_same(sl.load(tmp_path / "out"), result)


def test_a_report_of_a_closed_loop(tmp_path):
    simulation = sl.Simulation([], "easy", "1x2", horizon=200, mtbf=50, repair=5)
    simulation.process(endless_user(simulation, 3))
    sl.report(simulation.finish(), tmp_path / "report.html")
    assert "submitted jobs" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("kind", ["failure", "maintenance"])
def test_nodes_are_repaired_one_by_one(kind):
    simulation = sl.Simulation(jobs("submit cores time", A=(0, 2, 100), B=(10, 1, 5)), "easy", "2x1", leases="1/2")
    at(simulation, 20.5, lambda: simulation.fail_nodes(range(2), "1h", kind=kind))
    at(simulation, 40, lambda: simulation.repair_nodes("n1"))
    at(simulation, 60, lambda: simulation.repair_nodes([0, 1]))
    result = simulation.finish()
    noticed = 22 if kind == "failure" else 20.5
    assert runs(result) == [(0, noticed, "failed"), (40, 45, "completed"), (60, 160, "completed")]
    assert (result.outages["up"].tolist(), result.ledger["down"]) == ([60, 40], 59)
    assert not [warning for warning in result.warnings if "no effect" in warning]


def test_columns_that_do_nothing_are_named():
    simulation = sl.Simulation([], "fcfs", "1x1")
    simulation.submit(runtime=1, cores=1, mem=4, gpus=1)
    said = " ".join(simulation.finish().warnings)
    assert "mem only passes through; if it should count, call it memory" in said
    assert "no node declares gpus" in said


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (lambda s: s.submit(cores=1), "runtime is missing"),
        (lambda s: s.submit(runtime=1), "no size"),
        (lambda s: s.submit(runtime="soon", cores=1), "submit: runtime: 'soon' is not a duration"),
        (lambda s: s.submit(runtime=float("nan"), cores=1), "submit: runtime"),
        (lambda s: s.submit(runtime=1, cores=0), "submit: cores: 0 is not allowed"),
        (lambda s: s.submit(runtime=1, cores=1, submit=5), "arrives now"),
        (lambda s: s.submit(runtime=1, cores=1, job_id="A"), "already used"),
        (lambda s: s.submit(runtime=1, cores=1, after="Z"), "no job 'Z'"),
        (lambda s: s.submit(runtime=1, cores=1, runtime_on_fast=1), "names no kind of node"),
        (lambda s: s.submit(runtime=1, cores=1, tag=[]), "give a number or text"),
        (lambda s: s.when_ended("Z"), "no job 'Z'"),
        (lambda s: s.user_action("B", "cancel"), "has not been submitted yet"),
        (lambda s: s.user_action("A", "cancl"), "did you mean 'cancel'"),
        (lambda s: s.user_action("A", "priority"), "go together"),
        (lambda s: s.fail_nodes([7]), "there is no node 7"),
        (lambda s: s.fail_nodes(0, -5), "fail_nodes: duration"),
        (lambda s: s.fail_nodes(0, kind="fire"), "fail_nodes: kind"),
        (lambda s: s.process(endless_user), "call the function"),
        (lambda s: (s.finish(), s.submit(runtime=1, cores=1)), "has been finished"),
        (lambda s: (at(s, 101, s.step), s.finish()), "running already"),
        (lambda _: sl.run([], "fcfs", "1x1"), "no jobs"),
        (lambda _: sl.Simulation([], "fcfs", "1x1", load=0.5), "load: the workload has no jobs"),
    ],
)
def test_bad_commands(command, message):
    simulation = sl.Simulation(TWO, "fcfs", "1x1")
    with pytest.raises(sl.InputError, match=message):
        command(simulation)
    assert simulation._engine.processes.submitted == []
