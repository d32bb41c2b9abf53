"""Find where a table starts, and whether it has a header."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from biolit.errors import InputError
from biolit.reading.files import FrameTable, Table
from biolit.reading.text import HEAD_ROWS
from biolit.scores.building.frames import Piece
from biolit.scores.building.roles import USUAL
from biolit.scores.building.words import ABSENT, is_number, label, option, plain

ANY_USUAL = re.compile("|".join(USUAL.values()))


@dataclass
class Layout:
    """A table's header (None if it has none), its first rows of data, and their first line.

    A frame or an array has no lines, and starts at 0.
    """

    table: Table
    header: list[str] | None
    rows: list[list[str]]
    start: int
    square: bool = False  # its header lists the IDs that its rows begin with
    labels: Collection[str] = ()  # the user's own words for the classes

    @property
    def titles(self) -> list[str]:
        """A distinct title for each column: its name, or else its number."""
        header = self.header or [""] * len(self.rows[0])
        times = Counter(header)
        return [
            x if x and times[x] == 1 else f"{x} column {i}".strip() for i, x in enumerate(header, 1)
        ]

    def filled(self) -> list[int]:
        """Return the columns that are not just a sheet's margin."""
        rows = [self.header, *self.rows] if self.header else self.rows
        return [i for i in range(len(rows[0])) if any(row[i] for row in rows)]

    def cells(self, column: int) -> list[str]:
        """Return a column's first cells."""
        return [row[column] for row in self.rows]

    def is_index(self, column: int) -> bool:
        """Say whether a column numbers the rows from 0 or 1, as pandas and R save them."""
        cells = self.cells(column)
        return any(cells == [str(i + start) for i in range(len(cells))] for start in (0, 1))

    def may_be_index(self, column: int) -> bool:
        """Say the same of whole numbers that never repeat, as after sorting or filtering."""
        if len(self.rows) < HEAD_ROWS // 2 or not _distinct_numbers(self.cells(column)):
            return self.is_index(column)
        return bool(next(self.pieces()).frame[:, column].is_unique().all())

    def unindexed(self) -> list[int]:
        """Return the filled columns of a table with a header, but for saved row numbers."""
        first, *rest = self.filled()
        unnamed = self.header and plain(self.header[first]) in ("", "unnamed0", "index")
        # A table that was filtered or sorted keeps its row numbers, beside a column of IDs.
        beside = any(plain(self.titles[i]).endswith(("id", "subject")) for i in rest)
        return rest if unnamed and (self.is_index(first) or beside) else [first, *rest]

    def pieces(self) -> Iterator[Piece]:
        """Yield the rows, with ``titles`` for their columns."""
        return self.table.pieces(self.start, self.titles)

    def whole(self) -> Piece:
        """Return all the rows at once."""
        return merged(list(self.pieces()))

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.table.name}: {problem}")


def merged(pieces: list[Piece]) -> Piece:
    """Return pieces that have the same columns as one."""
    lines = pl.concat(pl.Series(piece.lines, dtype=pl.Int64) for piece in pieces)
    source = " or ".join(dict.fromkeys(piece.source for piece in pieces))
    return Piece(pl.concat(piece.frame for piece in pieces), lines, source, pieces[0].unit)


