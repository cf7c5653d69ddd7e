"""Runs a study of many runs on worker processes, stores each run, and gives the statistics."""
