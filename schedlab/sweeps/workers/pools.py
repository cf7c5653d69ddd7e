"""Where tasks run: on this machine, or on a Dask cluster."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar
from uuid import uuid4

from schedlab.sweeps.workers.processes import Children
from schedlab.sweeps.workers.tasks import Outcome, Task
from schedlab.warning import ignoring
from sim.base.errors import InputError

Tag = TypeVar("Tag")

MAX_WORKERS = 1024
_CONNECT_SECONDS = 10


class Pool(ABC):
    """Runs tasks, several at a time."""

    def outcomes(self, tasks: Iterable[tuple[Tag, Task]]) -> Iterator[tuple[Tag, Outcome]]:
        """Yield each task's tag and outcome as it finishes. Few are handed out ahead, which bounds the memory."""
        finished: SimpleQueue[Any] = SimpleQueue()
        waiting = iter(tasks)
        pending: dict[Any, Tag] = {}
        while True:
            for tag, task in islice(waiting, max(self._capacity() - len(pending), 0)):
                future = self._submit(task)
                pending[future] = tag
                future.add_done_callback(finished.put)
            if not pending:
                return
            future = finished.get()
            yield pending.pop(future), self._outcome(future)

    @abstractmethod
    def _capacity(self) -> int:
        """Return how many tasks may be handed out at once."""

    @abstractmethod
    def _submit(self, task: Task) -> Any:
        """Hand out a task, and return its future."""

    @abstractmethod
    def _outcome(self, future: Any) -> Outcome:
        """Return the outcome of a future that is done."""

    @abstractmethod
    def close(self) -> None:
        """Stop the tasks that are under way, and release the workers."""


def open_pool(workers: Any, dask: Any) -> Callable[[Mapping[str, bytes]], Pool]:
    """Check the choice of workers, and return a function that starts the pool once it is given the inputs."""
    if dask is not None and workers is not None:
        raise InputError("workers is for this machine, and dask for a cluster; give one of them")
    if dask is not None:
        return lambda inputs: DaskPool(dask, inputs)
    if workers is None:
        workers = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not re.fullmatch("[0-9]{1,9}", str(workers)) or not 1 <= int(workers) <= MAX_WORKERS:
        raise InputError(f"workers: {workers!r} is not allowed; give a whole number from 1 to {MAX_WORKERS:,}")
    return lambda inputs: LocalPool(int(workers), inputs)


class LocalPool(Pool):
    """Runs tasks in child processes on this machine, each of which a thread waits for."""

    def __init__(self, workers: int, inputs: Mapping[str, bytes]) -> None:
        """Allow `workers` processes, which start only when there are tasks for them."""
        self._workers = workers
        self._inputs = inputs
        self._threads = ThreadPoolExecutor(workers)
        self._children = Children()

    def _capacity(self) -> int:
        return 2 * self._workers

    def _submit(self, task: Task) -> Any:
        return self._threads.submit(self._children.run, task, self._inputs)

    def _outcome(self, future: Any) -> Outcome:
        outcome: Outcome = future.result()
        return outcome

    def close(self) -> None:
        """Kill the child processes, and drop the tasks that have not begun."""
        self._children.close()
        self._threads.shutdown(cancel_futures=True)


class DaskPool(Pool):
    """Runs tasks in child processes of the workers of a Dask cluster."""

    def __init__(self, cluster: Any, inputs: Mapping[str, bytes]) -> None:
        """Use the user's `Client`, or connect to the scheduler at an address."""
        try:
            from distributed import Client
        except ImportError:
            raise InputError('dask: it is not installed; install the extra, as in pip install -e ".[dask]"') from None
        self._owns_client = not isinstance(cluster, Client)
        try:
            self._client = (
                Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False) if self._owns_client else cluster
            )
        except (OSError, ValueError, TypeError):
            raise InputError(f"dask: no scheduler answers at {cluster}; give the address that it printed") from None
        self._sweep = uuid4().hex
        self._inputs = inputs
        self._sent: dict[str, Any] = {}
        self._futures: set[Any] = set()

    def _capacity(self) -> int:
        # Generous, since workers may join at any time, and an adaptive cluster grows by the tasks that wait.
        return 2000

    def _submit(self, task: Task) -> Any:
        for name in task.inputs.values() - self._sent.keys():
            # As a task and not by scatter, so that the scheduler can make it again when a worker is lost.
            with ignoring("Sending large graph"):
                self._sent[name] = self._client.submit(bytes, self._inputs[name], key=f"input-{self._sweep}-{name}")
        inputs = {name: self._sent[name] for name in task.inputs.values()}
        future = self._client.submit(_Call(self._sweep, task), inputs, key=f"run-{uuid4().hex}")
        self._futures.add(future)
        return future

    def _outcome(self, future: Any) -> Outcome:
        self._futures.discard(future)
        if future.cancelled():
            raise InputError("dask: the scheduler is gone or has cancelled the runs; start it, and run the study again")
        try:
            outcome: Outcome = future.result()
        except Exception as error:
            return Outcome(error=f"{type(error).__name__}: {error}")
        return outcome

    def close(self) -> None:
        """Cancel this sweep's tasks and stop its child processes. A client that the user gave stays open."""
        if self._client.status == "running":
            with suppress(OSError):
                self._client.cancel([*self._futures, *self._sent.values()])
                self._client.run(_close_children, self._sweep, on_error="ignore")
        if self._owns_client:
            self._client.close()


_ON_THIS_WORKER: dict[str, Children] = {}


class _Call:
    """Keeps the task out of Dask's sight, which would take the tuples and names in it for parts of its graph."""

    def __init__(self, sweep: str, task: Task) -> None:
        self._sweep = sweep
        self._task = task

    def __call__(self, inputs: Mapping[str, bytes]) -> Outcome:
        if self._sweep not in _ON_THIS_WORKER:
            # A sweep that was killed has left its own behind.
            for others in list(_ON_THIS_WORKER.values()):
                others.stop_idle()
        children = _ON_THIS_WORKER.setdefault(self._sweep, Children())
        outcome = children.run(self._task, inputs)
        # A batch system that ends the worker's job may get to the child first. Dask then runs the task elsewhere.
        return children.run(self._task, inputs) if outcome.has_died else outcome


def _close_children(sweep: str) -> None:
    _ON_THIS_WORKER.setdefault(sweep, Children()).close()
