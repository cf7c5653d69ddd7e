"""Answers to the exercises of "Three systems, and why their jobs wait"."""

import schedlab as sl

plain = sl.run("demo", "pbs:help_starving_jobs=false")

# 1. The job that waited longest needs over half the machine, and all its waiting was for cores.
longest = plain.jobs.loc[plain.jobs["wait"].idxmax()]
print(plain.explain(longest["job_id"]))
assert longest["cores"] > 64
assert list(plain.waits.loc[plain.waits["job_id"] == longest["job_id"], "reason"]) == ["no_cores"]

# 2. Three days will do. Few jobs starve then, so the machine seldom drains.
tuned = sl.run("demo", "pbs:max_starve=3d")
assert tuned.summary["mean_wait"] < 5 * 3600
assert tuned.summary["max_wait"] < plain.summary["max_wait"]

# 3. The rule helps only the widest jobs. The one-core jobs wait longer.
change = sl.run("demo", "pbs").difference(plain, by="size").set_index("size")["mean_wait_change"]
print(change / 3600)
assert change["65-128"] < 0 < change["1"]
