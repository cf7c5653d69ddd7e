"""Reads the energy that Slurm has measured for each job."""

import re
from math import nan

import numpy as np

from workloads.tabular.table import Floats, Table

_JOULES = re.compile(r"([0-9]{1,20}(?:\.[0-9]{1,9})?)([KMGTP]?)", re.IGNORECASE)
_NO_VALUE = 2.0**63
"""Slurm writes a number near 2^64 for a reading that has failed."""


def _joules(text: str) -> float:
    """A job that was not measured has 0. For energy, Slurm's letters are powers of 1,000."""
    if not text.strip():
        return nan
    found = _JOULES.fullmatch(text.strip())
    if not found:
        raise ValueError(f"{text[:80]!r} is not an energy in joules; export the field ConsumedEnergyRaw")
    joules = float(found[1]) * 1000.0 ** " KMGTP".index(found[2].upper() or " ")
    return joules if 0 < joules < _NO_VALUE else nan


def energy_of(records: Table, runtime: Floats) -> dict[str, Floats]:
    """Return `recorded_energy`, and the job's mean `power`, if the records have the field."""
    if "ConsumedEnergyRaw" not in records and "ConsumedEnergy" not in records:
        return {}
    exact, rounded = records.each("ConsumedEnergyRaw", _joules), records.each("ConsumedEnergy", _joules)
    joules = np.where(np.isnan(exact), rounded, exact)
    return {"power": joules / np.where(runtime > 0, runtime, np.nan), "recorded_energy": joules}
