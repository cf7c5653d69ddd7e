"""Several policies on the same input."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from schedlab.policy_loader import label_of, make_policy
from schedlab.result import Result
from schedlab.scenario import gather
from schedlab.settings import Settings
from schedlab.simulation import run

if TYPE_CHECKING:
    from schedlab.sweeps.sweep import Sweep

DEFAULT_POLICIES = ("pj", "pbs", "pbs:help_starving_jobs=false", "estimation", "fcfs", "easy")


def compare(
    workload: Any = None,
    policies: Sequence[Any] | Mapping[str, Any] | None = None,
    cluster: Any = None,
    *,
    seeds: int | Iterable[int] | None = None,
    workers: int | None = None,
    progress: bool = False,
    **settings: Any,
) -> pd.DataFrame:
    """One row of summary figures per policy, all on the same input. A dict gives the rows its own labels.

    With `seeds`, a row has the means over them, and the 95% intervals of the headline figures.
    """
    runs = Comparison(workload, policies, settings | {"cluster": cluster})
    if seeds is not None:
        from schedlab.sweeps.api import by_policy, warned

        return by_policy(warned(runs.over_seeds(seeds, None, workers, progress)))
    summaries = {label: result.summary for label, result in runs.results(progress)}
    return pd.DataFrame(list(summaries.values()), index=pd.Index(list(summaries), name="policy"))


class Comparison:
    """Checks every policy and reads the workload once, before anything runs."""

    def __init__(self, workload: Any, policies: Any, settings: Mapping[str, Any]) -> None:
        given = gather(workload, {**settings, "policies": policies})
        single = given.pop("policy", None)
        policies = given.pop("policies", None) or single or DEFAULT_POLICIES
        if isinstance(policies, Mapping) and policies is not single:
            self.policies = dict(policies)
        else:
            self.policies = {}
            for policy in policies if isinstance(policies, list | tuple) else [policies]:
                label = label_of(policy)
                self.policies[f"{label} #{len(self.policies) + 1}" if label in self.policies else label] = policy
        for policy in self.policies.values():
            make_policy(policy)
        self._given = given

    def over_seeds(
        self, seeds: Any, out: "PathLike[str] | None", workers: Any, progress: bool, against: str | None = None
    ) -> "Sweep":
        """The baseline of its differences is the first policy, unless `against` names another."""
        from schedlab.sweeps.conductor import conduct
        from schedlab.sweeps.study import read_study

        own = {"grid": {"policy": self.policies}, "seeds": seeds, "against": against or str(next(iter(self.policies)))}
        return conduct(read_study(None, self._given | own), out, workers, progress=progress)

    def results(self, progress: bool) -> Iterator[tuple[str, Result]]:
        settings = self._given | {"workload": Settings(**self._given).read_workload(), "workflows": None}
        for label, policy in self.policies.items():
            yield label, run(policy=policy, progress=progress, **settings)
