"""Builds the parts of a run on one state, and joins them to the policy."""

from functools import partial
from math import inf

import pandas as pd

from sim.api.actions import Actions
from sim.api.environment import Environment
from sim.api.processes import Processes
from sim.api.scheduler import Scheduler, overridden
from sim.api.view import View
from sim.cluster.cluster import Cluster
from sim.cluster.layout import Layout
from sim.energy.capping import Capping
from sim.energy.switching import Switching
from sim.execution.arrivals import Arrivals
from sim.execution.durations import Durations
from sim.execution.ending import Ending
from sim.execution.estimates import Estimates
from sim.execution.instants import Instants
from sim.execution.lifecycle import Lifecycle
from sim.execution.runner import Runner
from sim.failures.clients import Clients
from sim.failures.crashes import Crashes
from sim.failures.detector import Detector
from sim.failures.outages import Outages
from sim.failures.service import Service
from sim.failures.sources import OutageSources
from sim.model.choices import Choices
from sim.model.columns import node_names_in
from sim.model.estimator import NodeAware
from sim.model.rules import Rules
from sim.moulding.sizes import Sizes
from sim.reservations.calendar import Calendar
from sim.state.job_factory import JobFactory
from sim.state.job_table import JobTable
from sim.state.run_state import RunState
from sim.state.splitting import Splitter
from sim.takeover.beginning import Beginning
from sim.takeover.replay import Replay
from sim.takeover.takeover import Takeover
from sim.workflows.dependencies import Dependencies
from sim.workflows.long_jobs import handle_long_jobs
from sim.workflows.task_groups import TaskGroups


def layout_for(workload: pd.DataFrame, cluster: Cluster, choices: Choices) -> Layout:
    """Return the cluster as a run of these jobs uses it under a policy."""
    tell_apart = choices.estimator.tells_apart if isinstance(choices.estimator, NodeAware) else None
    return Layout(cluster, node_names_in(workload), tell_apart, choices.placement)


def splitter_for(layout: Layout, scheduler: Scheduler, choices: Choices) -> Splitter | None:
    """Return what splits jobs into parts, if the policy does that."""
    split = overridden(scheduler, "split_into_parts")
    return Splitter(layout, split, choices.label) if split else None


class Engine:
    """One run. No part holds it, and `copy.deepcopy` of it gives a run that goes on independently."""

    def __init__(
        self,
        workload: pd.DataFrame,
        layout: Layout,
        scheduler: Scheduler,
        choices: Choices,
        rules: Rules,
        seed: int,
        beginning: Beginning | None = None,
    ) -> None:
        """Build a run of a checked workload. The order of the parts is that of their subscriptions and first events."""
        self.scheduler, self.choices = scheduler, choices
        jobs = JobTable(JobFactory(workload, layout, rules, scheduler.priority_when_missing()))
        splitter = splitter_for(layout, scheduler, choices)
        if splitter:
            jobs.split(splitter.count_all(workload, jobs.all()))
        self.state = state = RunState(jobs, layout, rules, seed, choices.label)
        state.signals.clock_moved.append(state.meter.advance)

        durations = Durations(state)
        estimates = Estimates(state, durations)
        lifecycle = Lifecycle(state, estimates)
        runner = Runner(state, lifecycle, estimates, durations)

        groups = TaskGroups(state, lifecycle, runner)
        dependencies = Dependencies(state, lifecycle)
        handle_long_jobs(state, lifecycle, runner, durations)
        self.arrivals = Arrivals(state, lifecycle)
        service = Service(state)
        detector = Detector(state, runner, service)
        outages = OutageSources(state, Outages(state, detector, service), detector)
        Crashes(state, runner)
        if rules.reservations and choices.follows_reservations:
            Calendar(state, lifecycle)
        if state.power is not None and state.power.wattage.cap < inf:
            Capping(state, state.power, lifecycle)
        switching = None if state.power is None else Switching(state, state.power, runner)
        clients = Clients(state, runner)
        self.actions = Actions(state, lifecycle, runner, groups, clients)

        instants = Instants(state, lifecycle, estimates, Ending(state, lifecycle, runner))
        self.env = Environment(state, instants)
        self.processes = Processes(state, self.env, self.arrivals, dependencies, outages, self.actions, splitter)
        below = (state, lifecycle, runner, estimates, groups, dependencies, detector, self.actions)
        make_view = partial(View, *below, switching, Sizes(state, durations))
        self.takeover = Takeover(state, lifecycle, runner, estimates, instants, service, self.actions, make_view)
        if beginning is None:
            self.takeover.install(scheduler, choices)
        else:
            Replay(state, runner, beginning, partial(self.takeover.install, scheduler, choices, beginning.past))
            self.advance(beginning.now)

    @property
    def view(self) -> View:
        """The view of the policy in charge."""
        return self.takeover.view

    def advance(self, until: float = inf, decisions: int = 0) -> bool:
        """Run through `until`, or for so many decisions (0 for any number), and return whether it stopped at one."""
        return self.env._advance(until, decisions)
