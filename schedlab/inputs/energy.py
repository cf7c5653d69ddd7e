"""Reads what a run with `power` needs: the nodes' watts, the jobs' own, and the grid's series."""

import hashlib
import json
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from schedlab.inputs.settings import Settings
from sim.base.errors import InputError
from sim.cluster.power import MAX_WATTS, Power
from sim.cluster.wattage import Wattage
from sim.model.series import SIGNALS
from workloads.site.grid import GridSeries, read_series
from workloads.site.origin import Origin
from workloads.site.site import Site
from workloads.tabular.headings import Headings, Schema
from workloads.tabular.mapping import table_from_frame
from workloads.workload import Workload

_OF_JOBS = Schema("workload", {"power": "", "slack": "", "energy": ""}, required=(), passes_columns_on=True)


class EnergyInputs:
    """Holds the checked settings of energy. Without `power` it holds nothing, and adds nothing to a result."""

    def __init__(self, settings: Settings, site: Site, workload: Workload, origin: Origin) -> None:
        """Lay the user's `power` over the site's, and read the series onto the workload's clock."""
        given = [name for name in SIGNALS if getattr(settings, name) is not None]
        self._site = site
        self._given = power = settings.power
        if power is None and given:
            raise InputError(f"{given[0]}: it goes with power; set that too, as in idle=100,busy=300")
        if power is not None and site.power is not None:
            power = Power(**site.power._given() | power._given())
        self._wattage = power and Wattage(site.cluster, power)
        last_submit = float(workload.jobs["submit"].max()) if len(workload.jobs) else 0.0
        self._series = {name: read_series(name, getattr(settings, name), origin, last_submit) for name in given}

    def rules(self) -> dict[str, Any]:
        """Return the engine's rules of energy."""
        return {"power": self._wattage, **dict.fromkeys(SIGNALS)} | {
            name: read.series for name, read in self._series.items()
        }

    def recorded(self) -> dict[str, Any]:
        """Return the settings as a result records them, with hashes in the place of series."""
        if self._given is None:
            return {}
        return {"power": self._given.model_dump()} | {name: _described(read) for name, read in self._series.items()}

    def warnings(self, first: float, last: float, origin: datetime | None) -> list[str]:
        """Return what the user should know, about a run from `first` to `last`."""
        remedy = "set power, as in idle=100,busy=300"
        if self._wattage is None and self._site.power is not None:
            return [f"the site's SuspendTime has no effect without the nodes' draws; {remedy},boot=2m"]
        if self._wattage is None and self._site.cluster._has_own_power:
            return [f"the nodes' own draws and times are not used; {remedy}, or to nodes if they have all that"]
        warnings = [warning for read in self._series.values() for warning in read.warnings(first, last, origin)]
        if self._given is not None and self._site.power is not None and "boot" not in self._given.model_fields_set:
            warnings.append("slurm.conf does not say how long its sleeping nodes take to boot; set boot in power")
        return warnings


def _described(read: GridSeries) -> Any:
    times, values = read.series.times, read.series.values
    if read.is_constant:
        return values[0]
    return {"count": len(times), "sha256": hashlib.sha256(json.dumps([times, values]).encode()).hexdigest()}


def with_energy_columns(workload: Workload) -> Workload:
    """Return the workload with `power` in watts, `slack` in seconds, and its own `energy` as `recorded_energy`.

    These are columns like any other of the user's, until a run has `power`.
    """
    jobs, headings = workload.jobs, Headings(_OF_JOBS)
    ours = {heading: name for heading in jobs.columns if (name := headings.meant_by(heading))}
    if not ours:
        return workload
    table = table_from_frame(jobs[list(ours)], _OF_JOBS, None, workload.name, is_checked=True)
    table._unit, table.lines = "job", jobs["job_id"].to_numpy(object)
    read: dict[str, Any] = {}
    if "power" in table:
        read["power"] = watts = table.watts("power")
        table.refuse(
            (watts < 0) | (watts > MAX_WATTS), "power", "is not a draw; give watts from 0 up, or leave it empty"
        )
    if "slack" in table:
        read["slack"] = seconds = table.durations("slack")
        table.refuse((seconds < 0) | np.isinf(seconds), "slack", "is not a time to wait; give 0 or more, such as 6h")
    names = {heading: name for heading, name in ours.items() if name in read and name not in jobs}
    if "energy" in jobs:
        names["energy"] = "recorded_energy" if "recorded_energy" not in jobs else "energy_original"
    changed = jobs.rename(columns=names).assign(**{name: pd.Series(cells, jobs.index) for name, cells in read.items()})
    return workload._derived(changed, workload.workflows)


def with_energy_cells(cells: dict[str, Any]) -> dict[str, Any]:
    """Do the same for the cells of a job that a process submits."""
    cells = {"recorded_energy" if name == "energy" else name: cell for name, cell in cells.items()}
    if "power" not in cells:
        return cells
    try:
        return cells | {"power": Power(busy=cells["power"]).busy}
    except InputError as error:
        raise InputError(f"submit: power{str(error).removeprefix('busy')}") from None