def survey(
    table: Table,
    given: Sequence[object] = (),
    *,
    usual: re.Pattern[str] = ANY_USUAL,
    headed: bool = False,
    missing: Sequence[str] = (),
) -> Layout:
    """Find the header and the data.

    A header is known by ``given`` or ``usual`` names, or by text above numbers; with ``headed``
    there must be one.
    """
    known = {plain(str(name)) for name in given if not is_number(str(name))}

    def hits(cells: list[str]) -> int:
        words = [plain(cell) for cell in cells[:100] if cell and label(cell) is None]
        return sum(word in known or bool(usual.fullmatch(word)) for word in words)

    if not (head := table.head):
        raise InputError(f"{table.name} is empty")
    if isinstance(table, FrameTable):
        header, rows = table.head.get(0), [x for line, x in table.head.items() if line]
        return Layout(table, header, rows, 0, bool(header and _square(header, rows)))
    width = Counter(map(len, reversed(head.values()))).most_common(1)[0][0]
    for line, cells in table.comment.items():
        head = {line: cells} | head if len(cells) == width <= 2 * hits(cells) else head
    top = _top(head, width, hits)
    first = head[top]
    rows = [cells for line, cells in head.items() if line > top and len(cells) >= width]
    if len(first) == width - 1 and rows and all(row[-1] for row in rows):
        numbered = _distinct_numbers([row[0] for row in rows]) and not any(map(is_number, first))
        ids = len(set(first)) == len(first) or width > 5  # and not a short row of names
        if headed or numbered or (ids and _square(["", *first], rows)):
            first = ["", *first]  # R gives its column of row names no name
    if not any(cell for row in [first, *rows] for cell in row[len(first) :]):
        width = min(width, len(first))  # the rows end with a separator
    elif len(first) < width:
        raise InputError(
            f"{table.name}, line {top}: {len(first)} cells above rows of {width}. Mend the line; "
            f"or if it is a title, give {option('skip')}; or if the rows have decimal commas, put "
            "those numbers in quotation marks"
        )
    width = width if rows else len(first)
    first, rows = first[:width], [row[:width] for row in rows]
    square = _square(first, rows)
    words = not any(map(is_number, first))
    above_numbers = words and any(
        cell.lower() not in (*ABSENT, *missing) and kind(cells) in "LIF"
        for cell, *cells in zip(first, *rows, strict=True)
        if cells
    )
    saved = first == ["", *map(str, range(width - 1))] and bool(rows) and all(x[0] for x in rows)
    headed |= square or above_numbers or saved
    headed |= words and hits(first) > (hits(rows[-1]) if rows else 0)
    for line in (n for n in head if n < top):
        if not headed or (any(map(is_number, head[line])) and _alike(head[line], head[max(head)])):
            raise InputError(
                f"{table.name}, line {line}: this could be a row, but the table seems to start on "
                f"line {top}. Mend it, or if it is a title, give {option('skip', top - 1)}"
            )
    if top > 1:
        table.notes.append(f"The table starts on line {top}; the lines above it were skipped.")
    if not headed:
        return Layout(table, None, [first, *rows], top)
    return Layout(
        table, first, rows, min((n for n in table.head if n > top), default=top + 1), square
    )


def _top(head: dict[int, list[str]], width: int, hits: Callable[[list[str]], int]) -> int:
    """Return the line with the most column names, or else the first that is not a title."""
    last, counts = head[max(head)], {line: sum(map(bool, cells)) for line, cells in head.items()}
    usual = sorted(counts.values())[len(counts) // 2]
    least = max(usual - 1, min(usual, 2))  # a matrix's corner is blank
    full = [line for line, x in head.items() if counts[line] >= least and not any(x[width:])]
    texts = [line for line in full if not any(map(is_number, head[line]))]
    best = max(texts, key=lambda line: (hits(head[line]), -line), default=None)
    if best is not None and (hits(head[best]) > hits(last) or best == max(head)):
        return best
    above = [line for line in head if line <= min(full, default=max(head))]
    # A row may lack a cell or two; a title is text, or is not as wide as the table.
    wide = {n: head[n] for n in above if len(head[n]) == width}
    starts = (n for n, x in wide.items() if is_number(x[0]) or (not x[0] and all(x[1:])))
    return next(starts, above[-1])


def _distinct_numbers(cells: list[str]) -> bool:
    return all(map(str.isdigit, cells)) and len(set(cells)) == len(cells)


def _alike(a: list[str], b: list[str]) -> bool:
    return [(bool(x), is_number(x)) for x in a] == [(bool(x), is_number(x)) for x in b]


def _square(first: list[str], rows: list[list[str]]) -> bool:
    """Say whether the first row lists the IDs that the later rows begin with."""
    corner = next((i for i in range(len(first)) if any(row[i] for row in rows)), len(first))
    ids, probes = {row[corner] for row in rows if row[corner:]}, set(first[corner + 1 :]) - {""}
    numbers = any(is_number(cell) for row in rows for cell in row[corner + 1 :])
    if len(probes) < 2 or not numbers or 2 * len(ids & probes) <= len(ids):
        return False
    listed = [row[corner] for row in rows] == first[corner + 1 :][:HEAD_ROWS][: len(rows)]
    distinct = (listed or len(ids) == len(rows)) and len(rows) >= min(len(probes), HEAD_ROWS // 2)
    return not first[corner] or (distinct and not is_number(first[corner]))


def kind(cells: Sequence[str]) -> str:
    """Return L for labels in figures, W in words, I for integers, F for fractions, T for text."""
    cells = [cell for cell in cells if cell.lower() not in ABSENT]
    numbers = [cell for cell in cells if is_number(cell)]
    if 2 * len(numbers) < len(cells):
        words = sum(len(cell) > 1 and label(cell) is not None for cell in cells)
        return "W" if 2 * words > len(cells) else "T"
    if numbers and all(label(cell) is not None for cell in numbers):
        return "L"
    return "I" if all(map(_is_whole, numbers)) else "F"


def _is_whole(cell: str) -> bool:
    """Say whether a number is written as 7, as 7.0, or as numpy.savetxt writes it."""
    in_full = re.fullmatch(r"\d\.\d{18}e\+0\d", cell) and float(cell).is_integer()
    return bool(in_full or re.fullmatch(r"[-+]?\d+(\.0)?", cell))
