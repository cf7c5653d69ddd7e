"""Adds a user's own figures to a result's summary."""

from collections.abc import Mapping
from math import isfinite
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from schedlab.results.result import Result
from sim.base.errors import InputError, suggest


def add_metrics(result: Result, metrics: Mapping[str, Any]) -> None:
    """Work out each figure in turn, so that a function can use those before it."""
    summary = result.summary
    for name, function in metrics.items():
        if function is None and name not in summary:
            raise InputError(f"metrics: the summary has no {name!r}; {suggest(name, summary)}, or give module:function")
        if function is not None and name in summary:
            raise InputError(f"metrics: the summary already has {name!r}; choose another name")
        if function is not None:
            summary[name] = _as_figure(name, function(result))


def _as_figure(name: str, value: Any) -> float | None:
    """The mean of nothing is missing, as it is in the summary's own figures."""
    if value is None or value is pd.NA:
        return None
    if isinstance(value, Integral | np.bool_):
        return int(value)
    if not isinstance(value, Real):
        raise InputError(f"metrics: {name} gave a {type(value).__name__}; return one number, or None")
    return float(value) if isfinite(value) else None
