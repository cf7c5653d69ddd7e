"""What a user asks of a job."""

from dataclasses import dataclass, field

from sim.model.job import Job


@dataclass(frozen=True, slots=True)
class Action:
    """What a user asks of a job: cancel, force_cancel, stop, hold, release, requeue, priority, pause or resume."""

    job: Job
    name: str
    priority: float | None = None
    message: str | None = None
    whole_workflow: bool = False
    """Whether the same is asked of every task of its workflow."""
    _number: int = field(default=-1, repr=False)
