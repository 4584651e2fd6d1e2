"""What calamine does not tell of a workbook: its size beforehand, and some cells as they show."""

from __future__ import annotations

import io
import posixpath
import re
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile

from abstain._errors import InputError
from abstain._io.files import limits

_PREFIX = rb"(?:\w++:)?"
_CELL = re.compile(rb"<%sc\s[^<>]*?\br=[\"']([A-Z]+)(\d{1,12})[\"'][^<>]*+(?<!/)>" % _PREFIX)
_VALUE = rb"[^<>]*+(?<!/)>(?:<%sf\b[^<>]*+>(?:[^<]*+</%sf>)?)?<%sv>([^<]++)" % ((_PREFIX,) * 3)
_UNCOMPUTED = re.compile(rb"</%sf>(?:<%sv ?/>|<%sv></%sv>)?</%sc>" % ((_PREFIX,) * 5))
_OVERLAP = 1 << 14
_SMALL_PART = 20_000_000
_TIME_FORMATS = {str(number): "d" for number in (*range(14, 23), 45, 47)} | {"46": "[h]"}
_DURATION = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_LITERAL = re.compile(r'"[^"]*"|[\\_].|\[[^]]*\]')


def check_size(archive: ZipFile, name: str) -> None:
    """Refuse a workbook that would not fit in memory, where a sheet is a full rectangle."""
    if "xl/workbook.xml" not in archive.namelist():
        raise InputError(
            f"{name} is a zip archive but not an .xlsx workbook. Unpack it, or save it as "
            ".xlsx or CSV."
        )
    size = sum(member.file_size for member in archive.infolist())
    if size > limits.WORKBOOK_BYTES:
        raise InputError(
            f"{name} unpacks to {size:,} bytes; the limit for a workbook is "
            f"{limits.WORKBOOK_BYTES:,}. Save the sheet as CSV, which has no such limit."
        )
    for member in archive.namelist():
        rows = columns = 0
        for block in _blocks(archive, member):  # reading to the end proves the stated size
            if found := _CELL.findall(block):
                letters, numbers = zip(*found, strict=True)
                rows = max(rows, *map(int, set(numbers)))
                columns = max(columns, *map(_column_number, set(letters)))
        if rows * columns > limits.WORKBOOK_CELLS:
            raise InputError(
                f"A sheet of {name} spans {rows:,} rows and {columns:,} columns; the limit is "
                f"{limits.WORKBOOK_CELLS:,} cells. Clear any stray cells, or save it as CSV."
            )


def shown_texts(archive: ZipFile, sheet: str) -> tuple[dict[int, dict[int, str]], bool]:
    """Cells that calamine would change, by row and column, and whether a formula lacks its value.

    It reads an error such as `#DIV/0!` as blank, and 007 in the format `000` as 7.
    """
    texts: dict[int, dict[int, str]] = {}
    uncomputed = False
    marks = {b't="e"': 0} | {b's="%d"' % at: width for at, width in _padded_styles(archive).items()}
    start = rb'<%sc\b(?=[^<>]*?\sr="([A-Z]+)(\d{1,12})")[^<>]*?\s(%s)'
    pattern = re.compile(start % (_PREFIX, b"|".join(marks)) + _VALUE)
    member = _member_of(archive, sheet)
    for block in _blocks(archive, member) if member else ():
        uncomputed |= b"f>" in block and any(
            b't="str"' not in block[max(0, block.rfind(b" r=", 0, found.start())) : found.start()]
            for found in _UNCOMPUTED.finditer(block)
        )
        if not any(mark in block for mark in marks):
            continue
        for found in pattern.finditer(block):
            letters, row, mark, value = found.groups()
            is_number = not re.search(rb'\st="[^n]', found[0]) and value.isdigit()
            if found.end() < len(block) and (value.startswith(b"#") or is_number):
                text = value.decode(errors="replace")
                if not is_number or len(text) < marks[mark]:
                    padded = text.zfill(marks[mark] * is_number)
                    texts.setdefault(int(row), {})[_column_number(letters) - 1] = padded
    return texts, uncomputed


