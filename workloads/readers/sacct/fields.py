"""Names the fields of sacct, and says what their values look like.

Each form of output is first cut into a `Table` of records, which has a column of text for each field of `USED` that
the file has. A cell is missing, and not empty, if its part of the file lacks the field.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workloads.readers.log_table import as_arrow, as_column, as_mask
from workloads.tabular.table import Mask, Table

COMMAND = (
    "TZ=UTC sacct -a -X -D -P --noconvert -S START -E END -o JobID,Cluster,User,Group,Account,Partition,QOS,"
    "Reservation,Submit,Eligible,Start,End,Elapsed,Suspended,Timelimit,NCPUS,NNodes,NodeList,AllocTRES,ReqTRES,State"
)
USED = (
    *("JobID", "JobIDRaw", "Cluster", "User", "UID", "Group", "GID", "Account", "Partition", "QOS", "Reservation"),
    *("Submit", "Eligible", "Start", "End", "Elapsed", "ElapsedRaw", "Suspended", "Timelimit", "TimelimitRaw"),
    *("NCPUS", "AllocCPUS", "NNodes", "AllocNodes", "ReqNodes", "NodeList", "AllocTRES", "ReqTRES", "AllocGRES"),
    *("ReqGRES", "ReqMem", "State", "Constraints", "Licenses", "ConsumedEnergyRaw", "ConsumedEnergy"),
)
MOMENTS = ("Submit", "Eligible", "Start", "End")
FREE_TEXT = (
    *("JobName", "Constraints", "SubmitLine", "WorkDir", "Comment", "AdminComment", "SystemComment", "Extra"),
    *("StdIn", "StdOut", "StdErr", "Container", "WCKey"),
)
"""Users write these, so they can hold a delimiter or a line break."""

DATE = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d"
JOB_ID = r"\d+(?:\+\d*)?(?:_\d*\+?|_\[[^\]]*\]?)?(?:\.[\w+-]*)?"
"""It allows for an id that was cut short, and so ends in +."""

PATTERNS = {
    name: re.compile(pattern)
    for names, pattern in (
        (("JobID", "JobIDRaw"), JOB_ID),
        (MOMENTS, r"\d{4}-\d\d-\d\dT[\d:+-]+|\d{9,10}|Unknown|None"),
        (("Elapsed", "Suspended", "CPUTime", "TotalCPU", "UserCPU"), r"[\d-]+:[\d:.]*\+?|INVALID"),
        (("NCPUS", "AllocCPUS", "NNodes", "AllocNodes", "ElapsedRaw"), r"[\d.]+[KM]?"),
        (("State",), r"[A-Z_]+( by?)?( \d+)? ?\+?"),
        (("ExitCode",), r"\d+:\d+"),
        (("Timelimit",), r"([\d-]+:[\d:]*\+?|UNLIMITED|Partition_[Ll]imit|INVALID|[A-Za-z_]+\+)?"),
        (("AllocTRES", "ReqTRES"), r"([^=\s]+=\S*|\S*\+)?"),
    )
    for name in names
}
KNOWN = {name.lower(): name for name in (*USED, *FREE_TEXT, *PATTERNS, "ReqCPUS")}
"""Each field's own spelling, by its name in lower case."""

_NEEDED = {
    "JobID": [{"JobID"}, {"JobIDRaw"}],
    "Submit": [{"Submit"}],
    "Elapsed (or Start and End)": [{"Elapsed"}, {"ElapsedRaw"}, {"Start", "End"}],
    "NCPUS": [{"NCPUS"}, {"AllocCPUS"}, {"AllocTRES"}],
}


def missing_from(names: Collection[str]) -> list[str]:
    """Return what a replay needs, and these fields do not give."""
    return [name for name, choices in _NEEDED.items() if not any(choice <= set(names) for choice in choices)]


def match_patterns(names: Sequence[str], values: Sequence[str]) -> bool:
    """Return whether each value looks like one of its field, as far as `PATTERNS` tells."""
    pairs = zip(names, values, strict=False)
    return all(PATTERNS[name].fullmatch(value) for name, value in pairs if name in PATTERNS)


def texts(records: Table, name: str) -> Any:
    """Return a field as an Arrow array, all of which is missing if the records lack the field."""
    if name not in records:
        return pa.DictionaryArray.from_arrays(pa.nulls(len(records), pa.int8()), pa.array([], pa.large_string()))
    cells = records.cells[name]
    if not isinstance(cells.dtype, pd.CategoricalDtype):
        return as_arrow(cells)
    codes = cells.cat.codes.to_numpy()
    return pa.DictionaryArray.from_arrays(codes, as_arrow(pd.Series(cells.cat.categories)), mask=codes < 0, safe=False)


def first_filled(records: Table, *names: str) -> Any:
    """Return, for each record, the first of these fields that is not empty."""
    choices = []
    for name in [name for name in names if name in records] or names[:1]:
        values = texts(records, name)
        is_empty = is_one_of(values, "")
        choices.append(values.take(pa.array(np.arange(len(values)), mask=is_empty)) if is_empty.any() else values)
    return choices[0] if len(choices) == 1 else pc.coalesce(*(each.cast(pa.large_string()) for each in choices))


def matches(values: Any, pattern: str) -> Mask:
    """Return which of Arrow's texts hold the pattern."""
    return _test(values, lambda plain: pc.match_substring_regex(plain, pattern))


def is_one_of(values: Any, *words: str) -> Mask:
    """Return which of Arrow's texts are among the words."""
    return _test(values, lambda plain: reduce(pc.or_, (pc.equal(plain, word) for word in words)))


def _test(values: Any, test: Callable[[Any], Any]) -> Mask:
    if not isinstance(values, pa.DictionaryArray):
        return as_mask(test(values))
    answers = as_mask(test(values.dictionary))
    return as_mask(pa.array(answers).take(values.indices)) if answers.any() else np.zeros(len(values), bool)


def packed(name: str, values: Any) -> Any:
    """Return a field's texts as records hold them. Most fields repeat a few values, so each is stored and read once."""
    if isinstance(values, list):
        values = pa.array(values, pa.large_string())
    return values if name in ("JobID", "JobIDRaw", *MOMENTS) else values.dictionary_encode()


def as_cells(values: Any) -> "pd.Series[Any]":
    """Return the pieces of a field as a column of the records, without the spaces around its values."""
    whole = values.combine_chunks()
    if not isinstance(whole, pa.DictionaryArray):
        has_spaces = (np.frombuffer(whole.buffers()[2] or b"", np.int8) <= ord(" ")).any()
        return as_column(pc.utf8_trim_whitespace(whole) if has_spaces else whole)
    trimmed = pc.utf8_trim_whitespace(whole.dictionary).dictionary_encode()
    codes = trimmed.indices.take(whole.indices).fill_null(-1).to_numpy()
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(as_column(trimmed.dictionary)), validate=False))


def places_of(names: Sequence[str]) -> dict[str, int]:
    """Return the position of each field that is used. Of two with one name, that is the last."""
    return {name: at for at, name in enumerate(names) if name in USED}


def part_of_rows(names: Sequence[str], rows: Mapping[int, Sequence[str]]) -> Any:
    """Return an Arrow table of `line` and the used fields, from the values of each line."""
    columns = {name: packed(name, [values[at] for values in rows.values()]) for name, at in places_of(names).items()}
    return pa.table({"line": pa.array(list(rows), pa.int64()), **columns})
