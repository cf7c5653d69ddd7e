"""Splits slurm.conf, with the files that it includes, and the listings of scontrol into records of keys and values."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TypeVar

from sim.base.errors import InputError
from sim.base.text import read_text, reading

MAX_INCLUDE_DEPTH = 16
MAX_INCLUDED_FILES = 1000
MAX_LETTERS = 2**26
"""The limit on slurm.conf together with all that it includes."""

_PAIR = re.compile(r'(?<!\S)([\w.]+)\s*=\s*("[^"]*"|\S*)')
_LISTED_PAIR = re.compile(r"(?<!\S)(\w+)=(\S*)")
_INCLUDE = re.compile(r'include\s+("[^"]+"|\S+)', re.IGNORECASE)
_BEFORE_COMMENT = re.compile(r"(?:\\.?|[^\\#])*+")
_FREE_TEXT = re.compile(r"(?<!\S)(?:Reason|Comment|Extra)=")
_UNSET = ("", "(null)", "n/a", "none")
_OTHER_SPELLINGS = {"features": "feature", "shared": "oversubscribe"}

T = TypeVar("T")


class Entry(NamedTuple):
    """Holds one key, as it was written, with its value and its place."""

    key: str
    value: str
    where: str

    def read(self, parse: Callable[[str], T]) -> T:
        """Return the parsed value. A `ValueError` becomes an error that names the file, the line and the key."""
        try:
            return parse(self.value)
        except ValueError as error:
            raise self.error(str(error)) from None

    def error(self, what: str) -> InputError:
        """Return an error that names the file, the line and the key before `what`."""
        return InputError(f"{self.where}: {self.key[:80]}: {what}")

    def __str__(self) -> str:
        """Give the key and the start of its value, for a warning."""
        return f"{self.key[:60]}={self.value[:60]}"


class Record(dict[str, Entry]):
    """Holds the entries of one line of slurm.conf, or of one item of a listing, by their keys in lower case."""

    def text(self, key: str) -> str:
        """Return a key's value, which is empty if the key is not given."""
        return self[key].value if key in self else ""

    def read(self, key: str, parse: Callable[[str], T], default: T) -> T:
        """Return a key's parsed value, or the default if the key is not given."""
        return self[key].read(parse) if key in self else default


def listed_records(text: str, source: str, first_keys: Iterable[str]) -> Iterator[Record]:
    """Yield the items that `scontrol show` printed, on one line each or on several. Unset values are left out."""
    openings = tuple(f"{key}=" for key in first_keys)
    record = None
    for number, line in enumerate(text.split("\n"), 1):
        if line.lstrip().lower().startswith(openings):
            if record:
                yield record
            record = Record()
        if record is None:
            continue
        where = f"{source}, line {number}"
        for key, value in _LISTED_PAIR.findall(_FREE_TEXT.split(line, 1)[0]):
            if value.lower() not in _UNSET or not record:
                record.setdefault(_name_of(key), Entry(key, value, where))
    if record:
        yield record


def _name_of(key: str) -> str:
    return _OTHER_SPELLINGS.get(key.lower(), key.lower())


class ConfFiles:
    """Reads the lines of a slurm.conf, with the lines of each included file in the place of its `Include`."""

    def __init__(self, path: Path, warnings: list[str]) -> None:
        """Take the main file's path, and the list that warnings are added to."""
        self._main = path
        self._warnings = warnings
        self._cluster_name = ""
        self._files = 0
        self._letters = 0

    def records(self, text: str) -> Iterator[Record]:
        """Yield a record for each line of the main file's text that has any key."""
        return self._records(text, self._main, (self._main.resolve(),))

    def _records(self, text: str, path: Path, open_files: tuple[Path, ...]) -> Iterator[Record]:
        self._letters += len(text)
        if self._letters > MAX_LETTERS:
            raise InputError(f"{self._main}: over the limit of {MAX_LETTERS // 2**20} MiB with its includes; trim it")
        for number, line in _joined_lines(text):
            where = f"{path}, line {number}"
            if include := _INCLUDE.match(line):
                yield from self._included(Entry("Include", include[1].strip('"'), where), path, open_files)
            elif record := self._record(line, where):
                self._cluster_name = record.text("clustername").lower() or self._cluster_name
                yield record

    def _record(self, line: str, where: str) -> Record:
        record = Record()
        for key, quoted in _PAIR.findall(line):
            name, entry = _name_of(key), Entry(key, quoted.strip('"'), where)
            if name in record and record[name].value != entry.value:
                self._warnings.append(f"{where}: {record[name].key[:80]} is given twice, and the last is used")
            record[name] = entry
        if stray := _PAIR.sub("", line).split():
            self._warnings.append(f"{where}: {stray[0][:40]!r} is not Key=value, and is not used")
        return record

    def _included(self, include: Entry, within: Path, open_files: tuple[Path, ...]) -> Iterator[Record]:
        if "*" in include.value:
            self._warnings.append(f"{include.where}: this Include is not followed, as Slurm does not expand *")
            return
        self._files += 1
        if len(open_files) > MAX_INCLUDE_DEPTH or self._files > MAX_INCLUDED_FILES:
            raise include.error(f"over the limit of {MAX_INCLUDED_FILES:,} files, {MAX_INCLUDE_DEPTH} deep; join some")
        path = self._find(include, within)
        if path.resolve() in open_files:
            raise include.error(f"{path} would include itself; remove this line")
        yield from self._records(read_text(path, "replace"), path, (*open_files, path.resolve()))

    def _find(self, include: Entry, within: Path) -> Path:
        """Return the file that Slurm would read or, away from the site, its copy in the folder of slurm.conf."""
        if "%c" in include.value and not self._cluster_name:
            raise include.error("%c stands for the cluster's name; put ClusterName above this line")
        name = PurePosixPath(include.value.replace("%c", self._cluster_name[:255]))
        folder = self._main.parent
        endings = (name.parts[-count:] for count in (3, 2, 1) if count < len(name.parts))
        candidates = [folder / name, within.parent / name, *(folder.joinpath(*ending) for ending in endings)]
        with reading(folder / name):
            found = list({path.resolve(): path for path in candidates if path.is_file()}.values())
        if not found:
            raise include.error(f"there is no file {str(name)[:200]!r}; copy it to the folder of {self._main.name}")
        if len(found) > 1 and name.is_absolute():
            self._warnings.append(f"{include.where}: {found[0]} is included, and not {found[1]}")
        return found[0]


def _joined_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield the number and the text of each line without its comment. A last backslash joins the next line on."""
    pieces: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        before_comment = _BEFORE_COMMENT.match(line)
        assert before_comment
        piece = before_comment[0].rstrip()
        backslashes = len(piece) - len(piece.rstrip("\\"))
        if backslashes % 2:
            pieces.append(piece[:-1])
            continue
        if joined := "".join([*pieces, piece]).strip():
            yield number - len(pieces), re.sub(r"\\(.)", r"\1", joined)
        pieces = []
