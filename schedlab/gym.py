"""The Gymnasium environment `schedlab/PickJob-v0`, which importing this module registers, and `as_policy`."""

import warnings
from collections.abc import Callable
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from policies.base import Policy
from policies.picking.observation import COLUMNS
from policies.picking.policy import PickJob, as_slot
from schedlab.learning.episodes import Episodes, Metered
from schedlab.learning.outcome import Outcome, Summary
from schedlab.results.result import Result
from schedlab.simulation import Simulation
from schedlab.warning import ResultWarning
from sim.base.errors import InputError, suggest
from sim.model.job import Job

try:
    import gymnasium
    from gymnasium import spaces
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('schedlab.gym needs Gymnasium; install it with: pip install "schedlab[gym]"') from error

__all__ = ["PickJobEnv", "as_policy"]

_REWARDS = ("bounded_slowdown", "wait")
_OF_POLICY = ("estimator", "estimate_error", "placement")


def as_policy(
    choose: Callable[[Any, NDArray[np.bool_]], Any],
    slots: int = 128,
    backfill: bool = False,
    *,
    sticky: bool = True,
    observation: Callable[..., Any] | None = None,
    **options: Any,
) -> Policy:
    """Return a policy that picks as the environment's agent would, by `choose(observation, mask)`, which gives a slot.

    The other arguments are those of the environment, with `estimator` and `placement` among the `options`.
    """
    if not callable(choose):
        raise InputError(f"as_policy: {choose!r:.80} is no function; give choose(observation, mask)")
    return PickJob(choose=choose, slots=slots, backfill=backfill, sticky=sticky, observation=observation, **options)


class PickJobEnv(gymnasium.Env[Any, np.int64]):
    """An episode is a run of some rows of a workload, in which the agent picks each job from the first that wait."""

    def __init__(
        self,
        workload: Any = None,
        cluster: Any = None,
        *,
        jobs: int = 256,
        rows: range | tuple[int, int] | None = None,
        slots: int = 128,
        backfill: bool = False,
        sticky: bool = True,
        reward: str | Callable[[Result], float] = "bounded_slowdown",
        observation: Callable[..., Any] | None = None,
        observation_space: "spaces.Space[Any] | None" = None,
        render_mode: None = None,
        **settings: Any,
    ) -> None:
        """Read the workload. docs/learning.md describes the arguments; further `settings` are those of `sl.run`."""
        if not callable(reward) and reward not in _REWARDS:
            raise InputError(f"reward: {reward!r} is not known; {suggest(str(reward), _REWARDS)}, or give a function")
        if "policy" in settings or render_mode is not None:
            name = "policy" if render_mode is None else "render_mode"
            raise InputError(f"{name}: the environment has none to choose; leave it out")
        options = {name: settings.pop(name) for name in _OF_POLICY if name in settings}
        policy = Metered(slots=slots, backfill=backfill, sticky=sticky, observation=observation, **options)
        self._episodes = Episodes(workload, settings | {"policy": policy, "cluster": cluster}, jobs, rows)
        self._reward, self._has_seed, self._has_warned = reward, "seed" in settings, False
        self._simulation: Simulation | None = None
        self._policy, self._rewarded = policy, 0.0
        self._policy.waiting = []
        self._outcome: Outcome | None = None
        self.action_space = spaces.Discrete(policy.slots)
        self.observation_space = observation_space or self._space_of(observation)

    def _space_of(self, observation: Callable[..., Any] | None) -> "spaces.Space[Any]":
        if observation is None:
            return spaces.Box(0, 1, (self._policy.slots, COLUMNS), np.float32)
        sample = self._begin(self._episodes.firsts[0], 0)
        self._simulation = None
        if not isinstance(sample, np.ndarray) or sample.dtype.kind != "f":
            raise InputError("observation: it gives no numpy array of floats; give its observation_space too")
        return spaces.Box(-np.inf, np.inf, sample.shape, sample.dtype.type)

    @property
    def waiting(self) -> list[Job]:
        """The jobs in the slots."""
        return list(self._policy.waiting)

    @property
    def result(self) -> Result | None:
        """That of the episode, once it has ended."""
        return None if self._outcome is None else self._outcome.result

    def action_masks(self) -> NDArray[np.bool_]:
        """Return which slots are filled."""
        return self._policy.mask()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Begin an episode at the row `options["first"]`, or at one that is drawn."""
        super().reset(seed=seed)
        for name in (options or {}).keys() - {"first"}:
            raise InputError(f"reset: unknown option {name!r}; the only one is first")
        firsts = self._episodes.firsts
        place, drawn_seed = self.np_random.integers([len(firsts), 2**31]).tolist()
        first = (options or {}).get("first", firsts[place])
        run_seed = self._episodes.seed if self._has_seed else drawn_seed if seed is None else seed
        return self._begin(first, run_seed), {"first": int(first), "seed": run_seed}

    def _begin(self, first: int, seed: int) -> Any:
        simulation, policy = self._episodes.begin(first, seed, self._reward)
        if not simulation._engine.advance():
            raise InputError(
                f"no job of the episode from row {first} can run; check that the cluster is the workload's"
            )
        self._simulation, self._policy, self._rewarded, self._outcome = simulation, policy, 0.0, None
        self._view, self._advance = simulation.view, simulation._engine.advance
        return policy.observe(self._view)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Pick the job in a slot, and run on until the next pick is needed."""
        policy, simulation = self._policy, self._simulation
        if simulation is None:
            raise InputError("step: no episode is under way; call reset first")
        slot = as_slot(action, policy.slots)
        if slot is None:
            raise InputError(f"step: {action!r:.80} is no action; give a slot from 0 to {policy.slots - 1}")
        info: dict[str, Any] = {"invalid_action": slot >= len(policy.waiting)}
        if policy.take(self._view, slot):
            return policy.observe(self._view), 0.0, False, False, info
        if self._advance():
            reward = -policy.cost_until(self._view.now) - self._rewarded
            self._rewarded += reward
            return policy.observe(self._view), reward, False, False, info
        return self._end(simulation, info)

    def _end(self, simulation: Simulation, info: dict[str, Any]) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        self._simulation, self._policy.waiting = None, []
        self._outcome = outcome = Outcome(simulation)
        # Training has thousands of episodes, whose warnings are much the same.
        for warning in () if self._has_warned else outcome.result.warnings:
            warnings.warn(warning, ResultWarning, stacklevel=3)
        self._has_warned = True
        total = self._reward(outcome.result) if callable(self._reward) else -outcome.mean(self._reward)
        if not isinstance(total, Real) or not isfinite(total):
            raise InputError(f"reward: the function gave {total!r:.80}; return a finite number")
        space, info["summary"] = self.observation_space, Summary(outcome)
        nothing = spaces.unflatten(space, np.zeros(spaces.flatdim(space))) if _is_array(space) else space.sample()
        return nothing, float(total) - self._rewarded, not outcome.is_cut, outcome.is_cut, info


def _is_array(space: "spaces.Space[Any]") -> bool:
    """Whether an observation of all zeros can be made for the space."""
    if isinstance(space, spaces.Dict):
        return all(map(_is_array, space.values()))
    return isinstance(space, spaces.Box)


gymnasium.register("schedlab/PickJob-v0", entry_point="schedlab.gym:PickJobEnv")
