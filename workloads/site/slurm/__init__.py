"""Reads a Slurm site: its slurm.conf, and the listings of scontrol and sacctmgr."""
