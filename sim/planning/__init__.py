"""The future, as the scheduler expects it. Plans only read the state."""
