"""Reads the cells of a user's table into typed columns, with errors that name the line and the field."""

from collections.abc import Callable, Hashable
from copy import copy
from datetime import timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.base.errors import InputError, suggest
from sim.base.options import MAX_SECONDS
from sim.base.units import NO_LIMIT, parse_duration, parse_size, parse_watts
from workloads.tabular.cells import EMPTY, ambiguity_message, doubtful_point, parse_cell, parse_switch, refuse_word
from workloads.tabular.dates import DateError, looks_like_date, parse_dates
from workloads.tabular.headings import Schema
from workloads.tabular.report import ReportBuilder, place_of

MAX_ROWS = 10_000_000

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

_NOT_UNITS = ("", "count", "n", "number", "int", "id", "name", "total", "cores", "cpus", "nodes", "gpus")
"""Words in a heading's brackets that change no value, and so need no warning."""


class Table:
    """Holds a user's cells with their line numbers, and the report on how they are read."""

    def __init__(
        self, cells: pd.DataFrame, lines: NDArray[Any], source: str, report: ReportBuilder, unit: str = "line"
    ) -> None:
        """Refuse a table over `MAX_ROWS`. `unit` is the word, such as line or row, by which errors name a row."""
        if len(cells) > MAX_ROWS:
            raise InputError(f"{source}: over the limit of {MAX_ROWS:,} rows; split it")
        self.cells = cells.reset_index(drop=True)
        self.lines = lines
        self.source = source
        self.report = report
        self.units: dict[str, str] = {}
        self.zones: dict[str, str | None] = {}
        """For each column that was read as dates, their zone or offset if they had one."""
        self.mapped: set[str] = set()
        """The columns of ours that a mapping defines."""
        self.used: set[str] = set()
        """The headings, other than ours, of which something is made."""
        self._units_applied: set[str] = set()
        self.from_spreadsheet = False
        self.keeps_open_jobs = False
        """Whether a job without a run time is kept, as one that had not ended."""
        self.is_foreign = False
        """Whether its nodes and its clock are another machine's."""
        self.points_may_group = False
        """Whether the file comes from a locale in which 1.234 can be a thousand and more."""
        self._unit = unit

    def single_column(self, column: object, name: str) -> "Table":
        """Return a table of only this column, under `name` and with no unit. It shares this table's report."""
        return self.with_cells(pd.DataFrame({name: self.cells[column]}))

    def with_cells(self, cells: pd.DataFrame) -> "Table":
        """Return a table of other cells for the same rows, with no units. It shares this table's report."""
        table = copy(self)
        table.cells, table.units = cells, {}
        table.zones, table._units_applied = {}, set()
        return table

    def first_fault(self) -> str | None:
        """Return the place and the reason of the first faulty row, at which `strict` stops."""
        fault = self.report.first_fault
        return fault and f"{self.source}, {place_of(fault[0], self.report.files, self._unit)}: {fault[1]}"

    def __len__(self) -> int:
        """Count the rows that have not been skipped."""
        return len(self.cells)

    def __contains__(self, column: str) -> bool:
        """Return whether the table has this column."""
        return column in self.cells

    def where(self, position: int) -> str:
        """Return the source and the line of the row at `position`, for a message."""
        return f"{self.source}, {place_of(self.lines[position], self.report.files, self._unit)}"

    def error(self, position: int, column: str, what: str) -> InputError:
        """Return an error that names the cell's source, line and column before `what`."""
        return InputError(f"{self.where(position)}, {column}: {what}")

    def refuse(self, bad: Mask, column: str, what: str) -> None:
        """Stop at the first bad cell, quoting it before `what`."""
        if bad.any():
            at = int(bad.argmax())
            raise self.error(at, column, f"{str(self.cells[column].iloc[at])[:80]!r} {what}")

    def skip(self, unusable: Mask, reason: str, is_fault: bool = True) -> None:
        """Remove the `unusable` rows, and report them with the reason."""
        if unusable.any():
            self.report.add(self.lines[unusable], "skipped", reason, is_fault)
            self.take(np.flatnonzero(~unusable))

    def take(self, positions: NDArray[Any]) -> None:
        """Keep the rows at these positions, in this order. Nothing is reported."""
        self.cells, self.lines = self.cells.take(positions).reset_index(drop=True), self.lines[positions]

    def findings(self, schema: Schema) -> list[str]:
        """Return a sentence on each kind of row skipped or changed, and on each column that is not used."""
        self.warn_of_unused_units()
        unused = (name for name in self.cells.columns if name not in schema.columns and name not in self.used)
        findings = [f"the column {name!r} is not used; {suggest(name, schema.columns)}" for name in unused]
        report = self.report.build()
        return [f"{self.source}: {finding}" for finding in (*report.findings(), *report.notes, *findings)]

    def warn_of_unused_units(self) -> None:
        """Warn of each unit in a heading that was not applied. Call this once every column has been read."""
        for column, unit in self.units.items():
            if column not in self._units_applied and unit.lower() not in _NOT_UNITS:
                self.report.warn(f"the unit ({unit}) of {column} is not used; its values are taken as they stand")

    def numbers(self, column: str, word: Callable[[object], float] | None = None) -> Floats:
        """Return the column as floats. `word` reads the cells that are not numbers."""
        return self._parsed(column, word or refuse_word, scale=1.0)

    def switches(self, column: str) -> "pd.Series[bool]":
        """Return the column as booleans, from 0 and 1 or from words such as yes and off."""
        values = self.numbers(column, parse_switch)
        self.refuse(~np.isin(values, (0, 1)) & ~np.isnan(values), column, "is not a switch; write true or false")
        return pd.Series(values).astype("boolean")

    def sizes(self, column: str) -> Floats:
        """Return the column in bytes, from cells such as 4GB or from numbers in the heading's unit."""
        return self._parsed(column, parse_size, self._scale(column, parse_size))

    def watts(self, column: str) -> Floats:
        """Return the column in watts."""
        return self._parsed(column, parse_watts, self._scale(column, parse_watts))

    def durations(self, column: str) -> Floats:
        """Return the column in seconds, from cells such as 2h or from numbers in the heading's unit."""
        if column in self and pd.api.types.is_timedelta64_dtype(self.cells[column]):
            self._units_applied.add(column)
            seconds: Floats = self.cells[column].dt.total_seconds().to_numpy(dtype=float)
        else:
            seconds = self._parsed(column, parse_duration, self._scale(column, parse_duration))
        too_long = np.isfinite(seconds) & (seconds > MAX_SECONDS)
        self.refuse(too_long, column, f"is over the limit of {MAX_SECONDS:,.0f} s; give seconds, not a finer unit")
        return seconds

    def moments(self, column: str) -> Floats:
        """Return the column as seconds on a clock.

        A spreadsheet can save dates as days since 1900, which would pass for seconds, so such numbers are refused.
        """
        seconds = self.durations(column)
        known = seconds[np.isfinite(seconds)]
        if self.from_spreadsheet and not self.units.get(column) and ((known > 32_000) & (known < 55_000)).all():
            what = f"could be seconds or a spreadsheet's date; write dates in full, or head the column '{column} (s)'"
            self.refuse(np.isfinite(seconds) & (seconds != np.floor(seconds)), column, what)
        if len(known) and not self.units.get(column) and _could_be_days(known):
            self.report.warn(f"{column} is read as seconds; if {known[0]:.0f} is a date, write it with hyphens")
        return seconds

    def dates(self, column: str, near: pd.Timestamp | None = None) -> "pd.Series[Any] | None":
        """Return the column as UTC times, or None if it does not hold dates. `near` is a date of the same log."""
        if column not in self:
            return None
        cells = self.cells[column]
        if pd.api.types.is_numeric_dtype(cells):
            return None
        if pd.api.types.is_datetime64_any_dtype(cells):
            self._set_zone(column, cells.dt.tz and str(cells.dt.tz))
            return pd.to_datetime(cells, utc=True)
        texts = self.texts(column)
        texts = texts[texts.notna() & ~texts.str.lower().isin(EMPTY | NO_LIMIT)]
        if texts.empty or not looks_like_date(texts.iloc[0]):
            return None
        try:
            times, offsets, remark = parse_dates(texts, near)
        except DateError as error:
            raise self.error(error.position, column, str(error)) from None
        if remark:
            self.report.notes.append(f"in {column}, {remark}")
        if offsets is None:
            self._set_zone(column, None)
        else:
            furthest = float(offsets.iloc[int(offsets.abs().argmax())])
            self._set_zone(column, str(timezone(timedelta(seconds=furthest))))
        return times.reindex(cells.index)

    def _set_zone(self, column: str, zone: str | None) -> None:
        if self.units.get(column, "").upper() in ("UTC", "GMT"):
            self._units_applied.add(column)
            zone = zone or "UTC"
        self.zones[column] = zone

    def texts(self, column: str) -> "pd.Series[str]":
        """Return the column as stripped text, with whole numbers written without a point and empty cells missing."""
        cells = self.cells[column] if column in self else pd.Series([None] * len(self), dtype=object)
        if isinstance(cells.dtype, pd.StringDtype):
            stripped = cells.astype("string").str.strip()
            is_empty = stripped == ""
            return (stripped.mask(is_empty) if is_empty.any() else stripped).rename(None)
        codes, distinct = _factorized(cells)
        words = [f"{value:.0f}" if isinstance(value, float) and value % 1 == 0 else value for value in distinct]
        choices = pd.Series([*(str(word).strip() or None for word in words), None], dtype="string")
        return choices.take(codes).reset_index(drop=True)

    def _scale(self, column: str, parse: Callable[[object], float]) -> float:
        self._units_applied.add(column)
        try:
            return parse(f"1{self.units.get(column, '').lower().removesuffix('ytes')}")
        except ValueError:
            raise InputError(f"{self.source}, {column}: unknown unit {self.units[column]!r}; remove it") from None

    def _parsed(self, column: str, parse: Callable[[object], float], scale: float) -> Floats:
        """Return the column as floats, with NaN for an empty cell and infinity for a word such as UNLIMITED."""
        if column not in self:
            return np.full(len(self), np.nan)
        cells = self.cells[column]
        if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_complex_dtype(cells):
            plain: Floats = cells.to_numpy(dtype=float, na_value=np.nan)
            return plain * scale
        codes, distinct = _factorized(cells)
        if self.from_spreadsheet and (doubtful := doubtful_point(list(distinct), self.points_may_group)):
            raise self.error(int((cells == doubtful).argmax()), column, ambiguity_message(doubtful))
        return self._by_row(column, codes, distinct, lambda cell: parse_cell(cell, parse, scale), float)

    def each(self, column: str, parse: Callable[[Any], Any], dtype: Any = float) -> NDArray[Any]:
        """Return `parse` of every cell, calling it once for each distinct value. A missing cell gives NaN or None.

        A `ValueError` from `parse` becomes an error that names the line and the column. With a `dtype` such as
        `(float, 3)`, `parse` returns that many values, and the result has a column for each.
        """
        if column not in self:
            return self._by_row(column, np.zeros(len(self), np.int8), np.empty(0), parse, dtype)
        return self._by_row(column, *_factorized(self.cells[column]), parse, dtype)

    def _by_row(
        self, column: str, codes: NDArray[Any], distinct: Any, parse: Callable[[Any], Any], dtype: Any
    ) -> NDArray[Any]:
        values = np.empty(len(distinct) + 1, dtype)
        values[-1] = None
        for code, cell in enumerate(distinct.tolist()):
            try:
                values[code] = parse(cell)
            except (ValueError, OverflowError) as error:
                raise self.error(int((codes == code).argmax()), column, str(error)) from None
        by_row: NDArray[Any] = values.take(codes, axis=0)
        return by_row


