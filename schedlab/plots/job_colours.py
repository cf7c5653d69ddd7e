"""Colours a Gantt chart's jobs by any column."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, SymLogNorm, to_rgba_array
from numpy.typing import NDArray

from schedlab.plots import style
from schedlab.results.result import Result
from sim.base.errors import InputError, suggest

PALETTE = (
    *(style.CYAN, style.SAND, "#99DDBB", "#EE99AA", "#BBCC33", "#6699CC"),
    *("#EE8866", "#CCAAEE", "#DDEEAA", "#CC9966"),
)
"""All light enough for a job's id to be read on them."""
TIMES = ("wait", "queued", "runtime", "walltime", "estimate", "turnaround")
_LINEAR_BELOW = 10.0


class JobColours(NamedTuple):
    """Holds a colour for each attempt, and what explains them: names with their colours, or else a scale."""

    by_attempt: NDArray[Any]
    named: dict[str, str]
    scale: ScalarMappable | None


def job_colours(run: Result, column: str) -> JobColours:
    """Return the colours by a column of the jobs: a scale for figures, and for names one each for the most common."""
    if not isinstance(column, str) or column not in run.jobs:
        raise InputError(f"color: the jobs have no column {column!r}; {suggest(str(column), run.jobs.columns)}")
    cells, rows = run.jobs[column], pd.Index(run.jobs["job_id"]).get_indexer(pd.Index(run.attempts["job_id"]))
    if column == "job_id":
        return JobColours(to_rgba_array(PALETTE)[rows % len(PALETTE), :3], {}, None)
    if pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells) and cells.notna().any():
        values = cells.to_numpy(float, na_value=np.nan)
        least, most = np.nanmin(values), np.nanmax(values)
        is_wide = least >= 0 and most > 100 * _LINEAR_BELOW
        norm = (
            SymLogNorm(_LINEAR_BELOW, vmin=least, vmax=most) if is_wide else Normalize(least, max(most, least + 1e-9))
        )
        scale = ScalarMappable(norm, colormaps["YlOrRd"].with_extremes(bad=style.PALE))
        return JobColours(scale.to_rgba(values[rows])[:, :3], {}, scale)
    names = cells.astype("string").fillna("(none)")
    named = dict(zip(names.value_counts().index, PALETTE, strict=False))
    codes = pd.Index(list(named)).get_indexer(pd.Index(names))
    colours = to_rgba_array([*named.values(), style.PALE])[codes[rows], :3]
    return JobColours(colours, named | ({"(others)": style.PALE} if (codes < 0).any() else {}), None)
