"""The built-in policies as classes, to be given options or extended through their hooks."""

from policies.conservative import Conservative
from policies.easy import Easy, EasyPlusPlus
from policies.estimation import Estimation
from policies.fcfs import Fcfs
from policies.green import Green
from policies.hive import Hive
from policies.hpc_pack import HpcPack
from policies.pbs import Pbs
from policies.pj import ParallelJava
from policies.preemptive.las import Las
from policies.preemptive.srtf import Srtf
from policies.slurm import Slurm

__all__ = [
    "Conservative",
    "Easy",
    "EasyPlusPlus",
    "Estimation",
    "Fcfs",
    "Green",
    "Hive",
    "HpcPack",
    "Las",
    "ParallelJava",
    "Pbs",
    "Slurm",
    "Srtf",
]