def is_counted_up(ids: "pd.Series[Any]") -> bool:
    """Return whether names rise as counted ones do, such as job9 and job10. That is a quick proof that none repeats."""
    if not isinstance(ids.dtype, pd.StringDtype) or ids.hasnans:
        return False
    names = pa.array(ids, pa.large_string())
    growth = np.diff(pc.binary_length(names))
    return bool(((growth > 0) | ((growth == 0) & np.array(pc.less(names[:-1], names[1:]), bool))).all())


def _factorized(cells: "pd.Series[Any]") -> tuple[NDArray[Any], Any]:
    may_hold_lists = cells.dtype == object and pd.api.types.infer_dtype(cells) != "string"
    return pd.factorize(cells.map(_joined) if may_hold_lists else cells)


def _joined(cell: Any) -> Any:
    if isinstance(cell, list | tuple | set) or (isinstance(cell, np.ndarray) and cell.ndim):
        return ";".join(map(str, cell))
    return cell if isinstance(cell, Hashable) else str(cell)


def _could_be_days(numbers: Floats) -> bool:
    """Return whether all the numbers look like 20240331."""
    if not ((numbers > 1990_00_00) & (numbers < 2100_00_00)).all():
        return False
    month, day = np.divmod(numbers % 10_000, 100)
    return bool((np.isin(month, range(1, 13)) & np.isin(day, range(1, 32))).all())
