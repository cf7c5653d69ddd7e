"""Defines what a partition means for its jobs under every policy."""

from typing import NamedTuple


class Partition(NamedTuple):
    """Holds a partition's times in seconds, and whether its jobs share nodes. Its nodes are the group of its name."""

    max_time: float | None = None
    default_time: float | None = None
    takes_whole_nodes: bool = False


def feature_group(feature: str) -> str:
    """Return the group of the nodes with a feature whose own name a partition has taken."""
    return f"feature:{feature}"
