"""Several files as one table. Their columns are matched by name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, groupby, islice

from abstain._backends.choosing import folded
from abstain._errors import InputError, listed, shown
from abstain._io.files import limits
from abstain._io.files.formats.delimited import Delimited
from abstain._io.files.formats.json_document import JsonTable
from abstain._io.files.formats.parquet import Parquet
from abstain._io.files.formats.source import SAMPLE_ROWS, NamesHeld, Row, Source
from abstain._io.files.formats.text import Text
from abstain._io.files.options import File, option
from abstain._io.files.values.cells import loose, mark_shown
from abstain._io.files.workspace import Workspace, by_file, text_sql

_WITH_COMMAS = r"\D{0,5}(\d*|\d{1,3}([. ]\d{3})+)(,\d+)?([eE][-+]?\d+)?\D{0,5}"


class Folder(Source):
    """The rows of each file in turn. A column that a file lacks is blank there.

    `files` has, for each path, the values that folders such as `day=3` give to all of its rows.
    """

    def __init__(
        self,
        file: File,
        name: str,
        workspace: Workspace,
        files: Mapping[str, Mapping[str, str | None]],
        open_one: Callable[[str], Source],
    ) -> None:
        super().__init__(file, name, workspace)
        self._files, self._open_one = files, open_one
        self._opened: dict[str, Source] = {}
        parts = [*self._open_all()]
        if not parts:
            raise InputError(f"The files of {name} are empty.")
        self._parts = [part for part in parts if part[1].sample] or parts[:1]
        sources = [source for _, source in self._parts]
        for source in self._opened.values():
            if source.sample:
                _refuse_unlike(sources[0], source)
        self.is_text = any(source.is_text for source in sources)
        self.is_guarded = any(source.is_guarded for source in sources)
        self.header_line = sources[0].header_line
        self.encoding = next((source.encoding for source in sources if source.encoding), None)
        self._layouts = {
            id(source.headings): self._keys(source) for source in self._opened.values()
        }
        headings: dict[tuple[str, int], str] = {}
        for source in sources:
            for key, at in self._layouts[id(source.headings)].items():
                headings.setdefault(key, source.headings[at])
        for folder in dict.fromkeys(chain.from_iterable(files.values())):
            headings.setdefault((loose(folder) if self.is_text else folder, 0), folder)
        limits.check_columns(len(headings), name)
        self._order, self.headings = [*headings], [*headings.values()]
        own = self._positions(sources[0])
        self.text_columns = frozenset(
            i for i, at in enumerate(own) if at in sources[0].text_columns
        )
        rows = (self._arranged(*part, row) for part in self._parts for row in part[1].sample)
        self.sample = [*islice(rows, SAMPLE_ROWS)]
        marks = [source.decimal_marks for source in self._opened.values()]
        self._mixes_marks = self.is_text and {","} in marks and any(m != {","} for m in marks)
        if self._mixes_marks:
            self.sample = [row for row in self.sample if "," not in map(mark_shown, row)]

    def _open_all(self) -> Iterator[tuple[str, Source]]:
        """A file that starts as the one before it does is not looked into again."""
        loaded, last = 0, None
        for path in self._files:
            text = Text(path, path, self.file.encoding)
            if not text.head().strip(b" \t\r\n[]\xef\xbb\xbf"):  # what a writer of no rows leaves
                continue
            source: Source | None = last.twin(text) if isinstance(last, Delimited) else None
            if source is None:
                source = last = self._opened[path] = self._open_one(path)
            loaded += text.size if isinstance(source, JsonTable) else 0
            if loaded > limits.DOCUMENT_LENGTH:
                raise limits.long_document(self.name)
            yield path, source

    def _keys(self, source: Source) -> dict[tuple[str, int], int]:
        """What makes a column the same in two files: its name, and which it is of that name."""
        keys, seen = {}, Counter[str]()
        for at, name in enumerate(map(loose if self.is_text else str, source.columns)):
            keys[name, seen[name]] = at
            seen[name] += 1
        return keys

    def _positions(self, source: Source) -> list[int | None]:
        return [*map(self._layouts[id(source.headings)].get, self._order)]

    def _arranged(self, path: str, source: Source, row: Sequence[object]) -> list[object]:
        pairs = zip(self.headings, self._positions(source), strict=True)
        return [self._files[path].get(name) if at is None else row[at] for name, at in pairs]

    def _reopened(self, change: Callable[[Source], Source]) -> Source:
        changed = {path: change(source) for path, source in self._opened.items()}
        if changed == self._opened:
            return self

        def open_one(path: str) -> Source:
            return changed.get(path) or change(self._open_one(path))

        return Folder(self.file, self.name, self.workspace, self._files, open_one)

    def holding(self, names_held: NamesHeld) -> Source:
        return self._reopened(lambda source: source.holding(names_held))

    def whole(self) -> Source:
        return self._reopened(lambda source: source.whole())

    def require(self, index: int) -> None:
        heading, key = self.headings[index], self._order[index]
        for path, source in self._parts if self.is_text else ():
            if key not in self._layouts[id(source.headings)] and heading not in self._files[path]:
                raise InputError(
                    f"{source.name} has no column {shown(self.columns[index])}, as other files of "
                    f"{self.name} have; it has {listed(source.columns)}. Add the column, or leave "
                    "the file out with a pattern such as '2025-*.csv'."
                )

    def count_rows(self) -> int:
        return sum(source.count_rows() for _, source in self._parts)

    def is_whole_file(self) -> bool:
        return False

    def rows(self) -> Iterator[Row]:
        for path, source in self._parts:
            yield from ((line, self._arranged(path, source, row)) for line, row in source.rows())

    def places(self) -> Iterator[str]:
        return chain.from_iterable(source.places() for _, source in self._parts)

    @property
    def types(self) -> list[str]:
        is_text = self.is_text or any("VARCHAR" in each.types for each in self._opened.values())
        return ["VARCHAR" if is_text else "JSON"] * len(self.headings)

    @cached_property
    def sql(self) -> str:
        """One scan for each run of files with one layout."""
        scans = {path: source.path for path, source in self._parts}
        self.blank_rows = sum(source.blank_rows for _, source in self._parts)
        queries, types = [], self.types
        for _, run in groupby(self._parts, lambda part: (id(part[1].headings), part[1].scan([]))):
            paths, (source, *_) = zip(*run, strict=True)
            chosen = self._chosen(paths, source, types)
            queries.append(f"SELECT {chosen} FROM {source.scan([scans[p] for p in paths])} own")
        union = folded(lambda a, b: f"({a}) UNION ALL ({b})", queries)
        return f"({union})"

    def _chosen(self, paths: Sequence[str], source: Source, types: list[str]) -> str:
        chosen, own = [], source.types
        for index, at in enumerate(self._positions(source)):
            if at is None:
                cell = by_file([self._files[path].get(self.headings[index]) for path in paths])
            else:
                cell = f"own.c{at}" if own[at] == types[index] else text_sql(f"own.c{at}", own[at])
            if types[index] == "JSON" and (at is None or own[at] != "JSON"):
                cell = f"to_json({cell})"
            if self._mixes_marks and source.decimal_marks == {","}:
                is_number = f"regexp_full_match({cell}, '{_WITH_COMMAS}')"
                cell = f"if({is_number}, translate({cell}, ',.', '.,'), {cell})"
            chosen.append(f"{cell} AS c{index}")
        return ", ".join(chosen)


def _refuse_unlike(first: Source, other: Source) -> None:
    if isinstance(other, Parquet) or (first.header_line is None) != (other.header_line is None):
        raise InputError(
            f"{first.name} and {other.name} are in different formats, or in one that cannot be "
            "joined. Name the files with a pattern, such as '*.csv'."
        )
    bare = [source for source in (first, other) if not any(source.headings)]
    if len(bare) == 1:
        named = other if bare[0] is first else first
        raise InputError(
            f"{named.name} starts with the names {listed(named.columns, 4)}, but no header "
            f"was found in {bare[0].name}. Give every file one, or name the files with a "
            f"pattern. If they all have one, give {option('header', named.header_line)}."
        )
    if bare and len(first.headings) != len(other.headings):
        raise InputError(
            f"{first.name} and {other.name} have different numbers of columns, and no header to "
            "match them by."
        )
