import pandas as pd
import pytest

import schedlab as sl
from policies.pbs.fair_share import FairShare, Share
from tests.support import actions, cluster, column, jobs, starts, story

HOUR, DAY = 3600, 86_400


def dedicated_example(**more):
    workload = jobs(
        "user submit walltime runtime cores queue",
        A=("u", 0, 500, 400, 1, None), B=("u", 10, 900, 100, 1, None), C=("v", 20, 500, 100, 1, "ded1"),
    )  # fmt: skip
    policy = {"name": "pbs", "max_user_run": 1, "dedicated_time": [(900, 2000)], **more}
    return sl.run(workload, policy, "4x1")


def test_check_order_and_dedicated_time():
    result = dedicated_example()
    assert starts(result) == [0, 2300, 1000]
    assert story(result, "B", "code") == [(10, 400, 1008), (400, 1000, 1013), (1000, 2300, 1012)]
    assert story(result, "C", "message") == [(20, 1000, "Not Running: Dedicated time conflict")]


def test_a_job_without_walltime_waits_out_every_window():
    workload = jobs("submit cores runtime", A=(0, 1, 1))
    assert starts(sl.run(workload, {"name": "pbs", "dedicated_time": [(900, 1200), (1300, 1800)]}, "1x1")) == [1800]


def test_the_prefix_means_nothing_without_windows():
    assert starts(sl.run(jobs("submit cores time queue", A=(0, 1, 1, "dedicated")), "pbs", "1x1")) == [0]


OFFICE_HOURS = {"weekday": "0600 1730", "saturday": "none all", "sunday": "none all", "days": [2]}


@pytest.mark.parametrize(
    ("origin", "is_prime"),
    [("2024-01-01 05:59", False), ("2024-01-01 06:00", True), ("2024-01-01 17:29", True), ("2024-01-01 17:30", False),
     ("2024-01-02 12:00", False), ("2024-01-06 12:00", False), ("2024-01-07 12:00", False), ("2025-01-02 23:00", False),
     ("2024-01-01T05:30Z Europe/Stockholm", True), ("2024-01-01 05:30 Europe/Stockholm", False)],
)  # fmt: skip
def test_prime_time(origin, is_prime):
    policy = {"name": "pbs", "holidays": OFFICE_HOURS, "non_prime": {"sort_by": "longest_job_first"}}
    result = sl.run(jobs("submit cores time", A=(0, 1, 1), B=(0, 1, 2)), policy, "1x1", origin=origin)
    assert starts(result) == ([0, 1] if is_prime else [2, 0])


@pytest.mark.parametrize(
    ("origin", "start"), [("2024-03-29 18:00", 60 * HOUR + 2), ("2024-03-29 18:00 Europe/Stockholm", 59 * HOUR + 2)]
)
def test_the_first_timed_cycle_of_prime_time_sees_it(origin, start):
    """Over a weekend in which Stockholm's clocks go forward."""
    workload = jobs("submit cores runtime", A=(0, 1, 4 * DAY), B=(1, 2, 1), C=(2, 1, 1))
    policy = {
        "name": "pbs",
        "holidays": OFFICE_HOURS,
        "help_starving_jobs": False,
        "non_prime": {"strict_fifo": True, "sort_by": "no_sort"},
    }
    assert starts(sl.run(workload, policy, "2x1", origin=origin))[2] == start


def test_calendars_need_dates():
    with pytest.raises(sl.InputError, match=r"holidays needs dates.*set origin"):
        sl.run("demo", {"name": "pbs", "holidays": OFFICE_HOURS, "prime": {"strict_fifo": True}})
    result = sl.run(jobs("submit cores time", A=(0, 1, 1)), "pbs:non_prime.strict_fifo=true", "1x1")
    assert "always prime time" in result.warnings[0]


TREE = [Share(name="g", shares=30), Share(name="a", parent="g", shares=2), Share(name="b", parent="g", shares=1)]


def test_fractions():
    shares = FairShare(TREE, 10, DAY, 0)
    assert [shares.meet(user) for user in "axyx"] == [False, True, True, False]
    assert [shares.fraction(user) for user in "abxy"] == [0.5, 0.25, 0.125, 0.125]


