"""Outages, detection and recovery, worked by hand."""

import pytest

import schedlab as sl
from tests.support import FIVE, cluster, column, jobs, outages, runs, spent, starts, story

WIDE = jobs("submit cores time", A=(0, 2, 100))
UNLIMITED = jobs("submit cores runtime", A=(0, 2, 100))
LEASES = sl.Leases(renew=60, expire=150)


@pytest.mark.parametrize("policy", FIVE)
def test_requeue_or_fail(policy):
    result = sl.run(WIDE, policy, "2x1", outages=outages(("n1", 40, 60)))
    assert runs(result) == [(0, 40, "failed"), (60, 160, "completed")]
    assert (result.lost_work, result.summary["retries"], column(result, "queued")) == ({"node_failure": 80}, 1, [20])
    assert (result.summary["availability"], result.summary["goodput"]) == (300 / 320, 200 / 320)
    failed = sl.run(WIDE, policy, "2x1", outages=outages(("n1", 40, 60)), on_failure="fail")
    assert failed.jobs.loc[0, ["end", "state", "reason", "message"]].tolist() == [
        40,
        "failed",
        "node_failure",
        "A node failed: n1",
    ]


@pytest.mark.parametrize("policy", FIVE)
def test_late_detection(policy):
    result = sl.run(UNLIMITED, policy, "2x1", outages=outages(("n0", 70, 500)), leases=LEASES)
    assert runs(result) == [(0, 210, "failed"), (500, 600, "completed")]
    waiting = "held" if policy == "pj" else "idle"
    assert spent(result) == {"useful": 200, "lost": 140, "stale": 140, "down": 430, waiting: 290}
    assert result.outages.to_numpy().tolist() == [["n0", 70, 500, "failure", 210]]
    assert result.summary["mean_detection_delay"] == 140


def test_a_node_that_returns_early_has_still_lost_its_job():
    result = sl.run(UNLIMITED, "fcfs", "2x1", outages=outages(("n0", 70, 90)), leases=LEASES)
    assert runs(result) == [(0, 90, "failed"), (90, 190, "completed")]


def test_a_dead_node_is_handed_out_until_it_is_noticed():
    workload = jobs("submit cores runtime", first=(0, 1, 1), A=(80, 1, 10))
    result = sl.run(workload, "fcfs", "2x1", outages=outages(("n0", 70, None)), leases=LEASES)
    assert runs(result)[1:] == [(80, 210, "failed"), (210, 220, "completed")]
    assert (list(result.attempts["nodes"]), result.ledger["lost"]) == (["0", "0", "1"], 0)


def test_an_outage_long_under_way_is_already_known():
    result = sl.run(
        jobs("submit cores time", A=(1000, 1, 10)), "fcfs", "2x1", outages=outages(("n0", 0, None)), leases=LEASES
    )
    assert runs(result) == [(1000, 1010, "completed")]


@pytest.mark.parametrize(
    ("up", "expected", "alarms"),
    [(210, [(0, 300, "completed")], 0), (211, [(0, 210, "failed"), (211, 511, "completed")], 1)],
)
def test_partitions(up, expected, alarms):
    workload = jobs("submit cores runtime", A=(0, 1, 300))
    result = sl.run(workload, "fcfs", "1x1", outages=outages(("n0", 70, up, "partition")), leases=LEASES)
    assert (runs(result), result.summary["false_alarms"], result.ledger["down"]) == (expected, alarms, 0)
    assert result.lost_work == ({"false_alarm": 210} if alarms else {})


@pytest.mark.parametrize(
    ("runtime", "limit", "outcome", "ledger"),
    [(50, 50, "completed", {"useful": 50}), (60, 50, "timeout", {"timed_out": 50}), (60, 60, "failed", {"lost": 50})],
)
@pytest.mark.parametrize("policy", FIVE)
def test_an_end_beats_a_limit_which_beats_a_failure(policy, runtime, limit, outcome, ledger):
    workload = jobs("submit cores runtime walltime", A=(0, 1, runtime, limit), B=(1, 1, 5, 5), C=(1, 1, 5, 5))
    result = sl.run(workload, policy, "1x1", outages=outages(("n0", 50, 50)), on_failure="fail")
    assert runs(result) == [(0, 50, outcome), (50, 55, "completed"), (55, 60, "completed")]
    assert spent(result) == {"useful": 10} | {
        name: seconds + 10 * (name == "useful") for name, seconds in ledger.items()
    }


def test_a_limit_on_a_dead_attempt_counts_as_the_failure():
    result = sl.run(WIDE, "fcfs", "2x1", outages=outages(("n0", 70, 500)), leases=LEASES, on_failure="fail")
    assert (runs(result), column(result, "reason")) == ([(0, 100, "failed")], ["node_failure"])


def test_overlapping_outages_are_merged():
    result = sl.run(WIDE, "fcfs", "2x1", outages=outages(("n0", 50, 70), (0, 40, 60), ("n0", 70, 80)))
    assert result.outages[["down", "up"]].to_numpy().tolist() == [[40, 80]]
    assert (column(result, "end"), result.ledger["down"]) == ([180], 40)


@pytest.mark.parametrize("policy", FIVE)
def test_drain(policy):
    result = sl.run(
        jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 10)), policy, "1x1", outages=outages(("n0", 5, 30, "drain"))
    )
    assert runs(result) == [(0, 10, "completed"), (30, 40, "completed")]
    assert spent(result) == {"useful": 20, "idle": 20}


