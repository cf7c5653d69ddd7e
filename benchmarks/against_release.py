"""How many times as fast as an earlier commit the working tree runs, in CPU time with the trace loaded. Unix only.

The data folder holds modern/jobs.csv.gz, modern/nodes.csv, curie/trace.swf.gz and kth/trace.swf.gz.
Without it, the built-in demo is timed.
"""

import argparse
import json
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import schedlab

ROOT = Path(schedlab.__file__).parents[1]
"""The working tree, from which schedlab is installed."""
RELEASE = "6079fb7"
POLICIES = ["fcfs", "easy", "conservative", "slurm", "pj", "easy++", "pbs", "hpc-pack", "estimation", "hive"]
_COLUMNS = "{:<24}{:>10}{:>10}{:>10}{:>8}  {}"


class Case(NamedTuple):
    """One policy on one input, with the ratio that it should reach."""

    input: str
    policy: str
    workload: str
    cluster: str | None = None
    rows: tuple[int, int] | None = None
    """The first row that is used, and the one after the last."""
    target: float | None = None

    @property
    def name(self) -> str:
        """The name by which `--case` chooses it."""
        return f"{self.input}:{self.policy}"


class Timing(NamedTuple):
    """The CPU time of one run, and a hash of its schedule, which is None if the run was given up."""

    seconds: float
    schedule: str | None


def cases_in(data: Path | None) -> list[Case]:
    """Return the cases on the files in this folder, or on the demo if there is none."""
    if data is None:
        return [Case("demo", policy, "demo") for policy in POLICIES]
    modern = str(data / "modern/jobs.csv.gz"), str(data / "modern/nodes.csv")
    window = str(data / "curie/trace.swf.gz"), "5040x16", (138_000, 150_000)
    kth, on_kth = str(data / "kth/trace.swf.gz"), {"fcfs": 1.8, "easy": 1.8, "conservative": 4, "slurm": 2}
    return [
        Case("modern", "fcfs", *modern, target=6),
        Case("modern", "easy", *modern, target=12),
        Case("modern", "slurm", *modern, rows=(0, 7200), target=15),
        Case("modern", "conservative", *modern, rows=(0, 7200), target=25),
        Case("modern", "estimation", *modern, rows=(0, 1000), target=6),
        Case("curie", "conservative", *window, target=20),
        Case("curie", "slurm", *window, target=7),
        Case("curie", "estimation", *window, target=3.5),
        *(Case("kth", policy, kth, target=on_kth.get(policy, 1.5)) for policy in POLICIES),
    ]


def unpack(commit: str, folder: str) -> None:
    """Put the files of a commit into the folder."""
    archive = subprocess.run(["git", "-C", ROOT, "archive", commit], stdout=subprocess.PIPE, check=False)
    if archive.returncode:
        sys.exit(f"{ROOT} has no commit {commit}; install schedlab from a clone with the whole history")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


def timed(tree: Path | str, case: Case, give_up: float = 0) -> Timing:
    """Run the case with the code in this folder, in a process of its own."""
    request = json.dumps(case._asdict() | {"tree": str(tree), "give_up": give_up})
    answer = subprocess.check_output([sys.executable, Path(__file__).with_name("timed_run.py"), request])
    return Timing(*json.loads(answer))


def compare(old_tree: str, case: Case, repeats: int, give_up: float) -> str:
    """Return the case's line of the table. The two take turns, and each keeps its best time."""
    old_runs: list[Timing] = []
    new_runs: list[Timing] = []
    for _ in range(repeats):
        if not old_runs or old_runs[0].schedule:
            old_runs.append(timed(old_tree, case, give_up))
        new_runs.append(timed(ROOT, case))
    old, new = (min(runs, key=lambda run: run.seconds) for runs in (old_runs, new_runs))
    if old.schedule is None:
        over, schedules = ">", "not compared"
    else:
        over, schedules = "", "same" if old.schedule == new.schedule else "DIFFERENT"
    figures = f"{over}{old.seconds:.2f}", f"{new.seconds:.2f}", f"{over}{old.seconds / new.seconds:.1f}"
    return _COLUMNS.format(case.name, *figures, case.target or "", schedules)


def main() -> None:
    """Print a line for each case that was asked for."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?", type=Path, help="the folder of the inputs")
    parser.add_argument("--commit", default=RELEASE)
    parser.add_argument("-c", "--case", action="append", help="such as kth:easy, 'modern:*' or '*:slurm'; repeat it")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--give-up", type=float, default=0, metavar="SECONDS", help="stop the old code then; the ratio is a lower bound"
    )
    arguments = parser.parse_args()

    cases, patterns = cases_in(arguments.data), arguments.case or ["*"]
    for pattern in patterns:
        if not any(fnmatchcase(case.name, pattern) for case in cases):
            parser.error(f"no case is called {pattern}; choose from {', '.join(case.name for case in cases)}")
    with TemporaryDirectory() as old_tree:
        unpack(arguments.commit, old_tree)
        print(_COLUMNS.format("case", "old, s", "new, s", "ratio", "target", "schedules"))
        for case in cases:
            if any(fnmatchcase(case.name, pattern) for pattern in patterns):
                print(compare(old_tree, case, arguments.repeats, arguments.give_up), flush=True)


if __name__ == "__main__":
    main()
