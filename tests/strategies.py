"""Small random scenarios, dense in simultaneous events."""

import pandas as pd
from hypothesis import strategies as st

import schedlab as sl
from tests.support import MY_EASY, SHORTEST_FIRST

POLICIES = [
    "fcfs",
    "easy",
    "easy:estimator=noisy",
    "easy:estimator=history",
    "pj",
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
