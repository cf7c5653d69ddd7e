"""Feeds damaged files to parsers under atheris, and reports anything but a result or a refusal of one line.

A crash, a library's warning, a miscounted row and a file that takes over ten seconds of CPU time are all faults. The
first file that caused each is kept, and its path is printed.
"""

import argparse
import os
import re
import sys
import time
import traceback
import warnings
from collections import Counter
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import atheris

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

# The libraries are imported first, since tracing them too would make each try many times slower.
import pandas  # noqa: F401
import pyarrow.parquet  # noqa: F401
import pydantic  # noqa: F401

with atheris.instrument_imports(include=["workloads", "policies.pbs", "sim.base"]):
    from policies.pbs.options import PbsOptions
    from sim.base.errors import InputError
    from workloads.readers.formats import FORMATS
    from workloads.site.clusters import read_cluster
    from workloads.site.events import read_actions, read_outages
    from workloads.site.grid import read_series
    from workloads.site.origin import origin_of
    from workloads.site.remarks import Remarks
    from workloads.site.reservations import read_reservations
    from workloads.site.slurm.associations import read_associations
    from workloads.site.slurm.qos import read_qos
    from workloads.workload import read_workload
    from workloads.writers.anonymizing import anonymize
    from workloads.writers.formats import WRITTEN, write_workload

ROOT = Path(__file__).resolve().parent.parent
LONGEST_FILE = 8192
LONGEST_TRY = 10
LONGEST_LEAD = 10
LONGEST_HANG = 600
"""libFuzzer counts this by the clock, which runs on while a busy machine gives the process no turn."""
FORMATS_WITH_ARRAYS = ("sacct", None)
"""In these, one row can stand for several jobs."""

JOBS = read_workload(
    [{"job_id": job, "submit": "2024-03-01 09:00", "runtime": 60, "cores": 1, "workflow": "w"} for job in range(1, 4)]
)
ORIGIN = origin_of(JOBS, None)
CLUSTER = read_cluster("4x2").cluster


def try_workload(path, format):
    workload = read_workload(path, format=format)
    report, jobs = workload.report, len(workload.jobs)
    is_counted = 0 < report.used <= jobs if format in FORMATS_WITH_ARRAYS else report.used == jobs
    assert is_counted, f"{report.read} rows read and {report.skipped} skipped, but {jobs} jobs"


def try_conversion(path):
    workload = read_workload(path)
    for each in (workload, anonymize(workload).workload):
        for format in sorted(WRITTEN, key=lambda name: name in ("swf", "batsim")):
            write_workload(each, format, None)


def try_pbs_option(path, option):
    PbsOptions(**{option: path})


PARSERS = {
    **{name: partial(try_workload, format=name) for name in FORMATS},
    "workload": partial(try_workload, format=None),
    **dict.fromkeys(["cluster", "cluster.toml", "slurm.conf", "pj.conf"], read_cluster),
    **dict.fromkeys(["convert.csv", "convert.json", "convert.swf"], try_conversion),
    "carbon": lambda path: read_series("carbon", path, ORIGIN, 0.0),
    "workflows": lambda path: read_workload(JOBS, workflows=path),
    "origin": lambda path: origin_of(JOBS, path.read_text(errors="replace")),
    "outages": lambda path: read_outages(path, CLUSTER, JOBS, ORIGIN, None),
    "reservations": lambda path: read_reservations(path, CLUSTER, JOBS, ORIGIN),
    "qos": lambda path: read_qos(path, True, Remarks()),
    "assoc": lambda path: read_associations(path, "lab", True, Remarks()),
    "actions": lambda path: read_actions(path, JOBS, JOBS, ORIGIN),
    **{
        name: partial(try_pbs_option, option=name)
        for name in ("sched_config", "holidays", "dedicated_time", "resource_group")
    },
}


