"""Reads `SelectType` and its parameters, which say what a job takes of a node."""

from typing import NamedTuple

from workloads.site.remarks import Remarks
from workloads.site.slurm.records import Record
from workloads.site.slurm.scheduler import plugin
from workloads.site.slurm.values import words

_UNITS = ("cpu", "core", "socket", "board")
_WITHIN_A_NODE = ("core_default_dist_block", "pack_nodes", "none")
"""The parameters that only arrange a job's tasks on what it was given."""


class Selection(NamedTuple):
    """Holds what is allocated to jobs."""

    unit: str
    """One of `cpu`, `core`, `socket`, `board` and `node`."""
    counts_memory: bool | None
    """None if the file does not say. The default has changed between Slurm's versions."""


def read_selection(settings: Record, remarks: Remarks) -> Selection:
    """Return what is allocated, and name the parameters that are not modelled."""
    is_linear = plugin(settings, "selecttype") == "linear"
    if plugin(settings, "selecttype") not in ("", "linear", "cons_tres", "cons_res"):
        remarks.of_machine.append(str(settings["selecttype"]))
    unit, counts_memory = "core", False if is_linear else None
    for parameter in words(settings.text("selecttypeparameters")):
        name = parameter.lower().removeprefix("cr_")
        if name == "memory":
            counts_memory = True
        elif name.removesuffix("_memory") in _UNITS:
            unit, counts_memory = name.removesuffix("_memory"), name.endswith("_memory")
            if unit in ("socket", "board"):
                remarks.of_machine.append(f"SelectTypeParameters={parameter}")
        elif name not in _WITHIN_A_NODE:
            remarks.of_scheduler.append(f"SelectTypeParameters={parameter[:60]}")
    return Selection("node" if is_linear else unit, counts_memory)
