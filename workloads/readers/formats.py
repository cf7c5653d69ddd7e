"""Chooses the reader for a workload's file, from the table `READERS`."""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sim.base.errors import InputError, suggest
from sim.base.text import MAX_BYTES, OPENERS, read_text, reading
from workloads.readers.batsim import parse_batsim
from workloads.readers.gpu_clusters import is_helios, is_philly, parse_helios, parse_philly
from workloads.readers.gridengine import is_gridengine, parse_gridengine
from workloads.readers.input_file import Columns, InputFile
from workloads.readers.json_values import parse_json
from workloads.readers.lsf import is_lsf, parse_lsf
from workloads.readers.parquet import parse_parquet
from workloads.readers.parsed_file import ParsedFile
from workloads.readers.pbs import is_pbs, parse_pbs
from workloads.readers.plain_csv import parse_plain_csv
from workloads.readers.sacct.json_form import is_json_of_slurm
from workloads.readers.sacct.reader import is_sacct, is_sacct_table, parse_sacct
from workloads.readers.swf import is_swf, parse_swf
from workloads.readers.wfformat import parse_wfformat
from workloads.schema.columns import JOBS
from workloads.tabular.delimited import parse_delimited


class Reader(NamedTuple):
    """Says how to tell one format, and how to parse it."""

    name: str
    """The value of `format` that chooses it."""
    endings: tuple[str, ...]
    recognise: Callable[[InputFile], bool] | None
    """Tells the format by its text, when the file's name does not."""
    parse: Callable[[InputFile], ParsedFile]
    content: Literal["log", "text", "binary"] = "log"
    """A log's numbers are ASCII and its names may be in any old encoding, so bad bytes are replaced, not refused."""
    columns: Literal["fixed", "mapping", "list"] = "fixed"
    """What the user may give as `columns`."""
    folders: bool = False
    """Whether it reads a folder of rotated logs, as `InputFile.texts`."""


def _parse_csv(file: InputFile) -> ParsedFile:
    plain = parse_plain_csv(file.text, file.source, file.mapping())
    return ParsedFile(parse_delimited(file.text, file.source, JOBS, file.mapping()) if plain is None else plain)


def _from_json(parse: Callable[[Any, str], ParsedFile], file: InputFile) -> ParsedFile:
    content, warnings = parse_json(file.text, file.source)
    return parse(content, file.source)._replace(warnings=warnings)


def _parse_any_json(content: Any, source: str) -> ParsedFile:
    if isinstance(content, dict) and "profiles" in content:
        return parse_batsim(content, source)
    if isinstance(content, dict) and "workflow" in content:
        return parse_wfformat(content, source)
    raise InputError(
        f"{source}: neither a Batsim workload, a WfFormat workflow nor sacct's jobs; give one of those, or a CSV"
    )


READERS = (
    Reader("swf", (".swf",), is_swf, parse_swf),
    Reader("csv", (".csv", ".tsv"), None, _parse_csv, content="text", columns="mapping"),
    Reader("parquet", (".parquet",), None, parse_parquet, content="binary", columns="mapping"),
    Reader("sacct", (), is_sacct, parse_sacct, columns="list", folders=True),
    Reader("pbs", (), is_pbs, parse_pbs, folders=True),
    Reader("lsf", (), is_lsf, parse_lsf, folders=True),
    Reader("gridengine", (), is_gridengine, parse_gridengine, folders=True),
    Reader("philly", (), is_philly, parse_philly, content="text"),
    Reader("helios", (), is_helios, parse_helios, content="text"),
    Reader("batsim", (), None, partial(_from_json, parse_batsim), content="text"),
    Reader("wfformat", (), None, partial(_from_json, parse_wfformat), content="text"),
)
"""If several readers recognise a file, the last of them reads it."""

_ANY_JSON = Reader("json", (".json",), None, partial(_from_json, _parse_any_json), content="text")
"""Two formats share this ending, and only the parsed content tells them apart."""

_BY_NAME = {reader.name: reader for reader in READERS}
_BY_ENDING = {ending: reader for reader in (*READERS, _ANY_JSON) for ending in reader.endings}

_WITH_OPEN_JOBS = ("sacct", "csv", "parquet")

FORMATS = tuple(_BY_NAME)


