"""Recognises column headings however they are spelled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sim.errors import InputError, suggest

WITH_UNIT = re.compile(r"(.+?)\s*[(\[]\s*([a-z]+)\s*[)\]]", re.IGNORECASE)


def squeezed(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.lower())


@dataclass(frozen=True)
class Schema:
    """The columns of one kind of table."""

    what: str
    columns: Mapping[str, str]
    """Each column, with its other accepted names separated by spaces."""
    required: tuple[str, ...]
    prefixes: tuple[str, ...] = ()


class Headings:
    def __init__(self, schema: Schema, renames: Mapping[str, str] | None = None) -> None:
        """`renames` maps our column names to the table's own."""
        self._schema = schema
        self._exact = {squeezed(name): name for name in schema.columns}
        self._aliases = {squeezed(alias): name for name, more in schema.columns.items() for alias in more.split()}
        self._renames = dict(renames or {})
        for ours in self._renames:
            if ours not in schema.columns and not ours.startswith(schema.prefixes):
                remedy = suggest(ours, schema.columns)
                raise InputError(f"columns: {ours!r} is not one of ours (write ours=theirs); {remedy}")
        self._named = {
            squeezed(word) for theirs in self._renames.values() for word in re.findall(r"[^\W\d]\w*", theirs)
        }
        self._chosen = {squeezed(theirs): ours for ours, theirs in self._renames.items()}

    def recognised(self, headings: Iterable[str]) -> int:
        return sum(self._match(heading)[0] is not None or squeezed(heading) in self._named for heading in headings)

    def resolve(self, headings: list[str], where: str) -> tuple[list[str], dict[str, str]]:
        """Our name for each heading (or the heading itself), and the units that headings give."""
        for theirs in self._renames.values():
            if squeezed(theirs) not in map(squeezed, headings):
                raise InputError(f"{where}: no column {theirs!r}; {suggest(theirs, headings)}")
        matches = [self._match(heading) for heading in headings]
        names, units = [], {}
        for heading, (name, rank, unit) in zip(headings, matches, strict=True):
            if name and rank == min(other_rank for other, other_rank, _ in matches if other == name):
                names.append(name)
                units[name] = unit
            else:
                names.append(f"{heading.strip()}_original" if heading.strip() == name else heading.strip())
        if twice := next((name for name in names if names.count(name) > 1), None):
            same = " and ".join(repr(head) for head, name in zip(headings, names, strict=True) if name == twice)
            raise InputError(f"{where}: the columns {same} both stand for {twice}; rename or remove one")
        if missing := [name for name in self._schema.required if name not in names]:
            raise InputError(
                f"{where}: no column for {' or '.join(missing)} among {', '.join(headings[:20]) or 'none'}; "
                f"a {self._schema.what} needs {', '.join(self._schema.required)}, so add or rename it"
            )
        return names, units

    def _match(self, heading: str) -> tuple[str | None, int, str]:
        """Our name, how strong the match is (lower wins), and the unit in brackets."""
        with_unit = WITH_UNIT.fullmatch(heading.strip())
        bare, unit = with_unit.groups() if with_unit else (heading.strip(), "")
        if chosen := self._chosen.get(squeezed(heading)):
            return chosen, 0, unit
        if bare.lower().startswith(self._schema.prefixes):
            return bare.lower(), 1, unit
        if exact := self._exact.get(squeezed(bare)):
            return exact, 1, unit
        return self._aliases.get(squeezed(bare)), 2, unit
