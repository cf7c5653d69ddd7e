"""Cuts the lines of `sacct -P` into fields. It quotes nothing, so a field can hold the delimiter or a line break."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from numpy.typing import NDArray

from workloads.readers.log_table import TEXT, as_arrow, as_mask
from workloads.readers.sacct.fields import (
    FREE_TEXT,
    PATTERNS,
    USED,
    match_patterns,
    matches,
    packed,
    part_of_rows,
    places_of,
)
from workloads.readers.sacct.headers import Header
from workloads.tabular.table import Mask, Table

NO_RECORD = "a comment or a repeat of the header"
MOST_SURPLUS = 1000
"""The most delimiters, and the most line breaks, that the free text of one record may hold."""

_LINES_AT_ONCE = 2**15
_STAND_IN = "\x1f"
"""Arrow splits only at a single byte, so this takes the place of a longer delimiter."""
_LINE_BREAK = pa.scalar("\n", pa.large_string())
_LISTS = {",": ("NodeList", "AllocGRES", "ReqGRES", "Licenses", "Flags"), " ": ("NodeList", "Reason")}
"""For some delimiters, further fields that can hold them."""
_RESOURCE = re.compile(r"[a-z][\w/:.-]*=")


def cut(section: Table, header: Header) -> list[Any]:
    """Return the records as Arrow tables. Lines with just the header's fields are cut together, and others singly."""
    cutter = _Cutter(section, header)
    is_plain = cutter.plain_lines()
    return [cutter.cut_singly(np.flatnonzero(~is_plain)), *cutter.cut_together(np.flatnonzero(is_plain))]


class _Cutter:
    """Holds the lines below one header."""

    def __init__(self, section: Table, header: Header) -> None:
        self._section = section
        self._lines = as_arrow(section.cells[TEXT])
        self._delimiter = delimiter = header.delimiter
        width = max(at for at, name in enumerate(header.names, 1) if name)
        self._names = header.names[:width]
        self._counts = _count_in_each(self._lines, delimiter)
        # `sacct -p` closes each line with a delimiter, which a list of columns does not show.
        is_closed = (self._counts == width) & as_mask(pc.ends_with(self._lines, delimiter))
        self._closers = len(header.names) - width or int(is_closed.sum() > (self._counts == width - 1).sum())
        free = (*FREE_TEXT, *_LISTS.get(delimiter, ()))
        self._free_places = [at for at, name in enumerate(self._names) if name in free]
        self._counts_so_far = np.cumsum(self._counts)
        self._whole_lines = np.append(np.flatnonzero(self._counts >= width - 1 + self._closers), len(section))

    def plain_lines(self) -> Mask:
        """Return which lines have as many fields as the header, and neither quotes nor a comment's mark."""
        is_plain: Mask = self._counts == len(self._names) - 1 + self._closers
        if self._closers:
            is_plain &= as_mask(pc.ends_with(self._lines, self._delimiter * self._closers))
        if _holds_any(self._lines, f'#"{_STAND_IN}'):
            is_plain &= ~matches(self._lines, rf'^\s*[#"]|{_STAND_IN}')
            is_plain &= ~as_mask(pc.match_substring(self._lines, self._delimiter + '"'))
        return is_plain

    def cut_together(self, positions: NDArray[Any]) -> Iterator[Any]:
        """Yield the records of plain lines, in batches so that unused fields take little memory."""
        places = places_of(self._names)
        headings = [str(at) for at in range(len(self._names) + self._closers)]
        types = {headings[at]: pa.large_string() for at in places.values()}
        delimiter = self._delimiter if len(self._delimiter.encode()) == 1 and self._delimiter != "\0" else _STAND_IN
        for first in range(0, len(positions), _LINES_AT_ONCE):
            batch = positions[first : first + _LINES_AT_ONCE]
            lines = self._lines[batch[0] : batch[-1] + 1]
            if len(lines) > len(batch):
                lines = self._lines.take(batch)
            if delimiter != self._delimiter:
                lines = pc.replace_substring(lines, self._delimiter, delimiter)
            joined = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), _LINE_BREAK)[0].as_buffer()
            longest = pc.max(pc.binary_length(lines)).as_py()
            values = pyarrow.csv.read_csv(
                pa.BufferReader(joined),
                pyarrow.csv.ReadOptions(use_threads=False, block_size=max(2**19, 2 * longest), column_names=headings),
                pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=False),
                pyarrow.csv.ConvertOptions(check_utf8=False, column_types=types, include_columns=list(types)),
            )
            columns = {
                name: packed(name, column.combine_chunks()) for name, column in zip(places, values.columns, strict=True)
            }
            yield pa.table({"line": self._section.lines[batch], **columns})

    def cut_singly(self, positions: NDArray[Any]) -> Any:
        """Return the records of the other lines, and report those that have none."""
        rows: dict[int, Sequence[str]] = {}
        comments, unmatched, short = [], [], []
        numbers, report, names = self._section.lines, self._section.report, self._names
        end = 0
        for at, line in zip(positions.tolist(), self._lines.take(positions).to_pylist(), strict=True):
            if at < end:
                continue
            if line.lstrip().startswith("#"):
                comments.append(numbers[at])
                continue
            end = self._end_of_record(at)
            report.read -= end - at - 1
            values = self._split(line if end == at + 1 else " ".join(self._lines[at:end].to_pylist()))
            if len(values) == len(names) - 1 and names[-1] not in PATTERNS and match_patterns(names, values):
                short.append(numbers[at])
                values.append("")
            aligned = self._aligned(values)
            if aligned:
                rows[int(numbers[at])] = aligned
            else:
                unmatched.append(numbers[at])
        cause = "" if self._delimiter == "|" else f", with the delimiter {self._delimiter[:20]!r}"
        report.add(comments, "skipped", NO_RECORD, is_fault=False)
        report.add(unmatched, "skipped", f"its fields cannot be matched to the {len(names)} columns{cause}")
        report.add(short, "changed", f"it has no {names[-1].lower()}, which was taken as empty")
        return part_of_rows(names, rows)

    def _end_of_record(self, at: int) -> int:
        """Return the position after a record's last line. A line that stops in free text goes on in the next."""
        count = self._counts[at]
        missing = len(self._names) - 1 - count
        if missing <= 0 or self._names[count] not in FREE_TEXT:
            return at + 1
        last = int(self._counts_so_far.searchsorted(self._counts_so_far[at] + missing))
        next_whole = self._whole_lines[self._whole_lines.searchsorted(at)]
        return last + 1 if last < min(next_whole, at + MOST_SURPLUS) else at + 1

    def _split(self, record: str) -> list[str]:
        """Return a record's values, without the empty ones after closing delimiters."""
        width, delimiter = len(self._names), self._delimiter
        values = record.split(delimiter)
        # A spreadsheet quotes a value that holds the delimiter. Between bars, a quote is mostly the user's own.
        if (
            len(delimiter) == 1
            and '"' in record
            and (delimiter != "|" or record.startswith('"') or len(values) <= width + self._closers)
        ):
            unquoted = _unquoted(record, delimiter)
            values = unquoted if len(unquoted) >= width - 1 else values
        values = [value.strip() for value in values]
        if len(values) > width + self._closers:
            values = _rejoined(values, delimiter)
        for _ in range(self._closers):
            if len(values) > width and not values[-1]:
                values.pop()
        if not any(values[width:]) and (not self._free_places or match_patterns(self._names, values)):
            del values[width:]
        return values

    def _aligned(self, values: list[str]) -> list[str] | None:
        """Return one value for each field, or None if they cannot be matched beyond doubt.

        Surplus delimiters lie in free text. Each stretch of fields between free texts is taken at the one shift at
        which its values match their patterns.
        """
        names, surplus = self._names, len(values) - len(self._names)
        if not 0 < surplus <= MOST_SURPLUS:
            return None if surplus else values
        aligned = [""] * len(names)
        shift, placed = 0, 0
        for before, after in pairwise([-1, *self._free_places, len(names)]):
            start = before + 1
            stretch = names[start:after]
            is_at_an_end = start == 0 or after == len(names)
            if not is_at_an_end and not any(name in USED or name in PATTERNS for name in stretch):
                continue
            # The first stretch has no surplus before it, and the last has all of it.
            tried = range(surplus if after == len(names) else shift, (surplus if start else 0) + 1)
            shifts = [each for each in tried if match_patterns(stretch, values[start + each : after + each])]
            if len(shifts) != 1:
                return None
            if shifts[0] == shift:
                aligned[placed:start] = values[placed + shift : start + shift]
            elif placed == before:
                aligned[before] = self._delimiter.join(values[before + shift : start + shifts[0]])
            shift, placed = shifts[0], after
            aligned[start:after] = values[start + shift : after + shift]
        return aligned


