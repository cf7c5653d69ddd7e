"""Expands Slurm's lists of hosts."""

import re
from itertools import product

from sim.cluster.cluster import MAX_NODES

LONGEST_NAME = 255
"""The longest that a host's name can be in DNS."""

_RANGES = re.compile(r"\[([^\[\]]*)\]")
_ITEM = re.compile(r"(?:\[[^\[\]]*\]|[^,;\s])+")


def hosts(expression: str) -> list[str]:
    """Return the names in an expression such as `n[001-087,90],g1`."""
    names: list[str] = []
    for item in _ITEM.findall(expression):
        parts = _RANGES.split(item)
        if re.search(r"[\[\]]", "".join(parts[::2])):
            raise ValueError(f"{item[:80]!r} is not a list of hosts; close its brackets")
        choices, count = [], 1
        for at, part in enumerate(parts):
            choices.append(_numbers(part) if at % 2 else [part])
            count *= len(choices[-1])
            if len(names) + count > MAX_NODES:
                raise ValueError(f"over the limit of {MAX_NODES:,} nodes; shorten the list")
        if sum(len(choice[-1]) for choice in choices) > LONGEST_NAME:
            raise ValueError(f"{item[:80]!r}... is over the limit of {LONGEST_NAME} letters for a name; shorten it")
        names += map("".join, product(*choices))
    return names


def _numbers(ranges: str) -> list[str]:
    numbers: list[str] = []
    for part in ranges.split(","):
        span = re.fullmatch(r"([0-9]{1,9})(?:-([0-9]{1,9}))?", part.strip())
        if not span or not 0 <= int(span[2] or span[1]) - int(span[1]) < MAX_NODES - len(numbers):
            raise ValueError(f"{ranges[:80]!r} is not a range of up to {MAX_NODES:,} hosts; write such as [01-16,20]")
        numbers += (str(each).zfill(len(span[1])) for each in range(int(span[1]), int(span[2] or span[1]) + 1))
    return numbers
