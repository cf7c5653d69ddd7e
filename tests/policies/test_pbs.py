from collections import defaultdict
from fractions import Fraction
from operator import itemgetter

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import schedlab as sl
from tests.support import cluster, column, jobs, starts, story


def test_default_sort():
    workload = jobs(
        "submit cores cput runtime", A=(0, 3, 300, 100), B=(0, 2, 100, 50), C=(0, 2, 200, 80), D=(0, 1, 400, 10)
    )
    result = sl.run(workload, "pbs:resources_available.ncpus=4", "1x8")
    assert starts(result) == [80, 0, 0, 50]
    assert result.waits.to_numpy().tolist() == [
        ["A", "no_cores", 80, 1, "Not Running: Not enough cpus available"],
        ["D", "no_cores", 50, 1, "Not Running: Not enough cpus available"],
    ]


def test_strict_order():
    workload = jobs("submit cores runtime", A=(0, 3, 100), B=(1, 2, 50), C=(2, 1, 10))
    assert starts(sl.run(workload, "pbs:sort_by=no_sort", "4x1")) == [0, 100, 2]
    result = sl.run(workload, "pbs:sort_by=no_sort,strict_fifo=true", "4x1")
    assert story(result, "B", "code") == [(1, 100, 1)]
    assert story(result, "C", "message") == [(2, 100, "Not Running: Strict fifo order")]


def test_starvation():
    workload = jobs("submit cores runtime", A=(0, 2, 300), B=(10, 3, 50), C=(120, 1, 10))
    result = sl.run(workload, "pbs:sort_by=no_sort,max_starve=00:01:40", "4x1")
    assert starts(result) == [0, 300, 350]
    assert story(result, "C", "code") == [(120, 350, 1016)]


def test_the_timed_cycle_ends_a_drain():
    workload = jobs("submit cores runtime", A=(0, 2, 300), B=(10, 3, 5000), C=(120, 1, 10))
    assert starts(sl.run(workload, "pbs:max_starve=100", "4x1")) == [0, 300, 900]


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ("max_running=1,max_user_run=1", 1007),
        ("max_user_run=1,max_group_run=1", 1008),
        ("max_group_run=1,queues.q.max_running=1", 1010),
        ("queues.q.max_running=1,queues.q.max_user_run=1", 1006),
        ("queues.q.max_user_run=1,queues.q.max_group_run=1", 1009),
        ("queues.q.max_group_run=1,resources_available.nodect=1", 1011),
        ("queues.q.resources_available.nodect=1,resources_available.mem=1kb", 2),
        ("resources_available.mem=1kb,resources_available.ncpus=1", 0),
        ("resources_available.ncpus=1,resources_available.nodect=1", 1),
    ],
)
def test_the_first_failed_check_is_the_answer(options, code):
    row = (0, 1, 1024, 10, "u", "g", "q")
    result = sl.run(jobs("submit nodes memory time user group queue", A=row, B=row), f"pbs:{options}", "2x1")
    assert story(result, "B", "code") == [(0, 10, code)]


@pytest.mark.parametrize(
    ("options", "code"),
    [("queues.q.type=Route,queues.q.started=false", 1005), ("queues.q.started=false,ignore_queue=q", 1004),
     ("ignore_queue=p+q", 1018), ("resources_max.ncpus=1", 1)],
)  # fmt: skip
def test_jobs_that_never_run(options, code):
    workload = jobs("submit cores time queue", A=(0, 2, 10, "q"), B=(90_000, 1, 10, "other"))
    result = sl.run(workload, f"pbs:{options}", "2x1")
    assert column(result, "state") == ["unfinished"] * 2
    assert list(result.waits["code"]) == [code, 1016]


def test_node_checks():
    nodes = cluster(a={"cores": 2, "memory": 4}, b={"cores": 2, "memory": 4})
    workload = jobs(
        "submit cores nodes memory time",
        A=(0, 3, None, 3, 10), B=(1, None, 1, 0, 10), C=(1, 1, None, 4, 10), D=(1, 1, None, 6, 10), E=(1, None, 3, 0, 1),
    )  # fmt: skip
    result = sl.run(workload, "pbs", nodes)
    assert list(result.wait_intervals(at=5)["code"]) == [1015, 1015]
    assert column(result, "message")[3:] == ["Job could never run"] * 2


