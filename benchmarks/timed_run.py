"""Times one run for against_release.py, with the code of the folder that the request names."""

import hashlib
import json
import signal
import sys
import time
import warnings
from pathlib import Path


class GivenUp(BaseException):
    """The run has used up its time. It is no `Exception`, so that the code under test does not catch it."""


def _give_up(*_: object) -> None:
    raise GivenUp


def main() -> None:
    """Print the CPU seconds and a hash of the schedule as JSON. A run that is given up has no hash."""
    request = json.loads(sys.argv[1])
    sys.path.insert(0, request["tree"])
    import schedlab as sl

    if not Path(sl.__file__).is_relative_to(request["tree"]):
        sys.exit(f"schedlab was imported from {sl.__file__}, and not from {request['tree']}")
    warnings.simplefilter("ignore")
    workload = sl.read_workload(request["workload"])
    if request["rows"]:
        workload = sl.read_workload(workload.jobs[slice(*request["rows"])])
    # A first run imports what is loaded late.
    sl.run(sl.read_workload(workload.jobs[:5]), request["policy"], request["cluster"] or "1024x1")

    # A timer of CPU time would make the clock of CPU time coarse, so this one goes by the wall clock.
    signal.signal(signal.SIGALRM, _give_up)
    start = time.process_time()
    signal.setitimer(signal.ITIMER_REAL, request["give_up"])
    try:
        result = sl.run(workload, request["policy"], request["cluster"])
        signal.setitimer(signal.ITIMER_REAL, 0)
    except GivenUp:
        print(json.dumps([time.process_time() - start, None]))
        return
    seconds = time.process_time() - start
    schedule = result.attempts[["job_id", "start", "end", "core_ids"]].to_csv()
    print(json.dumps([seconds, hashlib.sha256(schedule.encode()).hexdigest()]))


if __name__ == "__main__":
    main()
