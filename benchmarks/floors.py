"""CPU time of a run, with its results built, in SimPy floors.

The floor is the CPU time to replay the same trace as two bare SimPy timeouts per job, with nothing scheduled.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial

import simpy
from timing import best_times

import schedlab as sl

POLICIES = ["fcfs", "pj", "easy", "easy++", "pbs", "hpc-pack", "slurm", "conservative", "estimation", "hive"]


def replay_bare(jobs: list[tuple[float, float]]) -> None:
    """Replay the jobs as bare timeouts. Each arrival's callback sets the job's end and the next arrival."""
    env = simpy.Environment(jobs[0][0])
    upcoming = iter(jobs)

    def arrive(event: simpy.Event) -> None:
        env.timeout(event.value)  # type: ignore[arg-type]
        if job := next(upcoming, None):
            env.timeout(max(job[0] - env.now, 0), job[1]).callbacks.append(arrive)

    env.timeout(0, next(upcoming)[1]).callbacks.append(arrive)
    env.run()


def split_trace(result: sl.Result) -> list[tuple[float, float]]:
    """Return the submit time and run time of each task that the policy split the jobs into."""
    jobs = result.jobs.loc[result.jobs.index.repeat(result.jobs.get("split_into", 1))]
    return sorted(zip(jobs["submit"], jobs["runtime"], strict=True))


def main() -> None:
    """Print each policy's CPU time, in seconds and in floors."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="demo")
    parser.add_argument("--cluster")
    parser.add_argument("-p", "--policy", action="append")
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--failures", action="store_true", help="also time easy with node failures and leases")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.ResultWarning)

    workload = sl.read_workload(arguments.workload)
    jobs = sorted(zip(workload.jobs["submit"], workload.jobs["runtime"], strict=True))
    cases: dict[str, Callable[[], object]] = {"floor": partial(replay_bare, jobs)}
    for policy in arguments.policy or POLICIES:
        cases[policy] = partial(sl.run, workload, policy, arguments.cluster)
        if policy.partition(":")[0] == "hive":
            tasks = split_trace(sl.run(workload, policy, arguments.cluster))
            cases[f"floor of {policy}"] = partial(replay_bare, tasks)
            print(f"{policy} splits the trace into {len(tasks):,} tasks, and is measured in floors of those")
    for leases in ("60/150", "1/150") if arguments.failures else ():
        failing = partial(sl.run, workload, "easy", arguments.cluster, mtbf="30d", repair="2h", retries=3)
        cases[f"easy, failures, leases {leases}"] = partial(failing, leases=leases)
    times = best_times(cases, arguments.repeats)
    floor = times.pop("floor")
    print(f"{workload.name}: {len(jobs):,} jobs, floor {floor:.3f} s")
    print(f"{'policy':<32}{'CPU s':>8}{'floors':>8}{'jobs/s':>10}")
    for policy, seconds in times.items():
        if not policy.startswith("floor of "):
            floors = seconds / times.get(f"floor of {policy}", floor)
            print(f"{policy:<32}{seconds:>8.2f}{floors:>8.1f}{len(jobs) / seconds:>10,.0f}")


if __name__ == "__main__":
    main()
