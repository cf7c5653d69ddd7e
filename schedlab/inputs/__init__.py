"""Turns arguments, flags and scenario files into what a run needs."""
