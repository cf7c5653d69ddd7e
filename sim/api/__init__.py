"""The only doors into a run: a policy's view, users' actions and SimPy processes."""
