"""Packs the schedules and the scripts of a report that can be explored."""

import gzip
import json
from base64 import b64encode
from collections.abc import Mapping
from hashlib import sha256
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from schedlab.plots import boxes
from schedlab.plots.job_colours import PALETTE
from schedlab.plots.schedule import ATTEMPTS, COLOURS
from schedlab.plots.subjects import first_submit, window_bounds
from schedlab.results.result import Result

_WAIT_COLOURS = 12
"""Two for each tenfold wait."""


class Explorer(NamedTuple):
    """Holds what the page needs to be explored."""

    scripts: list[str]
    schedules: str
    """JSON, packed with gzip and written in base64. It is empty for a sweep."""
    kinds: dict[str, str]
    """The colours of the kinds of box that occur."""

    @property
    def allowed(self) -> str:
        """The scripts as a content security policy names them, so that no other can run."""
        return " ".join(f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" for script in self.scripts)


def explorer_of(runs: Mapping[str, Result]) -> Explorer:
    """Return the scripts and data for these runs. Without any, only the tables can be sorted."""
    own = (files(__name__.rpartition(".")[0]) / "explorer.js").read_text(encoding="utf-8")
    if not runs:
        return Explorer([own], "", {})
    from bokeh.resources import Resources

    library = Resources(
        mode="inline", components=["bokeh", "bokeh-gl", "bokeh-widgets", "bokeh-tables", "bokeh-api"], log_level="warn"
    )
    data = _data(runs)
    packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 6, mtime=0)
    used = {kind for run in data["runs"] for kind in run["kind"]}
    kinds = {kind: colour for at, (kind, colour) in enumerate(COLOURS.items()) if at in used}
    return Explorer([*library.js_raw, own], b64encode(packed).decode(), kinds)


def _data(runs: Mapping[str, Result]) -> dict[str, Any]:
    """Times are whole milliseconds, and rising numbers are given as steps, since both pack well."""
    end = window_bounds(None, runs.values())[1]
    workloads: list[dict[str, Any]] = []
    texts: dict[str, int] = {}
    packed = []
    for label, run in runs.items():
        jobs = _jobs(run)
        if jobs not in workloads:
            workloads.append(jobs)
        about = {"label": label, "cores": run.cluster.cores, "workload": workloads.index(jobs)}
        packed.append(about | _boxes(run, end) | _stories(run, texts))
    return {
        "end": end,
        "runs": packed,
        "workloads": workloads,
        "texts": list(texts),
        "kinds": [{"colour": colour, "is_attempt": kind in ATTEMPTS} for kind, colour in COLOURS.items()],
        "palette": PALETTE,
        "scale": [to_hex(colour) for colour in colormaps["YlOrRd"](np.linspace(0, 1, _WAIT_COLOURS))],
    }


def _milliseconds(seconds: Any) -> Any:
    return (np.asarray(seconds, float) * 1000).round().astype(np.int64)


def _steps(numbers: Any) -> Any:
    return np.diff(numbers, prepend=0).tolist()


def _jobs(run: Result) -> dict[str, Any]:
    jobs = run.jobs
    user, users = pd.factorize(
        jobs["user"].astype("string").fillna("") if "user" in jobs else np.full(len(jobs), "", object)
    )
    return {
        "id": jobs["job_id"].astype(str).tolist(),
        "submit": _steps(_milliseconds(jobs["submit"] - first_submit(run))),
        "cores": jobs["cores"].fillna(0).astype(np.int64).tolist(),
        "user": user.tolist(),
        "users": users.tolist(),
    }


def _boxes(run: Result, end: float) -> dict[str, Any]:
    """The boxes in order of their starts, each with the position of its job, or -1."""
    ids, parts = pd.Index(run.jobs["job_id"]), []
    for kind, table in boxes.boxes(run, 0, end).items():
        owners = run.holds if kind == boxes.HELD else run.attempts if kind in (*ATTEMPTS, boxes.STALE) else None
        jobs = -1 if owners is None else ids.get_indexer(pd.Index(owners["job_id"]))[table["row"]]
        parts.append(table.assign(kind=list(COLOURS).index(kind), job=jobs))
    columns = ["left", "right", "low", "high", "kind", "job"]
    table = (pd.concat(parts)[columns] if parts else pd.DataFrame(columns=columns, dtype=int)).sort_values(
        ["left", "job"]
    )
    left, right = _milliseconds(table["left"]), _milliseconds(table["right"])
    return {
        "left": _steps(left),
        "length": (right - left).tolist(),
        "low": table["low"].tolist(),
        "height": (table["high"] - table["low"]).tolist(),
        "kind": table["kind"].tolist(),
        "job": _steps(table["job"]),
    }


def _stories(run: Result, texts: dict[str, int]) -> dict[str, Any]:
    """For each job, how long it waited for which reasons, and how it ended."""

    def numbered(names: "pd.Series[Any]", messages: "pd.Series[Any]") -> list[int]:
        words = messages.astype("string").fillna("")
        codes, distinct = pd.factorize(names.astype("string") + (" (" + words + ")").where(words != "", ""))
        return list(map([texts.setdefault(text, len(texts)) for text in distinct].__getitem__, codes.tolist()))

    jobs = run.jobs
    waits = run.waits.assign(job=pd.Index(jobs["job_id"]).get_indexer(pd.Index(run.waits["job_id"]))).sort_values("job")
    return {
        "queued": _milliseconds(jobs["queued"]).tolist(),
        "end": numbered(jobs["state"], jobs["message"]),
        "reason_count": np.bincount(waits["job"], minlength=len(jobs)).tolist(),
        "reason": numbered(waits["reason"], waits["message"]),
        "seconds": _milliseconds(waits["seconds"]).tolist(),
    }
