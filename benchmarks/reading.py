"""CPU time and memory to load a trace or a log, against pandas or json on the bare file."""

import argparse
import json
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from made_logs import LOGS

import schedlab as sl

Read = Callable[[Path], object]


def load_json(path: Path) -> object:
    """Return the content of a JSON file."""
    return json.loads(path.read_text(encoding="utf-8"))


BARE: dict[str, Read] = {
    "swf": partial(pd.read_csv, sep=r"\s+", comment=";", header=None, encoding="latin-1"),
    "sacct": partial(pd.read_csv, sep="|"),
    "sacct-fixed": partial(pd.read_csv, sep=r"\s+", skiprows=[1]),
    "sacct-json": load_json,
    "numbers.csv": pd.read_csv,
    "dates.csv": pd.read_csv,
    "batsim.json": load_json,
}


def measure(read: Read, path: Path) -> tuple[float, float]:
    """Return the CPU seconds that reading takes, and the MiB by which it raises this process's peak of memory."""
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    read(path)
    seconds, growth = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return seconds, growth / (2**20 if sys.platform == "darwin" else 2**10)


def compare(kind: str, path: Path, rounds: int) -> None:
    """Print the best figures of each way to read the file. They take turns, each time in a fresh process."""
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        figures = [pool.submit(measure, read, path).result() for read in [sl.read_workload, BARE[kind]] * rounds]
    (ours, memory), (bare, _) = min(figures[::2]), min(figures[1::2])
    print(
        f"{kind}, {path.stat().st_size / 2**20:,.0f} MiB: read_workload {ours:.2f} s and {memory:,.0f} MiB, "
        f"bare {bare:.2f} s: {ours / bare:.1f} times"
    )


def main() -> None:
    """Measure an SWF trace, or a log that is made up for the purpose."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", help=f"an SWF file, or one of {', '.join(LOGS)}")
    parser.add_argument("--rows", type=int, default=1_000_000, help="the length of a made-up log")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.trace not in LOGS:
        compare("swf", Path(arguments.trace), arguments.rounds)
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, arguments.trace)
        with path.open("w", encoding="utf-8") as file:
            file.writelines(LOGS[arguments.trace](arguments.rows))
        compare(arguments.trace, path, arguments.rounds)


if __name__ == "__main__":
    main()
