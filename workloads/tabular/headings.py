"""Recognises column headings however they are spelled."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from sim.base.errors import InputError, suggest

LONGEST_HEADING = 1000

_WITH_UNIT = re.compile(r"(.+?)\s*[(\[]\s*([a-z]+)\s*[)\]]", re.IGNORECASE)
_WORDS = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|\d+")
_RECORDED = re.compile(r"recorded[\W_]*(start|end)", re.IGNORECASE)
_REQUEST_WORDS = {"req", "request", "requested", "n", "num", "number", "of", "max", "total", "alloc", "allocated"}


def normalized(heading: str) -> str:
    """Return the heading in lower case with only its letters and digits, so that spellings can be compared."""
    return re.sub(r"[\W_]+", "", heading.lower())


def split_unit(heading: str) -> tuple[str, str]:
    """Return `("runtime", "min")` for `runtime (min)`. The unit is empty if the heading has none."""
    found = _WITH_UNIT.fullmatch(heading)
    return (found[1], found[2]) if found else (heading, "")


@dataclass(frozen=True)
class Schema:
    """Lists the columns of one kind of table."""

    what: str
    columns: Mapping[str, str]
    """Each column, with its other accepted names separated by spaces."""
    required: tuple[str, ...]
    """Where there is a `key`, the last is the figure that a row of totals would add up."""
    prefixes: tuple[str, ...] = ()
    key: str = ""
    """The column in which each row is given its own name."""
    passes_columns_on: bool = False
    """Whether columns that are not ours have a use."""


def check_renames(schema: Schema, renames: Mapping[str, str]) -> None:
    """Refuse a mapping of columns that cannot be right for any table of this schema."""
    for ours, theirs in renames.items():
        if not isinstance(ours, str) or not isinstance(theirs, str):
            raise InputError(f"columns: {ours!r} and {theirs!r} must both be text; write ours=theirs")
        if ours not in schema.columns and not ours.startswith(schema.prefixes):
            remedy = suggest(ours, schema.columns)
            raise InputError(f"columns: {ours!r} is not one of ours (write ours=theirs); {remedy}")


class Headings:
    """Matches a table's headings to the columns of a schema."""

    def __init__(self, schema: Schema, renames: Mapping[str, str] | None = None) -> None:
        """Index the schema's names and check `renames`, which maps our column names to the table's own."""
        self._schema = schema
        self._exact = {normalized(name): name for name in schema.columns}
        self._aliases = {normalized(alias): name for name, more in schema.columns.items() for alias in more.split()}
        self._renames = dict(renames or {})
        check_renames(schema, self._renames)
        self._named = {
            normalized(word) for theirs in self._renames.values() for word in re.findall(r"[^\W\d]\w*", theirs)
        }
        self._chosen = {normalized(theirs): ours for ours, theirs in self._renames.items()}

    def recognised(self, headings: Iterable[str]) -> int:
        """Count the headings that stand for a column of ours, or that `renames` mentions."""
        return sum(self._match(heading)[0] is not None or normalized(heading) in self._named for heading in headings)

    def resolve(self, headings: list[str], where: str) -> tuple[list[str], dict[str, str]]:
        """Return our name for each heading (or the heading itself), and the units that the headings give."""
        for theirs in self._renames.values():
            if normalized(theirs) not in map(normalized, headings):
                raise InputError(f"{where}: no column {theirs!r}; {suggest(theirs, headings)}")
        matches = [self._match(heading) for heading in headings]
        best_rank: dict[str | None, int] = {}
        for name, rank, _ in matches:
            best_rank[name] = min(rank, best_rank.get(name, rank))
        names, units = [], {}
        for heading, (name, rank, unit) in zip(headings, matches, strict=True):
            if name and rank == best_rank[name]:
                names.append(name)
                units[name] = unit
            elif heading.strip() == name:
                names.append(f"{name}_original")
            else:
                names.append(heading.strip())
        self._check_names(headings, names, where)
        return names, units

    def _check_names(self, headings: list[str], names: list[str], where: str) -> None:
        """Refuse two headings with one name, and a required column with no heading."""
        twice = next((name for name in names if names.count(name) > 1), None)
        if twice:
            same = " and ".join(repr(head) for head, name in zip(headings, names, strict=True) if name == twice)
            raise InputError(f"{where}: the columns {same} both stand for {twice}; rename or remove one")
        missing = [name for name in self._schema.required if name not in names]
        if missing:
            raise InputError(
                f"{where}: no column for {' or '.join(missing)} among {', '.join(headings[:20]) or 'none'}; "
                f"a {self._schema.what} needs {', '.join(self._schema.required)}, so add or rename it"
            )

    def meant_by(self, heading: str) -> str | None:
        """Return the column of ours that a heading stands for, if any."""
        return self._match(heading)[0]

    def resembled_by(self, heading: str) -> str | None:
        """Return the column of ours that a heading begins with, asks for as `req_mem` does, or misspells."""
        known, whole = self._aliases | self._exact, normalized(heading)
        words = [word.lower() for word in _WORDS.findall(heading)]
        first = next((at for at, word in enumerate(words) if word not in _REQUEST_WORDS), 0)
        beginnings = ["".join(words[start:end]) for start in (0, first) for end in range(start + 4, start, -1)]
        # Short names such as id begin too many words to count without a break after them.
        beginnings += sorted((name for name in known if len(name) > 3 and whole.startswith(name)), key=len)[::-1]
        beginnings += [beginning + "s" for beginning in beginnings]
        beginnings += get_close_matches(whole, self._exact, n=1, cutoff=0.82)
        return next((known[beginning] for beginning in beginnings if beginning in known), None)

    def _match(self, heading: str) -> tuple[str | None, int, str]:
        """Return our name, the rank of the match (lower wins), and the unit in brackets."""
        bare, unit = heading.strip(), ""
        if len(heading) <= LONGEST_HEADING:
            bare, unit = split_unit(bare)
        if chosen := self._chosen.get(normalized(heading)):
            return chosen, 0, unit
        if bare.lower().startswith(self._schema.prefixes):
            return bare.lower(), 1, unit
        if "recorded_" in self._schema.prefixes and (recorded := _RECORDED.fullmatch(bare)):
            return f"recorded_{recorded[1].lower()}", 2, unit
        if exact := self._exact.get(normalized(bare)):
            return exact, 1, unit
        return self._aliases.get(normalized(bare)), 2, unit
