"""Many runs: a study, the processes that run it, the store, statistics, and the regression check."""
