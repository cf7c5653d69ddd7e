"""A run that begins from the state that a log records."""

from random import Random

import pandas as pd
import pytest

import schedlab as sl
from schedlab.policy_checks.scenarios import contended_scenario
from tests import strategies
from tests.scenarios import seeds
from tests.support import cluster, column, jobs, outages, spent, starts, story

LOG = jobs(
    "submit cores runtime walltime recorded_start",
    over=(0, 2, 30, 50, 0),
    runs=(10, 1, 100, 200, 40),
    waits=(20, 2, 10, 10, 900),
    comes=(70, 1, 20, 20, 950),
)
HEADER = "JobID|User|Submit|Eligible|Start|End|Elapsed|Timelimit|NCPUS|NNodes|NodeList|State"


def export(folder, *rows):
    """Each row has the minutes past nine of the submission, start and end, then the cores, nodes and state."""

    def date(minute):
        return "Unknown" if minute is None else f"2024-03-01T09:{minute:02}:00"

    lines = [HEADER]
    for job_id, submit, start, end, cores, nodes, state in rows:
        elapsed = 0 if start is None else (30 if end is None else end) - start
        times = [date(submit), date(submit), date(start), date(end), f"00:{elapsed:02}:00", "01:00:00"]
        hosts = [len(nodes) or 1, ",".join(f"n{node}" for node in nodes) or "None assigned"]
        lines.append("|".join(map(str, [job_id, "ann", *times, cores, *hosts, state])))
    (folder / "jobs.txt").write_text("\n".join(lines) + "\n")
    return folder / "jobs.txt"


def test_running_jobs_go_on_waiting_ones_wait_and_later_ones_arrive():
    result = sl.run(LOG, "easy", "2x1", now=50)
    assert (column(result, "job_id"), starts(result)) == (["runs", "waits", "comes"], [40, 140, 70])
    assert column(result, "wait") == column(result, "queued") == [30, 120, 0]
    assert story(result, "waits") == [(20, 50, "recorded"), (50, 140, "no_cores")]
    # From 50 to 150: 90 s of the running job, and 20 core-seconds each of the other two.
    assert spent(result) == {"useful": 130, "idle": 70}
    assert (result.summary["makespan"], result.summary["utilization"]) == (100, 0.65)
    assert result.summary["recorded_utilization"] is None


def test_a_limit_counts_from_the_recorded_start():
    result = sl.run(jobs("submit cores runtime walltime recorded_start", A=(0, 1, 500, 100, 10)), "easy", "1x1", now=60)
    assert (column(result, "end"), spent(result)) == ([110], {"timed_out": 50})


def test_a_job_that_is_past_its_limit_leaves_its_cores_to_the_next():
    log = jobs("submit cores runtime walltime recorded_start", A=(0, 1, 500, 100, 0), B=(0, 1, 50, 50, 100))
    result = sl.run(log, "easy", "1x1", now=120)
    assert (column(result, "job_id"), starts(result)) == (["B"], [100])
    assert "1 jobs have run past their limits, and are taken to have ended" in result.warnings


@pytest.mark.parametrize("policy", ["fcfs", "easy", "pbs", "easy:max_user_run=2"])
def test_a_run_that_begins_inside_its_own_schedule_goes_on_as_that_did(policy):
    workload = sl.read_workload("demo").jobs[:300]
    whole = sl.run(workload, policy, "128x1").jobs
    for now in whole["submit"][40::80] + 1:
        rest = sl.run(workload.assign(recorded_start=whole["start"]), policy, "128x1", now=now).jobs
        assert len(rest) == (whole["end"] > now).sum() < 300
        assert list(rest["start"]) == list(whole["start"][whole["end"] > now])


@pytest.mark.parametrize("policy", strategies.POLICIES, ids=lambda policy: policy.rpartition("/")[2][:40])
def test_every_policy_begins_from_any_state_and_both_accounts_balance(policy):
    for seed in seeds(2):
        scenario = contended_scenario(Random(seed))
        log = sl.run(**scenario, policy="fcfs").jobs
        ran, now = log["start"].notna(), float(log["submit"].median())
        table = pd.DataFrame(scenario["workload"]).assign(recorded_start=log["start"])[ran]
        result = sl.run(
            table, policy, scenario["cluster"], now=now, mtbf=60, repair=3, stall=300, crash_probability=0.2
        )
        assert sum(result.ledger.values()) == pytest.approx(result.summary["makespan"] * result.cluster.cores)
        assert min(result.ledger.values()) >= 0
        assert result.waits["seconds"].sum() == pytest.approx(result.jobs["queued"].sum())
        early = result.attempts[result.attempts["start"] < now].merge(table, on="job_id")
        assert (early["start"] == early["recorded_start"]).all()
        assert not (result.outages["down"] < now).any()
        assert not (result.attempts.loc[result.attempts["outcome"] == "failed", "end"] < now).any()


@pytest.mark.parametrize("policy", ["slurm:weight_fairshare=1000", "pbs:fair_share=true,help_starving_jobs=false"])
@pytest.mark.parametrize(("heavy", "first"), [("u", "V"), ("v", "U")])
def test_fair_share_remembers_the_jobs_that_have_ended(policy, heavy, first):
    rows = {
        "old": (0, 1, 900, heavy, 0),
        "W": (0, 1, 500, "w", 900),
        "U": (1, 1, 9, "u", None),
        "V": (2, 1, 9, "v", None),
    }
    result = sl.run(jobs("submit cores time user recorded_start", **rows), policy, "1x1", now=1000)
    assert result.attempts["job_id"][1] == first


