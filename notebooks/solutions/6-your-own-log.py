"""Answers to the exercises of "Your own cluster's log". The week of the demo stands for the log."""

import schedlab as sl

week = {"workload": "demo", "window": "..7d"}

# 1. A few users do most of the work. Here the busiest quarter of them use over half of the core-hours.
today = sl.run(policy="slurm", **week)
hours = today.breakdown("user")["core_hours"].sort_values(ascending=False)
assert hours.head(len(hours) // 4).sum() > hours.sum() / 2

# 2. The mean wait falls, but only because jobs are killed. `difference` counts them as lost.
capped = sl.run(policy="slurm", max_walltime="2h", **week)
assert capped.summary["mean_wait"] < today.summary["mean_wait"]
assert capped.difference(today)["lost"][0] == (today.jobs["runtime"] > 2 * 3600).sum()

# 3. Yes. Shaking moves the mean wait a little, but the whole interval of the difference lies below 0.
log = sl.read_workload("demo")
done = sl.sweep(
    log, window="..7d", grid={"cluster": ["64x2", "84x2"]}, replicate="shake", seeds=10, workers=1, progress=False
)
assert done.differences("64x2", "mean_wait")["high"][0] < 0
