"""PBS's fail codes. Spelling and full stops are the original's."""

from sim.model import reasons
from sim.model.reasons import Reason


def _code(code: int | None, name: str, comment: str) -> Reason:
    return Reason(name, f"Not Running: {comment}", code)


NO_MEMORY = _code(0, reasons.NO_MEMORY.name, "Not enough memory available")
NO_CPUS = _code(1, reasons.NO_CORES.name, "Not enough cpus available")
NO_NODECT = _code(2, "node_limit", "Not enough nodes available")
QUEUE_NOT_STARTED = _code(1004, "queue_not_started", "Queue not started.")
QUEUE_NOT_EXEC = _code(1005, "queue_not_execution", "Queue not an execution queue.")
QUEUE_JOB_LIMIT = _code(1006, "queue_job_limit", "Queue job limit has been reached.")
SERVER_JOB_LIMIT = _code(1007, "server_job_limit", "Server job limit has been reached.")
SERVER_USER_LIMIT = _code(1008, "server_user_limit", "User has reached server running job limit.")
QUEUE_USER_LIMIT = _code(1009, "queue_user_limit", "User has reached queue running job limit.")
SERVER_GROUP_LIMIT = _code(1010, "server_group_limit", "Group has reached server running limit.")
QUEUE_GROUP_LIMIT = _code(1011, "queue_group_limit", "Group has reached queue running limit.")
DEDICATED_TIME = _code(1012, "dedicated_time", "Dedicated time conflict")
CROSS_DEDICATED_BOUNDARY = _code(1013, "dedicated_boundary", "Job would cross dedicated time boundry")
NO_AVAILABLE_NODE = _code(1014, "nodes_too_loaded", "All timesharing nodes are too loaded to run job")
NO_NODES = _code(1015, reasons.NO_NODES.name, "Not enough of the right type of nodes are available")
JOB_STARVING = _code(1016, "job_starving", "Draining system to allow starving job to run")
TOKEN_LIMIT = _code(1017, "token_limit", "Max token usage reached")
QUEUE_IGNORED = _code(1018, "queue_ignored", "Queue is configured to be ignored")
STRICT_FIFO = _code(None, reasons.QUEUE_ORDER.name, "Strict fifo order")
