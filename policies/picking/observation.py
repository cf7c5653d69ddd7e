# cython: infer_types=True, boundscheck=False, wraparound=False
"""What an agent sees of the waiting jobs. Nothing is scaled by the trace, so a model can move to another."""

from math import log1p
from typing import Any

import numpy as np

from sim.api.view import View
from sim.model.job import Job

COLUMNS = 7
_LONGEST = log1p(30 * 86_400)


def _scaled(seconds: float) -> float:
    return min(log1p(seconds) / _LONGEST, 1.0)


def observe(view: View, waiting: list[Job], slots: int) -> Any:
    """Return a row for each slot: filled, wait, estimate, time to its room, its cores, fits now, and the free cores."""
    observation = np.zeros((slots, COLUMNS), np.float32)
    cells = observation
    now, total, free = view.now, view.cluster.cores, view.free_cores
    until_room: dict[int, float] = {}
    for slot in range(min(len(waiting), slots)):
        job = waiting[slot]
        cores = job.cores
        cells[slot, 0] = 1.0
        cells[slot, 1] = _scaled(now - job.submit)
        cells[slot, 2] = _scaled(job.estimate)
        if cores <= free:
            cells[slot, 5] = 1.0 if view.fits(job) else 0.0
        else:
            if cores not in until_room:
                room = view.earliest_room(cores)
                until_room[cores] = 1.0 if room is None else _scaled(room[0] - now)
            cells[slot, 3] = until_room[cores]
        cells[slot, 4] = min(cores / total, 1.0)
        cells[slot, 6] = free / total
    return observation
