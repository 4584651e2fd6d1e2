"""Files that cannot be read, named for what they are, each with a way forward."""

from __future__ import annotations

import re

from abstain._errors import InputError

FORMATS = "CSV, JSON, ARFF, Parquet, Feather, a workbook, .npy or .npz"

_SAVE = f"Save the table as {FORMATS}."
_UNPACK = "Unpack it first; only gzip is read as it is."
_PANDAS = 'In Python, pass pandas.{}("FILE") as data=, or save that with .to_parquet().'
_KNOWN = (
    (
        rb"RD[XAB][23]\n|[XB]\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n",
        "R's own format (.rds or .RData)",
        'In R, load it and run write.csv(x, "scores.csv").',
    ),
    (
        rb"<stata_dta>|[\x6e-\x73][\x01\x02]\x01\0",
        "a Stata file",
        f"In Stata, run export delimited. {_PANDAS.format('read_stata')}",
    ),
    (
        rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
        "a SAS file",
        f"In SAS, run PROC EXPORT with DBMS=CSV. {_PANDAS.format('read_sas')}",
    ),
    (rb"\$FL[23]@", "an SPSS file", f"In SPSS, save it as CSV. {_PANDAS.format('read_spss')}"),
    (rb"\x28\xb5\x2f\xfd", "compressed with Zstandard", _UNPACK),
    (rb"\xfd7zXZ", "compressed with xz", _UNPACK),
    (rb"BZh[1-9]1AY", "compressed with bzip2", _UNPACK),
    (rb"FEA1", "in the first version of Feather", "Save it again with a newer pyarrow."),
    (rb"\x89HDF\r\n", "an HDF5 file", _SAVE),
    (rb"\x80[\x04\x05]\x95", "a pickle, and reading one could run code", _SAVE),
    (rb"%PDF-", "a PDF", _SAVE),
    (rb"SQLite format 3", "a SQLite database", _SAVE),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|\?xml|table)", "a web page or XML", _SAVE),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch the data with: git lfs pull"),
)


def refuse_foreign(head: bytes, name: str) -> None:
    """Raise if the first bytes are those of a known format that is not read."""
    for magic, kind, advice in _KNOWN:
        if re.match(magic, head):
            raise InputError(f"{name} is {kind}. {advice}")


def foreign_archive(members: list[str], name: str) -> InputError:
    if any(member.endswith("/data.pkl") for member in members):
        return InputError(
            f"{name} is a PyTorch file, and reading one could run code. Save the tensors with "
            "numpy.savez."
        )
    return InputError(
        f"{name} is a zip archive but not an .xlsx workbook, an .ods workbook or an .npz file. "
        "Unpack it, or save it as .xlsx or CSV."
    )
