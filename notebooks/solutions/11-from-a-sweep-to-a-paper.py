"""Answers to the exercises of "From a sweep to a paper"."""

import schedlab as sl

grid = {"policy": {"FCFS": "fcfs", "EASY": "easy"}, "load": [0.5, 0.7]}
done = sl.sweep("demo", window="..4d", grid=grid, seeds=10, workers=1, progress=False)

# 1. `where` fixes the load, so the table has no column for it.
table = done.to_text("markdown", "mean_wait", where={"load": 0.7}, unit="min", digits=0, bold_best=True)
print(table)
assert table.startswith("| Policy | Mean wait (min) |")
assert "| EASY | **" in table

# 2. With three seeds, Student's interval reaches below 0, where no wait can be. The logarithmic one cannot.
few = sl.sweep("demo", window="..4d", grid=grid, seeds=3, workers=1, progress=False)
assert few.means("mean_wait")["low"].min() < 0 < few.means("mean_wait", interval="log")["low"].min()


# 3. A figure of your own works wherever one of the summary does.
def long_waits(result):
    return (result.jobs["wait"] > 3600).mean()


own = sl.sweep(
    "demo", window="..4d", grid=grid, seeds=10, metrics={"long_waits": long_waits}, workers=1, progress=False
)
print(own.to_text("latex", "long_waits", against="FCFS", relative=True, interval="log"))
assert (own.differences("FCFS", "long_waits", interval="log")["relative_high"] < 0).all()
