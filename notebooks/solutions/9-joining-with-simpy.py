"""Answers to the exercises of "Joining the model with SimPy"."""

from math import factorial

import numpy as np

import schedlab as sl


def steady_user(simulation, jobs):
    for _ in range(jobs):
        yield simulation.when_ended(simulation.submit(runtime=100, cores=1))
        yield simulation.env.timeout(50)


# 1. The second user's first job waits 100 s. From then on each comes back when the other's job has 50 s left.
simulation = sl.Simulation([], "fcfs", "1x1")
for _ in range(2):
    simulation.process(steady_user(simulation, 3))
assert list(simulation.finish().jobs["wait"]) == [0, 100, 50, 50, 50, 50]


# 2. `|` waits for the first of two events.
def impatient_user(simulation):
    job = simulation.submit(runtime=100, cores=1)
    started = simulation.when_started(job)
    yield started | simulation.env.timeout(30)
    if not started.processed:
        simulation.user_action(job, "cancel")


simulation = sl.Simulation([], "fcfs", "1x1")
for _ in range(2):
    simulation.process(impatient_user(simulation))
jobs = simulation.finish().jobs
assert (list(jobs["state"]), jobs["closed"][1]) == (["completed", "cancelled"], 30)


# 3. The simulated utilization is within a few percent of the formula's.
def user(simulation, random):
    while True:
        yield simulation.env.timeout(random.exponential(500))
        yield simulation.when_ended(simulation.submit(runtime=random.exponential(100), cores=1))


simulation, random = sl.Simulation([], "fcfs", "1x1", horizon="5d"), np.random.default_rng(0)
for _ in range(5):
    simulation.process(user(simulation, random))
idle = 1 / sum(factorial(5) / factorial(5 - busy) * (100 / 500) ** busy for busy in range(6))
assert abs(simulation.finish().summary["utilization"] - (1 - idle)) < 0.03
