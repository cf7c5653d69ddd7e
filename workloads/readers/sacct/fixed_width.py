"""Cuts the lines of sacct's default output where the dashes below its header say.

sacct pads by bytes. It cuts a text that is too long and ends it with +, but a long number pushes the rest of the line
to the right.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sim.base.errors import InputError
from workloads.readers.log_table import TEXT, as_arrow, as_mask
from workloads.readers.sacct.delimited import NO_RECORD
from workloads.readers.sacct.fields import MOMENTS, PATTERNS, match_patterns, matches, packed, part_of_rows, places_of
from workloads.readers.sacct.headers import Header
from workloads.tabular.table import Mask, Table

_BYTES_AT_ONCE = 2**23
_DATE_WIDTH = 19
_NUMBER = re.compile(rb"[0-9:.-]+(?= |$)")
_READ_WHEN_CUT = ("JobID", "JobIDRaw", "State", "Timelimit", "Constraints", "Licenses")
"""What is left of these is enough, or else their own reader says so."""


def cut(section: Table, header: Header) -> list[Any]:
    """Return the records as Arrow tables. Lines that keep to the columns are cut together, and others singly."""
    section.skip(matches(as_arrow(section.cells[TEXT]), r"^#"), NO_RECORD, is_fault=False)
    lines = as_arrow(section.cells[TEXT])
    parts = [part_of_rows(header.names, {})]
    batch_size = _BYTES_AT_ONCE // header.spans[-1][1]
    for first in range(0, len(lines), batch_size):
        batch = pc.ascii_rtrim_whitespace(lines[first : first + batch_size])
        numbers = section.lines[first : first + batch_size]
        is_plain, columns = _cut_together(batch, header)
        parts.append(pa.table({"line": numbers[is_plain], **columns}))
        others = zip(numbers[~is_plain].tolist(), batch.filter(~is_plain).to_pylist(), strict=True)
        rows = {number: _values(line, header) for number, line in others}
        unmatched = [number for number, values in rows.items() if not values]
        section.report.add(unmatched, "skipped", "it does not keep to the columns that the dashes mark")
        parts.append(part_of_rows(header.names, {number: values for number, values in rows.items() if values}))
    part = pa.concat_tables(parts).combine_chunks()
    _check_cut_values(section, header, part)
    if "Timelimit" in header.names:
        # A plain number is a TimelimitRaw whose heading was cut short.
        limits = part["Timelimit"].combine_chunks()
        in_minutes = pc.replace_substring_regex(limits.dictionary, r"^ *(\d+) *$", r"\1m")
        part = part.drop_columns("Timelimit")
        part = part.append_column("Timelimit", pa.DictionaryArray.from_arrays(limits.indices, in_minutes))
    return [part]


def _cut_together(lines: Any, header: Header) -> tuple[Mask, dict[str, Any]]:
    """Return which lines are ASCII, have a space after each column and end where one does, and those lines' values."""
    never_empty = [at for at, name in enumerate(header.names) if name in PATTERNS and not PATTERNS[name].fullmatch("")]
    ends = [end for _, end in header.spans]
    is_plain = as_mask(pc.string_is_ascii(lines)) & np.isin(pc.binary_length(lines), ends[never_empty[-1] :])
    padded = pc.ascii_rpad(lines.filter(is_plain), ends[-1])
    grid = np.frombuffer(padded.buffers()[2], np.uint8, len(padded) * ends[-1]).reshape(-1, ends[-1])
    has_gaps = (grid[:, ends[:-1]] == ord(" ")).all(axis=1)
    is_plain[is_plain] = has_gaps
    columns = {}
    for name, at in places_of(header.names).items():
        start, end = header.spans[at]
        # As one item a row, the cells are copied whole and not byte by byte.
        cells = grid[:, start:end].view(f"V{end - start}")[:, 0][has_gaps]
        offsets = np.arange(len(cells) + 1, dtype=np.int64) * (end - start)
        values = pa.LargeStringArray.from_buffers(len(cells), pa.py_buffer(offsets), pa.py_buffer(cells.view(np.uint8)))
        columns[name] = packed(name, values)
    return is_plain, columns


def _values(line: str, header: Header) -> list[str] | None:
    """Return the values of a line with long numbers or letters beyond ASCII, or None if it cannot be cut."""
    # A letter that was cut in two, or is of an old encoding, stood for one to three bytes. An editor pads by letters.
    spellings = [(line.replace("\ufffd", "?" * size), "utf-8") for size in (1, 2, 3)] + [(line, "utf-32-le")]
    for text, encoding in dict.fromkeys(spellings[:1] if line.isascii() else spellings):
        in_bytes = encoding == "utf-8"
        data = text.encode() if in_bytes else text.encode("ascii", "replace")
        spans = _spans(data, header)
        values = [
            (data[start:end].decode(errors="replace") if in_bytes else text[start:end]).strip() for start, end in spans
        ]
        if values and match_patterns(header.names, values):
            return values
    return None


def _spans(line: bytes, header: Header) -> list[tuple[int, int]]:
    """Return where each value stands in the line, or nothing if one runs into the next or the line stops within one."""
    spans, shift = [], 0
    for start, end in header.spans:
        start, end = start + shift, end + shift
        if line[end : end + 1].strip():
            number = _NUMBER.match(line, start)
            if not number or number.end() < end:
                return []
            shift, end = shift + number.end() - end, number.end()
        if start < len(line) < end and line[start : start + 1] == b" ":
            return []
        spans.append((start, end))
    return spans if len(line) <= spans[-1][1] else []


def _check_cut_values(section: Table, header: Header, part: Any) -> None:
    """Refuse dates that have lost their end, and warn of other values that have."""
    lost = []
    for name, at in places_of(header.names).items():
        start, end = header.spans[at]
        values = part[name].combine_chunks()
        if name in MOMENTS and end - start < _DATE_WIDTH and matches(values, r"^\d{4}-.*\S$").any():
            raise InputError(f"{section.source}, {name}: the column is too narrow for its dates; export with -P")
        is_spare = name == "NodeList" and {"NNodes", "AllocNodes"} & set(header.names)
        if name not in (*_READ_WHEN_CUT, *MOMENTS) and not is_spare and matches(values, r"^\S.*\+$").any():
            lost.append(name)
    for name in lost:
        effect = (
            "memory, GPUs or nodes may be missing" if name.endswith(("RES", "Mem", "List")) else "names may not match"
        )
        section.report.warn(
            f"values of {name} were cut short, so {effect}; export with -P, or widen it as in {name}%80"
        )
