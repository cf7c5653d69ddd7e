"""Tries a policy on random scenarios."""
