"""Writes records of PBS, LSF and Grid Engine for the tests. Times are given from `T`."""

import json

T = 1_700_000_000


def pbs(pairs="exec_host=a/0", id="1.s", kind="E", submit=0, start=10, end=110, user="ann"):
    times = f"ctime={T + submit} start={T + start} end={T + end}"
    return f"11/14/2023 22:13:20;{kind};{id};user={user} queue=main {times} {pairs}"


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


def listed(entries):
    return [len(entries), *entries]


def lsf_fields(
    id=1, submit=0, start=10, end=110, hosts=("a",), user="ann", task=0, limit=-1, status=64, reason=0, running=None,
    asked=(), processors=1, request="", begin=0, options=2, command="run", wait_status=0, usage=(),
):  # fmt: skip
    """Gives the fields of a record of LSF 9. `usage` has the fields for each host."""
    texts = map(quoted, [user, "main", request, "", "", "login", "/home", "", "out", "err", "file"])
    return [
        '"JOB_FINISH"', '"9.13"', T + end, id, 1001, options, processors, T + submit, begin, 0,
        0 if start is None else T + start, *texts,
        *listed([*map(quoted, asked)]), *listed([*map(quoted, hosts)]), status, 60.0, '"name"', quoted(command),
        0.5, 0.25, *[-1] * 17,
        '""', '"p1"', wait_status, processors, '""', '""', task, 2048, 4096, '""', '""', '""', '""', 0, '""', reason,
        '""', -1, '"/share"', '""', '""', '""', -1, '""', '""', 16, '""', 0, '""', '"about"',
        2, 1032, '"0"', 1086, '"-1 -1 "',
        len(usage), *(field for host in usage for field in host),
        limit, 64, 512,
        '"select[type == any] "', '""', -1, '""', -1, 0, '""', 0, 0, '""', end - (start or 0) if running is None else running,
        '"/home"', 0, '""',
    ]  # fmt: skip


def lsf(*, stop=None, **given):
    return " ".join(map(str, lsf_fields(**given)[:stop]))


def gridengine(
    id=1, submit=0, start=10, end=110, slots=1, user="ann", task=0, category="NONE", failed=0, status=0, name="fit",
    part="NONE", account="sge", project="NONE", per_second=1, more=("0", "0"),
):  # fmt: skip
    times = [0 if time is None else round((T + time) * per_second) for time in (submit, start, end)]
    fields = [
        "main", "n1", "lab", user, name, id, account, 0, *times, failed, status, 0, "0.5", "0.25", *[0] * 15,
        project, "physics", "mpi", slots, task, "0.5", "0.1", "0.1", category, "0.000000", part, "1024.000000", *more,
    ]  # fmt: skip
    return ":".join(map(str, fields))


def jsonl(id=1, submit=0, start=10, end=110, slots=1, user="ann", task=0, category="", **more):
    moments = {"submission_time": submit, "start_time": start, "end_time": end}
    times = {key: 0 if time is None else round((T + time) * 10**6) for key, time in moments.items()}
    names = {"owner": user, "group": "lab", "qname": "main", "category": category}
    outcome = {"failed": 0, "exit_status": 0, "usage": {"rusage": {"slots": 99}}}
    return json.dumps({"job_number": id, "task_number": task, "slots": slots} | times | names | outcome | more)
