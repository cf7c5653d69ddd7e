"""The sample FIFO scheduler of OpenPBS and Torque."""

from policies.pbs.cycle import Pbs

__all__ = ["Pbs"]
