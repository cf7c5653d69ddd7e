"""CPU time and peak memory to load made-up logs of PBS, LSF and Grid Engine, against pandas on the bare file."""

import argparse
import json
import resource
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pandas as pd
from timing import best_times

import schedlab as sl


class Job(NamedTuple):
    """Holds what the logs say of one made-up job."""

    number: int
    user: str
    submit: int
    start: int
    end: int
    hours: int
    hosts: list[str]
    per_host: int
    usage: int

    @property
    def cores(self) -> int:
        """The cores on all its hosts."""
        return len(self.hosts) * self.per_host


def draw_job(number: int, random: Random) -> Job:
    """Return a job on some of 2,000 hosts, with times and usage of its own."""
    submit = 1_700_000_000 + 30 * number + random.randrange(30)
    start = submit + random.randrange(20_000)
    hours = random.choice((1, 2, 4, 12, 24, 48))
    end = start + random.randrange(3600 * hours)
    hosts = [f"n{random.randrange(2000):04}" for _ in range(random.choice((1, 1, 1, 2, 4)))]
    user = f"user{random.randrange(500)}"
    return Job(number, user, submit, start, end, hours, hosts, random.choice((1, 2, 4, 8)), random.randrange(10**7))


def pbs_line(job: Job) -> str:
    """Return an E record of OpenPBS."""
    ran = job.end - job.start
    hosts = "+".join(f"{host}/0*{job.per_host}" for host in job.hosts)
    vnodes = "+".join(f"({host}:ncpus={job.per_host}:mem=4194304kb)" for host in job.hosts)
    return (
        f'03/01/2024 10:00:00;E;{job.number}.server;user={job.user} group=lab account="a1" jobname=fit queue=main '
        f"ctime={job.submit} qtime={job.submit} etime={job.submit} start={job.start} exec_host={hosts} "
        f"exec_vnode={vnodes} Resource_List.mem={4 * len(job.hosts)}gb Resource_List.ncpus={job.cores} "
        f"Resource_List.nodect={len(job.hosts)} Resource_List.place=scatter "
        f"Resource_List.select={len(job.hosts)}:ncpus={job.per_host}:mem=4gb "
        f"Resource_List.walltime={job.hours:02}:00:00 "
        f"session={job.usage % 99_999} end={job.end} Exit_status=0 resources_used.mem={job.usage}kb "
        f"resources_used.walltime={ran // 3600:02}:{ran // 60 % 60:02}:{ran % 60:02} run_count=1"
    )


def lsf_line(job: Job) -> str:
    """Return a JOB_FINISH record, with an entry for each core."""
    hosts = " ".join(f'"{host}"' for host in job.hosts for _ in range(job.per_host))
    return (
        f'"JOB_FINISH" "10.1" {job.end} {job.number} 1001 2 {job.cores} {job.submit} 0 0 {job.start} "{job.user}" '
        f'"main" "span[ptile={job.per_host}]" "" "" "login" "/home/{job.user}" "" "%J.out" "" '
        f'"{job.submit}.{job.number}" 0 {job.cores} {hosts} 64 60.0 "fit" "run ""case {job.usage}""" '
        f"{job.usage / 7:.6f} 0.5 {job.usage}{' 0' * 15} -1 "
        f'"" "a1" 0 {job.cores} "" "" 0 {job.usage} 0 "" "" "" "" 0 "" 0 "" -1 "" "" "" "" -1 "" "" 16 "" {job.start} '
        f'"" "" 1 1032 "0" 0 {3600 * job.hours} 0 {job.usage} "select[type == local]" "" -1 "" -1 0 "" 0 0 "" '
        f'{job.end - job.start} "/home/{job.user}" 0 ""'
    )