def test_the_estimator_has_learnt_from_the_jobs_that_have_ended():
    log = jobs(
        "submit cores runtime walltime recorded_start", A=(0, 1, 10, 99, 0), B=(0, 1, 30, 99, 10), C=(50, 1, 5, 99, 50)
    )
    assert column(sl.run(log, "easy++", "1x1", now=45), "estimate") == [20]


def test_an_outage_counts_only_from_now():
    result = sl.run(LOG, "easy", "2x1", now=50, outages=outages(("n0", 42, 45), ("n1", 45, 60)))
    assert (column(result, "attempts"), spent(result)["down"]) == ([1, 1, 1], 10)


def test_an_export_gives_the_running_jobs_their_own_nodes(tmp_path):
    # Job 2 must have 1 core on n1 and 3 on n2, which only the later job 3 shows.
    rows = [
        (1, 0, 0, 5, 1, [0], "COMPLETED"),
        (2, 1, 2, None, 4, [1, 2], "RUNNING"),
        (3, 3, 3, None, 3, [1], "RUNNING"),
    ]
    file = export(tmp_path, *rows, (4, 4, None, None, 8, [], "PENDING"), (5, 5, None, 9, 1, [], "CANCELLED by 1"))
    for workload in (file, sl.read_workload(file)):
        simulation = sl.Simulation(workload, "slurm", "3x4", now="last", node_counts="requested")
        view = simulation.view
        shares = {each.job.job_id: view.shares(each.job) for each in view.running}
        assert (view.now, shares) == (1800, {2: [(1, 1, 0), (2, 3, 0)], 3: [(1, 3, 0)]})
        assert [job.job_id for job in view.queue] == [4]
        result = simulation.finish()
        assert starts(result) == [120, 180, 3720]
        assert "3 jobs had not ended in the log, and run for as long as their limits allow" in result.warnings


@pytest.mark.parametrize("policy", ["easy++", "slurm:weight_age=9,weight_fairshare=9", "pbs", "pj", "hpc-pack", "hive"])
def test_the_clock_is_the_usual_one_although_the_oldest_job_still_runs(tmp_path, policy):
    rows = [(1, 0, 1, None, 1, [0], "RUNNING"), (2, 10, 10, 12, 1, [1], "COMPLETED")]
    file = export(tmp_path, *rows, (3, 20, None, None, 1, [], "PENDING"))
    result = sl.run(file, policy, "2x1", now="2024-03-01 09:30")
    assert (column(result, "submit"), starts(result), result.settings["now"]) == ([-600, 600], [-540, 1200], 1200)
    assert result.settings["origin"] == sl.read_workload(file).origin.isoformat()


def test_jobs_that_do_not_fit_or_have_other_nodes_are_reported(tmp_path):
    file = export(tmp_path, (1, 0, 0, None, 1, [7], "RUNNING"), (2, 1, 1, None, 1, [0], "RUNNING"))
    warnings = "\n".join(sl.run(file, "easy", "1x1", now="last").warnings)
    assert "1 jobs run on nodes that the cluster does not have" in warnings
    assert "1 of the 2 running jobs do not fit the cluster beside the others" in warnings


def test_awkward_jobs_are_seated_first_where_first_fit_would_leave_one_out():
    log = jobs("submit cores time gpus recorded_start", A=(0, 2, 99, 0, 0), B=(1, 2, 99, 1, 1))
    result = sl.run(log, "easy", cluster(g={"cores": 2, "gpus": 1}, c={"cores": 2, "gpus": 0}), now=5)
    assert (starts(result), list(result.attempts["nodes"])) == ([0, 1], ["1", "0"])


def test_a_table_marks_open_jobs_by_an_empty_run_time():
    log = jobs(
        "submit cores runtime walltime recorded_start",
        A=(0, 1, None, 100, 5),
        B=(7, 1, None, 10, None),
        C=(0, 1, 5, 9, 0),
    )
    assert starts(sl.run(log, "easy", "1x1", now=50)) == [5, 105]


def test_it_is_an_axis_of_a_sweep_and_is_saved_and_reported(tmp_path):
    file = export(tmp_path, (1, 0, 0, 5, 1, [0], "COMPLETED"), (2, 1, 5, None, 1, [0], "RUNNING"))
    done = sl.sweep(file, "easy", "1x1", grid={"now": [None, 120, "last"]}, workers=1, progress=False)
    assert (list(done.table["jobs"]), list(done.table["makespan"])) == ([1, 2, 1], [300, 3780, 2100])
    sl.run(file, "easy", "1x1", now=120).save(tmp_path / "out")
    sl.report(sl.load(tmp_path / "out"), tmp_path / "page.html")
    assert "now=120" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("workload", "settings", "message"),
    [
        (LOG.drop(columns="recorded_start"), {}, "now: the workload does not say when its jobs started"),
        (LOG, {"load": 0.5}, "load: it does not go with now"),
        (LOG, {"horizon": 50}, "horizon: it is not after now"),
        (LOG, {"now": "2024-03-01"}, "now: '2024-03-01' is a date, but the workload has none"),
        (LOG, {"now": "soon"}, "now: "),
        (LOG, {"now": "last"}, "now: every job had ended by then"),
    ],
)
def test_bad_input_is_refused(workload, settings, message):
    with pytest.raises(sl.InputError, match=message):
        sl.run(workload, "easy", "2x1", **{"now": 50} | settings)
