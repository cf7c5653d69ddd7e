"""`Sweep`, the outcome of a study, and `load_sweep`, which opens a stored one."""

import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from schedlab.atomic_files import as_path, file_errors
from schedlab.results.counters import counters_among, table_with_zeros
from schedlab.results.formatting import HEADLINE
from schedlab.results.result import Result, check_table_name
from schedlab.results.storage import write_parquet
from schedlab.simulation import run
from schedlab.sweeps import overview, statistics
from schedlab.sweeps.intervals import Method
from schedlab.sweeps.store import CSV, TABLE, Store
from schedlab.sweeps.table import figures_in
from schedlab.tables.columns import Look
from sim.base.errors import InputError, suggest
from sim.base.html import as_html
from sim.model.job import STATES
from workloads.tabular.export import text_format, to_csv

Metrics = str | Sequence[str] | None
Baseline = str | Mapping[str, Any]


class Sweep:
    """Holds the figures of many runs. Get one from `sweep` or `load_sweep`."""

    def __init__(
        self,
        table: pd.DataFrame,
        axes: list[str],
        warnings: list[str],
        store: Store,
        against: str | None,
        reused: int,
        study: dict[str, Any] | None = None,
    ) -> None:
        """Wrap a table of runs, of which `reused` came from the store, and add the warnings that it calls for."""
        self.table: pd.DataFrame = table
        """One row per run."""
        self.axes: list[str] = axes
        """Its columns for the settings that vary."""
        self.warnings: list[str] = list(dict.fromkeys(warnings + overview.warnings_about(table, axes)))
        self._store = store
        self._against = against
        self._reused = reused
        self._study = study
        """Its settings as text; None in a sweep that was stored without them."""
        self._shown: list[str] = []
        """The figures of the setting `metrics`."""
        self._policies: dict[str, str] = {}
        """Each policy as it was typed, by its label."""
        self._points: list[dict[str, Any]] | None = None
        """The settings of each run. They are not stored, since they can hold code."""

    def means(self, metrics: Metrics = None, *, confidence: float = 0.95, interval: str = "t") -> pd.DataFrame:
        """Return, for each point and metric, the `mean` over its `runs`, between `low` and `high`.

        `interval` is `"t"`, `"log"`, which stays above 0 and suits waits and slowdowns, or `"bootstrap"`.
        """
        return statistics.means(self.table, self.axes, self._metrics(metrics), Method.checked(interval, confidence))

    def differences(
        self, against: Baseline, metrics: Metrics = None, *, confidence: float = 0.95, interval: str = "t"
    ) -> pd.DataFrame:
        """Return each other point less the baseline, seed by seed, and that `relative` to the baseline's mean.

        `against` is the label of a policy, of a case or of a value on any axis, or labels by axis.
        """
        baseline = statistics.baseline_named(self.table, self.axes, against) if isinstance(against, str) else against
        if not isinstance(baseline, Mapping):
            raise InputError(f"against: {against!r:.80} is not a baseline; give a label, or labels by axis")
        method = Method.checked(interval, confidence)
        return statistics.differences(self.table, self.axes, baseline, self._metrics(metrics), method)

    def tables(self, name: str) -> pd.DataFrame:
        """Return a table that was kept of each run, all in one, with the run's axes and seed in front."""
        name, runs = check_table_name(name), self.table[self.table["status"] == "ok"]
        if runs.empty:
            raise InputError("every run failed, so there are no tables; see the column error")
        parts = [self._store.table(key, name) for key in runs["key"]]
        labels = runs[[*self.axes, "seed"]].loc[runs.index.repeat(list(map(len, parts)))].reset_index(drop=True)
        body = pd.concat(parts, ignore_index=True)
        if name == "summary":
            for counter in counters_among(figures_in(runs, self.axes)):
                if counter in body:
                    body[counter] = runs[counter].to_numpy()
        return pd.concat(
            [labels.rename(columns=lambda axis: f"{axis}_setting" if axis in body else axis), body], axis="columns"
        )

    def result(self, labels: Mapping[str, Any] | None = None, /, **more: Any) -> Result:
        """Run one of the sweep's runs again, and return its whole result. Name it by its labels and its `seed`."""
        if self._points is None:
            raise InputError("result: a stored sweep does not hold its inputs; call sl.sweep again, with the same out")
        axes = [*self.axes, "seed"]
        found = self.table[statistics.matching(self.table, axes, {**(labels or {}), **more})]
        if len(found) > 1:
            open_axes = ", ".join(axis for axis in axes if found[axis].nunique(dropna=False) > 1)
            raise InputError(f"result: {len(found):,} runs have these labels; give {open_axes} too")
        return run(**self._points[found.index[0]] | {"seed": int(found["seed"].iloc[0])})

    def to_text(
        self,
        format: str = "markdown",
        metrics: Metrics = None,
        *,
        against: Baseline | None = None,
        relative: bool = False,
        where: Mapping[str, Any] | None = None,
        across: str | None = None,
        interval: str = "t",
        unit: str | Mapping[str, str] | None = None,
        digits: int | Mapping[str, int] | None = None,
        labels: Mapping[Any, str] | None = None,
        bold_best: bool = False,
    ) -> str:
        """Return the means, or the differences from `against`, as `markdown` or `latex`, or as tidy `csv`.

        `relative` gives the differences in percent. `where` fixes some axes, and `across` names one whose values
        become columns. The other arguments are those of `sl.to_text`.
        """
        is_csv, look = text_format(str(format)) == "csv", Look(unit, digits, labels or {}, bold_best)
        if relative and against is None:
            raise InputError("relative: it needs a baseline; name one with against")
        if across is not None and across not in self.axes:
            raise InputError(f"across: {across} does not vary in this sweep; {suggest(str(across), self.axes)}")
        tidy = self._tidy(metrics if is_csv else self._with_states(metrics), against, interval)
        tidy = statistics.rows_where(tidy, self.axes, where)
        if is_csv:
            return to_csv(tidy)
        keys = [axis for axis in self.axes if axis != across and axis not in (where or {})]
        return overview.for_print(tidy, keys, across, against, relative, look).to_text(format)

    def _tidy(self, metrics: Metrics, against: Baseline | None, interval: str) -> pd.DataFrame:
        if against is None:
            return self.means(metrics, interval=interval)
        return self.differences(against, metrics, interval=interval)

    def _with_states(self, metrics: Metrics) -> list[str]:
        # The states always stand beside the waits, as a policy can shorten those by losing jobs.
        states = [state for state in STATES if state in self.table and self.table[state].any()]
        return list(dict.fromkeys([*self._metrics(metrics), *states]))

    def _overview(self, metrics: Metrics = None, against: Baseline | None = None, interval: str = "t") -> pd.DataFrame:
        return overview.wide(self._tidy(self._with_states(metrics), against, interval), self.axes)

    def _policy_of(self, label: object) -> str:
        """Return the name of the policy with a label such as `EASY`, `pbs:strict_fifo=true` or `mine.py:greedy`."""
        return self._policies.get(str(label), str(label)).rpartition(".py:")[2].partition(":")[0].lower()

    def _metrics(self, metrics: Metrics) -> list[str]:
        known = figures_in(self.table, self.axes)
        if metrics is None:
            of_energy = [
                name
                for name in ("energy", "carbon", "cost")
                if "peak_power" in known and self.table[name].notna().any()
            ]
            return [name for name in dict.fromkeys([*HEADLINE, *of_energy, *self._shown]) if name in known]
        is_list = np.iterable(metrics) and not isinstance(metrics, str)
        chosen = list(dict.fromkeys(map(str, metrics if is_list else [metrics])))
        if unknown := [name for name in chosen if name not in known]:
            raise InputError(f"unknown metric {unknown[0]!r}; {suggest(unknown[0], map(str, known))}")
        return chosen

    def _save(self) -> None:
        if self._store.folder is None:
            return
        table = self.table.copy(deep=False)
        table.attrs = {"axes": self.axes, "warnings": self.warnings, "against": self._against, "study": self._study}
        table.attrs |= {"has_zeros": True, "metrics": self._shown, "policies": self._policies}
        buffer = BytesIO()
        write_parquet(table, buffer)
        self._store.check_tables()
        self._store.write(TABLE, buffer.getvalue())
        self._store.write(CSV, to_csv(self.table).encode())

    def __repr__(self) -> str:
        """Count the runs and those that failed, and name the axes."""
        failed = int((self.table["status"] != "ok").sum())
        return f"<Sweep of {len(self.table):,} runs over {', '.join([*self.axes, 'seed'])}; {failed:,} failed>"

    def _repr_html_(self) -> str:
        return as_html(repr(self).strip("<>"), self._overview() if self._has_figures else self.table, self.warnings)

    @property
    def _has_figures(self) -> bool:
        return bool((self.table["status"] == "ok").any())


