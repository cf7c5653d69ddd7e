"""Sleeping nodes and the power cap. Nothing here is built unless a run has `power`."""
