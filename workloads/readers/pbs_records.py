"""Cuts the lines of a PBS accounting log into a column for each key."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workloads.readers.input_file import InputFile
from workloads.readers.log_table import TEXT, as_arrow, as_column, as_mask, table_of_lines
from workloads.tabular.table import Table

STAMP = r"[ \t]*\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d(?:\.\d+)?;"

_QUOTED = re.compile(r"""(?<!\S)[\w.]+=(?:"[^"]*"|'[^']*')""")
_HIDDEN_SPACE = "\0"
_ROWS_AT_ONCE = 5_000


def ended_attempts(file: InputFile, keys: Sequence[str]) -> Table:
    """Return the E and R records, with the text of `kind`, `job_id` and each of `keys`. Other lines are reported."""
    table = table_of_lines(file)
    lines = as_arrow(table.cells[TEXT])
    is_end = as_mask(pc.match_substring_regex(lines, rf"^{STAMP}[ER];[^;]*;"))
    is_record = is_end if is_end.all() else as_mask(pc.match_substring_regex(lines, rf"^{STAMP}\w;[^;]*;"))
    table.report.add(table.lines[~is_record], "skipped", "not an accounting record")
    other = "a record of something other than a job's end"
    table.report.add(table.lines[is_record & ~is_end], "skipped", other, is_fault=False)
    ends = np.flatnonzero(is_end)
    pieces = np.array_split(ends, len(ends) // _ROWS_AT_ONCE + 1)
    columns = pa.concat_tables(_columns(lines.take(piece), keys) for piece in pieces)
    table.cells = pd.DataFrame({name: as_column(columns[name]) for name in columns.column_names}, copy=False)
    table.lines = table.lines[ends]
    return table


def _columns(lines: Any, keys: Sequence[str]) -> Any:
    parts = pc.split_pattern(lines, ";", max_splits=3)
    kinds, names, messages = (pc.list_element(parts, position) for position in (1, 2, 3))
    return pa.table({"kind": kinds, "job_id": pc.utf8_trim_whitespace(names), **_values(messages, keys)})


def _values(messages: Any, keys: Sequence[str]) -> dict[str, Any]:
    """Return the value of each key in each message. Most pairs come again and again, so each is cut only once."""
    words = pc.split_pattern(_hide_quoted_spaces(messages), " ")
    encoded = pc.dictionary_encode(pc.list_flatten(words))
    pairs = pc.split_pattern(encoded.dictionary, "=", max_splits=1)
    key_of_pair = pc.index_in(pc.list_element(pairs, 0), pa.array(keys)).fill_null(-1).to_numpy()
    key_of_pair = np.where(pc.list_value_length(pairs).to_numpy() == 2, key_of_pair, -1)
    values = pairs.values.take(pairs.offsets.to_numpy()[1:] - 1)
    values = pc.replace_substring(pc.ascii_trim(values, "\"'\t"), _HIDDEN_SPACE, " ")
    # The extra row takes the pairs of all other keys. Of a repeated key, the last is kept.
    found = np.full((len(keys) + 1, len(messages)), -1, np.int32)
    pair_of_word = encoded.indices.to_numpy()
    found[key_of_pair[pair_of_word], pc.list_parent_indices(words).to_numpy()] = pair_of_word
    return {key: values.take(pa.array(row, mask=row < 0)) for key, row in zip(keys, found, strict=False)}


def _hide_quoted_spaces(messages: Any) -> Any:
    """Return the messages with no space inside a quoted value, so that spaces separate only pairs."""
    has_some = pc.match_substring_regex(messages, """="[^"]* |='[^']* """)
    hidden = [
        _QUOTED.sub(lambda pair: pair[0].replace(" ", _HIDDEN_SPACE), message)
        for message in messages.filter(has_some).to_pylist()
    ]
    return pc.replace_with_mask(messages, has_some, pa.array(hidden, messages.type)) if hidden else messages
