"""Whole processes: start-up, peak memory, and another simulator on the same trace. Unix only."""

import argparse
import resource
import shlex
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import best_times, repeated

import schedlab as sl

SCHEDLAB = str(Path(sys.executable).with_name("schedlab"))
# A child's peak counts its parent's memory too, so a small process stands in between.
PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def execute(*command: str) -> None:
    """Run a command to its end, and discard its output."""
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def cpu_of_children() -> float:
    """Return the CPU seconds of all the commands that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def start_up(repeats: int) -> None:
    """Print how long `schedlab --help` takes, against starting Python alone."""
    cases = {"bare": partial(execute, sys.executable, "-c", ""), "help": partial(execute, SCHEDLAB, "--help")}
    bare, ours = best_times(cases, repeats, time.perf_counter).values()
    print(f"schedlab --help takes {ours * 1000:.0f} ms: {ours / bare:.1f} bare start-ups of {bare * 1000:.0f} ms")


def memory(trace: str, policy: str, count: int) -> None:
    """Print the peak memory of a run from the command line, with the trace repeated to `count` jobs."""
    workload = sl.read_workload(trace)
    nodes = sl.Simulation(workload).view.cluster.nodes
    with TemporaryDirectory() as folder:
        file = f"{folder}/jobs.csv"
        repeated(workload.jobs, count).to_csv(file, index=False)
        command = [SCHEDLAB, "run", file, "-p", policy, "--cluster", f"{len(nodes)}x{nodes[0].cores}"]
        start = time.perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", PEAK, *command, "--out", f"{folder}/out"]))
        seconds = time.perf_counter() - start
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"{count:,} jobs under {policy}, read and saved: {megabytes:,.0f} MB at the peak, in {seconds:.1f} s")


def race(trace: str, policy: str, rival: str, repeats: int) -> None:
    """Print the CPU time of a run and of the `rival` command on the same trace."""
    cases = {
        "ours": partial(execute, SCHEDLAB, "run", trace, "-p", policy, "--json"),
        "theirs": partial(execute, *(word.replace("{trace}", trace) for word in shlex.split(rival))),
    }
    ours, theirs = best_times(cases, repeats, cpu_of_children).values()
    print(f"CPU time: schedlab {ours:.2f} s, the other command {theirs:.2f} s: {theirs / ours:.1f} times as long")


def main() -> None:
    """Measure the start-up, and the memory or another simulator if the arguments ask for those."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", default="demo")
    parser.add_argument("-p", "--policy", default="easy")
    parser.add_argument("--jobs", type=int, help="the peak memory, with the trace repeated to so many jobs")
    parser.add_argument("--against", metavar="COMMAND", help="time this too; {trace} stands for the trace")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    start_up(10 * arguments.repeats)
    if arguments.jobs:
        memory(arguments.trace, arguments.policy, arguments.jobs)
    if arguments.against:
        race(arguments.trace, arguments.policy, arguments.against, arguments.repeats)


if __name__ == "__main__":
    main()
