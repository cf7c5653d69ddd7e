"""Expands Slurm's lists of hosts."""

import re
from itertools import product
from math import prod

from sim.cluster.cluster import MAX_NODES


def hosts(expression: str) -> list[str]:
    """Return the names in an expression such as `n[001-087,90],g1`."""
    names: list[str] = []
    for item in filter(None, re.split(r",(?![^\[]*\])", expression)):
        parts = re.split(r"\[([^\]]*)\]", item)
        if re.search(r"[\[\]]", "".join(parts[::2])):
            raise ValueError(f"{item[:80]!r} is not a list of hosts; close its brackets")
        choices = [_numbers(part) if at % 2 else [part] for at, part in enumerate(parts)]
        if len(names) + prod(map(len, choices)) > MAX_NODES:
            raise ValueError(f"over the limit of {MAX_NODES:,} nodes; shorten the list")
        names += map("".join, product(*choices))
    return names


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for part in ranges.split(","):
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part)
        if not span or not 0 <= int(span[2] or span[1]) - int(span[1]) < MAX_NODES - len(numbers):
            raise ValueError(f"[{ranges[:80]}] is not a range of up to {MAX_NODES:,} hosts; write such as [01-16,20]")
        numbers += (str(each).zfill(len(span[1])) for each in range(int(span[1]), int(span[2] or span[1]) + 1))
    return numbers