@pytest.mark.parametrize(
    ("sort", "order"),
    [("no_sort", "ABCD"), ("shortest_job_first", "BDCA"), ("longest_job_first", "CBDA"), ("short_walltime_first", "BDCA"),
     ("large_walltime_first", "CBDA"), ("smallest_memory_first", "ADBC"), ("largest_memory_first", "BDAC"),
     ("high_priority_first", "DABC"), ("low_priority_first", "CABD"),
     ("multi_sort,keys=short_walltime_first+high_priority_first", "DBCA")],
)  # fmt: skip
def test_sorts(sort, order):
    workload = jobs(
        "submit cores runtime walltime memory priority",
        A=(0, 1, 1, None, 1, 0), B=(0, 1, 1, 5, 3, 0), C=(0, 1, 1, 9, None, -1), D=(0, 1, 1, 5, 2, 1),
    )  # fmt: skip
    assert "".join(sl.run(workload, f"pbs:sort_by={sort}", "1x1").attempts["job_id"]) == order


@pytest.mark.parametrize(
    ("options", "order"),
    [("", "CDAB"), ("sort_queues=false", "ABCD"), ("round_robin=true", "CADB"), ("by_queue=false", "ACBD")],
)
def test_offer_order(options, order):
    workload = jobs("submit cores time queue", A=(0, 1, 1, "x"), B=(0, 1, 3, "x"), C=(0, 1, 2, "y"), D=(0, 1, 4, "y"))
    result = sl.run(workload, f"pbs:queues.x.priority=1,queues.y.priority=2,{options}", "4x1")
    assert "".join(result.attempts["job_id"]) == order


def offers(lists, options, rank):
    """`rank` is None without fair share, and may change between offers."""
    by_priority = lists[1::-1] if options["sort_queues"] else lists[:2]
    lists = [list(rest) for rest in (by_priority if options["round_robin"] or options["by_queue"] else lists[2:])]
    while any(lists):
        for rest in lists if options["round_robin"] else [next(filter(None, lists))]:
            if rest:
                rest.remove(job := max(rest, key=rank) if rank else rest[0])
                yield job


