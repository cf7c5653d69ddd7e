"""The main pass, the timers and the backfill cycle."""

from random import Random

import pytest

import schedlab as sl
from policies.slurm.scheduler import Slurm
from tests.policies.slurm.plain_slurm import plain_slurm
from tests.scenarios import seeds
from tests.support import cluster, column, jobs, outages, starts, story

QUICK = "slurm:batch_sched_delay=0,bf_interval=1,bf_resolution=1"
CROSSING = jobs("submit cores time", A=(0, 3, 1000), B=(1, 4, 100), C=(2, 1, 2000), D=(3, 1, 50))


@pytest.mark.parametrize(
    ("options", "expected"),
    [("", [1100, 30]), ("bf_interval=100", [1100, 100]), ("backfill=false", [1100, 1100]), ("bf_max_job_test=2", [1100, 1100]),
     ("bf_max_job_user=2", [1100, 1100]), ("bf_window=900", [30, 1000])],
)  # fmt: skip
def test_backfill(options, expected):
    """With too short a window B has no booking, so C passes it, and D does when A's end calls for a cycle."""
    assert starts(sl.run(CROSSING, f"slurm:{options}", "4x1"))[2:] == expected


def test_a_booking_takes_whole_nodes():
    """C would not delay B, but B's booking has all of the node. D ends before it."""
    workload = jobs("submit cores time", A=(0, 4, 120), B=(1, 6, 120), C=(2, 2, 300), D=(3, 2, 60))
    assert starts(sl.run(workload, QUICK, "1x8")) == [0, 120, 120, 3]


@pytest.mark.parametrize(("second_end", "start"), [(141, 2), (181, 130)])
def test_ends_are_taken_in_batches(second_end, start):
    """W fits at 120, but the batch reaches to 180. Booked at 141, it leaves time for C. Otherwise C follows W."""
    workload = jobs("submit cores time", A=(0, 2, 120), B=(0, 1, second_end), W=(1, 3, 10), C=(2, 1, 130))
    assert starts(sl.run(workload, QUICK, "1x4"))[3] == start


@pytest.mark.parametrize(("options", "length", "start"), [("", 107, 2), ("", 108, 120), (",bf_resolution=60", 59, 120)])
def test_a_job_must_end_before_the_rounded_booking_begins(options, length, start):
    """B is booked from 110, or from 60 at a minute's resolution."""
    workload = jobs("submit cores time", A=(0, 1, 110), B=(1, 2, 10), C=(2, 1, length))
    policy = "slurm:batch_sched_delay=0,bf_interval=1" + (options or ",bf_resolution=1")
    assert starts(sl.run(workload, policy, "2x1"))[2] == start


def test_bookings_are_rounded_on_unix_time():
    """Time 0 is 10 s past a minute, so B's booking begins at 110 exactly, and C ends before it."""
    workload = jobs("submit cores time", A=(0, 1, 110), B=(1, 2, 10), C=(2, 1, 100))
    policy = "slurm:batch_sched_delay=0,bf_interval=1"
    assert starts(sl.run(workload, policy, "2x1", origin="2024-03-01 09:00:10"))[2] == 2


def test_a_pass_follows_the_last_by_the_delay():
    workload = jobs("submit cores time", A=(10, 1, 99), B=(11, 1, 99), C=(12, 1, 99), D=(17, 1, 99), E=(61, 1, 99))
    result = sl.run(workload, "slurm:backfill=false", "5x1")
    assert (starts(result), story(result, "B")) == ([10, 13, 13, 17, 63], [(11, 13, "next_pass")])


def test_events_try_only_so_many_jobs():
    workload = jobs("submit cores time", A=(5, 1, 99), B=(5, 1, 99))
    assert starts(sl.run(workload, "slurm:default_queue_depth=1,backfill=false", "2x1")) == [5, 60]


def test_the_first_that_lacks_room_waits_for_resources_and_the_rest_for_priority():
    result = sl.run(jobs("submit cores time", A=(0, 1, 50), B=(0, 1, 50), C=(0, 1, 50)), QUICK, "1x1")
    assert story(result, "C", "message") == [(0, 50, "Priority"), (50, 100, "Resources")]


def test_a_blocked_partition_does_not_stop_another():
    nodes = cluster(a={"cores": 2, "groups": "p"}, b={"cores": 1, "groups": "q"})
    workload = jobs(
        "submit cores time queue", A=(0, 1, 99, "p"), B=(1, 2, 9, "p"), C=(2, 1, 999, "p"), D=(3, 1, 999, "q")
    )
    result = sl.run(workload.assign(node_groups=workload["queue"]), "slurm", nodes)
    assert (starts(result), column(result, "state")) == ([0, 99, 108, 3], ["completed"] * 4)


def test_a_job_that_needs_a_node_which_is_down_blocks_nobody():
    workload = jobs("submit cores time", A=(10, 2, 9), B=(10, 1, 9))
    result = sl.run(workload, "slurm:backfill=false", "2x1", outages=outages(("n1", 5, 100)))
    assert (starts(result), story(result, "A", "message")) == ([100, 10], [(10, 100, "ReqNodeNotAvail")])


