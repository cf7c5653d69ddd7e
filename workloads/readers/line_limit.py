"""Refuses a file with too many rows before it is split into lines."""

from sim.base.errors import InputError
from workloads.tabular.table import MAX_ROWS

_SPARE_LINES = 100_000
"""Headers, comments and empty lines are no rows."""


def count_lines(text: str, source: str) -> int:
    """Return the number of lines, without the last few if they are empty, and refuse far more than a table may have."""
    ending = text[-1000:]
    lines = text.count("\n") + 1 - (len(ending) - len(ending.rstrip("\n")))
    if lines > MAX_ROWS + _SPARE_LINES:
        raise InputError(f"{source}: over the limit of {MAX_ROWS:,} rows; split it")
    return lines
