import pytest
from hypothesis import given

import schedlab as sl
from tests import strategies
from tests.support import cluster, column, jobs, starts

# D fits beside B's reservation, but not beside C's.
CROSSING = jobs("submit cores time", A=(0, 3, 10), B=(1, 2, 10), C=(2, 4, 10), D=(3, 1, 30))


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("easy", [0, 10, 33, 3]), ("easy:depth=2", [0, 10, 20, 30]), ("conservative", [0, 10, 20, 30])],
)
def test_how_many_are_protected(policy, expected):
    assert starts(sl.run(CROSSING, policy, "4x1")) == expected


def test_conservative_moves_jobs_forward_after_an_early_end():
    result = sl.run(CROSSING.assign(runtime=[4, 10, 10, 30]), "conservative", "4x1")
    assert (column(result, "promised_start"), starts(result)) == ([0, 10, 20, 30], [0, 4, 14, 24])


@given(strategies.clusters(), strategies.workloads())
def test_no_job_starts_later_than_first_promised(nodes, workload):
    result = sl.run(workload, "conservative", nodes)
    assert result.summary["unfinished"] == 0
    assert not (result.jobs["start"] > result.jobs.get("promised_start", 0)).any()


@pytest.mark.parametrize(
    ("request_", "nodes"),
    [({"memory": [4, 8, 1]}, {"a": {"cores": 8, "memory": 8}}), ({"gpus": [1, 2, 1]}, {"a": {"cores": 8, "gpus": 2}}),
     ({"node_groups": "g", "cores": [1, 2, 1]}, {"a": {"cores": 2, "groups": "g"}, "b": 8})],
)  # fmt: skip
@pytest.mark.parametrize("policy", ["easy", "easy:depth=2", "easy++", "conservative"])
def test_reservations_protect_more_than_cores(policy, request_, nodes):
    workload = jobs("submit cores time", A=(0, 1, 10), B=(1, 1, 5), C=(2, 1, 99)).assign(**request_)
    assert starts(sl.run(workload, policy, cluster(**nodes))) == [0, 10, 15]


def test_shortest_backfills_first():
    workload = jobs("submit cores time", A=(0, 1, 20), B=(1, 2, 5), C=(2, 1, 15), D=(2, 1, 10))
    assert [starts(sl.run(workload, f"easy:backfill={order}", "2x1"))[2:] for order in ("queue", "shortest")] == [
        [2, 25],
        [25, 2],
    ]


def test_a_correction_is_seen_by_the_next_decision():
    """A is estimated at 10 s, then 70 s and 310 s. So at 200, C may run until 410, and then D may not."""
    workload = jobs(
        "submit cores runtime walltime user",
        X=(0, 1, 10, 99, "u"), Y=(0, 1, 10, 99, "u"), A=(100, 1, 999, 999, "u"), B=(101, 3, 5, 5, "v"),
        C=(200, 1, 210, 210, "w"), D=(200, 1, 211, 211, "x"),
    )  # fmt: skip
    assert starts(sl.run(workload, "easy++", "3x1"))[4:] == [200, 410]


@pytest.mark.parametrize(
    ("order", "expected"),
    [("arrival", "PABC"), ("shortest", "PCAB"), ("longest", "PBAC"), ("smallest", "PBAC"), ("largest", "PCAB"), ("area", "PCAB"),
     ("WFP3", "PACB"), ("unicep", "PACB"), ("f1", "PABC"), (lambda job: -job.row, "PCBA"),
     (lambda job, now: abs(now - job.submit - 11), "PCBA")],
)  # fmt: skip
def test_orders(order, expected):
    """At 101 the waits are 100, 50 and 11; each job needs the machine to itself. P has the higher priority."""
    workload = jobs(
        "submit cores time priority",
        first=(0, 7, 100, 0),
        A=(1, 5, 20, 0),
        B=(51, 4, 30, 0),
        C=(90, 6, 6, 0),
        P=(99, 7, 1, 1),
    )
    assert "".join(sl.run(workload, {"name": "fcfs", "order": order}, "7x1").attempts["job_id"][1:]) == expected


def test_f1_weighs_size_against_arrival():
    """100 x 3 + 870 x log(10) = 1170, against 1 + 870 x log(20) = 1133."""
    workload = jobs("submit cores time", first=(500, 100, 50), A=(510, 100, 1000), B=(520, 1, 10))
    assert starts(sl.run(workload, "fcfs:order=f1", "100x1")) == [500, 560, 550]


@pytest.mark.parametrize(
    ("placement", "cores"), [("first_fit", "1-2"), ("best_fit", "4-5"), ("fastest", "4-5"), ("contiguous", "1-2")]
)
def test_placements(placement, cores):
    nodes = cluster(a=4, b={"cores": 2, "speed": 2})
    workload = jobs("submit cores time allowed_nodes", A=(0, 1, 9, "a"), B=(1, 2, 9, None))
    assert sl.run(workload, f"easy:placement={placement}", nodes).attempts["core_ids"][1] == cores


def test_a_contiguous_job_waits_for_a_stretch():
    workload = jobs("submit cores time", A=(0, 1, 5), B=(0, 1, 10), C=(0, 1, 5), D=(6, 2, 1))
    assert [starts(sl.run(workload, f"easy:placement={each}", "3x1"))[3] for each in ("first_fit", "contiguous")] == [
        6,
        10,
    ]


def test_a_policys_own_names_are_left_alone():
    class Mine(sl.Policy):
        placement: int = 3

        def order(self, view):
            return list(view.queue)

        def decide(self, view):
            for job in self.order(view)[: self.placement]:
                view.start(job)

    assert starts(sl.run(jobs("submit cores time", A=(0, 1, 1)), Mine(placement=2), "1x1")) == [0]
    with pytest.raises(sl.InputError, match="policy pj: unknown option 'order'"):
        sl.run("demo", "pj:order=shortest")


def test_conservative_does_not_spin_behind_an_overdue_job():
    """A is overdue from 10 to 100. B, of no length, is due all that time, and C is planned an instant after B."""
    table = jobs("submit cores runtime walltime", A=(0, 2, 100, 10), B=(1, 2, 0, None), C=(2, 2, 5, 5))
    simulation = sl.Simulation(table, "conservative", "2x1", overrun="run")
    for _ in range(200):
        simulation.step()
    assert simulation.view.now >= 100
    assert starts(simulation.finish()) == [0, 100, 100]
