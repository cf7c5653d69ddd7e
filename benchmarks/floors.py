"""CPU time of a run, with its results built, in SimPy floors.

The floor is the CPU time to replay the same trace as two bare SimPy timeouts per job, with nothing scheduled.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial

import simpy

import schedlab as sl

POLICIES = ["fcfs", "easy", "pj", "pbs", "pbs:help_starving_jobs=false", "estimation"]


def replay_bare(jobs: list[tuple[float, float]]) -> None:
    """Each arrival's callback sets the job's end and the next arrival."""
    env = simpy.Environment(jobs[0][0])
    upcoming = iter(jobs)

    def end(_: simpy.Event) -> None:
        pass

    def arrive(event: simpy.Event) -> None:
        env.timeout(event.value).callbacks.append(end)  # type: ignore[arg-type]
        if job := next(upcoming, None):
            env.timeout(max(job[0] - env.now, 0), job[1]).callbacks.append(arrive)

    env.timeout(0, next(upcoming)[1]).callbacks.append(arrive)
    env.run()


def best_cpu_time(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", nargs="?", default="demo")
    parser.add_argument("--cluster")
    parser.add_argument("-p", "--policy", action="append")
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", sl.ResultWarning)

    workload = sl.read_workload(arguments.workload)
    jobs = sorted(zip(workload.jobs["submit"], workload.jobs["runtime"], strict=True))
    floor = best_cpu_time(partial(replay_bare, jobs), 5)
    print(f"{workload.name}: {len(jobs):,} jobs, floor {floor:.3f} s")
    print(f"{'policy':<32}{'CPU s':>8}{'floors':>8}{'jobs/s':>10}")
    for policy in arguments.policy or POLICIES:
        seconds = best_cpu_time(partial(sl.run, workload, policy, arguments.cluster), arguments.repeats)
        print(f"{policy:<32}{seconds:>8.2f}{seconds / floor:>8.1f}{len(jobs) / seconds:>10,.0f}")


if __name__ == "__main__":
    main()
