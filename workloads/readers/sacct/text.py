"""Turns sacct's text into records. Joined exports, and the files of a folder, may each have a header of their own."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.base.errors import InputError
from workloads.readers.input_file import InputFile
from workloads.readers.log_table import TEXT, as_arrow, as_mask, table_of_lines
from workloads.readers.sacct import delimited, fixed_width
from workloads.readers.sacct.fields import COMMAND, DATE, USED, as_cells, matches, missing_from
from workloads.readers.sacct.headers import LINES_ABOVE_HEADER, RULE, Header, as_header, listed_header
from workloads.tabular.report import note_on_titles
from workloads.tabular.table import Mask, Table

MOST_HEADERS = 100
MOST_FIELDS = 1000


def records_of_text(file: InputFile) -> Table:
    """Return a record for each line that is no title, header or comment."""
    table = table_of_lines(file)
    table.cells["may_be_no_record"] = _has_no_number_or_time(as_arrow(table.cells[TEXT]))
    _leave_out(table, _odd_lines(table, r'^[ ,;|\t"]*$'))
    headers = _assign_headers(table, list(file.columns or ()))
    parts = []
    for number, header in enumerate(headers):
        _check_fields(table, header)
        section = table.with_cells(table.cells)
        if len(headers) > 1:
            section.take(np.flatnonzero(table.cells["header"] == number))
        cut = fixed_width.cut if header.spans else delimited.cut
        parts += cut(section, header)
    whole = pa.concat_tables(parts, promote_options="default")
    lines = whole["line"].to_numpy()
    cells = pd.DataFrame({name: as_cells(whole[name]) for name in whole.column_names if name != "line"}, copy=False)
    records = Table(cells, lines, table.source, table.report)
    if (np.diff(lines) < 0).any():
        records.take(np.argsort(lines))
    return records


def _has_no_number_or_time(lines: Any) -> Mask:
    """Return which lines neither open with a number nor hold a time. Headers are sought only among these few."""
    is_odd = ~as_mask(pc.ascii_is_decimal(pc.utf8_slice_codeunits(lines, 0, 1)))
    is_odd[is_odd] = ~matches(lines.filter(is_odd), r"^ *\d|\d\d:\d\d|\d{9}")
    return is_odd


def _odd_lines(table: Table, pattern: str) -> Mask:
    """Return which of the lines that may be no record hold the pattern."""
    found: Mask = table.cells["may_be_no_record"].to_numpy(copy=True)
    found[found] = matches(as_arrow(table.cells[TEXT]).filter(found), pattern)
    return found


def _leave_out(table: Table, is_no_row: Mask) -> None:
    """Remove lines that do not count as rows."""
    count = int(is_no_row.sum())
    table.report.read -= count
    if is_no_row[:count].all():
        # Mostly they are all at the top, and then nothing need be copied.
        table.cells, table.lines = table.cells[count:].reset_index(drop=True), table.lines[count:]
    else:
        table.take(np.flatnonzero(~is_no_row))


def _assign_headers(table: Table, columns: Sequence[str]) -> list[Header]:
    """Return the distinct headers. Keep only the lines below them, each with the number of its own as `header`."""
    lines = as_arrow(table.cells[TEXT])
    is_rule = _odd_lines(table, RULE)
    may_be_header = _odd_lines(table, "(?i)submit|job.?id|elapsed|state|cpus")
    found = _find_headers(lines, np.flatnonzero(may_be_header), is_rule)
    first, is_title = _first_header(table, found, columns)
    numbers = {header: number for number, header in enumerate(dict.fromkeys([first, *found.values()]))}
    if len(numbers) > MOST_HEADERS:
        raise InputError(f"{table.source}: over the limit of {MOST_HEADERS} different headers; export with: {COMMAND}")
    is_header = np.zeros(len(table), bool)
    is_header[list(found)] = True
    table.cells["header"] = np.array([0, *(numbers[header] for header in found.values())])[np.cumsum(is_header)]

    header_lines = table.lines[is_header]
    file_of_header = np.searchsorted([line for line, _ in table.report.files], header_lines, side="right")
    repeats = header_lines[pd.Index(file_of_header).duplicated()]
    table.report.add(repeats, "skipped", delimited.NO_RECORD, is_fault=False)
    _leave_out(table, is_title | is_rule | is_header)
    table.report.read += len(repeats)
    return list(numbers)


def _find_headers(lines: Any, positions: NDArray[Any], is_rule: Mask) -> dict[int, Header]:
    """Return the headers among the lines at these positions, by position."""
    read_header = cache(as_header)
    found: dict[int, Header] = {}
    above = None
    for at, line in zip(positions.tolist(), lines.take(positions).to_pylist(), strict=True):
        has_rule = at + 1 < len(lines) and is_rule[at + 1]
        header = read_header(line, lines[at + 1].as_py() if has_rule else "")
        # A line of a job's script can list fields too.
        if header and (not above or header.delimiter in ("", above.delimiter) or not missing_from(header.names)):
            found[at] = above = header
    return found


def _first_header(table: Table, found: dict[int, Header], columns: Sequence[str]) -> tuple[Header, Mask]:
    """Return the header of the opening lines, and which of them are titles above it."""
    is_title = np.zeros(len(table), bool)
    opening = as_arrow(table.cells[TEXT])[:LINES_ABOVE_HEADER]
    listed = listed_header(columns, opening.to_pylist()) if columns else None
    if not found and not listed:
        if columns:
            raise InputError(f"{table.source}: there is no header, and no delimiter between the fields; export with -P")
        raise InputError(
            f"{table.source}: there is no header; list sacct's fields as columns, such as JobID,Submit,Start"
        )
    at = next(iter(found), LINES_ABOVE_HEADER)
    if at >= LINES_ABOVE_HEADER:
        return listed or found[at], is_title
    is_title[:at] = ~matches(opening[:at], rf"^\s*\d+\S.*{DATE}")
    if is_title.any():
        table.report.notes.append(note_on_titles(int(is_title.sum())))
    if listed and not is_title[:at].all():
        return listed, is_title
    if columns and (not listed or listed.names != tuple(filter(None, found[at].names))):
        table.report.warn("columns has no effect, as the file has a header of its own")
    return found[at], is_title


def _check_fields(table: Table, header: Header) -> None:
    missing = missing_from(header.names)
    if missing:
        raise InputError(f"{table.source}: it cannot be replayed without {', '.join(missing)}; export with: {COMMAND}")
    if len(header.names) > MOST_FIELDS:
        raise InputError(f"{table.source}: over the limit of {MOST_FIELDS:,} fields; export with: {COMMAND}")
    for name in USED:
        if header.names.count(name) > 1:
            table.report.warn(f"the field {name.lower()} is given twice, and the last is used")
