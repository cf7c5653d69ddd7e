"""The options of `estimation`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from policies.base import EstimatorChoice, Policy
from policies.choices import named_estimator
from policies.estimation.permissions import Rights
from policies.estimators import PartialModel
from policies.extension import BuiltIn
from sim.base.errors import InputError
from sim.base.options import Duration, Names, Options, TimeLimit, lower_case
from sim.model.estimator import Estimator

_ORIGINAL_NAMES = {"minmin": "min_min", "maxmin": "max_min", "stub": "random"}
Heuristic = Annotated[
    Literal["min_min", "max_min", "sufferage", "random", "fallback"],
    BeforeValidator(lambda name: _ORIGINAL_NAMES.get(str(lower_case(name)), lower_case(name))),
]
Tasks = Annotated[int, Field(ge=1)]


class Delays(Options):
    """The seconds that each stage adds to a task. All but the last come before the calculation."""

    estimation: Duration = 0.0
    scheduler: Duration = 0.0
    provider: Duration = 0.0
    package_base: Duration = 0.0
    input_files_copy: Duration = 0.0
    output_files_copy: Duration = 0.0


class EstimationOptions(BuiltIn):
    """The options of `estimation`."""

    heuristic: Annotated[
        Heuristic,
        Field(description="Which job is planned next; fallback plans nothing and always falls back"),
    ] = "min_min"
    window: Annotated[int, Field(ge=1, description="How many jobs from the head of the queue are planned")] = 32
    one_task_per_node: Annotated[
        bool, Field(description="Plan as the original does: a node does one task at a time")
    ] = False
    send_all_tasks: Annotated[bool, Field(description="With that, also plan tasks that wait for their parents")] = False
    period: Annotated[TimeLimit, Field(description="Hold a round this long after the last, if none came sooner")] = None
    max_tasks: Annotated[
        Tasks | dict[str, Tasks] | None,
        Field(description="The most tasks on a node at once; or by node or resource, as in max_tasks.R1=2"),
    ] = None
    users: Annotated[
        dict[str, Rights], Field(description="By name: funds, packages and resources, as in users.ann.resources=R1+R2")
    ] = {}  # noqa: RUF012 - options are copied for each instance
    unmodelled: Annotated[Names, Field(description="Packages with no performance model, joined by +")] = ()
    overheads: Annotated[Delays, Field(description="Delays for each task, as in overheads.provider=5")] = Delays()
    estimator: EstimatorChoice = "model"

    def __init__(self, /, **options: Any) -> None:
        """Validate the options, and refuse those that do not go together."""
        super().__init__(**options)
        if self.send_all_tasks and not self.one_task_per_node:
            raise InputError("policy estimation: send_all_tasks needs the original's planner; set one_task_per_node")
        if self.unmodelled and self.estimator != "model":
            raise InputError("policy estimation: unmodelled goes with the estimator model; leave out one of them")


@named_estimator.register
def _(policy: EstimationOptions, name: str) -> Estimator | None:
    if policy.unmodelled:
        return PartialModel(policy.unmodelled)
    return named_estimator.dispatch(Policy)(policy, name)
