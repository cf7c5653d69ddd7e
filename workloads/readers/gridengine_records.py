"""Cuts the lines of Grid Engine's accounting file into columns, whether they have colons or are JSON."""

import json
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workloads.readers.input_file import InputFile
from workloads.readers.log_table import TEXT, as_arrow, as_column, as_mask, table_of_lines
from workloads.tabular.table import Table

POSITIONS = {
    "qname": 0,
    "group": 2,
    "owner": 3,
    "job_number": 5,
    "account": 6,
    "submission_time": 8,
    "start_time": 9,
    "end_time": 10,
    "failed": 11,
    "exit_status": 12,
    "project": 31,
    "slots": 34,
    "task_number": 35,
    "category": 39,
    "pe_taskid": 41,
}
"""The fields that are read, by their keys in JSON, with their positions between colons."""

_NUMBER = r"[-+]?[0-9][-+.,0-9e]*"
_BEFORE_NAME = "(?:[^:]*:){4}"
_NAME_TO_CATEGORY = (
    rf":[0-9]+:[^:]*:{_NUMBER}(?::[0-9]+){{3}}:[0-9]{{1,3}}:-?[0-9]+"  # Job number to exit status
    r"(?::[^:]*){21}:[0-9]+:(?:-?[0-9]+|undefined)(?::[^:]*){3}:"  # Usage, project, slots and task number
)
# A part's id has a letter, so the rest of a time such as h_rt=1:00:00 cannot pass for these three fields.
_AFTER_CATEGORY = rf":{_NUMBER}:(?:[\w.-]*[A-Za-z][\w.-]*)?:{_NUMBER}(?::|\s*$)"
_PLAIN = rf"^{_BEFORE_NAME}[^:]*{_NAME_TO_CATEGORY}[^:]*(?:{_AFTER_CATEGORY}|:[0-9]+\.[0-9]+:[^:]*:{_NUMBER})"
_WITH_COLONS = (
    f"^(?P<head>{_BEFORE_NAME}).*?(?P<middle>{_NAME_TO_CATEGORY})(?P<category>.*?)(?P<tail>{_AFTER_CATEGORY})"
)

HIDDEN_COLON = "\0"
"""It stands for a colon inside the category."""

_ROWS_AT_ONCE = 5_000


def has_record(text: str) -> bool:
    """Return whether any line of the text opens like a record of either form."""
    lines = pa.array(text.split("\n"), pa.large_string())
    with_colons = pc.match_substring_regex(lines, f"^{_BEFORE_NAME}.*{_NAME_TO_CATEGORY}")
    in_json = pc.and_(
        pc.match_substring_regex(lines, r'^\s*\{.*"job_number" *:'), pc.match_substring(lines, '"submission_time"')
    )
    return bool(pc.any(pc.or_(with_colons, in_json)).as_py())


def records(file: InputFile) -> Table:
    """Return the text of each field in `POSITIONS`, and report the lines that are no records."""
    table = table_of_lines(file)
    lines = as_arrow(table.cells[TEXT])
    is_comment = as_mask(pc.match_substring_regex(lines, r"^\s*#"))
    is_json = as_mask(pc.match_substring_regex(lines, r"^\s*\{"))
    table.report.add(table.lines[is_comment], "skipped", "a comment", is_fault=False)
    batches = []
    for cut, rows in ((_cut_at_colons, np.flatnonzero(~is_json & ~is_comment)), (_cut_json, np.flatnonzero(is_json))):
        for piece in np.array_split(rows, len(rows) // _ROWS_AT_ONCE + 1):
            columns = pa.table(cut(lines.take(piece)), names=list(POSITIONS))
            batches.append(columns.append_column("line", pa.array(table.lines[piece])))
    columns = pa.concat_tables(batches)
    table.cells = pd.DataFrame({name: as_column(columns[name]) for name in POSITIONS})
    table.lines = columns["line"].to_numpy()
    table.skip(as_mask(table.cells["job_number"].isna()), "not a whole accounting record")
    return table


def _cut_at_colons(lines: Any) -> list[Any]:
    """Return a column for each field, in which a line that is no record has nulls."""
    is_odd = pc.invert(pc.match_substring_regex(lines, _PLAIN))
    if pc.any(is_odd).as_py():
        lines = pc.replace_with_mask(lines, is_odd, _without_stray_colons(lines.filter(is_odd)))
    fields = pc.split_pattern(lines, ":", max_splits=max(POSITIONS.values()) + 1)
    firsts = pc.if_else(pc.is_valid(lines), fields.offsets[:-1], None)
    return [fields.values.take(pc.add(firsts, position)) for position in POSITIONS.values()]


def _without_stray_colons(lines: Any) -> Any:
    """Return the lines with no job name and no colon in the category, both found by the shapes of the other fields."""
    head, middle, category, tail = pc.extract_regex(lines, _WITH_COLONS).flatten()
    category = pc.replace_substring(category, ":", HIDDEN_COLON)
    return pc.binary_join_element_wise(head, middle, category, tail, pa.scalar("", lines.type))


def _cut_json(lines: Any) -> list[Any]:
    rows = [_json_fields(line) for line in lines.to_pylist()]
    return [
        pa.array([row[position] for row in rows], pa.binary()).cast(lines.type) for position in range(len(POSITIONS))
    ]


def _json_fields(line: str) -> list[bytes | None]:
    """Return the text of each field. A line that is no record has none."""
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = {}
    # The reporting file gives each record a type, and also has records of jobs that are still running.
    if "type" in record:
        record = {}
    # The manual spells this key in one way, and the program in another.
    record.setdefault("pe_taskid", record.get("pe_task_id"))
    return [None if value is None else str(value).encode(errors="replace") for value in map(record.get, POSITIONS)]
