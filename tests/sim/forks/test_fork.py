"""A fork goes on by itself, and shares with its parent only what neither can change."""

import copy
import gc
from random import Random

import pandas as pd
import pytest

import schedlab as sl
from schedlab.policy_checks import invariants
from sim.state import job_table
from tests import strategies
from tests.scenarios import seeds, troubled_scenario
from tests.support import actions, assert_same, column, jobs, outages, runs, starts, story

EVERY_POLICY = pytest.mark.parametrize("policy", strategies.POLICIES, ids=lambda policy: policy.rpartition("/")[2][:40])
BUILT_IN = ["fcfs", "easy", "easy++", "conservative", "slurm", "pj", "pbs", "estimation", "hpc-pack", "hive"]
BUILT_IN += ["srtf", "las"]
QUEUE = jobs("submit cores time", A=(0, 1, 100), B=(10, 1, 50), C=(20, 1, 10), D=(30, 1, 30))


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    """So that even a few jobs are partly in the archive, partly made ahead, and partly not made yet."""
    monkeypatch.setattr(job_table, "BATCH", 4)


def assert_all_same(one, other):
    assert_same(one, other)
    pd.testing.assert_frame_equal(one.holds, other.holds, check_exact=True)
    assert (one.settings, one.warnings, one.notes) == (other.settings, other.warnings, other.notes)


@EVERY_POLICY
def test_forks_and_their_parent_all_end_as_a_run_that_was_never_forked(policy):
    for seed in seeds(3):
        random = Random(seed)
        settings = troubled_scenario(seed) | {"policy": policy, "mtbf": 90, "repair": 3}
        settings |= {"client_mtbf": 900} if seed % 3 == 2 else {}
        family = [sl.Simulation(**settings)]
        for _ in range(4):
            parent = random.choice(family)
            parent.advance(parent.view.now + random.randint(0, 30))
            family.append(parent.fork())
        family.append(copy.deepcopy(family[-1]))
        random.shuffle(family)
        expected = sl.run(**settings)
        for simulation in family:
            assert_all_same(simulation.finish(), expected)


@EVERY_POLICY
def test_any_policy_takes_over_from_any_other_and_leaves_the_parent_alone(policy):
    policy = "hive:split=false" if policy == "hive" else policy.replace("hive:", "hive:split=false,")
    for seed in seeds(3):
        random = Random(f"{seed} {policy}")
        first = random.choice([each for each in strategies.POLICIES if "hive" not in each] + ["hive:split=false"])
        settings = troubled_scenario(seed) | {"policy": first, "mtbf": 90, "repair": 3}
        parent, time = sl.Simulation(**settings), random.randint(3, 50)
        parent.advance(time)
        result = parent.fork(policy, seed=seed + random.randint(0, 1)).finish()
        invariants.check(result, False)
        expected = sl.run(**settings)
        assert_all_same(parent.finish(), expected)
        before = [
            each.attempts.loc[each.attempts["start"] <= time, ["job_id", "start", "core_ids"]]
            for each in (result, expected)
        ]
        pd.testing.assert_frame_equal(before[0][: len(before[1])], before[1])


@pytest.mark.parametrize("policy", ["fcfs", "easy", "easy:depth=3,placement=best_fit", "easy:max_user_run=2", "pbs"])
def test_a_policy_without_a_memory_takes_over_from_itself_unnoticed(policy):
    workload = sl.read_workload("demo").jobs[:300]
    expected = sl.run(workload, policy, "32x4")
    for time in expected.jobs["submit"][50::60]:
        simulation = sl.Simulation(workload, policy, "32x4")
        simulation.advance(time)
        assert starts(simulation.fork(policy).finish()) == starts(expected)


