import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests import strategies
from tests.support import MY_EASY, cluster, jobs, runs, starts, story

KNOWN = jobs("submit cores time", A=(0, 3, 100), B=(1, 4, 50), C=(2, 1, 200), D=(3, 1, 50))


@pytest.mark.parametrize(("policy", "expected"), [("easy", [0, 100, 150, 3]), ("fcfs", [0, 100, 150, 150])])
def test_known_schedule(policy, expected):
    assert starts(sl.run(KNOWN, policy, "4x1")) == expected


def test_explanation():
    assert story(sl.run(KNOWN, "easy", "4x1"), "C") == [
        (2, 3, "reservation"),
        (3, 53, "no_cores"),
        (53, 100, "reservation"),
        (100, 150, "no_cores"),
    ]


@pytest.mark.parametrize(("length", "expected"), [(9, [0, 10, 1]), (10, [0, 10, 15])])
def test_a_job_may_end_exactly_at_the_shadow_time(length, expected):
    workload = jobs("submit cores time", A=(0, 1, 10), B=(0, 2, 5), C=(1, 1, length))
    assert starts(sl.run(workload, "easy", "2x1")) == expected


def test_extra_cores_are_used_up():
    workload = jobs("submit cores time", A=(0, 3, 10), B=(1, 4, 5), C=(2, 1, 99), D=(2, 1, 99))
    assert starts(sl.run(workload, "easy", "5x1")) == [0, 10, 2, 15]


def test_the_reservation_protects_whole_nodes():
    # By count there are spare cores at 10, but C would keep B from its second node.
    workload = jobs("submit cores nodes time", A=(0, 5, None, 10), B=(1, None, 2, 5), C=(2, 1, None, 99))
    assert starts(sl.run(workload, "easy", "2x4")) == [0, 10, 15]


def test_the_reservation_protects_memory():
    workload = jobs("submit cores memory time", A=(0, 1, 4, 10), B=(1, 1, 8, 5), C=(2, 1, 1, 99), D=(2, 1, 1, 8))
    assert starts(sl.run(workload, "easy", cluster(a={"cores": 8, "memory": 8}))) == [0, 10, 15, 2]


@settings(max_examples=settings().max_examples * 2)
@given(strategies.clusters(), strategies.workloads(), st.data())
def test_shortcuts_change_no_start(cluster, workload, data):
    troubles = data.draw(strategies.troubles(cluster, workload))
    troubles["outages"] = [row for row in troubles["outages"] if row["kind"] != "maintenance"]
    quick, plain = (sl.run(workload, policy, cluster, **troubles) for policy in ("easy", MY_EASY))
    assert runs(quick) == runs(plain)


@given(strategies.workloads(plain=True), st.integers(2, 7), st.sampled_from(["kill", "run"]))
def test_counting_and_pinning_cores_agree(workload, nodes, overrun):
    def pinned(view):
        profile = None
        for job in view.queue:
            if profile is None and view.fits(job):
                view.start(job)
            elif profile is None:
                profile = view.profile(by_node=True)
                profile.reserve(job)
            elif profile.fits(job):
                profile.start(job)

    expected, *others = (
        starts(sl.run(workload, each, f"{nodes}x1", overrun=overrun)) for each in ("easy", MY_EASY, pinned)
    )
    assert others == [expected, expected]
