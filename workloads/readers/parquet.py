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

_BATCH_ROWS = 4096


def parse_parquet(file: InputFile) -> ParsedFile:
    """Return the jobs, and the header that `write_workload` stores."""
    import pyarrow.parquet as pq

    path, columns = file.path, file.mapping()
    try:
        with path.open("rb") as stream, pq.ParquetFile(stream) as parquet:
            table = _unpack(parquet)
        frame = None if table is None else table.to_pandas()
    # The file's note of pandas' types is parsed as Python.
    except (OSError, ValueError, KeyError, TypeError, SyntaxError, RecursionError, pa.ArrowException) as error:
        cause = str(error)[:100].partition("\n")[0]
        raise InputError(f"{path}: cannot be read as Parquet ({cause}); give a complete file") from None
    if frame is None:
        raise InputError(f"{path}: over the limit of {MAX_ROWS:,} rows or {MAX_BYTES // 2**20:,} MiB; split it")
    header = frame.attrs.get("header")
    entries = {str(key): str(value) for key, value in header.items()} if isinstance(header, dict) else {}
    return ParsedFile(table_from_frame(frame, JOBS, columns, str(path)), entries)


def _unpack(parquet: Any) -> Any:
    """Return the table, or None once it is over a limit. A small file can repeat one long cell a million times."""
    about = parquet.metadata
    groups = [about.row_group(at) for at in range(about.num_row_groups)]
    if sum(group.num_rows for group in groups) != about.num_rows or any(group.num_rows < 0 for group in groups):
        raise ValueError("its counts of rows disagree")
    if about.num_rows > MAX_ROWS or sum(group.total_byte_size for group in groups) > MAX_BYTES:
        return None
    batches, size = [], 0
    for batch in parquet.iter_batches(_BATCH_ROWS):
        # Reading does not check that text is UTF-8, which would otherwise come out only when a cell is used.
        batch.validate(full=True)
        batches.append(batch)
        size += batch.nbytes
        if size > MAX_BYTES:
            return None
    table = pa.Table.from_batches(batches, parquet.schema_arrow)
    if table.num_rows != about.num_rows:
        raise ValueError("it lacks some of its rows")
    return table.combine_chunks()
