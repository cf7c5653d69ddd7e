"""The built-in policies by name."""

from collections.abc import Callable

from policies.base import Policy
from policies.conservative import Conservative
from policies.easy import Easy, EasyPlusPlus
from policies.estimation import Estimation
from policies.fcfs import Fcfs
from policies.hive import Hive
from policies.hpc_pack import HpcPack
from policies.pbs import Pbs, qstat
from policies.pj import ParallelJava, pages
from policies.slurm import Slurm
from policies.traits import traits_of
from sim.results.status import Run, Status

POLICIES: dict[str, type[Policy]] = {
    traits_of(policy).name: policy
    for policy in (ParallelJava, Pbs, Estimation, HpcPack, Hive, Fcfs, Easy, EasyPlusPlus, Conservative, Slurm)
}

STATUS_PAGES: dict[str, Callable[[Run, float], Status]] = {"pj": pages.status, "pbs": qstat.status}
LOGS: dict[str, Callable[[Run], list[str]]] = {"pj": pages.log}
