"""CPU time to load an SWF trace, against a bare pandas.read_csv of the same file."""

import argparse
from collections.abc import Callable
from functools import partial

import pandas as pd
from timing import best_times

import schedlab as sl


def main() -> None:
    """Print the best of three times for each way to read the trace."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace")
    trace = parser.parse_args().trace
    cases: dict[str, Callable[[], object]] = {
        "bare": partial(pd.read_csv, trace, sep=r"\s+", comment=";", header=None, encoding="latin-1"),
        "ours": partial(sl.read_workload, trace),
    }
    times = best_times(cases, rounds=3)
    ours, bare = times["ours"], times["bare"]
    print(f"read_workload {ours:.2f} s, read_csv {bare:.2f} s: {ours / bare:.1f} times")


if __name__ == "__main__":
    main()
