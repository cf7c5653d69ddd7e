"""Small random scenarios, dense in simultaneous events."""

import pandas as pd
from hypothesis import strategies as st

import schedlab as sl
from tests.support import MY_EASY, SHORTEST_FIRST, actions, outages

POLICIES = [
    "fcfs",
    "easy",
    "easy:estimator=noisy",
    "easy:estimator=history",
    "pj",
    "pj:ignore_failures=true",
    "pbs:max_starve=8,scheduler_iteration=7",
    "pbs:strict_fifo=true,round_robin=true,max_user_run=2",
    "pbs:by_queue=false,sort_by=high_priority_first,queues.b.max_running=1",
    "estimation",
    "estimation:heuristic=max_min,window=3,estimator=noisy",
    "estimation:heuristic=sufferage,estimator=oracle",
    "estimation:heuristic=random,estimator=history",
    SHORTEST_FIRST,
    MY_EASY,
]


def maybe(values):
    return st.none() | values


@st.composite
def clusters(draw):
    count = draw(st.integers(1, 5))
    if draw(st.booleans()):
        return sl.Cluster.uniform(count, draw(st.integers(1, 3)))
    return sl.Cluster(
        sl.Node(
            f"n{number}",
            draw(st.integers(1, 4)),
            memory=draw(st.sampled_from([4, 8, 16])),
            gpus=draw(st.integers(0, 2)),
            speed=draw(st.sampled_from([1, 1, 2, 0.3])),
            groups=draw(st.sampled_from([(), ("g",)])),
        )
        for number in range(count)
    )


@st.composite
def workloads(draw, plain=False):
    step = draw(st.sampled_from([1, 1, 0.1]))
    rich = not plain and draw(st.booleans())
    rows = []
    for number in range(draw(st.integers(1, 12))):
        row = {
            "job_id": number,
            "submit": draw(st.integers(0, 20)) * step,
            "runtime": draw(st.integers(0, 15)) * step,
            "walltime": draw(maybe(st.integers(1, 20).map(lambda ticks: ticks * step))),
            "user": draw(st.sampled_from("uv")),
            "queue": draw(st.sampled_from("ab")),
        }
        if rich and draw(st.booleans()):
            row |= {"nodes": draw(st.integers(1, 3)), "processes": draw(maybe(st.integers(1, 4)))}
        else:
            row["cores"] = draw(st.integers(1, 5))
        if rich:
            row["memory"] = draw(maybe(st.integers(1, 12)))
            row["gpus"] = draw(st.sampled_from([0, 0, 1, 2]))
            row["node_groups"] = draw(st.sampled_from([None, None, None, "g"]))
            row["priority"] = draw(st.sampled_from([0, 0, 1]))
            row["after"] = draw(st.sampled_from([None] * 3 * (number + 1) + [str(parent) for parent in range(number)]))
        rows.append(row)
    return pd.DataFrame(rows)


@st.composite
def leases(draw, on=("node", "attempt", "client")):
    renew = draw(st.integers(1, 5))
    holders = draw(st.lists(st.sampled_from(on), min_size=1, unique=True))
    return sl.Leases(
        renew=renew, expire=renew + draw(st.integers(1, 6)), sweep=draw(maybe(st.integers(1, 7))), on=holders
    )


@st.composite
def listed_outages(draw, nodes, kinds=("failure", "failure", "partition", "maintenance", "drain"), least=0):
    rows = st.tuples(st.integers(0, nodes - 1), st.integers(0, 40), st.integers(least, 15), st.sampled_from(kinds))
    return outages(
        *((f"n{node}", down, down + length, kind) for node, down, length, kind in draw(st.lists(rows, max_size=6)))
    )


@st.composite
def troubles(draw, cluster, workload):
    """Settings with failures, leases, limits, checkpoints and user actions."""
    names = ["cancel", "hold", "release", "requeue", "priority", "pause", "resume", "disconnect"]
    asked = st.tuples(st.integers(0, len(workload) - 1), st.integers(0, 15), st.sampled_from(names), st.integers(-1, 2))
    rows = [
        (workload["submit"][job] + after, job, name, value)
        for job, after, name, value in draw(st.lists(asked, max_size=6))
    ]
    optional = {
        "leases": st.lists(leases(), max_size=2),
        "failures": st.sampled_from(["mtbf=30,repair=4", "mtbf=20,repair=3,kind=partition,shape=0.7"]),
        "native": st.booleans(),
        "on_failure": st.sampled_from(["requeue", "fail"]),
        "retry_delay": st.integers(0, 3),
        "requeue_place": st.just("new"),
        "crash_probability": st.just(0.3),
        "client_mtbf": st.just(60),
        "grace": st.integers(0, 2),
        "startup": st.integers(0, 2),
        "start_timeout": st.integers(1, 4),
        "max_wait": st.integers(5, 40),
        "restart_cost": st.integers(0, 2),
        "horizon": st.integers(21, 80),
    }
    settings = draw(st.fixed_dictionaries({}, optional=optional))
    if draw(st.booleans()):
        settings |= {
            "checkpoint_interval": draw(st.sampled_from([0.3, 2, 5])),
            "checkpoint_cost": draw(st.integers(0, 1)),
        }
    return settings | {"outages": draw(listed_outages(len(cluster.nodes))), "actions": actions(*rows), "stall": 200}
