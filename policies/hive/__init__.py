"""HeuristicLab Hive."""

from policies.hive.server import Hive

__all__ = ["Hive"]
