"""The preemptive baselines of deep-learning clusters: `srtf` and `las`."""
