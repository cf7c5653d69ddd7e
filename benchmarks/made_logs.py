"""Makes up long accounting logs for `reading.py`. They are always the same."""

import json
import random
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

_SACCT_WIDTHS = {
    "JobID": 12,
    "Cluster": 10,
    "User": 9,
    "Group": 9,
    "Account": 10,
    "Partition": 10,
    "QOS": 10,
    "Submit": 19,
    "Eligible": 19,
    "Start": 19,
    "End": 19,
    "Elapsed": 10,
    "Suspended": 10,
    "Timelimit": 10,
    "NCPUS": 10,
    "NNodes": 8,
    "NodeList": 15,
    "AllocTRES": 40,
    "ReqTRES": 40,
    "State": 10,
}


class MadeJob(NamedTuple):
    """Holds one job of a log, with its times as Unix times."""

    number: int
    user: int
    submit: int
    start: int
    runtime: int
    limit: int
    nodes: int
    cores: int
    mebibytes: int


def made_jobs(count: int) -> Iterator[MadeJob]:
    """Yield jobs of 500 users, half a minute apart. One in 200 runs for over ten days."""
    draw = random.Random(0)
    for number in range(1, count + 1):
        submit, nodes = 1_700_000_000 + 30 * number, draw.choice([1, 1, 1, 2, 4])
        runtime = draw.randrange(1, 86_400) + (10 * 86_400 if number % 200 == 0 else 0)
        limit, cores = (runtime // 3600 + 1) * 3600, nodes * draw.randint(1, 32)
        start, mebibytes = submit + draw.randrange(7200), cores * 500 * draw.randint(1, 16)
        yield MadeJob(number, draw.randrange(500), submit, start, runtime, limit, nodes, cores, mebibytes)


def _clock(seconds: int) -> str:
    days = f"{seconds // 86_400}-" if seconds >= 86_400 else ""
    return days + time.strftime("%H:%M:%S", time.gmtime(seconds))


def _sacct_rows(count: int) -> Iterator[list[str]]:
    yield list(_SACCT_WIDTHS)
    for job in made_jobs(count):
        moments = (job.submit, job.submit, job.start, job.start + job.runtime)
        dates = [time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(moment)) for moment in moments]
        names = [str(job.number), "east", f"user{job.user}", "lab", f"account{job.user % 40}", "main", "normal"]
        durations = [_clock(job.runtime), _clock(0), _clock(job.limit)]
        first = job.number % 900
        hosts = f"n{first}" if job.nodes == 1 else f"n[{first}-{first + job.nodes - 1}]"
        tres = f"billing={job.cores},cpu={job.cores},mem={job.mebibytes}M,node={job.nodes}"
        yield [*names, *dates, *durations, str(job.cores), str(job.nodes), hosts, tres, tres, "COMPLETED"]


def sacct(count: int) -> Iterator[str]:
    """Yield the lines of `sacct -P`."""
    for cells in _sacct_rows(count):
        yield "|".join(cells) + "\n"


def sacct_fixed(count: int) -> Iterator[str]:
    """Yield the lines of `sacct` without -P."""
    widths = _SACCT_WIDTHS.values()
    for at, cells in enumerate(_sacct_rows(count)):
        yield " ".join(map(str.rjust, cells, widths)) + " \n"
        if at == 0:
            yield " ".join("-" * width for width in widths) + " \n"


def sacct_json(count: int) -> Iterator[str]:
    """Yield `sacct --json` with only the keys that are read. Whole jobs would pass the limit of size."""
    yield '{"errors":[],"jobs":['
    for job in made_jobs(count):
        counts = {"cpu": job.cores, "mem": job.mebibytes, "node": job.nodes}
        tres = [{"type": kind, "name": "", "id": 1, "count": amount} for kind, amount in counts.items()]
        times = {"submission": job.submit, "eligible": job.submit, "start": job.start, "end": job.start + job.runtime}
        limit = {"set": True, "infinite": False, "number": job.limit // 60}
        record = {
            "job_id": job.number,
            "array": {"job_id": 0},
            "het": {"job_id": 0},
            "cluster": "east",
            "nodes": "n1",
            "user": f"user{job.user}",
            "group": "lab",
            "account": "lab",
            "partition": "main",
            "qos": "normal",
            "time": {**times, "elapsed": job.runtime, "suspended": 0, "limit": limit},
            "state": {"current": ["COMPLETED"]},
            "tres": {"allocated": tres, "requested": tres},
        }
        yield ("," if job.number > 1 else "") + json.dumps(record, separators=(",", ":"))
    yield "]}"


def numbers_csv(count: int) -> Iterator[str]:
    """Yield the lines of a table of numbers."""
    yield "job_id,submit,runtime,walltime,cores,memory,user\n"
    for job in made_jobs(count):
        yield f"{job.number},{job.submit},{job.runtime},{job.limit},{job.cores},{job.mebibytes << 20},{job.user}\n"


def dates_csv(count: int) -> Iterator[str]:
    """Yield the lines of a table with dates, and with names as ids."""
    yield "job_id,submit,runtime,walltime,cores,memory,user\n"
    for job in made_jobs(count):
        submit = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(job.submit))
        yield f"job{job.number},{submit},{job.runtime},{job.limit},{job.cores},{job.mebibytes}M,user{job.user}\n"


def batsim(count: int) -> Iterator[str]:
    """Yield a Batsim workload with a profile for each job."""
    jobs, profiles = [], {}
    for job in made_jobs(count):
        name = f"p{job.number}"
        jobs.append({"id": job.number, "subtime": job.submit, "walltime": job.limit, "res": job.cores, "profile": name})
        profiles[name] = {"type": "delay", "delay": job.runtime}
    yield json.dumps({"nb_res": 128, "jobs": jobs, "profiles": profiles})


LOGS: dict[str, Callable[[int], Iterator[str]]] = {
    "sacct": sacct,
    "sacct-fixed": sacct_fixed,
    "sacct-json": sacct_json,
    "numbers.csv": numbers_csv,
    "dates.csv": dates_csv,
    "batsim.json": batsim,
}
"""A kind's name is its file's too."""
