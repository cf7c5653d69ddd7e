"""Feeds damaged files to one parser under atheris, and stops at anything but a result or a refusal of one line.

A crash, a library's warning, a miscounted row and a file that takes over ten seconds are all faults. The file that
caused one is kept, and its path is printed.
"""

import argparse
import re
import sys
import warnings
from functools import partial
from pathlib import Path
from tempfile import mkdtemp

import atheris

sys.path.insert(0, str(Path(__file__).parent.parent))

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
    from workloads.site.origin import origin_of
    from workloads.workload import read_workload

LONGEST_FILE = 8192
LONGEST_TRY = 10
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


def try_pbs_option(path, option):
    PbsOptions(**{option: path})


PARSERS = {
    **{name: partial(try_workload, format=name) for name in FORMATS},
    "workload": partial(try_workload, format=None),
    "cluster": read_cluster,
    "outages": lambda path: read_outages(path, CLUSTER, JOBS, ORIGIN, None),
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


def copy_seeds(seeds, corpus):
    """Copy the start of each seed, in whole lines where it has them, as libFuzzer writes into its folder."""
    files = [file for seed in seeds for file in (sorted(seed.rglob("*")) if seed.is_dir() else [seed])]
    corpus.mkdir()
    for number, file in enumerate(file for file in files if not file.is_dir()):
        content = file.read_bytes()
        if len(content) > LONGEST_FILE:
            start = content[:LONGEST_FILE]
            content = start.rpartition(b"\n")[0] or start
        (corpus / f"seed-{number}").write_bytes(content)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=PARSERS, help="`workload` is a file whose format is told by its content")
    parser.add_argument("seconds", type=int)
    parser.add_argument("seeds", nargs="*", type=Path, help="sample files, or folders of them")
    arguments = parser.parse_args()

    folder = Path(mkdtemp(prefix=f"fuzz-{arguments.kind}-"))
    copy_seeds(arguments.seeds, folder / "corpus")
    flags = {
        "max_total_time": arguments.seconds,
        "timeout": LONGEST_TRY,
        "max_len": LONGEST_FILE,
        "artifact_prefix": f"{folder}/",
        "print_final_stats": 1,
    }
    words = [sys.argv[0], str(folder / "corpus"), *(f"-{name}={value}" for name, value in flags.items())]
    warnings.simplefilter("error")
    atheris.Setup(words, partial(try_bytes, PARSERS[arguments.kind], folder / "input"))
    atheris.Fuzz()


if __name__ == "__main__":
    main()
