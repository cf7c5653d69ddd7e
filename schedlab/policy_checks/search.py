"""Looks for a scenario in which a policy goes wrong, and makes it as small as it can."""

from random import Random
from typing import Any

from schedlab.inputs.policy_loader import label_of, make_policy
from schedlab.policy_checks import invariants
from schedlab.policy_checks.scenarios import Scenario, random_scenario, simpler
from schedlab.results.result import Result
from schedlab.simulation import Simulation
from schedlab.warning import ResultWarning, ignoring
from sim.base.errors import InputError

_MOST_DECISIONS = 100_000
_MOST_TRIES = 400


class StalledError(AssertionError):
    """The policy left a job waiting on an idle cluster."""


class UnrepeatableError(AssertionError):
    """Two runs of one scenario gave different schedules."""


class EndlessError(AssertionError):
    """The policy kept a run going for too many decisions."""


def check_policy(
    policy: Any, *, scenarios: int = 100, seed: int = 0, resources: bool = True, failures: bool = True
) -> None:
    """Run a policy on random scenarios, and raise an AssertionError that shows a small one in which it goes wrong.

    `resources=False` keeps to equal nodes and jobs given in cores, and `failures=False` leaves out outages.
    """
    __tracebackhide__ = True
    make_policy(policy)
    if not isinstance(scenarios, int) or scenarios < 1:
        raise InputError(f"scenarios: {scenarios!r} would check nothing; give a whole number from 1 up")
    random = Random(seed)
    for _ in range(scenarios):
        scenario = random_scenario(random, resources, failures)
        fault = _fault(policy, scenario)
        if fault:
            scenario, fault = _shrink(policy, scenario, fault)
            raise AssertionError(_failure_report(policy, scenario, fault)) from fault


def _fault(policy: Any, scenario: Scenario, twice: bool = True) -> Exception | None:
    """Return what goes wrong in the scenario, if anything. With `twice`, a second run must equal the first."""
    try:
        result = _run(policy, scenario)
        invariants.check(result)
        if stalled := result.jobs["job_id"][result.jobs["reason"] == "stalled"].tolist():
            raise StalledError(f"job {stalled[0]} is never started, although the cluster falls idle")
        if twice and not result.attempts.equals(_run(policy, scenario).attempts):
            raise UnrepeatableError("two runs differ; take chance from view.random, and keep state in a Policy")
    except Exception as error:
        return error
    return None


def _run(policy: Any, scenario: Scenario) -> Result:
    simulation = Simulation(policy=policy, **scenario)
    if simulation._advance(decisions=_MOST_DECISIONS):
        raise EndlessError(f"the run has not ended after {_MOST_DECISIONS:,} decisions")
    with ignoring(category=ResultWarning):
        return simulation.finish()


def _shrink(policy: Any, scenario: Scenario, fault: Exception) -> tuple[Scenario, Exception]:
    """Return a simpler scenario with the same kind of fault, trying candidates until a whole round brings none."""
    candidates, at, misses = list(simpler(scenario)), 0, 0
    for _ in range(_MOST_TRIES):
        if misses >= len(candidates):
            break
        at %= len(candidates)
        candidate = candidates[at]
        found = _fault(policy, candidate, twice=isinstance(fault, UnrepeatableError))
        if found and type(found) is type(fault):
            scenario, fault, candidates, misses = candidate, found, list(simpler(candidate)), 0
        else:
            at, misses = at + 1, misses + 1
    return scenario, fault


def _failure_report(policy: Any, scenario: Scenario, fault: Exception) -> str:
    """Return the fault in words, and the call of `sl.run` that shows it."""
    cause = str(fault) if isinstance(fault, AssertionError) else f"{type(fault).__name__}: {fault}"
    typed = repr(policy) if isinstance(policy, str) else getattr(policy, "__name__", "policy")
    lines = [f"{label_of(policy)} goes wrong: {cause}", "", "sl.run(", f"    policy={typed},"]
    for name, value in scenario.items():
        rows = ["[", *(f"        {row!r}," for row in value), "    ]"] if isinstance(value, list) else [repr(value)]
        lines.append(f"    {name}=" + "\n".join(rows) + ",")
    return "\n".join([*lines, ")"])
