"""The files of other systems: job logs, workflows, failure traces and slurm.conf."""
