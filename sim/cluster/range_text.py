"""Allocations as the results give them: text such as "0-3 7"."""

import struct
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sim.cluster.layout import Layout
from sim.kernel.ranges import Bounds


def places(layout: Layout, allocations: list[Bounds]) -> tuple[Any, Any]:
    """Return two Arrow arrays of text: the nodes of each allocation, and its cores."""
    flat: list[int] = []
    for allocation in allocations:
        flat += allocation
    bounds = np.frombuffer(struct.Struct(f"{len(flat)}q").pack(*flat), np.int64)
    owners = np.repeat(np.arange(len(allocations)), np.fromiter(map(len, allocations), np.int64) // 2)
    low, high = bounds[::2], bounds[1::2] - 1
    cores = _range_texts(owners, low, high)
    if layout.one_core_nodes:
        return cores, cores
    low, high = np.searchsorted(layout.offset_array, [low, high], side="right") - 1
    return _range_texts(owners, low, high), cores


def _range_texts(owners: NDArray[Any], low: NDArray[Any], high: NDArray[Any]) -> Any:
    """One per owner, from sorted inclusive ranges that may touch."""
    if not len(owners):
        return pa.array([], pa.large_string())
    breaks = (owners[1:] != owners[:-1]) | (low[1:] > high[:-1] + 1)
    if not breaks.all():
        opens, closes = np.append(True, breaks), np.append(breaks, True)
        owners, low, high = owners[opens], low[opens], high[closes]
    # The minus sign of a range's negated end is its dash, so the texts of the ranges lie ready one after another.
    is_long = low != high
    firsts = np.append(0, np.cumsum(1 + is_long))
    numbers = np.empty(firsts[-1], np.int64)
    numbers[firsts[1:] - 1] = -high
    numbers[firsts[:-1]] = low
    _, starts, letters = pa.array(numbers).cast(pa.large_string()).buffers()
    parts = pa.LargeStringArray.from_buffers(len(low), pa.py_buffer(np.frombuffer(starts, np.int64)[firsts]), letters)
    offsets = np.searchsorted(owners, np.arange(owners[-1] + 2)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(offsets, parts), pa.scalar(" ", pa.large_string()))


def members(text: str) -> list[int]:
    """Return the numbers in text such as "0-3 7"."""
    spans = (part.partition("-") for part in text.split())
    return [number for low, _, high in spans for number in range(int(low), int(high or low) + 1)]


def spans_in(texts: list[str]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Return, for each range in texts such as "0-3 7", the position of its text and its half-open ends."""
    parts = pc.split_pattern(pa.array(texts, pa.large_string()), " ")
    ends = pc.split_pattern(parts.flatten(), "-")
    numbers, offsets = ends.flatten().cast(pa.int64()).to_numpy(), ends.offsets.to_numpy()
    return pc.list_parent_indices(parts).to_numpy(), numbers[offsets[:-1]], numbers[offsets[1:] - 1] + 1
