"""Writes the page that sets our figures beside pyss's, a published table's, and a real log's."""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import schedlab as sl

SCHEDULES = {
    "fcfs": "fcfs",
    "easy": "easy",
    "sjbf": "easy:backfill=shortest",
    "easy-oracle": "easy:estimator=oracle",
    "easy-plus-plus": "easy++",
    "conservative": "conservative",
}
PUBLISHED = {
    "easy": "114.2 / 89.9",
    "easy:backfill=shortest": "102 / 73",
    "easy:backfill=shortest,estimator=oracle": "91 / 50",
    "easy++": "94 / 57",
}
PAGE = """# Against other sources

This page is the output of `benchmarks/references.py`; [validation](validation.md)
has the command. The traces are from the Parallel Workloads Archive (Dror Feitelson).

## The pyss simulator

pyss ran on a flat pool of cores, on traces cleaned so that no job outruns its limit. Where starts differ, it orders
simultaneous events otherwise than [we do](model.md#one-instant).

| Trace | Policy | Our mean wait, s | pyss's | Equal starts |
|---|---|--:|--:|--:|
{pyss}

## A published table

Mean wait in minutes / mean bounded slowdown on KTH, without the first 1% of jobs to end. The source is Tsafrir, Etsion
and Feitelson, "Backfilling Using Runtime Predictions Rather Than User Estimates", tables 2 and 3. The paper lets jobs
overrun their limits and counts slightly other jobs, so its figures are not met exactly, least of all for EASY++.

| Policy | Ours | The paper's |
|---|--:|--:|
{published}

## What really happened

The uncleaned KTH log has each job's real wait. The real machine had outages, limits and rules of its own that the log
does not hold, so a replay gives other waits. Use a simulation to compare policies, not to predict a job's wait.

| | Utilization | Mean wait, s | Median, s | 95th percentile, s | Mean error of a job's wait, s |
|---|--:|--:|--:|--:|--:|
{recorded}
"""


def against_pyss(data: Path) -> Iterator[list[str]]:
    """Yield a row for each reference schedule, with both mean waits and the share of equal starts."""
    for trace in ("kth", "ctc", "curie-20k"):
        for name, policy in SCHEDULES.items():
            if (file := data / "reference" / trace / f"{name}.csv.gz").exists():
                jobs = sl.run(file.with_name("trace.swf.gz"), policy).jobs.set_index("job_id")
                theirs = pd.read_csv(file).set_index("job_id")["start"].reindex(jobs.index)
                means = (f"{(start - jobs['submit']).mean():,.1f}" for start in (jobs["start"], theirs))
                equal = jobs["start"] == theirs
                yield [trace, f"`{policy}`", *means, "all" if equal.all() else f"{equal.mean():.1%}"]


def against_the_paper(trace: Path) -> Iterator[list[str]]:
    """Yield a row for each policy in `PUBLISHED`, with our figures beside the paper's."""
    for policy, figures in PUBLISHED.items() if trace.exists() else ():
        jobs = sl.run(trace, policy).jobs.sort_values("end", kind="stable")
        jobs = jobs[int(np.floor(len(jobs) / 100)) :]
        yield [f"`{policy}`", f"{jobs['wait'].mean() / 60:.1f} / {jobs['bounded_slowdown'].mean():.1f}", figures]


def against_the_log(trace: Path) -> Iterator[list[str]]:
    """Yield a row of the log's recorded waits, and then one for each policy's replay."""

    def row(label: str, summary: dict[str, float], kind: str, error: str) -> list[str]:
        waits = (f"{summary[f'{kind}{name}_wait']:,.0f}" for name in ("mean", "median", "p95"))
        return [label, f"{summary[f'{kind}utilization']:.1%}", *waits, error]

    for at, policy in enumerate(("easy", "conservative", "fcfs") if trace.exists() else ()):
        summary = sl.run(trace, policy, overrun="run").summary
        if not at and "recorded_jobs" in summary:
            yield row("Recorded", summary, "recorded_", "")
        yield row(f"`{policy}`", summary, "", f"{summary.get('mean_wait_error', np.nan):,.0f}")


def main() -> None:
    """Print the page as Markdown."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with reference/ and traces/; what it lacks is left out")
    data = parser.parse_args().data
    warnings.simplefilter("ignore", sl.ResultWarning)
    tables = {
        "pyss": against_pyss(data),
        "published": against_the_paper(data / "reference/kth/trace.swf.gz"),
        "recorded": against_the_log(data / "traces/KTH-SP2.swf.gz"),
    }
    print(
        PAGE.format(**{name: "\n".join(f"| {' | '.join(row)} |" for row in rows) for name, rows in tables.items()}),
        end="",
    )


if __name__ == "__main__":
    main()
