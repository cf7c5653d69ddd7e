"""Trains an agent with MaskablePPO on the first 60% of a trace, and sets it beside two heuristics on the rest.

It needs PyTorch, which schedlab does not: pip install "schedlab[gym]" sb3-contrib
"""

import argparse
from typing import Any

import gymnasium
import pandas as pd
from sb3_contrib import MaskablePPO

import schedlab as sl
import schedlab.gym

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("workload")
parser.add_argument("--steps", type=int, default=300_000)
parser.add_argument("--jobs", type=int, default=256, help="in an episode")
arguments = parser.parse_args()

workload, jobs = sl.read_workload(arguments.workload), arguments.jobs
split = len(workload.jobs) * 6 // 10
picking: dict[str, Any] = {"slots": 32, "backfill": True, "sticky": False}

# limit_factor=1 gives the scheduler exact limits, for traces that have none.
env = gymnasium.make("schedlab/PickJob-v0", workload=workload, jobs=jobs, rows=(0, split), limit_factor=1, **picking)
model = MaskablePPO("MlpPolicy", gymnasium.wrappers.NormalizeReward(env), batch_size=256, n_epochs=4, seed=0)
model.learn(arguments.steps)


def agent(observation: Any, mask: Any) -> Any:
    """Return the slot that the trained model likes best."""
    return model.predict(observation, action_masks=mask, deterministic=True)[0]


policies = [schedlab.gym.as_policy(agent, **picking), "easy", "easy:order=f1"]
cluster = sl.Simulation(workload).view.cluster
windows = [workload.jobs[first : first + jobs] for first in range(split, len(workload.jobs) - jobs + 1, jobs)]
table = pd.concat(sl.compare(window, policies, cluster, limit_factor=1) for window in windows)
print(f"Means over {len(windows)} windows that the agent has not seen")
print(table.groupby("policy")[["mean_bounded_slowdown", "mean_wait", "max_wait"]].mean().round(1).to_string())
