"""What a reader of a log hands on."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sim.errors import InputError
from workloads.report import ReportBuilder
from workloads.table import Table


class Log(NamedTuple):
    table: Table
    header: Mapping[str, str] = {}
    origin: pd.Timestamp | None = None


class Rows:
    """Collects a log's rows, and what became of each."""

    def __init__(self, source: str, unit: str = "line") -> None:
        self.source = source
        self.kept: list[tuple[int, dict[str, Any]]] = []
        self.notes: list[str] = []
        self._unit = unit
        self._remarks: dict[tuple[str, str, bool], list[int]] = {}
        self._read: set[int] = set()
        self._submits: dict[str, list[object]] = {}

    def keep(self, line: int, row: dict[str, Any]) -> None:
        self._read.add(line)
        self.kept.append((line, row))

    def skip(self, line: int, reason: str, *, is_fault: bool) -> None:
        self._read.add(line)
        self._remarks.setdefault(("skipped", reason, is_fault), []).append(line)

    def change(self, line: int, reason: str) -> None:
        self._remarks.setdefault(("changed", reason, True), []).append(line)

    def unique_id(self, job_id: str, submit: object) -> str | None:
        """None for a repeat. An id that comes again with another submit time is another job, and gets #2."""
        if submit in (earlier := self._submits.setdefault(job_id, [])):
            return None
        earlier.append(submit)
        return job_id if len(earlier) == 1 else f"{job_id}#{len(earlier)}"

    def table(self, columns: Iterable[str]) -> Table:
        """With at least these columns, and no other that is empty."""
        report = ReportBuilder(len(self._read))
        report.notes += self.notes
        for (action, reason, is_fault), lines in self._remarks.items():
            report.add(lines, action, reason, is_fault)
        cells = pd.DataFrame([row for _, row in self.kept], dtype=object).dropna(axis="columns", how="all")
        cells = cells.reindex(index=range(len(self.kept)), columns=list(dict.fromkeys([*columns, *cells.columns])))
        numbers = np.array([line for line, _ in self.kept], dtype=np.int64)
        return Table(cells.infer_objects(), numbers, self.source, report, self._unit)


def parse_json(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: not JSON ({error}); correct it, or export it again") from None


def entry(parent: Any, key: str, kind: Any, where: str, default: Any = ...) -> Any:
    """A value of that kind in a JSON object."""
    value = parent.get(key) if isinstance(parent, dict) else None
    if value is None and default is not ...:
        return default
    if not isinstance(value, kind) or isinstance(value, bool) or (isinstance(value, int) and abs(value) > 2**62):
        what = "is missing" if value is None else f"is {str(value)[:40]!r}, which is not of the right kind"
        raise InputError(f"{where}: {key} {what}; correct the file")
    return value
