"""Hive's settings."""

from typing import Annotated, Any

from pydantic import Field

from policies.extension import BuiltIn
from sim.base.errors import InputError
from sim.base.options import Duration, Options, Period, TimeLimit
from sim.kernel.ticks import TICK
from sim.model.leases import Leases


class Worker(Options):
    """The heartbeat of one worker, or of a group of them."""

    heartbeat_interval: Period | None = None
    first_beat: Duration = 0.0


class HiveOptions(BuiltIn):
    """The options of `hive`, with the original's defaults."""

    split: Annotated[bool, Field(description="Split a job too wide for one worker into tasks; else reject it")] = True
    heartbeat_interval: Annotated[Period, Field(description="The time between a worker's heartbeats")] = 40.0
    workers: Annotated[
        dict[str, Worker],
        Field(description="By node or group: heartbeat_interval and first_beat, as in workers.n1.first_beat=10"),
    ] = {}  # noqa: RUF012 - options are copied for each instance
    download_time: Annotated[Duration, Field(description="The transfer to a worker, for jobs that give none")] = 0.0
    upload_time: Annotated[Duration, Field(description="The transfer back, for jobs that give none")] = 0.0
    checkpoint_after: Annotated[TimeLimit, Field(description="A task held for longer is saved and competes again")] = (
        64_800.0
    )
    checkpoint_check: Annotated[Period, Field(description="How often workers look for such tasks")] = 300.0
    cleanup_interval: Annotated[Period, Field(description="How often the janitor runs")] = 180.0
    worker_timeout: Annotated[Period, Field(description="In native runs: the silence that makes a worker Offline")] = (
        180.0
    )
    calculating_timeout: Annotated[Period, Field(description="In native runs: the same to take back a task")] = 330.0
    transferring_timeout: Annotated[Period, Field(description="In native runs: the same for a task in transfer")] = (
        900.0
    )
    start_timeout: Annotated[TimeLimit, Field(description="In native runs: the time that a task has to start")] = 46.0

    def __init__(self, /, **options: Any) -> None:
        """Validate the options, and check that each worker's first beat lies within its interval."""
        super().__init__(**options)
        for name, worker in self.workers.items():
            if worker.first_beat >= (worker.heartbeat_interval or self.heartbeat_interval):
                raise InputError(f"policy hive: workers.{name}.first_beat is an offset; keep it below the interval")

    def native_settings(self) -> dict[str, Any]:
        """Return the leases that stand for the janitor's timeouts, with unlimited retries after node failures."""
        timeouts = (self.worker_timeout, self.calculating_timeout, self.transferring_timeout)
        own_intervals = [worker.heartbeat_interval or 0 for worker in self.workers.values()]
        if max([self.heartbeat_interval, *own_intervals]) > min(timeouts):
            raise InputError("policy hive: a heartbeat interval is longer than a timeout; raise the three timeouts")
        # The janitor acts on a silence of more than the timeout, not of exactly that.
        worker, calculating, transferring = (round(timeout + TICK, 6) for timeout in timeouts)
        return {
            "leases": Leases(
                renew=self.heartbeat_interval,
                expire=min(worker, calculating, transferring),
                expire_jobs=calculating,
                expire_transfers=transferring,
                sweep=self.cleanup_interval,
                on="node",
            ),
            "retries": None,
            "retry_crashes": False,
            "start_timeout": self.start_timeout,
        }
