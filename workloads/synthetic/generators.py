"""Generates seeded workloads, which are named like policies: `bags:count=5,tasks=200`."""

from collections import Counter
from math import exp, isqrt
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from pydantic import Field, model_validator

from sim.base.errors import InputError
from sim.base.options import AnyCase, Duration, Options, Period
from sim.base.pairs import parse_pairs
from sim.base.random_streams import stream
from workloads.synthetic.lublin import lublin_jobs

MAX_TASKS = 2_000_000

Count = Annotated[int, Field(ge=1)]


class Bags(Options):
    """Generates groups of independent tasks. Each group arrives at once, from a random user."""

    count: Count = 20
    tasks: Count = 50
    runtime: Period = 600.0
    spread: Annotated[float, Field(ge=0, le=3)] = 0.5
    cores: Count = 1
    gap: Duration = 1800.0
    users: Count = 4

    @model_validator(mode="after")
    def _within_the_limit(self) -> Self:
        if self.count * self.tasks > MAX_TASKS:
            raise ValueError(f"over the limit of {MAX_TASKS:,} tasks; lower count or tasks")
        return self

    def jobs(self, random: Generator) -> pd.DataFrame:
        """Draw the tasks, with exponential gaps between groups and log-normal run times whose mean is `runtime`."""
        arrivals = np.floor(np.append(0, random.exponential(self.gap, self.count - 1).cumsum()))
        users = random.integers(1, self.users + 1, self.count)
        factors = random.lognormal(0, self.spread, self.count * self.tasks) / exp(self.spread**2 / 2)
        return pd.DataFrame(
            {
                "job_id": np.arange(1, len(factors) + 1),
                "submit": arrivals.repeat(self.tasks),
                "runtime": (self.runtime * factors).round(3),
                "cores": self.cores,
                "user": np.repeat([f"u{user}" for user in users], self.tasks),
                "workflow": np.repeat([f"w{number + 1}" for number in range(self.count)], self.tasks),
                "work": self.runtime,
            }
        )


class Workflows(Bags):
    """Generates groups of tasks as `Bags` does, with dependencies within each group."""

    tasks: Count = 20
    shape: Annotated[Literal["layered", "fork_join", "chain"], AnyCase] = "layered"
    width: Count | None = None
    parents: Annotated[int, Field(ge=1, le=100)] = 2

    def jobs(self, random: Generator) -> pd.DataFrame:
        """Draw the tasks as `Bags` does, and give each its parents in `after`."""
        jobs = super().jobs(random)
        after = [
            ";".join(str(first + parent) for parent in self._parents_of(task, random)) or None
            for first in range(1, len(jobs) + 1, self.tasks)
            for task in range(self.tasks)
        ]
        return jobs.assign(after=pd.Series(after, dtype="string"))

    def _parents_of(self, task: int, random: Generator) -> list[int]:
        if self.shape == "fork_join" and self.tasks > 2:
            if task == self.tasks - 1:
                return list(range(1, task))
            return [0] if task else []
        width = 1
        if self.shape == "layered":
            width = self.width or isqrt(self.tasks)
        if task < width:
            return []
        previous_layer = (task // width - 1) * width
        return sorted((previous_layer + random.choice(width, min(self.parents, width), replace=False)).tolist())


class Lublin(Options):
    """Generates the rigid jobs of Lublin and Feitelson's model, which have no users and no limits."""

    count: Annotated[int, Field(ge=1, le=MAX_TASKS, alias="jobs")] = 5000
    cores: Annotated[int, Field(ge=16, le=2**20)] = 256
    load: Annotated[float, Field(ge=0.001, le=1000)] | None = None

    def jobs(self, random: Generator) -> pd.DataFrame:
        """Draw the jobs for a machine of `cores`. Without `load`, they arrive at the model's own rate."""
        return lublin_jobs(random, self.count, self.cores, self.load).assign(job_id=np.arange(1, self.count + 1))


GENERATORS: dict[str, type[Bags | Lublin]] = {"bags": Bags, "workflows": Workflows, "lublin": Lublin}


def is_generated(text: str) -> bool:
    """Return whether the text names one of `GENERATORS`."""
    name, has_options, _ = text.partition(":")
    name = name.strip().lower()
    # `lublin` alone is a likely name for a trace, and programs read such a file by it.
    return name in GENERATORS and (name != "lublin" or bool(has_options))


def generate(text: str, seed: int) -> tuple[pd.DataFrame, dict[str, str], list[str]]:
    """Return the jobs, the header that a trace of them would have, and a warning for each option that has no effect."""
    name, _, options = text.partition(":")
    try:
        pairs = parse_pairs(options)
        model = GENERATORS[name.strip().lower()](**{key.lower(): value for key, value in pairs.items()})
    except InputError as error:
        raise InputError(f"workload {name.strip()}: {error}") from None
    counts = Counter(key.lower() for key in pairs)
    warnings = [f"{key} is set twice, and the last value is used" for key, count in counts.items() if count > 1]
    if isinstance(model, Workflows) and model.shape != "layered":
        warnings += [f"{key} has no effect unless shape is layered" for key in ("width", "parents") if key in counts]
    header = {"maxprocs": str(model.cores)} if isinstance(model, Lublin) else {}
    return model.jobs(stream(seed, "workload")), header, warnings
