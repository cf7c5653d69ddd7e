"""The job scheduler of Alan Kaminsky's Parallel Java."""

from policies.pj.scheduler import ParallelJava

__all__ = ["ParallelJava"]
