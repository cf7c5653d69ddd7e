"""Slurm's multifactor priority and backfill scheduler."""

from policies.slurm.scheduler import Slurm

__all__ = ["Slurm"]
