"""Answers to the exercises of "Can a scheduler be learnt?"."""

import gymnasium
import numpy as np

import schedlab as sl
import schedlab.gym

week = {"workload": "demo", "window": "..4d", "load": 0.9}


def agent_with(weights):
    return lambda observation, mask: np.where(mask, observation[:, 1:6] @ weights, np.inf).argmin()


# 1. A negative weight on the wait picks the oldest job. With backfilling, that is EASY.
oldest = agent_with(np.array([-1, 0, 0, 0, 0]))
as_agent = sl.run(policy=schedlab.gym.as_policy(oldest, backfill=True), **week)
assert as_agent.jobs["start"].equals(sl.run(policy="easy", **week).jobs["start"])


def total_reward(env, agent, seed):
    observation, _ = env.reset(seed=seed)
    total, is_over = 0.0, False
    while not is_over:
        observation, reward, is_over, _, info = env.step(agent(observation, env.unwrapped.action_masks()))
        total += reward
    return total, info["summary"]


# 2. They add up to minus the mean wait.
picking = {"workload": "demo", "jobs": 128, "load": 0.9, "slots": 32, "backfill": True, "sticky": False}
total, summary = total_reward(gymnasium.make("schedlab/PickJob-v0", reward="wait", **picking), oldest, 1)
assert np.isclose(total, -summary["mean_wait"])

# 3. This reward prefers the oldest job to the shortest, so training moves the weight from the estimate to the wait.
env = gymnasium.make("schedlab/PickJob-v0", reward=lambda result: -result.summary["max_wait"], **picking)
shortest = agent_with(np.array([0, 1, 0, 0, 0]))
by_age, by_length = (sum(total_reward(env, agent, seed)[0] for seed in range(10)) for agent in (oldest, shortest))
assert by_age > by_length
