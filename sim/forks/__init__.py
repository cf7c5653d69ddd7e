"""Copies of a run in mid-flight, which may go on under another policy or seed."""
