"""The built-in policies by name. Each is imported on first use, since a run needs only one."""

from collections.abc import Callable, Iterator, Mapping
from pkgutil import resolve_name
from typing import TypeVar

from policies.base import Policy
from sim.results.status import Run, Status

_Value = TypeVar("_Value")


class _Imported(Mapping[str, _Value]):
    """A mapping whose values are given as `module:name`."""

    def __init__(self, homes: dict[str, str]) -> None:
        self._homes = homes

    def __getitem__(self, name: str) -> _Value:
        value: _Value = resolve_name(self._homes[name])
        return value

    def __iter__(self) -> Iterator[str]:
        return iter(self._homes)

    def __len__(self) -> int:
        return len(self._homes)


POLICIES: Mapping[str, type[Policy]] = _Imported(
    {
        "pj": "policies.pj:ParallelJava",
        "pbs": "policies.pbs:Pbs",
        "estimation": "policies.estimation:Estimation",
        "hpc-pack": "policies.hpc_pack:HpcPack",
        "hive": "policies.hive:Hive",
        "fcfs": "policies.fcfs:Fcfs",
        "easy": "policies.easy:Easy",
        "easy++": "policies.easy:EasyPlusPlus",
        "conservative": "policies.conservative:Conservative",
        "slurm": "policies.slurm:Slurm",
        "green": "policies.green:Green",
        "srtf": "policies.preemptive.srtf:Srtf",
        "las": "policies.preemptive.las:Las",
    }
)

STATUS_PAGES: Mapping[str, Callable[[Run, float], Status]] = _Imported(
    {"pj": "policies.pj.pages:status", "pbs": "policies.pbs.qstat:status"}
)
LOGS: Mapping[str, Callable[[Run], list[str]]] = _Imported({"pj": "policies.pj.pages:log"})