def test_the_new_policy_orders_the_jobs_that_wait_and_their_waits_go_on():
    simulation = sl.Simulation(QUEUE, "fcfs", "1x1")
    simulation.advance(40)
    result = simulation.fork("fcfs:order=shortest").finish()
    assert (starts(result), column(result, "wait")) == ([0, 140, 100, 110], [0, 130, 80, 80])
    assert column(result, "queued") == column(result, "wait")
    assert story(result, "B") == [(10, 40, "no_cores"), (40, 110, "queue_order"), (110, 140, "no_cores")]
    assert [(each["time"], each["policy"]["name"]) for each in result.settings["forks"]] == [(40, "fcfs")]
    assert "until 40, when it was forked, the run was under fcfs with seed 0" in result.notes
    assert starts(simulation.finish()) == [0, 100, 150, 160]


def test_a_forked_result_is_saved_and_reported(tmp_path):
    simulation = sl.Simulation(QUEUE, "fcfs:estimator=oracle", "1x1")
    simulation.advance(40)
    result = simulation.fork("easy", seed=4).finish()
    result.save(tmp_path / "out")
    loaded = sl.load(tmp_path / "out")
    assert (loaded.settings, loaded.settings["seed"], loaded.summary["oracle"]) == (result.settings, 4, True)
    sl.report(loaded, tmp_path / "page.html")
    assert "It ran under fcfs with seed 0 until 40" in (tmp_path / "page.html").read_text()


def test_the_timer_of_max_wait_runs_on():
    simulation = sl.Simulation(QUEUE, "fcfs", "1x1", max_wait=75)
    simulation.advance(40)
    assert column(simulation.fork("easy").finish(), "closed") == [100, 85, 95, 130]


def test_limits_count_the_jobs_that_run_already_and_go_with_their_policy():
    workload = jobs("submit cores time user", A=(0, 1, 100, "u"), B=(10, 1, 5, "u"))
    free, limited = (sl.Simulation(workload, policy, "2x1") for policy in ("easy", "easy:max_user_run=1"))
    free.advance(5)
    limited.advance(20)
    assert starts(free.fork("easy:max_user_run=1").finish()) == [0, 100]
    assert starts(limited.fork("easy").finish()) == [0, 20]


@pytest.mark.parametrize("policy", ["slurm:weight_fairshare=1000", "pbs:fair_share=true,help_starving_jobs=false"])
@pytest.mark.parametrize(("heavy", "first"), [("u", "V"), ("v", "U")])
def test_fair_share_remembers_what_ran_under_the_last_policy(policy, heavy, first):
    rows = {f"old{at}": (at, 1, 100, heavy) for at in range(9)}
    workload = jobs("submit cores time user", **rows, W=(10, 1, 500, "w"), U=(20, 1, 9, "u"), V=(21, 1, 9, "v"))
    simulation = sl.Simulation(workload, "fcfs", "1x1")
    simulation.advance(1000)
    assert simulation.fork(policy).finish().attempts["job_id"].iloc[-2] == first


def test_past_usage_is_decayed_core_seconds():
    class Looking(sl.policies.Fcfs):
        def setup(self, view):
            super().setup(view)
            self.seen = [{job.user: used for job, used in view.past_usage(each).items()} for each in (None, 100)]

    workload = jobs("submit cores time user", A=(0, 2, 100, "u"), B=(100, 1, 500, "v"), C=(100, 1, 100, "u"))
    simulation = sl.Simulation(workload, "fcfs", "2x1")
    simulation.advance(200)
    plain, decayed = simulation.fork(Looking).policy.seen
    # The last 100 s count 100 / (2 ln 2) = 72.13 s, and the 100 s before them half as much.
    assert (plain, decayed) == ({"u": 300, "v": 100}, pytest.approx({"u": 144.2695, "v": 72.13475}))


def test_the_new_estimator_learns_from_the_past():
    workload = jobs("submit cores runtime walltime", A=(0, 1, 10, 99), B=(0, 1, 30, 99), C=(50, 1, 5, 99))
    simulation = sl.Simulation(workload, "fcfs", "1x1")
    simulation.advance(45)
    assert column(simulation.fork("easy++").finish(), "estimate") == [99, 99, 20]


