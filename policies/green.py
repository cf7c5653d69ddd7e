"""EASY, with each job put off to the cleanest or cheapest hours within its slack."""

from typing import Annotated, Literal

from pydantic import Field

from policies.easy import Easy
from policies.traits import built_in
from sim.api.view import View
from sim.base.errors import InputError
from sim.base.options import MAX_SECONDS, AnyCase, Duration
from sim.base.units import parse_duration
from sim.model.job import Job
from sim.model.reasons import Reason

GREENER_LATER = Reason("greener_later", "Waiting for the cleanest or cheapest hours within its slack")


@built_in("green", plans_by_estimates=True)
class Green(Easy):
    """EASY, where each job first waits for the hours with the least carbon or price within its slack."""

    slack: Annotated[Duration, Field(description="The longest that a job is put off, unless it has its own")] = 21_600.0
    signal: Annotated[Literal["carbon", "price"], AnyCase, Field(description="What is to be least")] = "carbon"

    def setup(self, view: View) -> None:
        """Refuse a run without the signal."""
        if self.signal not in view.signals:
            raise InputError(f"policy green: the run has no {self.signal}; set power and {self.signal}")
        super().setup(view)
        self.__timed: set[Job] = set()

    def on_inherit(self, view: View, job: Job) -> None:
        """Do not put off a job that has run already."""
        self.__timed.add(job)

    def on_queue(self, view: View, job: Job) -> None:
        """Choose the job's time when it first joins the queue."""
        if job not in self.__timed:
            self.__timed.add(job)
            start = view.best_start(self.signal, job.estimate, view.now + self.__slack_of(job))
            if start > view.now:
                view.defer(job, start, GREENER_LATER)

    def on_end(self, view: View, job: Job, outcome: str) -> None:
        """Forget a job that cannot come back."""
        if outcome == "completed":
            self.__timed.discard(job)

    def __slack_of(self, job: Job) -> float:
        cell = job.extra.get("slack", self.slack)
        try:
            seconds = parse_duration(cell)
        except ValueError as error:
            raise InputError(f"job {job.job_id}, slack: {error}") from None
        if not 0 <= seconds <= MAX_SECONDS:
            raise InputError(f"job {job.job_id}, slack: {cell!r} is not a time to wait; give 0 or more, such as 6h")
        return seconds
