"""The job scheduler of Microsoft HPC Pack."""

from policies.hpc_pack.scheduler import HpcPack

__all__ = ["HpcPack"]
