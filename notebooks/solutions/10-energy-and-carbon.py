"""Answers to the exercises of "What do sleep and clean hours save?"."""

import schedlab as sl

power = {"idle": 100, "busy": 300, "off": 10, "boot": 300}


def joules(gap, sleep_after):
    jobs = [{"submit": 0, "runtime": 100, "cores": 1}, {"submit": 100 + gap, "runtime": 100, "cores": 1}]
    return sl.run(jobs, "fcfs", "1x1", power=power | {"sleep_after": sleep_after}).summary["energy"]


# 1. A boot costs 300 W x 300 s = 90,000 J, and each second asleep saves 90 J. So the gap must be over 1,000 s.
assert joules(1000, 0) == joules(1000, None)
assert joules(2000, 0) < joules(2000, None)

# 2. The widest jobs need 64 x 300 W = 19,200 W. Under a lower cap they are rejected, which flatters the waits.
week = {"workload": "demo", "window": "..7d"}
capped = sl.run(power=power | {"cap": 18_000}, **week)
assert capped.summary["peak_power"] <= 18_000
assert capped.jobs.loc[capped.jobs["state"] == "rejected", "cores"].min() > 116

# 3. If idle nodes draw nothing, all the carbon is the jobs' own, and moving them saves a far larger share.
carbon = [{"time": hour * 3600, "carbon": 150 if 10 <= hour % 24 < 16 else 450} for hour in range(24 * 12)]


def saving(idle):
    settings = {"power": {"idle": idle, "busy": 300}, "carbon": carbon, "load": 0.3, **week}
    easy, green = (sl.run(policy=policy, **settings).summary["carbon"] for policy in ("easy", "green:slack=12h"))
    return 1 - green / easy


assert saving(0) > 2 * max(saving(200), 0)
