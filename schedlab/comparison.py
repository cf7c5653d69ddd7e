"""Runs several policies on the same input, and sets their figures side by side."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import pandas as pd

from schedlab.inputs.policy_loader import label_of, make_policy
from schedlab.inputs.repeats import repeated_options, unused_label
from schedlab.inputs.scenario import as_policies, gather
from schedlab.inputs.settings import Settings
from schedlab.results.counters import policy_identity, summaries_with_zeros
from schedlab.results.result import Result
from schedlab.simulation import run
from schedlab.warning import ResultWarning
from sim.base.errors import InputError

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
    """Return one row of summary figures per policy, all on the same input. A dict gives the rows its own labels.

    With `seeds`, a row has the means over them, and the 95% intervals of the headline figures.
    """
    runs = Comparison(workload, policies, settings | {"cluster": cluster})
    if seeds is not None:
        from schedlab.sweeps.api import by_policy, issue_warnings

        return by_policy(issue_warnings(runs.over_seeds(seeds, None, workers, progress)))
    if workers is not None:
        runs.warnings.append("workers has no effect without seeds")
    for warning in runs.warnings:
        warnings.warn(warning, ResultWarning, stacklevel=2)
    summaries, identities = [], []
    for _, result in runs.results(progress):
        summaries.append(result.summary)
        identities.append(policy_identity(result.settings["policy"]))
    labels = pd.Index(list(runs.policies), name="policy")
    return pd.DataFrame(summaries_with_zeros(summaries, identities), index=labels)


class Comparison:
    """Runs several policies on one input, either once each or over many seeds."""

    def __init__(self, workload: Any, policies: Any, settings: Mapping[str, Any]) -> None:
        """Label the policies and check each, so that a slip in the last shows before the first runs."""
        given = gather(workload, {**settings, "policies": policies})
        self.warnings = given.warnings
        single, several = given.pop("policy", None), as_policies(given.pop("policies", None))
        if several and settings.get("policy") is not None:
            self.warnings.append("policy has no effect beside policies; add it to them")
        policies = several or (DEFAULT_POLICIES if single is None else [single])
        if isinstance(policies, Mapping):
            self.policies = dict(policies)
        else:
            self.policies = {}
            for policy in policies:
                self.policies[unused_label(label_of(policy), self.policies, len(self.policies) + 1)] = policy
        for policy in self.policies.values():
            make_policy(policy)
            self.warnings += [each for each in repeated_options("policy", policy) if each not in self.warnings]
        self._given = dict(given)

    def over_seeds(
        self, seeds: Any, out: "PathLike[str] | None", workers: Any, progress: bool, against: str | None = None
    ) -> "Sweep":
        """Return a sweep over the policies and seeds. Its baseline is `against`, or else the first policy."""
        from schedlab.sweeps.execute import execute_study
        from schedlab.sweeps.study_reader import read_study

        own = {"grid": {"policy": self.policies}, "seeds": seeds, "against": against or str(next(iter(self.policies)))}
        study = read_study(None, self._given | own)
        if len(study.cases) > 1:
            raise InputError("cases: a comparison varies only the policy; use sweep")
        unused = [f"{name} has no effect in a comparison; use sweep" for name in own if name in self._given]
        study.warnings[:0] = [*self.warnings, *unused]
        return execute_study(study, out, workers, progress=progress)

    def results(self, progress: bool) -> Iterator[tuple[str, Result]]:
        """Yield each policy's label and result. The workload is read only once."""
        settings = self._given | {"workload": Settings(**self._given).read_workload(), "workflows": None}
        for label, policy in self.policies.items():
            result = run(policy=policy, progress=progress, **settings)
            result.warnings.extend(each for each in self.warnings if each not in result.warnings)
            yield label, result
