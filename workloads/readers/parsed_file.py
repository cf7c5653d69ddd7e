"""Holds what a reader returns, and collects the rows of a small file. `log_table.py` does that for long logs.

A log's reader gives node counts in two columns, and knows nothing of the setting `node_counts`:

- `node_count` is the number of nodes that the job had, beside its `cores`. It is empty where the log does not tell.
- `recorded_nodes_requested` is the least number of nodes that the job asked for, or is empty. Under "requested", a
  job keeps its `node_count` only if this is above 1. A reader may leave the column out, and `log_table.finished`
  then adds an empty one, since that tells a log's counts from a table's own.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workloads.tabular.report import ReportBuilder
from workloads.tabular.table import Table


class ParsedFile(NamedTuple):
    """Holds a file's unchecked jobs, with its header's entries and its date of time 0 if it has them."""

    table: Table
    header: Mapping[str, str] = {}
    origin: pd.Timestamp | None = None
    warnings: Sequence[str] = ()


class Rows:
    """Collects a log's rows, and what became of each."""

    def __init__(self, source: str, unit: str = "line") -> None:
        """Start with no rows. `unit` is the word, such as line or job, by which errors name a row."""
        self.source = source
        self.kept: list[tuple[int, dict[str, Any]]] = []
        self.notes: list[str] = []
        self.warnings: list[str] = []
        self._unit = unit
        self._remarks: dict[tuple[str, str, bool], list[int]] = {}
        self._read: set[int] = set()

    def keep(self, line: int, row: dict[str, Any]) -> None:
        """Add a row. One line may give several, as an array of jobs does."""
        self._read.add(line)
        self.kept.append((line, row))

    def skip(self, line: int, reason: str, *, is_fault: bool) -> None:
        """Report that a line is left out. `strict` stops at a line that `is_fault`."""
        self._read.add(line)
        self._remarks.setdefault(("skipped", reason, is_fault), []).append(line)

    def change(self, line: int, reason: str) -> None:
        """Report that a value in a line was altered."""
        self._remarks.setdefault(("changed", reason, True), []).append(line)

    def table(self, columns: Iterable[str]) -> Table:
        """Return the kept rows as a table with at least these columns, and no other that is empty."""
        report = ReportBuilder(len(self._read))
        report.notes += self.notes
        report.warn(*self.warnings)
        for (action, reason, is_fault), lines in self._remarks.items():
            report.add(lines, action, reason, is_fault)
        cells = pd.DataFrame([row for _, row in self.kept], dtype=object).dropna(axis="columns", how="all")
        cells = cells.reindex(index=range(len(self.kept)), columns=list(dict.fromkeys([*columns, *cells.columns])))
        numbers = np.array([line for line, _ in self.kept], dtype=np.int64)
        return Table(cells.infer_objects(), numbers, self.source, report, self._unit)
