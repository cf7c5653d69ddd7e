"""A closed loop: users who think, submit a job, and wait for it before they think again."""

from collections.abc import Generator
from typing import Any

import numpy as np

import schedlab as sl


def user(simulation: sl.Simulation, name: str, random: np.random.Generator, jobs: int) -> Generator[Any, Any, None]:
    """Think for 10 minutes on average, and then run a job of 1 minute on average."""
    for _ in range(jobs):
        yield simulation.env.timeout(random.exponential(600))
        job = simulation.submit(runtime=random.exponential(60), cores=1, user=name)
        yield simulation.when_ended(job)


def closed_loop(users: int, jobs_each: int, seed: int = 0) -> sl.Result:
    """Simulate so many users who share one core."""
    simulation = sl.Simulation([], "fcfs", "1x1")
    for number, random in enumerate(np.random.default_rng(seed).spawn(users)):
        simulation.process(user(simulation, f"u{number}", random, jobs_each))
    return simulation.finish()


if __name__ == "__main__":
    for users in (2, 10, 20):
        jobs = closed_loop(users, jobs_each=200).jobs
        print(f"{users} users: the mean response time is {(jobs['end'] - jobs['submit']).mean():.0f} s")
