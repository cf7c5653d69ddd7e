"""Reads Slurm's accounting, in each form that sacct prints."""