@pytest.mark.parametrize(
    ("nodes", "kind", "message"),
    [("n1", "", "May be reserved for other job"), ("n[0-1]", "MAINT", "Reserved for maintenance")],
)
def test_nor_does_one_that_needs_reserved_nodes(tmp_path, nodes, kind, message):
    (listing := tmp_path / "reservations.txt").write_text(
        f"ReservationName=r StartTime=2024-03-01T00:01:40 EndTime=2024-03-01T00:03:20 Nodes={nodes} Flags={kind}\n"
    )
    workload = jobs("submit cores time", A=(10, 2, 91), B=(10, 1, 90))
    result = sl.run(workload, "slurm:backfill=false", "2x1", reservations=listing, origin="2024-03-01")
    assert (starts(result), story(result, "A", "message")) == ([200, 10], [(10, 200, f"ReqNodeNotAvail, {message}")])


def crowded(seed, nodes=None):
    random = Random(seed)
    sizes = [random.choice([2, 4, 4]) for _ in range(nodes or random.randint(2, 7))]
    workload = []
    for number in range(25):
        runtime, cores = random.randint(1, 150), random.choice([1, 1, 2, 3, 4, random.randint(1, sum(sizes))])
        job = {"job_id": number, "submit": random.randint(0, 200), "runtime": runtime, "user": random.choice("uvw")}
        workload.append(job | {"cores": cores, "walltime": runtime + random.choice([0, 20, 100, 400])})
    return workload, sizes, random.choice([1, 7, 60])


def deep(seed, _):
    """Many short jobs at once, so that bookings lie several deep, and leave gaps between them."""
    random = Random(seed)
    sizes = [random.choice([1, 2]) for _ in range(8)]
    workload = []
    for number in range(45):
        limit, cores = random.choice([random.randint(2, 25), random.randint(2, 90)]), random.choice([1, 1, 2, 3, 5, 8])
        job = {"job_id": number, "submit": random.randint(0, 30), "runtime": random.randint(limit // 2, limit)}
        workload.append(job | {"cores": cores, "walltime": limit})
    return workload, sizes, random.choice([1, 1, 5])


@pytest.mark.parametrize(
    ("make", "seed", "nodes"),
    [
        *((crowded, seed, None) for seed in seeds(40)),
        *((crowded, seed, nodes) for seed, nodes in enumerate([63, 64, 65, 128, 150])),
        # In these three, it matters that a booking lies between a job's start and its end.
        *((deep, seed, None) for seed in [*seeds(10), 13, 26, 131]),
    ],
)
def test_the_starts_and_nodes_are_those_of_a_plain_model(make, seed, nodes):
    """A set of more than 63 nodes takes several words."""
    workload, sizes, resolution = make(seed, nodes)
    policy = f"slurm:batch_sched_delay=0,sched_interval=1,bf_interval=1,bf_resolution={resolution},bf_window=600"
    attempts = sl.run(workload, policy, cluster(**{f"n{at}": size for at, size in enumerate(sizes)})).attempts
    expected = plain_slurm(workload, sizes, resolution, 600)
    assert {row.job_id: (row.start, row.nodes) for row in attempts.itertuples()} == {
        job_id: (start, str(sl.Nodes(nodes))) for job_id, (start, nodes) in expected.items()
    }


@pytest.mark.parametrize(("cores", "core_ids"), [(80, "0-79"), (79, "0-78")])
def test_a_wide_job_gets_just_its_cores_whether_or_not_it_fills_its_nodes(cores, core_ids):
    attempts = sl.run(jobs("submit cores time", A=(0, cores, 10)), QUICK, "50x2").attempts
    assert attempts[["nodes", "core_ids", "allocated"]].to_numpy().tolist() == [["0-39", core_ids, cores]]


def test_a_booking_waits_for_the_gpu_although_enough_cores_come_back_sooner():
    """H is booked on g and f from 1,000, so C must wait for a."""
    workload = jobs("submit cores time gpus", G=(0, 2, 1000, 1), A=(0, 2, 100, 0), H=(1, 3, 100, 1), C=(2, 1, 2000, 0))
    nodes = sl.Cluster([sl.Node("g", 2, gpus=1), sl.Node("f", 1), sl.Node("a", 2)])
    assert starts(sl.run(workload, QUICK, nodes)) == [0, 0, 1000, 100]


def test_a_booking_follows_a_corrected_estimate():
    """From 100 on, A is expected to end after B. H is then booked at 500, and D would cross that."""

    class Hopeful(sl.Estimator):
        def estimate(self, job, node):
            return 100 if job.job_id == "A" else job.limit

        def correct_estimate(self, job, estimate, times):
            return job.limit

    times = {"A": (0, 1, 1000), "B": (0, 1, 500), "H": (1, 2, 100), "C": (2, 1, 2000), "D": (150, 1, 600)}
    policy = Slurm(batch_sched_delay=0, bf_interval=1, bf_resolution=1, estimator=Hopeful())
    assert starts(sl.run(jobs("submit cores time", **times), policy, "3x1")) == [0, 0, 500, 600, 600]


@pytest.mark.parametrize("seed", seeds(4))
def test_skipping_timers_changes_nothing(seed):
    class EverySecond(Slurm):
        def decide(self, view):
            super().decide(view)
            view.wake_at(view.now + 1 if view.queue else None)

    workload, sizes, _ = crowded(seed)
    options = {"weight_age": 1000, "weight_fairshare": 500, "max_age": 400, "calc_period": 50, "default_queue_depth": 2}
    quick, plain = (sl.run(workload, {"name": each, **options}, f"{len(sizes)}x4") for each in (Slurm, EverySecond))
    assert starts(quick) == starts(plain)
