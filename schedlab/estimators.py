"""The built-in estimators as classes, to be extended."""

from policies.estimators import CorrectedHistory, History, Model

__all__ = ["CorrectedHistory", "History", "Model"]
