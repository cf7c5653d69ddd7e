"""Answers to the exercises of "A first simulation"."""

import pandas as pd

import schedlab as sl

jobs = pd.DataFrame(
    [("A", 0, 3, 600), ("B", 60, 4, 300), ("C", 120, 1, 420), ("D", 180, 2, 480), ("E", 240, 1, 900)],
    columns=["job_id", "submit", "cores", "runtime"],
)
jobs["walltime"] = jobs["runtime"]

# 1. The jobs use 1,800 + 1,200 + 420 + 960 + 900 = 5,280 core-seconds. Under both policies E ends last, at 1,800 s.
# So backfilling shortens a wait here, but the utilization stays the same.
for policy in ("fcfs", "easy"):
    assert round(sl.run(jobs, policy, "4x1").summary["utilization"], 6) == round(5280 / (4 * 1800), 6)

# 2. By its limit, C would run until 720 s, which is past B's start at 600 s. So it may not pass, though it would fit.
careless = jobs.assign(walltime=[600, 300, 600, 480, 900])
assert sl.run(careless, "easy", "4x1").jobs["start"][2] == 900

# 3. If A's user asks for 1,500 s, B is expected to start only then. So E may take the core that C frees at 540 s.
# A really ends at 600 s, but E runs until 1,440 s, and B has to wait for it. D fits in between.
careless = jobs.assign(walltime=[1500, 300, 420, 480, 900])
assert list(sl.run(careless, "easy", "4x1").jobs["start"]) == [0, 1440, 120, 600, 540]