def gridengine_line(job: Job) -> str:
    """Return a record of 45 fields."""
    return (
        f"main:{job.hosts[0]}:lab:{job.user}:fit:{job.number}:sge:0:{job.submit}:{job.start}:{job.end}:0:0:"
        f"{job.end - job.start}:{job.usage / 7:.6f}:0.5:{job.usage}{':0' * 14}:NONE:physics:mpi:{job.cores}:0:"
        f"{job.usage / 7:.6f}:0.1:0.1:-l h_rt={3600 * job.hours} -pe mpi {job.cores}:0.000000:NONE:{job.usage}.0:0:0"
    )


def jsonl_line(job: Job) -> str:
    """Return a record of accounting.jsonl."""
    times = {"submission_time": job.submit * 10**6, "start_time": job.start * 10**6, "end_time": job.end * 10**6}
    names = {"owner": job.user, "group": "lab", "account": "sge", "qname": "main", "hostname": job.hosts[0]}
    request = {"slots": job.cores, "category": f"-l h_rt={3600 * job.hours} -pe mpi {job.cores}", "pe_taskid": "NONE"}
    usage = {"rusage": {"ru_wallclock": job.end - job.start, "ru_utime": job.usage / 8, "ru_maxrss": job.usage}}
    outcome = {"failed": 0, "exit_status": 0, "usage": usage}
    return json.dumps({"job_number": job.number, "task_number": 0} | times | names | request | outcome)


LINES = {"pbs": pbs_line, "lsf": lsf_line, "gridengine": gridengine_line, "jsonl": jsonl_line}

BARE: dict[str, dict[str, Callable[[Path], object]]] = {
    "pbs": {
        "read_csv at spaces": partial(pd.read_csv, sep=" ", header=None),
        "read_csv at semicolons": partial(pd.read_csv, sep=";", header=None),
    },
    "lsf": {"read_csv at spaces": partial(pd.read_csv, sep=" ", header=None, names=range(130), low_memory=False)},
    "gridengine": {"read_csv at colons": partial(pd.read_csv, sep=":", header=None)},
    "jsonl": {"json.loads": lambda path: deque(map(json.loads, path.read_text().splitlines()), maxlen=0)},
}


def write_log(path: Path, line: Callable[[Job], str], rows: int) -> None:
    """Write the same jobs for every kind of log."""
    random = Random(0)
    with path.open("w") as file:
        file.writelines(line(draw_job(number, random)) + "\n" for number in range(1, rows + 1))


def peak_memory(path: Path) -> float:
    """Load the log, and return the most MiB that this process has had."""
    sl.read_workload(path)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def print_times(path: Path, kind: str, rows: int, rounds: int) -> None:
    """Print our time, and that of each bare way to read the file."""
    write_log(path, LINES[kind], rows)
    cases = {name: partial(read, path) for name, read in BARE[kind].items()}
    times = best_times({"ours": partial(sl.read_workload, path), **cases}, rounds)
    ratios = "; ".join(f"{name} {times[name]:.1f} s, {times['ours'] / times[name]:.1f} times" for name in cases)
    print(f"{kind}, {path.stat().st_size / 2**20:,.0f} MiB: read_workload {times['ours']:.1f} s; {ratios}", flush=True)


def print_memory(path: Path, kind: str, most_rows: int) -> None:
    """Print the peak of a new process for a quarter of the rows, for half and for all."""
    for rows in (most_rows // 4, most_rows // 2, most_rows):
        write_log(path, LINES[kind], rows)
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            print(f"{kind}, {rows:,} rows: {process.submit(peak_memory, path).result():,.0f} MiB", flush=True)


def main() -> None:
    """Measure each kind of log in turn."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(LINES), help=", ".join(LINES))
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--memory", action="store_true", help="measure memory in place of time")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        for kind in arguments.kinds:
            if arguments.memory:
                print_memory(Path(folder) / "log", kind, arguments.rows)
            else:
                print_times(Path(folder) / "log", kind, arguments.rows, arguments.rounds)


if __name__ == "__main__":
    main()
