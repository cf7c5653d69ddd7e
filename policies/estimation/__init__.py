"""Estimation-based scheduling, after the CLAVIRE broker and planner."""

from policies.estimation.broker import Estimation

__all__ = ["Estimation"]
