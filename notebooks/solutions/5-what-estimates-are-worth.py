"""Answers to the exercises of "What are good estimates worth?"."""

import schedlab as sl

study = {"workload": "demo", "window": "..10d", "load": 0.8, "seeds": 10, "workers": 1, "progress": False}

# 1. FCFS never looks at an estimate, so every difference is exactly 0.
done = sl.sweep(policy="fcfs", grid={"limit_accuracy": [0, 1]}, **study | {"seeds": 3})
assert done.differences({"limit_accuracy": 0}, "mean_wait")["difference"][0] == 0

# 2. Short jobs gain at the expense of long ones, so the longest wait grows.
done = sl.sweep(policies=["easy", "easy:order=shortest", "easy++"], **study)
assert done.differences("easy", "max_wait").set_index("policy")["low"]["easy:order=shortest"] > 0

# 3. The paired interval is narrower than the policy's own, since the luck of the workload cancels.
own = done.means("mean_wait").set_index("policy").loc["easy++"]
paired = done.differences("easy", "mean_wait").set_index("policy").loc["easy++"]
print(own, paired)
assert paired["high"] - paired["low"] < own["high"] - own["low"]