def plain_pbs(rows, cores, given):
    """The cycle as documented: every job is visited, and no timed cycle is skipped. Gives starts and waits.

    Prime time is the first minute. Queue b is defined second, has the higher priority, and is dedicated if there is a
    window. User u has 3 shares, and v has 1.
    """
    start, code, waits, cycle, usage = {}, {}, defaultdict(int), 0, {"u": 1, "v": 1}
    first, (opens, closes) = min(job["submit"] for job in rows), (given["dedicated_time"] or [(0, 0)])[0]
    for now in range(HORIZON):
        options = given | (given["non_prime"] if now >= 60 else {})
        if now > first and (now - first) % given["half_life"] == 0:
            usage = {user: max(seconds // 2, 1) for user, seconds in usage.items()}
        running = [job for job in rows if job["job_id"] in start and start[job["job_id"]] + job["runtime"] > now]
        queued = sorted(
            (job for job in rows if job["submit"] <= now and job["job_id"] not in start), key=lambda job: job["submit"]
        )
        ended = any(start.get(job["job_id"]) == now - job["runtime"] for job in rows)
        if ended or any(job["submit"] == now for job in rows) or now == cycle + options["scheduler_iteration"]:
            cycle, blocked, charged, inside = now, set(), dict(usage), opens < now < closes
            dedicated = [job for job in queued if closes and job["queue"] == "b"]
            old = [job for job in queued if now - job["submit"] > options["max_starve"] and job not in dedicated]
            starving = sorted(old, key=itemgetter("submit", "queue")) if options["help_starving_jobs"] else []
            if options["sort_by"] == "no_sort":
                queued.sort(key=itemgetter("queue"))
            else:
                queued = starving + sorted((job for job in queued if job not in starving), key=lambda job: job["cput"])
            code |= {job["job_id"]: 1012 for job in queued if (job in dedicated) != inside}
            offered = [job for job in queued if (job in dedicated) == inside]
            lists = [*([job for job in offered if job["queue"] == name] for name in "ab"), offered]
            rank = options["fair_share"] and (
                lambda job, used=charged: Fraction(3 if job["user"] == "u" else 1, used[job["user"]])
            )
            for job in offers(lists, options, rank):
                checks = {
                    -1: job["queue"] in blocked,
                    1008: sum(other["user"] == job["user"] for other in running) >= (options["max_user_run"] or 99),
                    1006: job["queue"] == "b"
                    and sum(other["queue"] == "b" for other in running) >= (options["b"] or 99),
                    1013: now < closes and now + job["walltime"] > (closes if inside else opens),
                    1016: starving and job is not starving[0],
                    1: job["cores"] + sum(other["cores"] for other in running) > cores,
                }
                code[job["job_id"]] = next((number for number, fails in checks.items() if fails), None)
                if code[job["job_id"]] is None:
                    start[job["job_id"]] = now
                    running.append(job)
                    charged[job["user"]] += job["cput"]
                elif options["strict_fifo"]:
                    blocked.add(job["queue"])
        for job in running:
            usage[job["user"]] += job["cores"]
        for job in queued:
            if job["job_id"] not in start:
                waits[job["job_id"], code[job["job_id"]]] += 1
        if len(start) == len(rows):
            break
    return [start.get(job["job_id"]) for job in rows], dict(waits)


HORIZON = 400
JOB = {
    "submit": st.integers(30, 55) | st.just(40),
    "runtime": st.integers(1, 25),
    "walltime": st.sampled_from([25, 32]),
    "cores": st.integers(1, 4),
    "cput": st.integers(1, 4),
    "user": st.sampled_from("uv"),
    "queue": st.sampled_from("ab"),
}
BY_PERIOD = {
    **dict.fromkeys(["strict_fifo", "help_starving_jobs", "round_robin", "by_queue", "fair_share"], st.booleans()),
    "sort_queues": st.booleans(),
    "sort_by": st.sampled_from(["no_sort", "shortest_job_first"]),
}
OPTIONS = {
    **BY_PERIOD,
    **dict.fromkeys(["max_user_run", "b"], st.sampled_from([None, None, 1, 2])),
    "max_starve": st.integers(0, 12),
    "scheduler_iteration": st.integers(1, 9),
    "half_life": st.sampled_from([5, 20]),
    "non_prime": st.fixed_dictionaries({}, optional=BY_PERIOD),
    "dedicated_time": st.sampled_from([[], [], [(80, 150)]]),
}


@settings(max_examples=settings().max_examples * 5)
@given(st.lists(st.fixed_dictionaries(JOB), min_size=4, max_size=12), st.fixed_dictionaries(OPTIONS))
def test_shortcuts_change_no_start_and_no_reason(rows, options):
    rows = [row | {"job_id": number} for number, row in enumerate(rows)]
    expected = plain_pbs(rows, 4, options)
    site = {
        "queues": {"a": {}, "b": {"max_running": options.pop("b"), "priority": 1}},
        "holidays": {"weekday": "0000 0001"},
        "dedicated_prefix": "b",
        "resource_group": [{"name": "u", "shares": 3}, {"name": "v", "shares": 1}],
    }
    result = sl.run(pd.DataFrame(rows), {"name": "pbs", **site, **options}, "4x1", origin="2024-01-01", horizon=HORIZON)
    waits = result.waits.fillna({"code": -1}).set_index(["job_id", "code"])["seconds"].to_dict()
    assert (starts(result), waits) == expected


def test_a_long_queue_is_offered_whole():
    workload = pd.DataFrame({"submit": 0, "cores": [1, 1000] * 400, "runtime": 10, "cput": range(800)})
    result = sl.run(workload, "pbs", "1000x1")
    assert list(result.attempts["job_id"][result.attempts["start"] == 0]) == list(range(1, 800, 2))
