"""How a run's CPU time grows with the jobs, with the nodes, and with the length of the queue."""

import argparse
import warnings
from functools import partial

from timing import best_times, repeated

import schedlab as sl

POLICIES = ["fcfs", "pj", "easy", "easy++", "pbs", "hpc-pack", "slurm", "conservative", "estimation"]
AT_ONCE = ["fcfs", "pj", "easy", "pbs"]


def main() -> None:
    """Print by what factor each policy slows down on each larger input."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="demo", help="a trace whose jobs are given in cores")
    parser.add_argument("-p", "--policy", action="append")
    parser.add_argument("--at-once", type=int, default=100_000, help="the jobs in the longest queue")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.ResultWarning)

    workload = sl.read_workload(arguments.workload)
    jobs, nodes = workload.jobs, sl.Simulation(workload).view.cluster.nodes
    cluster, wide = (sl.Cluster.uniform(len(nodes) * times, nodes[0].cores) for times in (1, 100))
    inputs = {
        "as it is": (workload, cluster),
        "more jobs": (sl.read_workload(repeated(jobs, 10 * len(jobs))), cluster),
        "more nodes": (sl.read_workload(jobs.assign(cores=jobs["cores"] * 100)), wide),
        "short queue": (sl.read_workload(repeated(jobs, arguments.at_once // 10).assign(submit=0)), cluster),
        "long queue": (sl.read_workload(repeated(jobs, arguments.at_once).assign(submit=0)), cluster),
    }
    print(f"{'policy':<16}{'10 x jobs':>12}{'100 x nodes':>14}{'10 x queue':>13}{'long queue, s':>16}")
    for policy in arguments.policy or POLICIES:
        names = [name for name in inputs if "queue" not in name or arguments.policy or policy in AT_ONCE]
        times = best_times(
            {name: partial(sl.run, inputs[name][0], policy, inputs[name][1]) for name in names}, arguments.repeats
        )
        by_jobs, by_nodes = (times[name] / times["as it is"] for name in ("more jobs", "more nodes"))
        line = f"{policy:<16}{by_jobs:>12.1f}{by_nodes:>14.2f}"
        if "long queue" in times:
            line += f"{times['long queue'] / times['short queue']:>13.1f}{times['long queue']:>16.1f}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
