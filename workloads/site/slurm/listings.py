"""Reads a listing of sacctmgr into rows, and the limits that QOS and associations have in common."""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from sim.base.errors import InputError
from sim.base.text import read_text
from workloads.site.remarks import Remarks
from workloads.site.slurm.records import Entry, Record
from workloads.site.slurm.values import MEBIBYTE, NO_LIMIT, amount, time_limit, whole, words
from workloads.tabular.delimited import parse_delimited
from workloads.tabular.headings import Schema

MAX_ROWS = 1_000_000
COMMON_LIMITS = {
    "GrpTRES": "max_",
    "GrpJobs": "max_run",
    "GrpSubmit": "max_submit",
    "MaxTRES": "max_job_",
    "MaxWall": "max_walltime",
    "GrpCPUs": "max_cores",
    "GrpNodes": "max_nodes",
    "MaxCPUs": "max_job_cores",
    "MaxNodes": "max_job_nodes",
}
"""The option for each column that both kinds of listing can have."""

_RESOURCES = {"cpu": "cores", "node": "nodes", "gres/gpu": "gpus", "mem": "memory"}
_RULER = re.compile(r"^ *-{3,} +-{3,}[- ]*$", re.MULTILINE)


class Listing:
    """Holds the rows of a listing, each as a record of its filled cells under the schema's names."""

    def __init__(self, path: Path, schema: Schema, remarks: Remarks) -> None:
        """Read the file, and add what was skipped or changed to the remarks."""
        text = read_text(path, "replace")
        if _RULER.search(text):
            raise InputError(f"{path}: columns of fixed width cut long values short; list it again with sacctmgr -P")
        if text.count("\n") > MAX_ROWS:
            raise InputError(f"{path}: over the limit of {MAX_ROWS:,} lines; list one cluster")
        table = parse_delimited(text, str(path), schema)
        remarks.warnings += [f"{path}: {finding}" for finding in table.report.build().findings()]
        self.path = path
        self.columns: list[str] = list(table.cells.columns)
        self.rows: list[Record] = []
        self.lines: list[str] = []
        """Each row as it was written."""
        all_lines = text.split("\n")
        for at, cells in enumerate(table.cells.to_numpy().tolist()):
            where = table.where(at)
            filled = ((column, cell) for column, cell in zip(self.columns, cells, strict=True) if cell)
            self.rows.append(Record((column, Entry(column, cell, where)) for column, cell in filled))
            self.lines.append(all_lines[table.lines[at] - 1])


class Limits:
    """Reads the limits in a listing's rows, if the site enforces them."""

    def __init__(self, listing: Listing, options: Mapping[str, str], are_enforced: bool, remarks: Remarks) -> None:
        """Take the option for each column. One that ends in `_` is for TRES, and lacks the resource's name."""
        self._file = listing.path.name
        self._options = options
        self._are_enforced = are_enforced
        self._remarks = remarks

    def of(self, row: Record) -> dict[str, Any]:
        """Return the options for the row's limits."""
        limits: dict[str, Any] = {}
        for column, entry in row.items():
            option = self._options.get(column)
            if option is None or entry.value.lower() in NO_LIMIT:
                continue
            if not self._are_enforced:
                self._remarks.warnings.append(
                    f"the limits in {self._file} are not applied, as AccountingStorageEnforce does not have limits"
                )
            elif option.endswith("_"):
                limits |= entry.read(partial(self._resources, column))
            elif option == "max_walltime":
                limits[option] = entry.read(time_limit)
            else:
                limits[option] = entry.read(whole)
        if limits:
            self._remarks.only_in_slurm.append("QOS and account limits")
        return limits

    def _resources(self, column: str, text: str) -> dict[str, int]:
        limits = {}
        for item in words(text):
            name, equals, value = item.lower().partition("=")
            if not equals:
                raise ValueError(f"{item[:80]!r} is not a resource and its amount; write such as cpu=64")
            if value in NO_LIMIT:
                continue
            if name in _RESOURCES:
                limits[self._options[column] + _RESOURCES[name]] = amount(value, MEBIBYTE if name == "mem" else 1)
            else:
                self._remarks.of_scheduler.append(f"{name[:60]} under {column} in {self._file}")
        return limits


def as_listed(names: Iterable[str]) -> Callable[[str], str]:
    """Return a function that spells a name as it is listed, since Slurm's names have no letter case."""
    spellings = {name.lower(): name for name in names}
    return lambda name: spellings.get(name.lower(), name)


def name_unread(listing: Listing, read: set[str], remarks: Remarks) -> None:
    """Name each column that is not read and has a value in some row."""
    filled = {column for row in listing.rows for column, entry in row.items() if not _is_unset(entry)}
    remarks.of_scheduler += [f"{name[:60]} in {listing.path.name}" for name in listing.columns if name in filled - read]


def _is_unset(entry: Entry) -> bool:
    """Return whether the cell means nothing. A limit of 0 is a limit, but these columns are no limits."""
    is_zero = not entry.value.strip("0:.")
    return entry.value.lower() in NO_LIMIT or (is_zero and entry.key.lower() in ("priority", "preemptexempttime"))