def test_the_last_policy_leaves_no_hold_stop_or_pause_behind():
    def meddling(view):
        for job in view.queue:
            if job.job_id == "C":
                view.hold(job, view.idle_nodes)
            else:
                view.start(job)
                view.stop(job, "pause", at=5 if job.job_id == "A" else 50)

    workload = jobs("submit cores time", A=(0, 1, 100), B=(0, 1, 100), C=(0, 1, 10))
    simulation = sl.Simulation(workload, meddling, "3x1")
    simulation.advance(20)
    result = simulation.fork("fcfs").finish()
    assert sorted(runs(result)) == [
        (0, 5, "paused"),
        (0, 100, "completed"),
        (20, 30, "completed"),
        (20, 115, "completed"),
    ]


def test_a_users_pause_outlasts_the_policy():
    simulation = sl.Simulation(QUEUE[:1], "easy", "1x1", actions=actions((5, "A", "pause"), (50, "A", "resume")))
    simulation.advance(20)
    assert runs(simulation.fork("fcfs").finish()) == [(0, 5, "paused"), (50, 145, "completed")]


def test_the_new_placement_holds_for_waiting_and_later_jobs():
    workload = jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 100), C=(20, 2, 10))
    simulation = sl.Simulation(workload, "fcfs", "1x3")
    simulation.advance(15)
    assert starts(simulation.fork("fcfs:placement=contiguous").finish()) == [0, 0, 100]
    assert starts(simulation.finish()) == [0, 0, 20]


def test_a_job_that_has_ended_is_requeued_in_one_run_alone():
    simulation = sl.Simulation(
        jobs("submit cores runtime walltime", A=(0, 1, 20, 10), B=(50, 1, 1, 1)), "hpc-pack", "1x1"
    )
    simulation.advance(30)
    other = simulation.fork()
    other.user_action("A", "requeue")
    assert (column(other.finish(), "attempts"), column(simulation.finish(), "attempts")) == ([2, 1], [1, 1])


def test_another_seed_changes_only_what_lies_ahead():
    simulation = sl.Simulation(
        jobs("submit cores time", A=(0, 1, 9000)), "fcfs", "20x1", mtbf=2000, repair=10, retries=None
    )
    simulation.advance(3000)
    same, other, again = (simulation.fork(seed=seed).finish().outages for seed in (0, 1, 1))
    pd.testing.assert_frame_equal(same, simulation.finish().outages)
    pd.testing.assert_frame_equal(other, again)
    pd.testing.assert_frame_equal(other.query("down <= 3000"), same.query("down <= 3000"))
    assert set(other.query("down > 3000")["down"]).isdisjoint(same["down"])


@pytest.mark.parametrize("shape", [0.5, 1, 5])
def test_failures_keep_their_rate_across_a_new_seed(shape):
    # In the steady state, 3,000 nodes have 3,000 x 200 / 1,000 = 600 failures in any 200 s.
    workload = jobs("submit cores time", A=(0, 1, 0), B=(1100, 1, 0))
    simulation = sl.Simulation(workload, "fcfs", "3000x1", failures=sl.Failures(mtbf=1000, repair=0, shape=shape))
    simulation.advance(800)
    assert 490 < len(simulation.fork(seed=1).finish().outages.query("800 < down <= 1000")) < 710


@pytest.mark.parametrize(
    "chance", [{"crash_probability": 0.5}, {"client_mtbf": 50}, {"policy": "easy:estimator=noisy"}]
)
def test_every_source_of_chance_follows_the_new_seed(chance):
    workload = jobs("submit cores time", **{f"J{at}": (100 * at, 1, 40) for at in range(30)}).drop(columns="walltime")
    simulation = sl.Simulation(workload, cluster="9x1", **chance)
    simulation.advance(50)
    forked, seeded = simulation.fork(seed=7).finish(), sl.run(workload, cluster="9x1", seed=7, **chance)
    pd.testing.assert_frame_equal(forked.jobs[2:], seeded.jobs[2:])
    assert not forked.jobs[2:].equals(simulation.finish().jobs[2:])


