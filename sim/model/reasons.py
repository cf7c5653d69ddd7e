"""Why jobs wait, and why they end without completing."""

from typing import NamedTuple


class Reason(NamedTuple):
    """A stable name, a message for people and, where the original system has one, its numeric code."""

    name: str
    message: str = ""
    code: int | None = None

    def __deepcopy__(self, _: object) -> "Reason":
        """Return the reason itself, since the engine and the policies compare reasons by identity."""
        return self


UNEXPLAINED = Reason("unexplained", "The policy gave no reason")
NO_CORES = Reason("no_cores", "Not enough free cores")
NO_MEMORY = Reason("no_memory", "Not enough free memory")
NO_GPUS = Reason("no_gpus", "Not enough free GPUs")
NO_NODES = Reason("no_nodes", "Not enough free nodes of the right kind")
QUEUE_ORDER = Reason("queue_order", "A job ahead of it is waiting")
PAUSED = Reason("paused", "Paused")
HELD = Reason("held", "Held by its user")
NOT_BEFORE = Reason("not_before", "Waiting for its requested start time")
CHILDREN = Reason("children", "Waiting for the children that it spawned")
HANDOVER = Reason("handover", "Its results are being handed over")
RETRY_DELAY = Reason("retry_delay", "Waiting out the delay before a retry")
RESERVED = Reason("reserved_nodes", "The nodes that it could have are reserved in advance")
OWN_RESERVATION = Reason("own_reservation", "Reservation")
BOOTING = Reason("booting", "Its nodes are booting")
SHUTTING_DOWN = Reason("shutting_down", "Nodes that it needs are shutting down")
POWER_CAP = Reason("power_cap", "Starting it would pass the power cap")

TOO_LARGE = Reason("too_large", "The job would not fit even on the empty, healthy cluster")
TOO_LONG = Reason("too_long", "The job asks for more than the maximum time of its queue or the cluster")
OVER_POWER_CAP = Reason(POWER_CAP.name, "The job would pass the power cap even on the empty cluster")
CLAIM_LOST = Reason("claim_lost", "A node left service while the job waited for its nodes to boot")
REFUSED = Reason("refused", "Refused by the policy")
STOPPED = Reason("preempted", "Stopped by the policy")
WALLTIME = Reason("walltime", "The job ran past its own time limit")
MAX_WALLTIME = Reason("max_walltime", "The job ran past the maximum time of its queue or the cluster")
SPLIT = Reason("split", "It reached the maximum time, and goes on as a further piece")
WORKFLOW_LIMIT = Reason("workflow_limit", "Its workflow ran past its time limit")
PARENT_NOT_COMPLETED = Reason("parent_not_completed", "A job that it waits for did not complete")
ATTEMPT_LIMIT = Reason("attempt_limit", "The job used up the attempts that any job may have")
START_TIMEOUT = Reason("start_timeout", "The job took too long to start up")
MAX_WAIT = Reason("max_wait", "The job waited too long in the queue")
NODE_FAILURE = Reason("node_failure", "A node failed")
FALSE_ALARM = Reason("false_alarm", "A node that was only silent was given up for dead")
MAINTENANCE = Reason("maintenance", "A node went down for maintenance")
CRASH = Reason("crash", "The job crashed")
RECORDED_FAILURE = Reason("recorded_failure", "The job failed, as the trace records")
RETRY_LIMIT = Reason("retry_limit", "The job used up its retries")
CLIENT_LOST = Reason("client_lost", "The job's client died")
USER_CANCEL = Reason("user_cancel", "Cancelled by its user")
USER_STOP = Reason("user_stop", "Stopped by its user, with a partial result")
USER_REQUEUE = Reason("user_requeue", "Requeued by its user")
HORIZON = Reason("horizon", "The simulation reached its horizon")
STALLED = Reason("stalled", "Nothing more could happen")


def as_reason(reason: Reason | str) -> Reason:
    """Return a reason as it is, and text as the name of one."""
    return reason if isinstance(reason, Reason) else Reason(str(reason))
