"""What calamine does not tell of an .xlsx sheet: its span, and some cells as they show."""

from __future__ import annotations

import io
import posixpath
import re
from collections.abc import Iterator
from xml.etree import ElementTree
from zipfile import ZIP_DEFLATED, ZipFile

Texts = dict[int, dict[int, str | None]]

_PREFIX = rb"(?:\w++:)?"
_CELL = re.compile(rb"<%sc\s[^<>]*?\br=[\"']([A-Z]+)(\d{1,12})[\"'][^<>]*+(?<!/)>" % _PREFIX)
_VALUE = rb"[^<>]*+(?<!/)>(?:<%sf\b[^<>]*+>(?:[^<]*+</%sf>)?)?<%sv>([^<]++)" % ((_PREFIX,) * 3)
_UNCOMPUTED = re.compile(rb"</%sf>(?:<%sv ?/>|<%sv></%sv>)?</%sc>" % ((_PREFIX,) * 5))
_PLACE = rb'<%sc\b(?=[^<>]*?\sr="([A-Z]+)(\d{1,12})")' % _PREFIX
_FORMULA = re.compile(
    _PLACE + rb"[^<>]*+><%sf\b([^<>]*+)>(?:[^<]*+</%sf>)?<%sv>([^<]++)<" % ((_PREFIX,) * 3)
)
_ARRAY = re.compile(rb'ref="[A-Z]+\d+:([A-Z]+)(\d{1,12})"')
_OVERLAP = 1 << 14
_SMALL_PART = 20_000_000
_TIME_FORMATS = {str(number): "d" for number in (*range(14, 23), 45, 47)} | {"46": "[h]"}
_DURATION = re.compile(r"\[(h+|m+|s+)\]", re.IGNORECASE)
_LITERAL = re.compile(r'"[^"]*"|[\\_].|\[[^]]*\]')


def span_of(archive: ZipFile, member: str) -> tuple[int, int]:
    """The last row and column with a cell. Reading to the end proves the member's stated size."""
    rows = columns = 0
    for block in _blocks(archive, member):
        if found := _CELL.findall(block):
            letters, numbers = zip(*found, strict=True)
            rows = max(rows, *map(int, set(numbers)))
            columns = max(columns, *map(_column_number, set(letters)))
    return rows, columns


def shown_texts(archive: ZipFile, sheet: str) -> tuple[Texts, bool]:
    """Cells that calamine would change, by row and column, and whether a formula lacks its value.

    It reads an error such as `#DIV/0!` as blank, and 007 in the format `000` as 7.
    """
    texts: Texts = {}
    uncomputed = False
    marks = {b't="e"': 0} | {b's="%d"' % at: width for at, width in _padded_styles(archive).items()}
    pattern = re.compile(_PLACE + rb"[^<>]*?\s(%s)" % b"|".join(marks) + _VALUE)
    if (member := _member_of(archive, sheet)) is None:
        return texts, uncomputed
    for block in _blocks(archive, member):
        uncomputed |= b"f>" in block and any(
            b't="str"' not in block[max(0, block.rfind(b" r=", 0, found.start())) : found.start()]
            for found in _UNCOMPUTED.finditer(block)
        )
        if not any(mark in block for mark in marks):
            continue
        for found in pattern.finditer(block):
            letters, row, mark, value = found.groups()
            text = value.decode(errors="replace")
            is_number = not re.search(rb'\st="[^n]', found[0]) and value.lstrip(b"-").isdigit()
            padded = text.zfill(marks[mark] + text.startswith("-")) if is_number else text
            if found.end() < len(block) and (text.startswith("#") or padded != text):
                texts.setdefault(int(row), {})[_column_number(letters) - 1] = padded
    for row, column in _placeholders(archive, member):
        texts.setdefault(row, {})[column - 1] = None
        uncomputed = True
    return texts, uncomputed


def _placeholders(archive: ZipFile, member: str) -> Iterator[tuple[int, int]]:
    """The cells in which a program that cannot calculate, such as XlsxWriter, stored a 0.

    It asks for a calculation on opening. Where a formula in the same column has another value, the
    program was given the results, and 0 is one of them.
    """
    settings = _elements(archive, "xl/workbook.xml", "{*}calcPr")
    if not any(each.get("fullCalcOnLoad") in ("1", "true") for each in settings):
        return
    zeros: dict[int, set[range]] = {}
    given, span = set(), None
    for block in _blocks(archive, member):
        for found in _FORMULA.finditer(block) if b"f>" in block else ():
            letters, row, settings_of, value = found.groups()
            area = _ARRAY.search(settings_of) if b't="array"' in settings_of else None
            first = last = int(row), _column_number(letters)
            if area:  # one formula for many cells
                span = span or span_of(archive, member)
                last = min(int(area[2]), span[0]), min(_column_number(area[1]), span[1])
            for column in range(first[1], last[1] + 1):
                if value == b"0":
                    zeros.setdefault(column, set()).add(range(first[0], last[0] + 1))
                elif not value.startswith(b"#"):
                    given.add(column)
    for column in zeros.keys() - given:
        yield from ((row, column) for rows in zeros[column] for row in rows)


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
