"""Helps a reader to work on a long log column by column, in a `Table`.

A reader starts from `table_of_lines`, and cuts `TEXT` into columns with `pyarrow.compute`. It drops rows with
`Table.skip`, and parses a column of few distinct values with `Table.each`. It then puts our columns in `Table.cells`,
and ends with `make_ids_unique` and `finished`. Numbers that are already floats cost the later checks nothing.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sim.base.errors import InputError
from workloads.readers.input_file import InputFile
from workloads.schema.node_counts import REQUESTED
from workloads.tabular.report import ReportBuilder
from workloads.tabular.table import MAX_ROWS, Floats, Mask, Table, is_counted_up

TEXT = "text"

_LETTERS_AT_ONCE = 2**18
_ALWAYS_KEPT = ("job_id", "submit", "runtime", "cores")


def table_of_lines(file: InputFile) -> Table:
    """Return the lines that are not blank, as the column `TEXT`. Each counts as a row read.

    Lines are numbered on through the files of a folder, and messages name the file and the line in it.
    """
    data, ends, firsts = bytearray(), [np.zeros(1, np.int64)], [1]
    for text in file.texts:
        firsts.append(firsts[-1])
        for piece in _pieces(text):
            breaks = np.flatnonzero(np.frombuffer(piece, np.uint8) == ord("\n"))
            firsts[-1] += len(breaks)
            if firsts[-1] > MAX_ROWS + 1:
                raise InputError(f"{file.source}: over the limit of {MAX_ROWS:,} lines; give a shorter time")
            ends.append(len(data) + breaks - np.arange(len(breaks)))
            data += piece.replace(b"\n", b"")
    lines = pa.LargeStringArray.from_buffers(firsts[-1] - 1, pa.py_buffer(np.concatenate(ends)), pa.py_buffer(data))
    is_filled = ~as_mask(pc.or_(pc.utf8_is_space(lines), pc.equal(lines, "")))
    if not is_filled.all():
        lines = lines.filter(is_filled)
    report = ReportBuilder(len(lines), tuple(zip(firsts, file.names, strict=False)))
    return Table(pd.DataFrame({TEXT: as_column(lines)}), np.flatnonzero(is_filled) + 1, file.source, report)


def _pieces(text: str) -> Iterator[bytes]:
    """Yield the text with its last line ended, in pieces that stay in the processor's cache."""
    for start in range(0, len(text), _LETTERS_AT_ONCE):
        yield text[start : start + _LETTERS_AT_ONCE].encode()
    if not text.endswith("\n"):
        yield b"\n"


def as_column(texts: Any) -> "pd.Series[str]":
    """Return Arrow's texts as a column for `Table.cells`, without a copy."""
    return pd.Series(pd.arrays.ArrowStringArray(pc.cast(texts, pa.large_string())))


def as_arrow(texts: "pd.Series[Any]") -> Any:
    """Return a column of text as one Arrow array."""
    array = pa.array(texts, pa.large_string(), from_pandas=True)
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def as_mask(answers: Any) -> Mask:
    """Return Arrow's or pandas' answers as a mask, in which a missing answer is no."""
    if isinstance(answers, pd.Series):
        return answers.to_numpy(dtype=bool, na_value=False)
    return np.array(answers.fill_null(False), dtype=bool)


def plain_numbers(texts: Any) -> Floats:
    """Return Arrow's texts as floats, with NaN for any that is not a plain decimal number."""
    if texts.null_count == len(texts):
        return np.full(len(texts), np.nan)
    is_number = pc.match_substring_regex(texts, r"^-?[0-9]{1,19}(\.[0-9]{0,19})?$")
    return np.array(pc.cast(pc.if_else(is_number, texts, None), pa.float64()), dtype=float)


def make_ids_unique(table: Table, alike: Sequence[str], reason: str, is_fault: bool = True) -> None:
    """Skip each row with the `job_id` and the `alike` columns of an earlier one, and give other reused ids #2, #3...

    A line that gave several rows is skipped only if all of them are repeats.
    """
    if is_counted_up(table.cells["job_id"]):
        return
    shares_id = table.cells["job_id"].duplicated(keep=False).to_numpy()
    if not shares_id.any():
        return
    is_repeat = np.zeros(len(table), bool)
    is_repeat[shares_id] = table.cells.loc[shares_id, ["job_id", *alike]].duplicated()
    lines = np.unique(table.lines[is_repeat])
    is_partly_kept = np.isin(lines, table.lines[~is_repeat])
    table.report.add(lines[~is_partly_kept], "skipped", reason, is_fault)
    table.report.add(lines[is_partly_kept], "changed", "tasks that an earlier row has were left out")
    table.take(np.flatnonzero(~is_repeat))
    number_reused_ids(table)


def number_reused_ids(table: Table) -> None:
    """Put #2, #3 and so on after each `job_id` that an earlier row has."""
    ids = table.cells["job_id"]
    earlier = ids.groupby(ids, sort=False, dropna=False).cumcount()
    if earlier.any():
        names = ids.astype("string")
        table.cells["job_id"] = names.where(earlier == 0, names + "#" + (earlier + 1).astype("string"))


def finished(table: Table) -> Table:
    """Return the table without the columns in which no job has a value. Empty text is no value."""
    cells = table.cells
    kept = [name for name in cells.columns if name in _ALWAYS_KEPT or _has_value(cells[name])]
    table.cells = cells[kept].copy(deep=False)
    if "node_count" in kept and REQUESTED not in kept:
        table.cells[REQUESTED] = np.nan
    return table


def _has_value(cells: "pd.Series[Any]") -> bool:
    if pd.api.types.is_numeric_dtype(cells):
        return bool(cells.notna().any())
    return bool((cells.notna() & (cells != "")).any())
