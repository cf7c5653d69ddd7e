"""What the columns of a workload mean, and how each is checked."""
