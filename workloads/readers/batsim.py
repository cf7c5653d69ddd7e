"""Reads Batsim's JSON workloads, of versions 4 and 5."""

from typing import Any

from sim.base.errors import InputError
from workloads.readers.json_values import entry
from workloads.readers.parsed_file import ParsedFile, Rows

_DELAYS = ("delay", "DelayProfile")
_SEQUENCES = ("composed", "SequentialCompositionProfile")
_MOST_NESTING = 100


def parse_batsim(content: Any, source: str) -> ParsedFile:
    """Return the jobs whose profile is a delay or a sequence of delays, and report the others as skipped."""
    profiles, rows = entry(content, "profiles", dict, source), Rows(source, "job")
    durations: dict[str, float | None] = {}

    def duration(name: Any, where: str, depth: int = 0) -> float | None:
        """Return the profile's seconds, or None if only a platform can say how long it takes."""
        if not isinstance(name, str) or name not in profiles:
            raise InputError(f"{where}: there is no profile {str(name)[:80]!r}; add it to profiles")
        if depth > _MOST_NESTING:
            raise InputError(f"{where}: the profile {name!r} contains itself, or is nested too deeply; correct it")
        if name not in durations:
            profile, where = profiles[name], f"{source}, profile {name!r}"
            kind, durations[name] = entry(profile, "type", str, where), None
            if kind in _DELAYS:
                durations[name] = entry(profile, "delay", int | float, where)
            elif kind in _SEQUENCES:
                del durations[name]
                parts = [duration(each, where, depth + 1) for each in entry(profile, "seq", list, where)]
                repeat = entry(profile, "repeat", int | float, where, 1)
                durations[name] = None if None in parts else float(sum(filter(None, parts))) * repeat
        return durations[name]

    for number, job in enumerate(entry(content, "jobs", list, source), 1):
        where = f"{source}, job {number}"
        name = str(entry(job, "profile", str | int, where))
        runtime = duration(name, where)
        if runtime is None:
            rows.skip(number, "its profile is of flops or bytes, and has no duration without a platform", is_fault=True)
            continue
        row = {
            "job_id": str(entry(job, "id", str | int, where)),
            "submit": entry(job, "subtime", int | float | str, where),
            "runtime": runtime,
            "cores": entry(job, "res", int | float | str, where),
            "walltime": entry(job, "walltime", int | float | str, where, None),
            "profile": name,
            "recorded_state": "failed" if profiles[name].get("ret") else None,
        }
        rows.keep(number, row)
    header = {"maxprocs": str(entry(content, "nb_res", int | str, source))}
    return ParsedFile(rows.table(["job_id", "submit", "runtime", "cores"]), header)