@pytest.mark.parametrize("policy", ["easy", "estimation"])
def test_planning_around_maintenance(policy):
    workload = jobs("submit cores time", A=(0, 2, 100), B=(1, 1, 49), C=(2, 1, 200))
    result = sl.run(workload, policy, "2x1", outages=outages(("all", 50, 80, "maintenance")), leases=LEASES)
    assert (starts(result), spent(result)["down"], result.lost_work) == ([80, 1, 180], 60, {})
    assert story(result, "A")[0][2] == ("maintenance" if policy == "easy" else "planned_later")


def test_maintenance_steers_a_job_to_other_nodes():
    result = sl.run(
        jobs("submit cores time", A=(0, 1, 100)), "easy", "2x1", outages=outages(("n0", 50, 80, "maintenance"))
    )
    assert (runs(result), list(result.attempts["nodes"])) == ([(0, 100, "completed")], ["1"])


def test_maintenance_kills_at_once_what_a_policy_left_in_its_way():
    result = sl.run(WIDE, "fcfs", "2x1", outages=outages(("n0", 50, 400, "maintenance")), leases=LEASES)
    assert (runs(result), result.lost_work) == ([(0, 50, "failed"), (400, 500, "completed")], {"maintenance": 100})


def test_easy_backfills_freely_while_the_head_cannot_fit():
    workload = jobs("submit cores time", A=(0, 2, 10), B=(1, 1, 1000))
    assert starts(sl.run(workload, "easy", "2x1", outages=outages(("n0", 0, 50)))) == [1001, 1]


def test_easy_does_not_count_on_a_drained_node():
    workload = jobs("submit cores time", A=(0, 1, 10), B=(0, 1, 50), head=(2, 2, 5), C=(3, 1, 40))
    assert starts(sl.run(workload, "easy", "3x1", outages=outages(("n0", 1, 999, "drain")))) == [0, 0, 50, 3]


@pytest.mark.parametrize(
    ("place", "delay", "ends"), [("old", 0, [110, 115]), ("new", 0, [115, 15]), ("old", 3, [115, 15])]
)
def test_place_and_delay(place, delay, ends):
    workload = jobs("submit cores time", A=(0, 1, 100), B=(1, 1, 5))
    result = sl.run(workload, "fcfs", "1x1", outages=outages(("n0", 10, 10)), requeue_place=place, retry_delay=delay)
    assert column(result, "end") == ends
    assert ((10, 13, "retry_delay") in story(result, "A")) == bool(delay)


@pytest.mark.parametrize(("retries", "attempts"), [({}, 4), ({"retries": 9}, 10)])
def test_a_job_that_can_never_finish(retries, attempts):
    result = sl.run(jobs("submit cores runtime", A=(0, 1, 10_000)), "fcfs", "1x1", mtbf=100, repair=10, **retries)
    assert result.jobs.loc[0, ["state", "reason", "attempts"]].tolist() == ["failed", "retry_limit", attempts]


def test_even_unlimited_retries_end(monkeypatch):
    monkeypatch.setattr("sim.execution.runner.MAX_ATTEMPTS", 50)
    result = sl.run(WIDE, "pj:ignore_failures=true", "2x1", outages=outages(("n0", 5, None)), retries=None)
    assert (column(result, "reason"), column(result, "attempts")) == (["attempt_limit"], [50])


def test_an_idle_policy_ends_although_failures_go_on():
    result = sl.run(WIDE, lambda view: None, "2x1", mtbf="1d")
    assert (column(result, "state"), column(result, "closed")) == (["unfinished"], [30 * 86_400])
    assert result.summary["node_failures"] > 20


def test_a_listed_repair_is_waited_for():
    assert starts(sl.run(WIDE, "fcfs", "2x1", outages=outages(("n0", 0, "90d")))) == [90 * 86_400]


def test_a_rack_fails_as_one():
    nodes = cluster(**{name: {"cores": 1, "groups": f"rack_{name[0]}"} for name in ("a1", "a2", "b1", "b2")}, c=1)
    result = sl.run(WIDE, lambda view: None, nodes, failures=sl.Failures(mtbf="3d", groups="rack_*"))
    down = result.outages.groupby("node")["down"].agg(tuple)
    assert down["a1"] == down["a2"] != down["b1"] == down["b2"]
    assert "c" not in down
    listed = sl.run(WIDE, "fcfs", nodes, outages=outages(("rack_a", 5, 6)))
    assert list(listed.outages["node"]) == ["a1", "a2"]


def test_the_policy_learns_nothing_until_the_lease_lapses():
    seen = []

    def watching(view):
        seen.append((view.now, view.free_cores, list(view.failed_nodes)))
        if view.now == 0:
            view.start(view.queue[0], among=[1])
            view.wake_at(100)

    sl.run(jobs("submit cores time", A=(0, 1, 999)), watching, "2x1", outages=outages(("n0", 70, 500)), leases=LEASES)
    assert seen == [(0, 2, []), (100, 1, []), (210, 0, [0]), (500, 1, [])]


def test_a_policy_can_restart_renewals():
    def policy(view):
        if view.now == 25:
            view.restart_renewals(0)
        for job in view.queue:
            if view.fits(job):
                view.start(job)

    result = sl.run(
        jobs("submit cores runtime", A=(25, 1, 999)), policy, "1x1", outages=outages(("n0", 100, 500)), leases=LEASES
    )
    assert list(result.outages["noticed"]) == [85 + 150]
