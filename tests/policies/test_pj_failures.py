import pytest

import schedlab as sl
from tests.support import actions, column, jobs, outages, runs, starts


def test_native_settings_are_recorded_and_can_be_overridden():
    workload = jobs("submit nodes time", A=(0, 1, 1))
    plain, native, mixed = (
        sl.run(workload, "pj", "1x1", **more).settings
        for more in ({}, {"native": True}, {"native": True, "on_failure": "requeue"})
    )
    assert (plain["leases"], plain["on_failure"]) == ([], "requeue")
    assert native["leases"] == mixed["leases"]
    [lease] = native["leases"]
    assert lease.items() >= {"renew": 60, "expire": 150, "sweep": None, "on": ["attempt", "client"]}.items()
    assert (native["on_failure"], mixed["on_failure"]) == ("fail", "requeue")
    assert "native changes nothing" in sl.run(workload, "easy", "1x1", native=True).notes[0]


def test_a_rank_lease_counts_from_the_assignment_and_outlasts_the_repair():
    workload = jobs("submit nodes processes runtime", A=(10, 2, 3, 1000))
    result = sl.run(workload, "pj", "2x2", native=True, outages=outages(("n1", 100, 110)))
    assert runs(result) == [(10, 70 + 150, "failed")]
    assert column(result, "message") == ["Job backend process failed (lease expired), node n1, rank 2"]


def test_a_reserved_node_that_dies_ends_the_waiting_job():
    workload = jobs("submit nodes runtime", A=(0, 1, 1000), B=(10, 2, 5), C=(20, 1, 5))
    result = sl.run(workload, "pj", "2x1", native=True, outages=outages(("n1", 100, 400)))
    assert result.jobs.loc[1, ["state", "closed", "attempts"]].tolist() == ["failed", 220, 0]
    assert (column(result, "message")[1][-15:], starts(result)[2]) == ("node n1, rank 0", 400)


@pytest.mark.parametrize(
    ("ignore", "states"), [("false", ["failed", "completed", "completed"]), ("true", ["failed", "completed", "failed"])]
)
def test_ignore_failures_hands_the_dead_node_out_again(ignore, states):
    workload = jobs("submit nodes runtime", A=(0, 1, 50), B=(200, 1, 50), C=(300, 1, 50))
    result = sl.run(workload, f"pj:ignore_failures={ignore}", "2x1", native=True, outages=outages(("n0", 10, None)))
    assert column(result, "state") == states


def test_cancel_messages():
    workload = jobs("submit nodes runtime", A=(0, 1, 1000), B=(5, 1, 5))
    result = sl.run(workload, "pj", "1x1", native=True, actions=actions((10, "B", "cancel"), (70, "A", "disconnect")))
    assert column(result, "message") == ["Job frontend lease expired", "User canceled job"]
    assert column(result, "closed") == [210, 10]


@pytest.mark.parametrize(
    ("option", "kind", "expected"),
    [
        ("", "failure", [0, None, None]),
        ("wait_for_repairs=true", "failure", [0, 100, 105]),
        ("", "drain", [0, 100, 105]),
    ],
)
def test_admission_leaves_out_failed_nodes(option, kind, expected):
    workload = jobs("submit nodes runtime", A=(0, 1, 100), B=(1, 2, 5), C=(20, 2, 5))
    assert starts(sl.run(workload, f"pj:{option}", "2x1", outages=outages(("n1", 10, 50, kind)))) == expected


def test_a_requeued_job_takes_the_reservations_of_the_one_it_passes():
    workload = jobs("submit nodes runtime", A=(0, 2, 100), B=(1, 3, 5))
    result = sl.run(workload, "pj:wait_for_repairs=true", "3x1", outages=outages(("n0", 10, 50)))
    assert runs(result) == [(0, 10, "failed"), (10, 110, "completed"), (110, 115, "completed")]


@pytest.mark.parametrize(("failure", "expected"), [((5, 20), [0, 100]), ((20, 40), [0, None])])
def test_admission_follows_a_failure_on_a_drained_node(failure, expected):
    workload = jobs("submit nodes runtime", A=(0, 1, 1), B=(30, 2, 5))
    result = sl.run(workload, "pj", "2x1", outages=outages(("n1", 10, 100, "drain"), ("n1", *failure)))
    assert starts(result) == expected
