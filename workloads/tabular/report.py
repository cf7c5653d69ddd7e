"""Records what a reader did with each row."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Files = tuple[tuple[int, str], ...]
"""The first line and the name of each file of a folder, whose lines are numbered on from one file to the next."""


def place_of(line: int, files: Files, unit: str = "line") -> str:
    """Return how a message names a line. In a folder, that is by its file and its number there."""
    if not files:
        return f"{unit} {line}"
    first, name = files[bisect_right(files, line, key=lambda file: file[0]) - 1]
    return f"{unit} {line - first + 1} of {name}"


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """Tells what became of a table's rows.

    Rows `read` = `used` + `skipped`, and `changed` counts the used rows in which a value was altered.
    """

    read: int
    rows: pd.DataFrame
    """The `line`, `action` and `reason` of every row skipped or changed."""
    notes: tuple[str, ...] = ()
    """What concerns the file as a whole."""
    _warnings: tuple[str, ...] = ()
    _files: Files = ()
    _unit: str = "line"

    @property
    def skipped(self) -> int:
        """The number of rows that were left out."""
        return int((self.rows["action"] == "skipped").sum())

    @property
    def used(self) -> int:
        """The number of rows that were kept, changed or not."""
        return self.read - self.skipped

    @property
    def changed(self) -> int:
        """The number of used rows in which a value was altered."""
        return int(self.rows["line"][self.rows["action"] == "changed"].nunique())

    def findings(self) -> list[str]:
        """Return a sentence for each reason to skip or change rows, and for each thing assumed or left unused."""
        if self.rows.empty:
            return list(self._warnings)
        lines = self.rows.groupby(["action", "reason"], sort=False)["line"].agg(["size", "min"])
        findings = []
        for action, reason, count, first in lines.reset_index().itertuples(index=False):
            place = place_of(first, self._files, self._unit)
            findings.append(f"{count:,} {'row' if count == 1 else 'rows'} {action}: {reason} (first at {place})")
        return [*findings, *self._warnings]

    def __repr__(self) -> str:
        """Show the totals, then the findings and the notes."""
        totals = f"{self.read:,} rows read: {self.used:,} used, {self.skipped:,} skipped, {self.changed:,} changed"
        return "\n".join([totals, *self.findings(), *self.notes])


class ReportBuilder:
    """Collects what happens to a table's rows while they are read."""

    def __init__(self, read: int, files: Files = (), unit: str = "line") -> None:
        """Start an empty report on `read` rows. `unit` is the word by which its findings name a row."""
        self.read = read
        self.files = files
        self._unit = unit
        self.notes: list[str] = []
        self._warnings: dict[str, None] = {}
        self.first_fault: tuple[int, str] | None = None
        self._entries: list[tuple[NDArray[Any], str, str]] = [(np.empty(0, np.int64), "", "")]

    def add(self, lines: Any, action: str, reason: str, is_fault: bool = True) -> None:
        """Record that these lines were skipped or changed.

        `strict` stops at the first fault. What is in every good file of its kind, such as a comment or a job's step, is
        no fault.
        """
        if len(lines):
            if is_fault:
                fault = (int(np.min(lines)), reason)
                self.first_fault = min(self.first_fault or fault, fault)
            self._entries.append((np.asarray(lines, dtype=np.int64), action, reason))

    def warn(self, *warnings: str) -> None:
        """Tell of input that has no effect, or that may not have been read as it was meant."""
        self._warnings |= dict.fromkeys(warnings)

    def build(self) -> Report:
        """Return the report in line order. A row that was changed and then skipped counts only as skipped."""
        rows, *more = (pd.DataFrame({"line": lines, "action": act, "reason": why}) for lines, act, why in self._entries)
        if more:
            rows = pd.concat([rows, *more])
            skipped = rows["action"] == "skipped"
            # The tasks of an array can share a line.
            is_first_skip = skipped & ~rows["line"].where(skipped).duplicated()
            rows = rows[is_first_skip | ~rows["line"].isin(rows["line"][skipped])]
            rows = rows.sort_values("line", kind="stable", ignore_index=True)
        return Report(self.read, rows, tuple(dict.fromkeys(self.notes)), tuple(self._warnings), self.files, self._unit)


def note_on_titles(count: int) -> str:
    """Return the note that `count` lines above a file's header were left out."""
    return f"{count} {'line' if count == 1 else 'lines'} above the header left out"
