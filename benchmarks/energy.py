"""The CPU time of runs with `power`, beside the same runs without it."""

import argparse
from functools import partial

from timing import best_times

import schedlab as sl

DRAWS = "idle=100,busy=300"
CASES = {"plain": None, "draws": DRAWS, "sleep": f"{DRAWS},off=10,sleep_after=20m,shutdown=30,boot=2m"}


def main() -> None:
    """Print a line for each policy."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", default="demo")
    parser.add_argument("--cluster")
    parser.add_argument("-p", "--policy", action="append", help="repeat it; by default fcfs, easy and conservative")
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    workload = sl.read_workload(arguments.trace)
    for policy in arguments.policy or ["fcfs", "easy", "conservative"]:
        run = partial(sl.run, workload, policy, arguments.cluster)
        times = best_times({name: partial(run, power=power) for name, power in CASES.items()}, arguments.repeats)
        draws, sleep = times["draws"] / times["plain"], times["sleep"] / times["plain"]
        print(f"{policy}: {times['plain']:.3f} s; {draws:.2f} times that with draws, and {sleep:.2f} times with sleep")


if __name__ == "__main__":
    main()
