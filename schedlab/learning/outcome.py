"""What an episode came to. Its result takes longer to build than the episode to run, and so waits until it is read."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from schedlab.results.result import Result
from schedlab.simulation import Simulation
from sim.results.tables import waits_and_slowdowns


class Outcome:
    """Holds a simulation that has run to its end."""

    def __init__(self, simulation: Simulation) -> None:
        """Note whether the horizon has cut it short."""
        self._simulation = simulation
        self._state = state = simulation._engine.state
        self.jobs = state.jobs.job_count
        self.is_cut: bool = state.is_over and state.agenda.now == state.rules.horizon

    @cached_property
    def result(self) -> Result:
        """The run's result."""
        return self._simulation._build_result()

    def mean(self, column: str) -> float:
        """Return the summary's mean of `wait` or `bounded_slowdown`, or 0 if it has none."""
        applied = self._simulation._prepared._applied
        if "result" in vars(self) or applied.warm_up or applied.cool_down:
            return float(self.result.summary[f"mean_{column}"] or 0.0)
        values = waits_and_slowdowns(self._state)[column != "wait"]
        values = values[~np.isnan(values)]
        return float(values.mean()) if len(values) else 0.0


class Summary(dict[str, Any]):
    """An episode's summary, which is filled when it is first read. Gymnasium's wrappers need a real `dict`."""

    def __init__(self, outcome: Outcome) -> None:
        """Begin with one entry, since `json` does not look into an empty `dict`."""
        super().__init__(jobs=outcome.jobs)
        self._outcome: Outcome | None = outcome

    def _fill(self) -> None:
        if self._outcome is not None:
            outcome, self._outcome = self._outcome, None
            dict.update(self, outcome.result.summary)

    def __reduce__(self) -> tuple[Any, ...]:
        """Become a plain `dict` in a copy or a pickle."""
        return dict, (dict(self),)


def _filling(name: str) -> Callable[..., Any]:
    def method(self: Summary, *arguments: Any, **keywords: Any) -> Any:
        for each in (self, *arguments):
            if isinstance(each, Summary):
                each._fill()
        return getattr(dict, name)(self, *arguments, **keywords)

    return method


for _name, _member in vars(dict).items():
    if callable(_member) and _name not in ("__new__", "__init__", "__getattribute__", "__class_getitem__", "fromkeys"):
        setattr(Summary, _name, _filling(_name))
