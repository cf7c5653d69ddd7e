"""Turns the attempts in a log of PBS, LSF or Grid Engine into jobs. Such a log has a record for each, in Unix times."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workloads.readers.log_table import as_arrow, as_column, finished, make_ids_unique
from workloads.readers.parsed_file import ParsedFile
from workloads.tabular.clock import UNIX_EPOCH
from workloads.tabular.table import Floats, Mask, Table

NEVER_STARTED = "it never started"

_LONGEST_USUAL_GAP = 60
"""Starting a job and cleaning up after it take some seconds, which its system does not count as running."""


def run_times(table: Table, spans: Floats, counted: Floats, limits: Floats) -> Floats:
    """Return the `spans` from start to end, without the time for which a job with a limit was suspended.

    `counted` is the time that the system held against the limit. A log does not say whether the rest was suspension
    or a slow clean-up, so a job with no limit keeps its span, with a warning.
    """
    is_far_shorter = (counted > 0) & (counted < spans - _LONGEST_USUAL_GAP)
    would_time_out = (counted > 0) & (counted <= limits) & (limits < spans)
    has_limit = (limits > 0) & np.isfinite(limits)
    is_shortened = (is_far_shorter & has_limit) | would_time_out
    reason = "the time that did not count against its limit, such as suspension, left out of its run time"
    table.report.add(table.lines[is_shortened], "changed", reason, is_fault=False)
    doubt = "may have been suspended, but had no limit, so the run time is from start to end"
    warn_of_jobs(table, is_far_shorter & ~has_limit, doubt)
    return np.where(is_shortened, counted, spans)


def warn_of_jobs(table: Table, concerned: Mask, what: str) -> None:
    """Warn of the `concerned` rows, if there are any. `what` follows their count, as in "2 jobs ran elsewhere"."""
    count = int(concerned.sum())
    if count:
        place = table.where(int(concerned.argmax())).removeprefix(f"{table.source}, ")
        table.report.warn(f"{count:,} {'job' if count == 1 else 'jobs'} {what} (first at {place})")


def task_ids(numbers: NDArray[np.int64], tasks: NDArray[np.int64]) -> "pd.Series[str]":
    """Return ids such as `7` or, for a task of an array, `7[3]`. Task 0 stands for no array."""
    ids, indices = (pc.cast(pa.array(each), pa.string()) for each in (numbers, tasks))
    return as_column(pc.if_else(tasks > 0, pc.binary_join_element_wise(ids, "[", indices, "]", ""), ids))


def named_states(conditions: dict[str, Mask]) -> "pd.Series[str]":
    """Return, for each row, the first state whose condition holds."""
    choices = np.select(list(conditions.values()), list(range(len(conditions))), len(conditions))
    return pd.Series([*conditions, None], dtype="string").take(choices).reset_index(drop=True)


def whole_nodes(table: Table, is_exclusive: Mask) -> None:
    """Give the jobs that shared no node their `node_count` as whole `nodes`."""
    counts = table.cells["node_count"]
    is_whole = is_exclusive & (counts > 0).to_numpy()
    warn_of_jobs(table, is_whole, "asked for exclusive use, and will take whole nodes of any size")
    table.cells["nodes"] = counts.where(is_whole)


def as_jobs(table: Table, ties: Sequence[NDArray[np.int64]] = ()) -> ParsedFile:
    """Return each attempt as a job with an id of its own, in an order that is not changed by that of the files.

    That order is by submission, then by the numbers in `ties`, and then by id.
    """
    cells = table.cells
    keys = [cells["submit"], *ties, as_arrow(cells["job_id"]), cells["recorded_start"], cells["recorded_end"]]
    by_name = pa.table({str(number): key for number, key in enumerate(keys)})
    table.take(pc.sort_indices(by_name, [(name, "ascending") for name in by_name.column_names]).to_numpy())
    _delay_later_attempts(table)
    make_ids_unique(table, ("submit", "recorded_start"), "a repeat of an earlier end of the job")
    for column in ("recorded_start", "recorded_end"):
        if (table.cells[column] % 1 == 0).all():
            table.cells[column] = table.cells[column].astype(np.int64)
    table.zones["submit"] = "UTC"
    return ParsedFile(finished(table), origin=UNIX_EPOCH)


def _delay_later_attempts(table: Table) -> None:
    """Hold each attempt until the one before it ended, since all the attempts of a job have its submit time."""
    cells = table.cells
    earlier = cells[["job_id", "submit", "recorded_end"]].shift()
    is_same_job = (cells["job_id"] == earlier["job_id"]).fillna(False) & (cells["submit"] == earlier["submit"])
    requeued_at = np.minimum(earlier["recorded_end"], cells["recorded_start"])
    not_before = np.fmax(cells["not_before"], np.where(is_same_job, requeued_at, np.nan))
    cells["not_before"] = np.where(not_before > cells["submit"], not_before, np.nan)
