"""Advance reservations: nodes that are kept, for a stretch of time, for the jobs that name them."""