def _bytes_of(lines: Any) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    """Return the bytes of Arrow's lines without a copy, and the place at which each line starts and the last ends."""
    _, offsets, data = lines.buffers()
    bounds = np.frombuffer(offsets, np.int64)[lines.offset : lines.offset + len(lines) + 1]
    return np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]], bounds - bounds[0]


def _holds_any(lines: Any, marks: str) -> bool:
    """Return whether any line has one of the marks, which is far quicker to tell than which lines have."""
    data = _bytes_of(lines)[0] if len(lines) else np.empty(0, np.uint8)
    pieces = (data[start : start + 2**18].tobytes() for start in range(0, len(data), 2**18))
    return any(mark in piece for piece in pieces for mark in marks.encode())


def _count_in_each(lines: Any, delimiter: str) -> NDArray[np.int64]:
    """Count the delimiters in each line. For a single byte, numpy is several times as fast as Arrow."""
    if len(delimiter.encode()) > 1 or not len(lines):
        return np.array(pc.count_substring(lines, delimiter), dtype=np.int64)
    counts = []
    for first in range(0, len(lines), 2**11):
        data, bounds = _bytes_of(lines[first : first + 2**11])
        counts.append(np.diff(np.flatnonzero(data == ord(delimiter)).searchsorted(bounds)))
    return np.concatenate(counts)


def _unquoted(record: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([record], delimiter=delimiter))
    except (csv.Error, ValueError):
        return []


def _rejoined(values: list[str], delimiter: str) -> list[str]:
    """Join the pieces of sacct's own values that hold the delimiter, such as `cpu=8,mem=4G` or `CANCELLED by 5`."""
    if delimiter not in _LISTS or len(values) > MOST_SURPLUS:
        return values
    joined = [values[0]]
    for value in values[1:]:
        if _goes_on(joined[-1], value):
            joined[-1] += delimiter + value
        else:
            joined.append(value)
    return joined


def _goes_on(left: str, right: str) -> bool:
    if (left, right) in (("CANCELLED", "by"), ("None", "assigned")) or left == "CANCELLED by":
        return True
    if left.rfind("[") > left.rfind("]") and re.match(r"[\d:%-]+(\]|$)", right):
        return True
    # Where AllocTRES stands beside ReqTRES, the second begins with a name that the first already has.
    name = _RESOURCE.match(right)
    return bool(name and _RESOURCE.match(left) and f",{name[0]}" not in f",{left}")
