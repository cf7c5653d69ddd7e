"""Limits on what the running jobs of a user, an account or any other group may have together."""
