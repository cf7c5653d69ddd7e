"""Tables as CSV that a spreadsheet will not run."""

from typing import Any

import pandas as pd

from sim.agenda import show

_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def to_csv(table: pd.DataFrame) -> str:
    """Text that starts like a formula gets a leading apostrophe."""
    safe = table.copy()
    for column in table.columns:
        if not pd.api.types.is_numeric_dtype(table[column]):
            safe[column] = table[column].astype("string").str.replace(_FORMULA, r"'\1", regex=True)
    safe.columns = table.columns.str.replace(_FORMULA, r"'\1", regex=True)
    return safe.to_csv(index=False, lineterminator="\n", float_format=_in_full)


def _in_full(number: Any) -> str:
    return show(number) if number.is_integer() else repr(float(number))