def try_bytes(parse, path, content):
    # A parser that follows `Include` must not be led out of the folder of this run.
    if re.search(rb"(?i)include[^\n]*(/|\.\.|~)", content):
        return
    path.write_bytes(content)
    try:
        parse(path)
    except InputError as error:
        message = str(error)
        assert message.strip(), "the refusal says nothing"
        assert "\n" not in message, f"the refusal has several lines: {message!r}"


class Fuzzer:
    """Gives each input to the parser that its first byte chooses, and counts the tries, CPU time and faults."""

    def __init__(self, kinds, seconds, folder):
        self.kinds, self.seconds, self.folder = kinds, seconds, folder
        self.tries, self.spent, self.faults = Counter(), Counter(), set()

    def __call__(self, data):
        if not data:
            return
        kind, content = self.kinds[data[0] % len(self.kinds)], data[1:]
        # libFuzzer favours the parser with the most branches, which would leave the others no time.
        if self.spent[kind] > min(self.spent[each] for each in self.kinds) + LONGEST_LEAD:
            return
        began = time.process_time()
        try:
            # The ending of the kind's name is the file's, since a cluster's reader goes by that.
            try_bytes(PARSERS[kind], self.folder / f"input{Path(kind).suffix}", content)
            assert time.process_time() - began < LONGEST_TRY, "too slow"
        except Exception as error:
            self.keep(kind, content, error)
        self.tries[kind] += 1
        self.spent[kind] += time.process_time() - began
        if self.tries.total() % 10_000 == 0:
            self.print_tally()
        if all(self.spent[each] >= self.seconds for each in self.kinds):
            self.print_tally()
            # atheris has no call that ends a run, and would take SystemExit for a crash.
            os._exit(1 if self.faults else 0)

    def keep(self, kind, content, error):
        frames = traceback.extract_tb(error.__traceback__)
        last = [frame for frame in frames if frame.filename.startswith(str(ROOT))][-1]
        fault = (type(error), last.filename, last.lineno)
        if fault not in self.faults:
            self.faults.add(fault)
            kept = self.folder / f"fault-{len(self.faults)}-{kind}"
            kept.write_bytes(content)
            print(f"{kept}: {error!r:.200} at {last.filename}:{last.lineno}", flush=True)

    def print_tally(self):
        print("; ".join(f"{kind} {self.tries[kind]:,} tries in {self.spent[kind]:.0f} s" for kind in self.kinds))
        sys.stdout.flush()


def copy_seeds(seeds, corpus, kinds):
    """Copy the start of each seed for each kind, in whole lines where it has them."""
    files = [file for seed in seeds for file in (sorted(seed.rglob("*")) if seed.is_dir() else [seed])]
    corpus.mkdir()
    for number, file in enumerate(file for file in files if not file.is_dir()):
        content = file.read_bytes()
        if len(content) >= LONGEST_FILE:
            start = content[: LONGEST_FILE - 1]
            content = start.rpartition(b"\n")[0] or start
        for first_byte in range(len(kinds)):
            (corpus / f"seed-{number}-{first_byte}").write_bytes(bytes([first_byte]) + content)


def kinds_in(text):
    kinds = text.split(",")
    if not set(kinds) <= set(PARSERS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(PARSERS)}")
    return kinds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    about_kinds = f"one or more of {', '.join(PARSERS)}, between commas; `workload` is told by its content"
    parser.add_argument("kinds", type=kinds_in, help=about_kinds)
    parser.add_argument("seconds", type=int, help="the CPU time for each kind")
    parser.add_argument("seeds", nargs="*", type=Path, help="sample files, or folders of them")
    arguments = parser.parse_args()

    folder = Path(mkdtemp(prefix="fuzz-"))
    copy_seeds(arguments.seeds, folder / "corpus", arguments.kinds)
    flags = {"timeout": LONGEST_HANG, "max_len": LONGEST_FILE, "artifact_prefix": f"{folder}/", "verbosity": 0}
    words = [sys.argv[0], str(folder / "corpus"), *(f"-{name}={value}" for name, value in flags.items())]
    warnings.simplefilter("error")
    atheris.Setup(words, Fuzzer(arguments.kinds, arguments.seconds, folder))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
