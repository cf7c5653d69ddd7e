"""Reads a table of jobs from a Parquet file."""

from typing import Any

import pyarrow as pa

from sim.base.errors import InputError
from sim.base.text import MAX_BYTES
from workloads.readers.input_file import InputFile
from workloads.readers.parsed_file import ParsedFile
from workloads.schema.columns import JOBS
from workloads.tabular.mapping import table_from_frame
from workloads.tabular.table import MAX_ROWS


def parse_parquet(file: InputFile) -> ParsedFile:
    """Return the jobs, and the header that `write_workload` stores. The size is checked before unpacking."""
    import pyarrow.parquet as pq

    path, columns = file.path, file.mapping()
    try:
        with path.open("rb") as stream, pq.ParquetFile(stream) as parquet:
            about = parquet.metadata
            size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
            frame = _as_frame(parquet.read()) if about.num_rows <= MAX_ROWS and size <= MAX_BYTES else None
    # The file's note of pandas' types is parsed as Python.
    except (OSError, ValueError, KeyError, TypeError, SyntaxError, RecursionError, pa.ArrowException) as error:
        cause = str(error)[:100].partition("\n")[0]
        raise InputError(f"{path}: cannot be read as Parquet ({cause}); give a complete file") from None
    if frame is None:
        raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows or {MAX_BYTES // 2**20:,} MiB; split it")
    header = frame.attrs.get("header")
    entries = {str(key): str(value) for key, value in header.items()} if isinstance(header, dict) else {}
    return ParsedFile(table_from_frame(frame, JOBS, columns, str(path)), entries)


def _as_frame(table: Any) -> Any:
    """Reading does not check that text is UTF-8, which would otherwise come out only when a cell is used."""
    table.validate(full=True)
    return table.to_pandas()
