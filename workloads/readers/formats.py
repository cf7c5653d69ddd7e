"""Which reader a workload's file goes to."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from sim.base.errors import InputError, suggest
from sim.base.text import MAX_BYTES, OPENERS, read_text, reading
from workloads.readers import pbs, sacct
from workloads.readers.batsim import parse_batsim
from workloads.readers.parsed_file import ParsedFile, parse_json
from workloads.readers.sacct_rows import find_header
from workloads.readers.swf import parse_swf
from workloads.readers.wfformat import parse_wfformat
from workloads.schema.jobs import JOBS
from workloads.tabular.delimited import parse_delimited
from workloads.tabular.mapping import table_from_frame
from workloads.tabular.table import MAX_ROWS

FORMATS = ("swf", "csv", "parquet", "sacct", "pbs", "batsim", "wfformat")

Columns = Mapping[str, str] | Sequence[str] | None

_ENDINGS = {".swf": "swf", ".csv": "csv", ".tsv": "csv", ".parquet": "parquet", ".json": "json"}


def ending_of(path: Path) -> str | None:
    return _ENDINGS.get((path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower())


def read_file(path: Path, stated: str | None, columns: Columns) -> tuple[ParsedFile, str]:
    """With the SHA-256 of its bytes."""
    if stated is not None and stated.lower() not in FORMATS:
        raise InputError(f"format: unknown format {stated!r}; {suggest(stated, FORMATS)}")
    with reading(path):
        format = stated.lower() if stated else "pbs" if path.is_dir() else ending_of(path)
        if not path.exists() and not format:
            raise InputError(f"{path}: no such file; check the name and the folder, or try the workload demo")
        files = [path]
        if path.is_dir() and format == "pbs":
            files = sorted(each for each in path.iterdir() if each.is_file() and not each.name.startswith("."))
    columns = [name for name in columns.split(",") if name] if isinstance(columns, str) else columns
    log = (
        _parquet(path, _mapping(path, columns))
        if format == "parquet"
        else _text(path, files, format, bool(stated), columns)
    )
    digest = hashlib.sha256()
    for each in files:
        with reading(each), each.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return log, digest.hexdigest()


def _text(path: Path, files: list[Path], format: str | None, is_stated: bool, columns: Columns) -> ParsedFile:
    # In the logs of other systems, the numbers are ASCII, and names and comments may be in any old encoding.
    errors, texts, source = "strict" if format in ("csv", "json", "batsim", "wfformat") else "replace", [], str(path)
    for file in files:
        texts.append(read_text(file, errors))
        if sum(map(len, texts)) > MAX_BYTES:
            raise InputError(f"{path}: over the limit of {MAX_BYTES // 2**20:,} MiB of text; give fewer days")
    text = texts[0] if texts else ""
    is_list = bool(columns) and not isinstance(columns, Mapping)
    if not is_stated and format in (None, "csv") and (is_list or (not columns and sacct.has_all_columns(text))):
        format = "sacct"
    if (format := format or _by_content(text, source)) == "csv":
        return ParsedFile(parse_delimited(text, source, JOBS, _mapping(path, columns)))
    if columns and (format != "sacct" or not is_list):
        raise InputError(
            f"{path}: {'an SWF' if format == 'swf' else 'such a'} file's columns are fixed; leave out columns"
        )
    if format == "sacct":
        return sacct.parse_sacct(text, source, list(columns or ()))
    if format == "pbs":
        return pbs.parse_pbs(texts, source)
    if format == "swf":
        return ParsedFile(*parse_swf(text, source))
    content, warnings = parse_json(text, source)
    if format == "json" and not (isinstance(content, dict) and {"profiles", "workflow"} & content.keys()):
        raise InputError(f"{path}: neither a Batsim workload nor a WfFormat workflow; give one of those, or a CSV")
    is_batsim = format == "batsim" or (format == "json" and "profiles" in content)
    return (parse_batsim if is_batsim else parse_wfformat)(content, source)._replace(warnings=warnings)


def _by_content(text: str, source: str) -> str:
    opening = text[:100_000]
    if pbs.RECORD.search(opening):
        return "pbs"
    header = find_header(opening.split("\n"))
    if (header and header[1] == "|") or re.search(r"\|\d{4}-\d\d-\d\dT[\d:]{8}\|", opening):
        return "sacct"
    raise InputError(f"{source}: the name does not tell the format; set format to one of {', '.join(FORMATS)}")


def _mapping(path: Path, columns: Columns) -> Mapping[str, str] | None:
    if columns and not isinstance(columns, Mapping):
        raise InputError(f"{path}: only sacct's fields are given as a list; write columns as ours=theirs")
    return columns or None if isinstance(columns, Mapping) else None


def _parquet(path: Path, columns: Mapping[str, str] | None) -> ParsedFile:
    import pyarrow.parquet as pq

    try:
        with path.open("rb") as stream, pq.ParquetFile(stream) as file:
            about = file.metadata
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            frame = file.read().to_pandas() if about.num_rows <= MAX_ROWS and size <= MAX_BYTES else None
    except (OSError, ValueError, KeyError, TypeError, RecursionError, pa.ArrowException) as error:
        cause = str(error)[:100].partition("\n")[0]
        raise InputError(f"{path}: cannot be read as Parquet ({cause}); give a complete file") from None
    if frame is None:
        raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows or {MAX_BYTES // 2**20:,} MiB; split it")
    header = frame.attrs.get("header")
    entries = {str(key): str(value) for key, value in header.items()} if isinstance(header, dict) else {}
    return ParsedFile(table_from_frame(frame, JOBS, columns, str(path)), entries)
