"""Delimited text, a block at a time. Its first rows show how it is divided."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from typing import IO

import polars as pl

from biolit.errors import InputError
from biolit.scores.building.frames import Piece
from biolit.scores.building.words import option

BLOCK_CHARACTERS = 1 << 22  # Polars would hold a whole file in memory, so it is given blocks
HEAD_ROWS = 50  # how many rows show the layout
SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
COMMENT = re.compile(r"(?m)^#([ \t].*)?$")
DECIMAL_COMMA = re.compile(r"(?<![^\s;|])[-+]?\d+,\d+([eE][-+]?\d+|%)?(?![^\s;|])")
Row = tuple[int, int, list[str]]


class TextTable:
    """``head`` has the first rows by line, and ``comment`` the last comment above them.

    ``share`` says how much of the stream has been read.
    """

    def __init__(
        self,
        stream: IO[bytes],
        name: str,
        separator: str | None,
        encoding: str,
        skip: int,
        share: Callable[[], float],
    ) -> None:
        separator = {"\\t": "\t", "tab": "\t", "space": " "}.get(separator or "", separator)
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise InputError(
                f"separator must be one character, 'tab' or 'space', not {separator!r}"
            )
        try:
            self.text = io.TextIOWrapper(stream, encoding)
        except LookupError as error:
            raise InputError(f"{error}: correct {option('encoding')}") from None
        self.name, self.share, self.skip = name, share, skip
        filled = (x for x in self._lines(skip) if x.strip(' \t\n,;"') and not COMMENT.match(x))
        first = "".join(islice(filled, HEAD_ROWS))
        self.separator = separator or self._separator(first)
        self.aligned = self.separator == " " and bool(re.search(r"(?m)\t|  |^ | $", first))
        self.notes = [f"Text divided by {SEPARATORS.get(self.separator, self.separator)}."]
        self.head = dict(islice(self.rows(), HEAD_ROWS)) if first else {}
        above = enumerate(islice(self._lines(0), min(self.head, default=0)), 1)
        comments = [(n, x[1:]) for n, x in above if n > skip and COMMENT.match(x)]
        self.comment = {n: x for at, text in comments[-1:] for n, _, x in self._split([text], at)}

    def _separator(self, text: str) -> str:
        """Return the separator that cuts most lines alike, outside quotes and numbers."""
        if all(DECIMAL_COMMA.fullmatch(x) or x.lstrip("-").isdigit() for x in text.splitlines()):
            for line in (x for x in text.splitlines() if "," in x):
                raise InputError(
                    f"{self.name}: {line!r} could be one number or two: give "
                    f"{option('separator', 'space')} for one, or {option('separator', ',')} for two"
                )
        lines = DECIMAL_COMMA.sub("0", re.sub(r'"[^"]*"(?![^\s,;|"])', "x", text)).splitlines()

        def alike(separator: str | None) -> int:
            widths = Counter(len(line.split(separator)) for line in lines)
            return max((count for width, count in widths.items() if width > 1), default=0)

        best = max("\t;,|", key=alike)
        # Names and titles have spaces too, so spaces must fit clearly better.
        spaces = alike(best) < alike(None) == len(lines) or 2 * alike(best) < alike(None)
        return " " if spaces or not alike(best) else best

    def _lines(self, skip: int) -> Iterator[str]:
        self.text.seek(0)
        return (x.removeprefix("\ufeff") for x in islice(iter(self.text.readline, ""), skip, None))

    def _split(self, lines: Iterable[str], line: int, strict: bool = False) -> Iterator[Row]:
        """Yield each row's line, the line after it, and its cells. A comment has none."""
        lines = ("\n" if COMMENT.match(x) else x for x in lines)
        if self.separator == " ":
            lines = (x.replace("\t", " ").strip() + "\n" for x in lines)
        else:
            padding = re.compile(f'" +(?={re.escape(self.separator)}|$)')
            lines = (padding.sub('"', x) for x in lines)
        rows = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=strict)
        start = line
        try:
            for cells in rows:
                yield line, start + rows.line_num, [cell.strip() for cell in cells]
                line = start + rows.line_num
        except csv.Error:
            raise InputError(f"{self.name}, line {line}: close the quotation mark") from None

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Yield the line and the cells of each row that is not blank, whatever its width."""
        return ((n, x) for n, _, x in self._split(self._lines(self.skip), self.skip + 1) if any(x))

    def pieces(self, start: int, titles: list[str]) -> Iterator[Piece]:
        """Yield the rows from line ``start`` on, while a second thread parses the next blocks."""
        blocks = self._pieces(start, titles)
        with ThreadPoolExecutor(1) as thread:
            coming = [thread.submit(next, blocks, None) for _ in range(2)]
            while piece := coming.pop(0).result():
                coming.append(thread.submit(next, blocks, None))
                yield piece

    def _pieces(self, start: int, titles: list[str]) -> Iterator[Piece]:
        characters = BLOCK_CHARACTERS * (1 + len(titles) // 500)  # Polars pays for each column
        line, rows = start, 0
        # A short first block gets the other thread to work sooner.
        block = next(self._lines(start - 1), "") + self.text.read(characters // 4)
        while block:
            block += self.text.readline()
            piece, line = self._regular(block, line, titles) or self._irregular(block, line, titles)
            rows += piece.frame.height
            if piece.frame.height:
                yield replace(piece, share=self.share())
            block = self.text.read(characters)
        if skipped := line - start - rows:
            self.notes.append(f"Blank, comment or continued lines among the rows: {skipped:,}.")

    def _regular(self, block: str, line: int, titles: list[str]) -> tuple[Piece, int] | None:
        """Return a block's rows and the next line, if each line is blank or is one whole row."""
        mark, width = self.separator, len(titles)
        changes = {COMMENT.pattern: ""} if "#" in block else {}
        changes |= {r"[ \t]{2,}|\t": " ", "(?m)^ | $": ""} if self.aligned else {}
        for pattern, replacement in changes.items():
            block = pl.Series([block]).str.replace_all(pattern, replacement).item()
        quoted, padded = '"' in block, any(x in block for x in " \t\xa0" if x != mark)
        # One column more than the table has shows a line that is too long.
        data = (mark.join(map(str, range(width + 1))) + "\n" + block).encode()
        try:
            frame = pl.read_csv(
                data,
                separator=mark,
                infer_schema=False,
                null_values=[""] if quoted else None,
                truncate_ragged_lines=True,
            )
        except pl.exceptions.ComputeError:
            return None
        if padded:
            frame = frame.select(pl.all().str.strip_chars().replace("", None))
        odd = frame[:, width].null_count() < frame.height
        piece = Piece(frame[:, :width], range(line, line + frame.height), self.name)
        piece.frame.columns = titles
        if any(x.has_nulls() for x in piece.frame):
            piece = piece.kept(frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series())
        if mark == " ":  # a run of spaces, or a tab, after the first rows
            odd |= "\t" in block or any(x.has_nulls() for x in piece.frame)
        elif piece.frame[:, -1].has_nulls():  # an empty cell, or one that a short line lacks
            text = pl.Series(block.split("\n")).gather(pl.Series(piece.lines) - line)
            odd |= quoted or (text.str.count_matches(mark, literal=True) < width - 1).any()
        if quoted:  # a cell may span lines, or have padding before its quotation mark
            odd |= block.count("\n", 0, -1) >= frame.height
            odd |= padded and any(x.str.starts_with('"').any() for x in frame)
        return None if odd or not block else (piece, line + frame.height)

    def _irregular(self, block: str, line: int, titles: list[str]) -> tuple[Piece, int]:
        """Read any other block row by row, and stop at a row that does not fit the table."""
        width, last, rows = len(titles), line + block.count("\n", 0, -1), {}
        lines = chain(io.StringIO(block), iter(self.text.readline, ""))  # a cell may run on
        for at, after, cells in self._split(lines, line, strict=True):
            inner = (x for cell in cells for x in cell.split("\n")[1:])
            if after > at + 1 and any(x.count(self.separator) >= width - 1 for x in inner):
                raise InputError(f"{self.name}, line {at}: close the quotation mark")
            if any(cells) and (len(cells) < width or any(cells[width:])):
                raise InputError(
                    f"{self.name}, line {at}: {len(cells)} cells where the table has {width}. Mend "
                    "or remove the line (write nan for a missing score), or if "
                    f"{SEPARATORS.get(self.separator, self.separator)} do not divide the columns, "
                    f"give {option('separator')}"
                )
            if any(cells):
                rows[at] = [cell or None for cell in cells[:width]]
            if after > last:
                break
        frame = pl.DataFrame([*rows.values()], dict.fromkeys(titles, pl.String), orient="row")
        return Piece(frame, pl.Series([*rows], dtype=pl.Int64), self.name), after
