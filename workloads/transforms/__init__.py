"""Ways to cut, scale and replicate a workload."""
