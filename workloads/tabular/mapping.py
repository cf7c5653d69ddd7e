"""Gives a table our column names, and works out the columns that a mapping defines by a unit or a formula."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from workloads.tabular.formula import Formula
from workloads.tabular.headings import Headings, Schema, check_renames, normalized, split_unit
from workloads.tabular.report import ReportBuilder
from workloads.tabular.stray_rows import skip_stray_rows
from workloads.tabular.table import Table


def table_from_frame(
    frame: pd.DataFrame,
    schema: Schema,
    renames: Mapping[str, str] | None = None,
    source: str | None = None,
    *,
    is_checked: bool = False,
) -> Table:
    """Return a table of the DataFrame's rows. With `is_checked`, no row is taken for a total or a comment."""
    if frame.index.name is not None and frame.index.name not in frame:
        frame = frame.reset_index()
    source = source or f"the {schema.what}"
    table = Table(frame, np.arange(1, len(frame) + 1), source, ReportBuilder(len(frame)), "row")
    rename(table, [str(name) for name in frame.columns], schema, renames, source)
    _decode_bytes(table)
    if not is_checked:
        skip_stray_rows(table, schema, frame.index)
    return table


def _decode_bytes(table: Table) -> None:
    """Some programs store text in Parquet as plain bytes."""
    for column in table.cells.columns:
        cells = table.cells[column]
        if cells.dtype == object and pd.api.types.infer_dtype(cells) == "bytes":
            table.cells[column] = pd.array(table.each(column, _as_text, object), dtype="string")


def _as_text(cell: bytes) -> str:
    try:
        return cell.decode()
    except UnicodeDecodeError:
        raise ValueError(f"{cell[:40]!r} is not UTF-8 text; correct it, or remove the column") from None


def rename(table: Table, headings: list[str], schema: Schema, mapping: Mapping[str, str] | None, where: str) -> None:
    """Give the table's columns, whose `headings` are in order, our names, and add those that `mapping` defines."""
    mapping = mapping or {}
    check_renames(schema, mapping)
    table.cells = table.cells.set_axis(range(len(headings)), axis="columns")
    positions: dict[str, int] = {}
    for at, heading in enumerate(headings):
        positions.setdefault(normalized(heading), at)
    headings = list(headings)
    renames: dict[str, str] = {}
    units: dict[str, str] = {}
    for ours, theirs in mapping.items():
        is_heading = theirs.strip().lower() in (heading.strip().lower() for heading in headings)
        bare, unit = split_unit(theirs.strip())
        if unit and not is_heading and normalized(theirs) not in positions:
            theirs, units[ours] = bare, unit
        if not is_heading and _is_formula(theirs, headings):
            cells = Formula(table, headings, positions, f"{where}, {ours}").evaluate(theirs)
        elif normalized(theirs) in map(normalized, renames.values()):
            # Another of our columns has taken this one, so it is copied.
            cells = table.cells.get(positions.get(normalized(theirs)))
        else:
            renames[ours] = theirs
            continue
        table.cells[len(headings)] = cells
        renames[ours] = f"mapped {ours}"
        headings.append(renames[ours])
    names, units_in_headings = Headings(schema, renames).resolve(headings, where)
    table.cells = table.cells.set_axis(names, axis="columns")
    table.units = units_in_headings | units
    table.mapped = set(renames)


def _is_formula(text: str, headings: list[str]) -> bool:
    """Return whether the text is a number or has an operator. `run-time` is no formula if it spells a heading."""
    if re.search(r"[+*/]", text):
        return True
    has_minus_or_is_number = re.search(r"-|^[\d.\s]+$", text) is not None
    return has_minus_or_is_number and normalized(text) not in map(normalized, headings)
