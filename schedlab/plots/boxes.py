"""Turns a run into the rectangles of time and cores that the Gantt chart draws."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from schedlab.plots.subjects import first_submit
from schedlab.results.result import Result
from sim.cluster.range_text import spans_in

RAN, TIMED_OUT, KILLED, STALE, HELD = "ran", "timed out", "killed", "dead job, unnoticed", "held"
DRAINED, UNNOTICED, DOWN = "drained or cut off", "dead node, unnoticed", "down"

_KINDS = {"timeout": TIMED_OUT, "failed": KILLED, "cancelled": KILLED, "preempted": KILLED}


def boxes(result: Result, start: float, end: float) -> dict[str, pd.DataFrame]:
    """Return a table of rectangles for each kind, cut to the window.

    Each has `left`, `right`, `low` and `high`, and the `row` of the result's table that it comes from.
    """
    attempts, holds, outages = result.attempts, result.holds, result.outages
    first = first_submit(result)

    def cut(table: pd.DataFrame, since: "pd.Series[float]", until: "pd.Series[float]") -> pd.DataFrame:
        spans = pd.DataFrame({"left": since, "right": until}, table.index, dtype=float).sub(first).clip(start, end)
        spans = spans[spans["left"] < spans["right"]]
        owners, low, high = spans_in(table["core_ids"][spans.index].tolist())
        return spans.take(owners).assign(low=low, high=high).reset_index(names="row")

    found = {}
    kinds = attempts["outcome"].map(_KINDS).fillna(RAN).mask(attempts["died"].notna(), KILLED)
    for kind in (RAN, TIMED_OUT, KILLED):
        chosen = attempts[kinds == kind]
        found[kind] = cut(chosen, chosen["start"], chosen["died"].fillna(chosen["end"]))
    found[STALE] = cut(attempts, attempts["died"], attempts["end"])
    found[HELD] = cut(holds, holds["start"], holds["end"])

    offsets = np.array(result.cluster._offsets)
    nodes = pd.Index([node.name for node in result.cluster.nodes]).get_indexer(pd.Index(outages["node"]))
    outages = outages.assign(core_ids=[f"{offsets[node]}-{offsets[node + 1] - 1}" for node in nodes])
    up = outages["up"].fillna(first + end)
    known = outages["noticed"].fillna(up).clip(outages["down"], up).where(outages["kind"] == "failure", outages["down"])
    is_dead = outages["kind"].isin(["failure", "maintenance"])
    found[DRAINED] = cut(outages, outages["down"].mask(is_dead), up)
    found[UNNOTICED] = cut(outages, outages["down"], known)
    found[DOWN] = cut(outages, known.where(is_dead), up)
    return {kind: table for kind, table in found.items() if len(table)}


def coverage(
    table: pd.DataFrame, shape: tuple[int, int], start: float, end: float, cores: int, weights: Any = 1.0
) -> NDArray[Any]:
    """Return the exact share of each pixel that the boxes cover, each times its weight, from their summed corners."""
    height, width = shape
    corners = np.zeros((height + 2) * (width + 2))
    for side, across_sign in (("left", 1), ("right", -1)):
        across, x = np.modf((table[side].to_numpy() - start) / (end - start) * width)
        for edge, sign in (("low", across_sign), ("high", -across_sign)):
            up, y = np.modf(table[edge].to_numpy() / cores * height)
            at = (y * (width + 2) + x).astype(np.int64)
            for step, weight in (
                (0, (1 - up) * (1 - across)),
                (1, (1 - up) * across),
                (width + 2, up * (1 - across)),
                (width + 3, up * across),
            ):
                corners += sign * np.bincount(at + step, weight * weights, len(corners))
    return corners.reshape(height + 2, -1).cumsum(axis=0).cumsum(axis=1)[:height, :width].clip(0, 1)