def without_false_dates(archive: ZipFile) -> io.BytesIO | None:
    """A copy in which numbers lose a format that they do not fit, if there are any.

    calamine reads -5 in a date's format as midnight, and fails on 2e9 in a duration's.
    """
    styles = _time_styles(archive)
    if not styles:
        return None
    start = rb'(<%sc\b(?![^<>]*?\st="[^n])[^<>]*?)\ss="(%s)"' % (_PREFIX, b"|".join(styles))
    pattern = re.compile(start + rb"(?=%s<)" % _VALUE)

    def mended(found: re.Match[bytes]) -> bytes:
        try:
            days = float(found[3])
        except ValueError:
            return found[0]
        fits = abs(days) < 999_999_999 and (days >= 0 or styles[found[2]])
        return found[0] if fits else found[1]

    faulty = {
        member
        for member in archive.namelist()
        for block in _blocks(archive, member)
        if any(mended(found) != found[0] for found in pattern.finditer(block))
    }
    if not faulty:
        return None
    copy = io.BytesIO()
    with ZipFile(copy, "w", ZIP_DEFLATED, compresslevel=1) as target:
        for member in archive.namelist():
            content = archive.read(member)
            target.writestr(member, pattern.sub(mended, content) if member in faulty else content)
    copy.seek(0)
    return copy


def _blocks(archive: ZipFile, member: str) -> Iterator[bytes]:
    """A member in overlapping pieces, so that every cell is whole in one of them."""
    block = b""
    with archive.open(member) as stream:
        while more := stream.read(1 << 20):
            block = block[-_OVERLAP:] + more
            yield block


def _elements(archive: ZipFile, member: str, path: str) -> list[ElementTree.Element]:
    if member not in archive.namelist() or archive.getinfo(member).file_size > _SMALL_PART:
        return []
    return ElementTree.fromstring(archive.read(member)).findall(path)


def _member_of(archive: ZipFile, sheet: str) -> str | None:
    links = _elements(archive, "xl/_rels/workbook.xml.rels", "{*}Relationship")
    targets = {link.get("Id"): link.get("Target", "") for link in links}
    for entry in _elements(archive, "xl/workbook.xml", "{*}sheets/{*}sheet"):
        for key, value in entry.items():
            if entry.get("name") == sheet and key.endswith("}id"):
                member = posixpath.normpath(posixpath.join("/xl", targets.get(value, "")))[1:]
                return member if member in archive.namelist() else None
    return None


def _padded_styles(archive: ZipFile) -> dict[int, int]:
    """The styles whose number format is all zeros, with how many."""
    widths = {
        each.get("numFmtId"): len(code)
        for each in _elements(archive, "xl/styles.xml", "{*}numFmts/{*}numFmt")
        if re.fullmatch("0{2,30}", code := each.get("formatCode", ""))
    }
    styles = [xf.get("numFmtId") for xf in _elements(archive, "xl/styles.xml", "{*}cellXfs/{*}xf")]
    return {at: widths[style] for at, style in enumerate(styles) if style in widths}


def _time_styles(archive: ZipFile) -> dict[bytes, bool]:
    """The styles that show a number as a date or a time, and whether each is a duration."""
    codes = _TIME_FORMATS | {
        each.get("numFmtId", ""): each.get("formatCode", "")
        for each in _elements(archive, "xl/styles.xml", "{*}numFmts/{*}numFmt")
    }
    styles = _elements(archive, "xl/styles.xml", "{*}cellXfs/{*}xf")
    return {
        b"%d" % at: bool(_DURATION.search(code))
        for at, code in enumerate(codes.get(xf.get("numFmtId", ""), "") for xf in styles)
        if _DURATION.search(code) or re.search("(?i)[dmyhs]", _LITERAL.sub("", code))
    }


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * int(26**power) for power, letter in enumerate(letters[::-1][:8]))