def two_users(**options):
    rows = {f"{user}{n}": (0, 1, 100, user) for user in "ba" for n in range(1, 5)}
    return jobs("submit cores time user", **rows), {"name": "pbs", "resource_group": TREE, **options}


@pytest.mark.parametrize("machine", ["1x1", "8x1"], ids=["by usage", "by provisional usage"])
def test_fair_share(machine):
    """Fraction over usage, for a and b: .5/1 .25/1, .5/101 .25/1, .5/101 .25/101, .5/201 .25/101, .5/301 .25/101..."""
    assert "".join(sl.run(*two_users(fair_share=True), machine).attempts["job_id"].str[0]) == "abaababb"


def test_the_fair_share_sort_goes_by_fraction_alone():
    assert "".join(sl.run(*two_users(sort_by="fair_share"), "1x1").attempts["job_id"].str[0]) == "aaaabbbb"


@pytest.mark.parametrize(("half_life", "first"), [("1000", "U"), ("2500", "V")])
def test_usage_decays(half_life, first):
    """u's 1000 s are halved three times to 125, or once to 500, against v's 200 s."""
    workload = jobs(
        "submit cores time user", A=(0, 1, 1000, "u"), B=(3100, 1, 200, "v"), U=(3300, 1, 1, "u"), V=(3300, 1, 1, "v")
    )
    assert sl.run(workload, f"pbs:fair_share=true,half_life={half_life}", "1x1").attempts["job_id"][2] == first


@pytest.mark.parametrize(
    ("options", "nodes"),
    [
        ("load_balancing=true", "0122"),
        ("load_balancing_rr=true", "1201"),
        ("load_balancing=true,load_balancing_rr=true", "1200"),
    ],
)
def test_load_balancing(options, nodes):
    workload = jobs("submit cores time", A=(0, 2, 9), B=(1, 2, 9), C=(2, 1, 9), D=(3, 1, 9))
    assert "".join(sl.run(workload, f"pbs:{options}", "3x4").attempts["nodes"]) == nodes


def test_too_loaded():
    workload = jobs(
        "submit cores memory time", A=(0, 2, 1, 10), B=(0, 2, 1, 20), C=(1, 2, 1, 5), D=(1, 4, 1, 5), E=(1, 1, 9, 5)
    )
    result = sl.run(
        workload,
        "pbs:load_balancing=true,max_load=3",
        cluster(a={"cores": 4, "memory": 8}, b={"cores": 4, "memory": 8}),
    )
    assert story(result, "C", "code") == [(1, 10, 1014)]
    assert column(result, "message")[3:] == ["Job could never run"] * 2


def test_tokens():
    workload = jobs("submit cores time tokens", A=(0, 1, 10, "cad:2"), B=(1, 1, 10, "cad:1.5"), C=(2, 1, 10, "cad:1"))
    result = sl.run(workload, "pbs:tokens.cad=3", "3x1")
    assert (starts(result), story(result, "B", "code")) == ([0, 10, 2], [(1, 10, 1017)])
    with pytest.raises(sl.InputError, match="job A, tokens: 'cad'"):
        sl.run(workload.assign(tokens="cad"), "pbs:tokens.cad=3", "3x1")


def test_qstat_shows_held_and_waiting_jobs():
    workload = jobs(
        "submit cores time not_before after",
        R=(0, 2, 100, None, None), Q=(1, 2, 5, None, None), H=(1, 1, 5, None, None), W=(1, 1, 5, 70, None), D=(1, 1, 5, None, "R"),
    )  # fmt: skip
    asked = actions((1, "H", "hold"), (60, "H", "release"))
    result = sl.run(workload, "pbs", "3x1", actions=asked, origin="2024-03-05 14:30")
    assert starts(result)[2:4] == [60, 70]
    table = result.status(45).jobs
    assert (list(table["Job id"]), "".join(table["S"]), table["Time Use"][0]) == (list("RQHWD"), "RQHWH", "00:01:30")
    assert list(table["Comment"]) == [
        "Job started on Tue Mar 05 at 14:30",
        "Not Running: Not enough cpus available",
        "",
        "",
        "",
    ]
    assert [None if pd.isna(code) else code for code in table["Code"]] == [None, 1, None, None, None]
