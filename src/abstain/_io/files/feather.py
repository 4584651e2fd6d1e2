"""Feather and Arrow's stream format, which pyarrow copies to Parquet for DuckDB to read."""

from __future__ import annotations

from importlib.util import find_spec

from abstain._errors import InputError
from abstain._io.files import limits

FILE, STREAM = b"ARROW1", b"\xff\xff\xff\xff"


def copy_as_parquet(path: str, name: str, target: str, *, stream: bool) -> None:
    """Copy the rows, one of the file's own batches at a time."""
    if find_spec("pyarrow") is None:
        raise InputError(
            f"{name} is an Arrow or Feather file, which takes pyarrow to read. Run: pip install "
            "pyarrow, or save it as Parquet."
        )
    import pyarrow
    import pyarrow.ipc
    import pyarrow.parquet

    try:
        with pyarrow.memory_map(path) as source:
            reader = (pyarrow.ipc.open_stream if stream else pyarrow.ipc.open_file)(source)
            limits.check_columns(len(reader.schema), name)
            batches = reader if stream else map(reader.get_batch, range(reader.num_record_batches))
            with pyarrow.parquet.ParquetWriter(target, reader.schema) as writer:
                for batch in batches:
                    batch.validate(full=True)
                    writer.write_batch(batch)
    except (pyarrow.ArrowException, OSError) as error:
        raise InputError(f"Cannot read {name} as Arrow: {str(error).splitlines()[0]}") from error
