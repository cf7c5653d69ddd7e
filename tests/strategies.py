"""Small random scenarios, dense in simultaneous events."""

import pandas as pd
from hypothesis import strategies as st

import schedlab as sl
from tests.support import MY_EASY, SHORTEST_FIRST, actions, outages

POLICIES = [
    "fcfs",
    "easy",
    "easy:estimator=noisy",
    "easy++:order=wfp3,placement=best_fit",
    "easy:depth=2,estimator=history,placement=contiguous",
    "conservative:estimator=noisy,order=area,placement=fastest",
    "slurm:weight_age=100,weight_fairshare=100,weight_size=50,max_age=20,half_life=9,calc_period=7,bf_interval=3,bf_window=9",
    "slurm:max_user_run=2,qos_limits.normal.max_cores=7,accounts.root.max_gpus=3,bf_interval=2,bf_resolution=2",
    "slurm:preempt=partition,partitions.a.tier=2,partitions.b.grace_time=1,requeue_delay=2,batch_sched_delay=0",
    "pj",
    "pj:ignore_failures=true",
    "pbs:max_starve=8,scheduler_iteration=7",
    "pbs:strict_fifo=true,round_robin=true,max_user_run=2",
    "pbs:by_queue=false,sort_by=high_priority_first,queues.b.max_running=1",
    "pbs:fair_share=true,half_life=6,load_balancing=true,sort_by=fair_share",
    "estimation",
    "estimation:heuristic=max_min,window=3,estimator=noisy",
    "estimation:heuristic=sufferage,estimator=oracle",
    "estimation:heuristic=random,estimator=history",
    "estimation:one_task_per_node=true,send_all_tasks=true,overheads.provider=1,overheads.output_files_copy=1",
    "estimation:max_tasks=2,period=3",
    "hpc-pack",
    "hpc-pack:preemption=immediate,grace_period=0,grow_by_preemption=true",
    "hpc-pack:preemption=immediate,grace_period=2,shrink=false,preempt_tasks=false,heartbeat_interval=2",
    "hpc-pack:mode=balanced,grace_period=0,rebalancing_interval=3",
    "hpc-pack:mode=balanced,grace_period=1,priority_bias=high",
    "srtf:preemption_cost=1",
    "srtf:estimator=history,placement=consolidate",
    "las:thresholds=2+6,preemption_cost=0.5,placement=consolidate",
    "hive",
    "hive:heartbeat_interval=3,checkpoint_after=4,checkpoint_check=2,download_time=1,upload_time=1,cleanup_interval=5,worker_timeout=4,calculating_timeout=7,transferring_timeout=9",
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
            cores := draw(st.integers(1, 4)),
            sockets=draw(st.sampled_from([None, 1, 2 - cores % 2])),
            memory=draw(st.sampled_from([4, 8, 16])),
            gpus=draw(st.integers(0, 2)),
            speed=draw(st.sampled_from([1, 1, 2, 0.3])),
            groups=draw(st.sampled_from([(), ("g",)])),
        )
        for number in range(count)
    )


@st.composite
def workloads(draw, plain=False, spread=False):
    step = draw(st.sampled_from([1, 1, 0.1]))
    rich = not plain and draw(st.booleans())
    grouped = not plain and draw(st.booleans())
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
        elif rich and not draw(st.integers(0, 4)):
            row["sockets"] = draw(st.integers(1, 3))
        else:
            row["cores"] = draw(st.integers(1, 5))
            if spread:
                row["node_count"] = draw(maybe(st.integers(1, min(row["cores"], 3))))
        if rich:
            row["memory"] = draw(maybe(st.integers(1, 12)))
            row["gpus"] = draw(st.sampled_from([0, 0, 1, 2]))
            row["node_groups"] = draw(st.sampled_from([None, None, None, "g"]))
            row["priority"] = draw(st.sampled_from([0, 0, 1, 2000]))
            row["excluded_nodes"] = draw(st.sampled_from([None] * 5 + ["n0"]))
            row["not_before"] = draw(st.sampled_from([None] * 5 + [10 * step]))
            row["after"] = draw(st.sampled_from([None] * 3 * (number + 1) + [str(parent) for parent in range(number)]))
        if grouped:
            row["workflow"] = draw(st.sampled_from([None, "w", "w", "x"]))
            row["priority"] = draw(st.sampled_from([0, 2000, 4000]))
            row["urgent"] = not draw(st.integers(0, 7))
        rows.append(row)
    if grouped and len(rows) > 2 and draw(st.booleans()):
        parent = rows[-1] | {"spawn_at": draw(st.sampled_from([None, 0, rows[-1]["runtime"] / 2])), "after": None}
        rows[-3:] = [row | {"child_of": parent["job_id"]} for row in rows[-3:-1]] + [parent]
    return pd.DataFrame(rows)


@st.composite
def workflow_tables(draw, workload):
    names = workload["workflow"].dropna().unique() if "workflow" in workload else []
    bounds = {
        "minimum": maybe(st.integers(1, 3)),
        "maximum": maybe(st.integers(3, 6)),
        "limit": maybe(st.integers(5, 30)),
    }
    return [{"workflow": name} | draw(st.fixed_dictionaries(bounds)) for name in names]


@st.composite
def leases(draw, on=("node", "attempt", "client"), plain=True):
    renew = draw(st.integers(1, 5))
    holders = draw(st.lists(st.sampled_from(on), min_size=1, unique=True))
    expire = renew + draw(st.integers(1, 6))
    return sl.Leases(
        renew=renew,
        expire=expire,
        sweep=draw(maybe(st.integers(1, 7))),
        on=holders,
        expire_jobs=None if plain else draw(maybe(st.just(expire + 3))),
        rejoin="at_once" if plain else draw(st.sampled_from(["at_once", "next_renewal"])),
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
    names = [
        "cancel",
        "force_cancel",
        "stop",
        "hold",
        "release",
        "requeue",
        "priority",
        "pause",
        "resume",
        "disconnect",
    ]
    asked = st.tuples(st.integers(0, len(workload) - 1), st.integers(0, 15), st.sampled_from(names), st.integers(-1, 2))
    rows = [
        (workload["submit"][job] + after, job, name, value)
        for job, after, name, value in draw(st.lists(asked, max_size=6))
    ]
    if "workflow" in workload and (workload["workflow"] == "w").any():
        rows += draw(
            st.lists(st.tuples(st.integers(20, 40), st.just("w"), st.sampled_from(names), st.just(0)), max_size=3)
        )
    optional = {
        "leases": st.lists(leases(plain=False), max_size=2),
        "failures": st.sampled_from(["mtbf=30,repair=4", "mtbf=20,repair=3,kind=partition,shape=0.7"]),
        "native": st.booleans(),
        "workflows": workflow_tables(workload),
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