@pytest.mark.parametrize("policy", BUILT_IN)
def test_a_fork_copies_no_more_objects_for_more_jobs_that_have_ended(policy, monkeypatch):
    monkeypatch.setattr(job_table, "BATCH", 64)

    def objects(ended):
        rows = [
            {"submit": 40 * (at // 4), "cores": 1 + at % 2, "runtime": 9 + at % 3, "walltime": 30}
            for at in range(ended + 8)
        ]
        failures = outages(*(("n0", time + 30, time + 31) for time in range(0, 10 * ended, 400)))
        simulation = sl.Simulation(rows, policy, "3x1", outages=failures)
        simulation.advance(10 * ended + 1)
        simulation.fork()
        gc.collect()
        before = len(gc.get_objects())
        fork = simulation.fork()
        gc.collect()
        return len(gc.get_objects()) - before, fork.view.now

    assert objects(1280)[0] < objects(128)[0] + 100


def test_changing_one_result_changes_no_other():
    simulation = sl.Simulation(sl.read_workload("demo").jobs[:60], "easy", "32x4")
    simulation.advance(1e9)
    fork = simulation.fork()
    result = simulation.finish()
    expected = copy.deepcopy(result)
    result.attempts.loc[:, "start"] = result.jobs.loc[:, "start"] = -1.0
    assert_same(fork.finish(), expected)


def test_jobs_that_were_submitted_go_along_and_processes_that_watch_stay_behind():
    original, seen = sl.Simulation(jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 10)), "fcfs", "1x1"), []
    original.when_ended("B").callbacks.append(seen.append)
    original.submit(job_id="C", runtime=2, cores=1)
    original.advance(5)
    other = original.fork("easy")
    other.submit(runtime=1, cores=1, priority=1)
    other.user_action("C", "cancel")
    assert (starts(other.finish()), seen) == ([0, 11, None, 10], [])
    assert (starts(original.finish()), len(seen)) == ([0, 10, 20], 1)


def test_it_is_refused_while_a_process_lives():
    simulation = sl.Simulation(QUEUE, "fcfs", "1x1")

    def user(env):
        yield env.timeout(50)

    simulation.process(user(simulation.env))
    simulation.advance(49)
    with pytest.raises(sl.InputError, match="fork: a process that was started by process"):
        simulation.fork()
    simulation.advance(50)
    assert starts(simulation.fork().finish()) == [0, 100, 150, 160]


def test_it_is_refused_in_a_decision_and_after_the_end():
    simulation = sl.Simulation(QUEUE, lambda view: simulation.fork(), "1x1")
    with pytest.raises(sl.InputError, match="fork: the policy is deciding"):
        simulation.step()
    finished = sl.Simulation(QUEUE, "fcfs", "1x1")
    finished.finish()
    with pytest.raises(sl.InputError, match="fork: the simulation has been finished"):
        finished.fork()


@pytest.mark.parametrize(
    ("first", "arguments", "message"),
    [
        ("easy", {"policy": "hive"}, "easy and hive split jobs into different tasks"),
        ("hive", {"policy": "easy"}, "hive and easy split jobs into different tasks"),
        ("easy", {"policy": "eazy"}, "unknown policy 'eazy'"),
        ("easy", {"seed": -1}, "seed: -1 is not allowed"),
    ],
)
def test_what_cannot_take_over_is_refused(first, arguments, message):
    with pytest.raises(sl.InputError, match=message):
        sl.Simulation(jobs("submit cores time", A=(0, 2, 10)), first, "2x1").fork(**arguments)


def test_a_policy_that_cannot_keep_the_reservations_is_refused():
    reserved = [{"name": "r", "nodes": "n0", "start": 500, "end": 600}]
    with pytest.raises(sl.InputError, match="only one of easy and pj has advance reservations"):
        sl.Simulation(QUEUE, "easy", "1x1", reservations=reserved).fork("pj")