def read_file(path: Path, stated: str | None, columns: Columns, keeps_open_jobs: bool) -> tuple[ParsedFile, str]:
    """Return the parsed file and the SHA-256 of its bytes. `stated` is the format, if the user gave one."""
    if stated is not None and stated.lower() not in FORMATS:
        raise InputError(f"format: unknown format {stated!r}; {suggest(stated, FORMATS)}")
    with reading(path):
        reader = _BY_NAME[stated.lower()] if stated else _reader_by_path(path)
        paths = _files_at(path, reader)
    if isinstance(columns, str):
        columns = [name for name in columns.split(",") if name]
    names = [each.name for each in paths] if paths != [path] else []
    file = InputFile(path, _read_texts(path, paths, reader), columns, names, keeps_open_jobs)
    if reader is None and paths != [path]:
        reader = _reader_of_folder(file)
    elif reader is None or not stated:
        reader = _reader_by_content(file, reader)
    _check_columns(file, reader)
    parsed = reader.parse(file)
    parsed.table.keeps_open_jobs = keeps_open_jobs and reader.name in _WITH_OPEN_JOBS
    return parsed, _sha256(paths)


def _reader_by_path(path: Path) -> Reader | None:
    """Return the reader for the path's ending, which may come before .gz or the like."""
    if path.is_dir():
        return None
    if path.suffix.lower() in OPENERS:
        path = path.with_suffix("")
    return _BY_ENDING.get(path.suffix.lower())


def _files_at(path: Path, reader: Reader | None) -> list[Path]:
    """Return the files to read, which are several only for a folder of rotated logs."""
    if not path.exists() and reader is None:
        raise InputError(f"{path}: no such file; check the name and the folder, or try the workload demo")
    if path.is_dir() and (reader is None or reader.folders):
        return sorted(each for each in path.iterdir() if each.is_file() and not each.name.startswith("."))
    return [path]


def _read_texts(path: Path, paths: list[Path], reader: Reader | None) -> list[str]:
    content = reader.content if reader else "log"
    if content == "binary":
        return []
    errors = "replace" if content == "log" else "strict"
    texts, size = [], 0
    for each in paths:
        texts.append(read_text(each, errors))
        size += len(texts[-1])
        if size > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES // 2**20:,} MiB of text; give fewer days")
    return texts


def _reader_of_folder(folder: InputFile) -> Reader:
    """Return the reader that recognises the first file that any does."""
    readers = [reader for reader in READERS if reader.folders]
    for text in folder.texts:
        for reader in reversed(readers):
            if reader.recognise and reader.recognise(folder._replace(texts=[text])):
                return reader
    if folder.lists_fields:
        return _BY_NAME["sacct"]
    kinds = ", ".join(reader.name for reader in readers)
    raise InputError(f"{folder.source}: no file in the folder is a log of {kinds}; name one file, or set format")


def _reader_by_content(file: InputFile, by_path: Reader | None) -> Reader:
    """Return the reader for a file of no stated format. Its path decides first, but sacct's output is often a .csv."""
    if by_path in (None, _BY_NAME["csv"]) and _is_sacct_export(file):
        return _BY_NAME["sacct"]
    if by_path is _ANY_JSON and is_json_of_slurm(file.opening):
        return _BY_NAME["sacct"]
    if by_path is _ANY_JSON and is_gridengine(file):
        return _BY_NAME["gridengine"]
    if by_path in (_BY_NAME["csv"], _ANY_JSON) and not file.columns:
        for name, recognise in (("helios", is_helios), ("philly", is_philly)):
            if recognise(file) and not _has_our_headings(file):
                return _BY_NAME[name]
    if by_path:
        return by_path
    for reader in reversed(READERS):
        if reader.recognise and reader.recognise(file):
            return reader
    if not file.text.strip():
        raise InputError(f"{file.source}: the file is empty; check the command that wrote it")
    raise InputError(f"{file.source}: the name does not tell the format; set format to one of {', '.join(FORMATS)}")


def _has_our_headings(file: InputFile) -> bool:
    """Return whether a user has added our own columns to a published table, which is then read as any other."""
    return re.search(r"(?i)\b(submit|cores|nodes)\b", file.opening.partition("\n")[0][:2000]) is not None


def _is_sacct_export(file: InputFile) -> bool:
    """Return whether the user lists sacct's fields, or maps nothing in a file that has all that a replay needs."""
    if file.columns:
        return file.lists_fields
    return is_sacct_table(file)


def _check_columns(file: InputFile, reader: Reader) -> None:
    """Refuse `columns` where the format fixes them. A reader that takes a mapping checks that itself."""
    if not file.columns or reader.columns == "mapping":
        return
    if reader.columns == "list" and file.lists_fields:
        return
    kind = "an SWF" if reader.name == "swf" else "such a"
    raise InputError(f"{file.path}: {kind} file's columns are fixed; leave out columns")


def _sha256(paths: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in paths:
        with reading(path), path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()
