"""Failing nodes, jobs and clients. They subscribe to signals, and cost nothing in a run without them."""
