"""How a run's CPU time grows with the jobs, with the nodes, and with the length of the queue."""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from timing import best_times, repeated

import schedlab as sl

POLICIES = ["fcfs", "pj", "easy", "easy++", "pbs", "hpc-pack", "slurm", "conservative", "estimation"]
AT_ONCE = ["fcfs", "pj", "easy", "pbs"]
BY_NODE = ["fcfs", "easy", "pbs", "slurm", "conservative"]
PARTS = ["cores", "by-node", "in-nodes", "decision"]

GIB = 2**30
MIXED_NODES = pd.DataFrame(
    {"name": ["cpu", "gpu"], "count": [32, 8], "cores": [64, 32], "memory": [256 * GIB, 512 * GIB], "gpus": [0, 4]}
)
_DECISIONS = 500


def in_cores(
    workload: sl.Workload, cluster: sl.Cluster, policies: list[str] | None, at_once: int, repeats: int
) -> None:
    """Print by what factor each policy slows down on each larger input, where any core will do."""
    jobs = workload.jobs
    wide = sl.Cluster.uniform(100 * len(cluster.nodes), cluster.nodes[0].cores)
    inputs = {
        "as it is": (workload, cluster),
        "more jobs": (sl.read_workload(repeated(jobs, 10 * len(jobs))), cluster),
        "more nodes": (sl.read_workload(jobs.assign(cores=jobs["cores"] * 100)), wide),
        "short queue": (sl.read_workload(repeated(jobs, at_once // 10).assign(submit=0)), cluster),
        "long queue": (sl.read_workload(repeated(jobs, at_once).assign(submit=0)), cluster),
    }
    print(f"{'policy':<16}{'10 x jobs':>12}{'100 x nodes':>14}{'10 x queue':>13}{'long queue, s':>16}")
    for policy in policies or POLICIES:
        names = [name for name in inputs if "queue" not in name or policies or policy in AT_ONCE]
        times = best_times({name: partial(sl.run, inputs[name][0], policy, inputs[name][1]) for name in names}, repeats)
        by_jobs, by_nodes = (times[name] / times["as it is"] for name in ("more jobs", "more nodes"))
        line = f"{policy:<16}{by_jobs:>12.1f}{by_nodes:>14.2f}"
        if "long queue" in times:
            line += f"{times['long queue'] / times['short queue']:>13.1f}{times['long queue']:>16.1f}"
        print(line, flush=True)


def shared_node_jobs(count: int, load: float) -> pd.DataFrame:
    """Return jobs with memory and GPUs that ask for this share of the cores of `MIXED_NODES`, always the same."""
    random = np.random.default_rng(0)
    gpus = random.choice([0, 1, 2, 4], count, p=[0.9, 0.06, 0.03, 0.01])
    cores = np.where(gpus > 0, 8 * gpus, random.choice([1, 4, 8, 16, 32, 64, 128], count))
    runtime = random.integers(60, 7200, count)
    span = (cores * runtime).sum() / (load * (MIXED_NODES["count"] * MIXED_NODES["cores"]).sum())
    return pd.DataFrame(
        {
            "submit": np.sort(random.uniform(0, span, count)).round(),
            "runtime": runtime,
            "walltime": 3600 * np.ceil(runtime * random.uniform(1, 4, count) / 3600),
            "cores": cores,
            "memory": cores * random.choice([1, 2, 4, 6], count) * GIB,
            "gpus": gpus,
        }
    )


def ten_times(
    title: str, jobs: pd.DataFrame, cluster: sl.Cluster | pd.DataFrame, policies: list[str], repeats: int
) -> None:
    """Print each policy's time for the jobs and for ten times as many. The mean waits show if the load is the same."""
    workloads = {"few": sl.read_workload(jobs), "many": sl.read_workload(repeated(jobs, 10 * len(jobs)))}
    waits: dict[str, float] = {}

    def run(name: str, policy: str) -> None:
        waits[name] = sl.run(workloads[name], policy, cluster).summary["mean_wait"]

    print(f"\n{title:<16}{f'{len(jobs):,} jobs, s':>16}{'10 x jobs':>12}{'mean waits, s':>22}")
    for policy in policies:
        few, many = best_times({name: partial(run, name, policy) for name in workloads}, repeats).values()
        print(f"{policy:<16}{few:>16.2f}{many / few:>12.1f}{waits['few']:>11,.0f}{waits['many']:>11,.0f}", flush=True)


def shortest_first(view: sl.View) -> None:
    """Start the shortest job that fits, as in the README."""
    while job := view.first_fitting(shortest=True):
        view.start(job)


def decision_seconds(queue: int) -> float:
    """Return the CPU time of a decision of `shortest_first`, with its events, while so many jobs wait."""
    runtime = np.random.default_rng(0).integers(60, 7200, queue + _DECISIONS)
    jobs = pd.DataFrame({"submit": 0, "runtime": runtime, "walltime": runtime, "cores": 1})
    simulation = sl.Simulation(jobs, shortest_first, "1x1")
    # The first decision takes in the whole queue. Each later one starts one job.
    simulation.step()
    start = time.process_time()
    for _ in range(_DECISIONS):
        simulation.step()
    return (time.process_time() - start) / _DECISIONS


def decisions(longest: int, repeats: int) -> None:
    """Print what a decision of the example policy costs on ever longer queues."""
    queues = [longest // 100, longest // 10, longest]
    rounds = [[decision_seconds(queue) for queue in queues] for _ in range(repeats)]
    print(f"\n{'jobs waiting':<16}{'microseconds a decision of shortest_first':>42}")
    for queue, seconds in zip(queues, np.min(rounds, axis=0), strict=True):
        print(f"{queue:<16,}{seconds * 1e6:>42,.0f}")


def main() -> None:
    """Print the parts that were asked for, or all."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="demo", help="a trace whose jobs are given in cores")
    parser.add_argument("-p", "--policy", action="append", help="for the parts cores and by-node; repeat it")
    parser.add_argument("--part", action="append", choices=PARTS)
    parser.add_argument("--at-once", type=int, default=100_000, help="the jobs in the longest queue")
    parser.add_argument(
        "--by-node", type=int, default=5000, metavar="JOBS", help="at most so many with memory and GPUs"
    )
    parser.add_argument("--load", type=float, default=0.7, help="of the jobs with memory and GPUs")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.ResultWarning)

    workload, policies, repeats = sl.read_workload(arguments.workload), arguments.policy, arguments.repeats
    nodes = sl.Simulation(workload).view.cluster.nodes
    cluster = sl.Cluster.uniform(len(nodes), nodes[0].cores)
    parts = arguments.part or PARTS
    if "cores" in parts:
        in_cores(workload, cluster, policies, arguments.at_once, repeats)
    if "by-node" in parts:
        jobs = shared_node_jobs(min(arguments.by_node, len(workload.jobs)), arguments.load)
        ten_times("by node", jobs, MIXED_NODES, policies or BY_NODE, repeats)
    if "in-nodes" in parts:
        # Each core of the trace becomes a whole node, which keeps the load.
        in_nodes = workload.jobs.rename(columns={"cores": "nodes"})
        ten_times("given in nodes", in_nodes, sl.Cluster.uniform(cluster.cores, 16), ["pbs"], repeats)
    if "decision" in parts:
        decisions(arguments.at_once, repeats)


if __name__ == "__main__":
    main()
