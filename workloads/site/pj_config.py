"""Reads the configuration file of Parallel Java's job scheduler as a cluster."""

import re

from sim.base.errors import InputError
from sim.base.options import MAX_SECONDS
from sim.cluster.cluster import Cluster, Node

_WORDS_NEEDED = {
    "backend": 6,
    "backendshell": 3,
    **dict.fromkeys(["cluster", "logfile", "frontendhost", "webhost", "schedulerhost"], 2),
    **dict.fromkeys(["webport", "schedulerport", "jobtime"], 2),
}
_BACKEND = "write backend <name> <cpus> <host> <jvm> <classpath>"
_TYPICAL_LINE = re.compile(r"^\s*(backend\s+\S+\s+\S+\s+\S+\s|frontendhost\s|logfile\s)", re.IGNORECASE | re.MULTILINE)


def is_pj_config(text: str, suffix: str) -> bool:
    """Return whether the text has the scheduler's commands. A .conf file needs less evidence than others."""
    if suffix.lower() == ".conf":
        return (
            re.search(r"^\s*(backend|cluster|frontendhost|logfile)\s", text, re.IGNORECASE | re.MULTILINE) is not None
        )
    return suffix.lower() not in (".csv", ".tsv") and _TYPICAL_LINE.search(text) is not None


def parse_pj_config(text: str, source: str) -> tuple[Cluster, float | None, list[str]]:
    """Return the backends as a cluster, `jobtime` and any warnings. Hosts, ports and paths mean nothing here."""
    nodes: dict[str, Node] = {}
    jobtime, warnings = None, []
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if not words or words[0].startswith("#"):
            continue
        entry = words[0].lower()
        remedy = _remedy(entry, words, nodes)
        if remedy:
            raise InputError(f"{source}, line {number}: Invalid configuration command: {line.strip()[:200]}; {remedy}")
        if entry == "backend":
            nodes[words[1]] = Node(words[1], int(words[2]))
        elif entry == "jobtime":
            if jobtime not in (None, float(words[1])):
                warnings.append(f"{source}, line {number}: jobtime is given twice, and the last is used")
            jobtime = float(words[1])
    if not nodes:
        raise InputError(f"{source}: Missing configuration command: backend; {_BACKEND}")
    return Cluster(nodes.values()), jobtime, warnings


def _remedy(entry: str, words: list[str], nodes: dict[str, Node]) -> str | None:
    """Return how to correct a faulty line, or None if the line is right."""
    if entry not in _WORDS_NEEDED:
        return "remove the line, or open it with #"
    if entry == "backend":
        return _backend_remedy(words, nodes)
    if len(words) < _WORDS_NEEDED[entry]:
        return f"give {entry} its value"
    if entry == "backendshell" and words[1] not in nodes:
        return "put it after that node's backend line"
    if entry == "jobtime" and (len(words) != 2 or not _is_seconds(words[1])):
        return "give whole seconds from 1 up"
    return None


def _backend_remedy(words: list[str], nodes: dict[str, Node]) -> str | None:
    if len(words) < _WORDS_NEEDED["backend"]:
        return _BACKEND
    if not re.fullmatch(r"0*[1-9][0-9]{0,7}", words[2]):
        return "give its CPUs as a whole number from 1 up"
    if words[1] in nodes:
        return "give each backend its own name"
    return None


def _is_seconds(word: str) -> bool:
    return re.fullmatch(r"[0-9]{1,12}", word) is not None and 1 <= int(word) <= MAX_SECONDS