def load_sweep(folder: "str | PathLike[str]") -> Sweep:
    """Open the sweep that last finished in a folder."""
    path = as_path(folder)
    store = Store(path)
    with file_errors(path, "read"):
        has_finished = (path / TABLE).is_file()
    if not has_finished:
        raise InputError(f"{folder}: no sweep has finished here; give the folder of one, or run it again to its end")
    store.check()
    try:
        table = pd.read_parquet(path / TABLE)
        about, table.attrs = dict(table.attrs), {}
        if not about.get("has_zeros"):
            table = table_with_zeros(table, figures_in(table, about["axes"]), _policies_by_label(table))
        sweep = Sweep(table, about["axes"], about["warnings"], store, about["against"], len(table), about.get("study"))
        sweep._shown, sweep._policies = list(about.get("metrics", ())), dict(about.get("policies", {}))
        return sweep
    except (OSError, ValueError, KeyError, TypeError):
        remedy = "delete it and run the sweep again, which repeats no stored run"
        raise InputError(f"{path / TABLE} is damaged; {remedy}") from None


def _policies_by_label(table: pd.DataFrame) -> list[str]:
    """Return each run's label without its options, which is all that a stored table says of its policy."""
    labels = table["policy"] if "policy" in table else [""] * len(table)
    return [re.sub(r":[^:]*=.*", "", str(label)) for label in labels]
