import pytest
from hypothesis import given
from hypothesis import strategies as st

import schedlab as sl
from examples.runtime_models import amdahl, spanning, widest
from tests import strategies
from tests.support import assert_same, check, column, jobs, outages

MOULDABLE = "submit cores min_cores max_cores runtime walltime"


def test_time_limit_and_estimate_follow_the_size():
    workload = jobs(MOULDABLE, A=(0, 1, 1, 3, 100, 200), B=(0, 3, 1, 3, 40, 50), C=(0, 1, 1, 4, 100, 80))
    result = sl.run(workload, widest, "1x4", runtime_model=amdahl)
    # Three cores take 0.1 + 0.9 / 3 = 0.4 of the time of one, so B on one takes 2.5 times its own.
    assert column(result, "cores") == [3, 1, 3]
    assert column(result, "end") == [40, 100, 40 + 32]
    assert column(result, "state") == ["completed", "completed", "timeout"]
    assert result.attempts["estimate"].tolist() == [80, 125, 32]
    assert (result.ledger["useful"], result.ledger["timed_out"]) == (3 * 40 + 100, 3 * 32)


def test_a_requeued_job_has_its_own_size_and_limit_again():
    workload = jobs(MOULDABLE, A=(0, 1, 1, 3, 100, 110))
    down = outages(("n0", 10, 500, "failure"), ("n1", 10, 500, "failure"))
    cluster = sl.Cluster(sl.Node(f"n{number}", 1) for number in range(3))
    result = sl.run(workload, widest, cluster, runtime_model=amdahl, outages=down)
    assert result.attempts[["cores", "end", "estimate"]].to_numpy().tolist() == [[3, 10, 44], [1, 110, 110]]


def test_spanning_nodes_and_racks_costs_time():
    cluster = sl.Cluster(sl.Node(f"n{number}", 2, groups=(f"rack{number // 2}",)) for number in range(4))
    workload = jobs("submit cores runtime", A=(0, 2, 100), B=(200, 4, 100), C=(400, 6, 100))
    result = sl.run(workload, "fcfs", cluster, runtime_model=spanning)
    assert column(result, "turnaround") == [100, 105, 130]
    assert result.settings["runtime_model"] == "spanning"


def test_what_cannot_be_meant_is_named():
    workload = jobs(MOULDABLE, A=(0, 2, 1, 3, 10, 20))
    with pytest.raises(sl.PolicyError, match="give from 1 to 3"):
        sl.run(workload, lambda view: [view.start(job, cores=4) for job in list(view.queue)], "1x4")
    with pytest.raises(sl.InputError, match="return a number of seconds"):
        sl.run(workload, "fcfs", "1x4", runtime_model=lambda job, allocation, runtime: -1)
    with pytest.raises(sl.InputError, match="no function of"):
        sl.run(workload, "fcfs", "1x4", runtime_model=lambda job: 1)
    assert any("set runtime_model" in line for line in sl.run(workload, widest, "1x4").warnings)


def saving_for_the_newest(view):
    for job in list(view.queue)[::-1]:
        if view.fits(job):
            view.start(job)
            continue
        for running in view.running:
            if running.job.submit < job.submit:
                view.stop(running.job, checkpoint=True)


def test_a_stop_with_a_checkpoint_keeps_the_cores_and_the_work():
    workload = jobs("submit cores runtime", A=(0, 1, 100), B=(40, 1, 10))
    result = sl.run(workload, saving_for_the_newest, "1x1", checkpoint_cost=30, restart_cost=5)
    assert result.attempts[["start", "end"]].to_numpy().tolist() == [[0, 70], [70, 80], [80, 145]]
    assert (result.ledger["overhead"], result.ledger["useful"], result.warnings) == (35, 110, [])


def both(job, allocation, runtime):
    return spanning(job, allocation, amdahl(job, allocation, runtime))


@pytest.mark.parametrize(
    "policy", [widest, saving_for_the_newest, "srtf:preemption_cost=1", "las:thresholds=3", "easy", "conservative"]
)
@given(strategies.clusters(), strategies.workloads(), st.data())
def test_both_accounts_balance(policy, cluster, workload, data):
    if "cores" in workload:
        workload = workload.assign(min_cores=workload["cores"].clip(upper=1), max_cores=workload["cores"] + 2)
    troubles = {"checkpoint_cost": 1} | data.draw(strategies.troubles(cluster, workload))
    result = sl.run(workload, policy, cluster, runtime_model=both, **troubles)
    check(result, workload)
    # The ledger would balance with a wrong size too, by counting the rest as padding.
    assert result.ledger["padding"] == 0 or not {"nodes", "sockets"}.isdisjoint(workload)


def test_a_fork_keeps_the_sizes():
    workload = jobs(MOULDABLE, A=(0, 1, 1, 3, 100, 200), B=(0, 3, 1, 3, 40, 50), C=(0, 1, 1, 4, 100, 80))
    simulation = sl.Simulation(workload, widest, "1x4", runtime_model=amdahl)
    simulation.advance(until=20)
    whole = sl.run(workload, widest, "1x4", runtime_model=amdahl)
    assert_same(simulation.fork().finish(), whole)
    assert_same(simulation.finish(), whole)


def test_a_checkpoint_cost_that_nothing_pays_is_warned_of():
    result = sl.run(jobs("submit cores runtime", A=(0, 1, 100)), "fcfs", "1x1", checkpoint_cost=30)
    assert "checkpoint_cost has no effect unless checkpoint_interval is set, or the policy asks" in result.warnings
