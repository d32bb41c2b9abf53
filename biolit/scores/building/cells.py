"""Turn a column's cells into numbers, classes, times or names, or say which line is bad."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from typing import cast

import numpy as np
import polars as pl

from biolit import checks
from biolit.scores.arrays import ATTACK, FAILURE, GENUINE, HUGE, is_code
from biolit.scores.building.frames import Piece
from biolit.scores.building.words import (
    ABSENT,
    LABELS,
    cell_text,
    code_text,
    is_number,
    label,
    listed,
    option,
)

THOUSANDS = r"^[-+]?[1-9]\d{{0,2}}([{}]\d{{3}})+"
EITHER = f"{option('decimal', ',')} or {option('decimal', '.')}"
NO_LABEL = (
    f"is not a label that biolit knows: give {LABELS}, where CLASS is genuine, impostor, attack, "
    "failure or skip; or if the column holds no classes, columns={'mated': ''} (--column mated=)"
)


class Cells:
    """Reads the values of one file, whose numbers all have the same decimal mark.

    With ``wary``, a column in which every point could mark thousands is ambiguous.
    """

    def __init__(self, decimal: str | None, missing: object = None, wary: bool = False) -> None:
        self.stated = decimal is not None and checks.choice("decimal", decimal, (".", ","))
        self.mark, self.wary, self.figures = decimal, wary, set[str]()
        self.missing = [code_text(code) for code in listed(missing)]
        codes = pl.Series([x.replace(",", ".") for x in self.missing], dtype=pl.String)
        self.codes = codes.cast(pl.Float64, strict=False).drop_nulls().to_list()

    def scores(self, piece: Piece, cells: pl.Series) -> pl.Series:
        """Return finite numbers, with NaN for blank cells and for the codes in ``missing``."""
        remedy = f". Mend the line, or give {option('missing')} if this marks a failure to acquire"
        values = self.numbers(piece, cells, remedy)
        for code in self.codes:
            values = values.set(pl.Series(is_code(values.to_numpy(), code)), np.nan)
        if any(abs(cast(float, end)) > HUGE for end in (values.min() or 0, values.max() or 0)):
            piece.refuse(values.cast(float).fill_nan(0).abs() > HUGE, cells, "is infinite" + remedy)
        return values

    def numbers(self, piece: Piece, cells: pl.Series, remedy: str = "") -> pl.Series:
        """Return floats, with NaN for blank cells. Single precision is kept."""
        if cells.dtype.is_numeric() or cells.dtype == pl.Boolean:
            return (cells if cells.dtype == pl.Float32 else cells.cast(float)).fill_null(np.nan)
        cells = cells.cast(pl.String)
        values = cells.cast(pl.Float64, strict=False)
        if self.mark is None and (points := cells.str.contains(".", literal=True)).any():
            if self.wary and cells.filter(points).str.contains(THOUSANDS.format(".") + "$").all():
                piece.refuse(points, cells, f"has a decimal point, or thousands: give {EITHER}")
            self.mark = "."
        if self.mark == "," or values.has_nulls():
            odd = values.is_null() | (self.mark == ",")
            part = replace(piece, frame=cells.to_frame()).kept(odd)
            values.scatter(odd.arg_true(), self._spelt(part, part.frame.to_series(), remedy))
        return values

    def _spelt(self, piece: Piece, cells: pl.Series, remedy: str) -> pl.Series:
        """Read blanks, decimal commas, thousands and percentages."""
        text = cells.str.strip_chars().str.to_lowercase().str.replace("−", "-", literal=True)
        text = text.set(text.is_in([*ABSENT, *self.missing]), None)
        percent, text = text.str.ends_with("%"), text.str.strip_chars_end("% \xa0")
        commas = text.str.contains(r"^[-+]?[\d.]*,\d")
        if self.mark is None and commas.any():
            if text.filter(commas).str.contains(THOUSANDS.format(",") + "$").all():
                piece.refuse(commas, cells, f"has a decimal comma, or thousands: give {EITHER}")
            self.mark = ","
        other = "." if self.mark == "," else ","
        if (grouped := text.str.contains(rf"^[-+]?[\d.,]*[{other}]\d")).any():
            if not self.stated:
                piece.refuse(grouped, cells, f"is among both points and commas: give {EITHER}")
            form = THOUSANDS.format(other) + rf"([{self.mark}]\d*)?$"
            problem = f"does not have the decimal mark {self.mark!r} given as {option('decimal')}"
            piece.refuse(grouped & ~text.str.contains(form), cells, problem)
            text = text.str.replace_all(other, "", literal=True)
        text = text.str.replace(",", ".", literal=True)
        text = (text + "e-2").zip_with(percent.fill_null(False), text)
        values = text.cast(pl.Float64, strict=False)
        piece.refuse(cells == cells.name, cells, "repeats the header: remove the line")
        piece.refuse(values.is_null() & text.is_not_null(), cells, "is not a number" + remedy)
        return values.fill_null(np.nan)

    def classes(
        self, piece: Piece, cells: pl.Series, given: Mapping[str, int], problem: str = NO_LABEL
    ) -> pl.Series:
        """Return the class of each label: as ``given``, or else by its usual meaning."""
        # Whoever numbers one class their own way may mean anything by 0 and 1.
        renumbered = any(is_number(x) and label(x) != y <= GENUINE for x, y in given.items())

        def meaning(cell: str) -> int | None:
            if (code := code_text(cell)) not in given and is_number(code):
                self.figures.add(code)
                if renumbered or {"0", "-1"} <= self.figures:
                    return -1
            return given.get(code, label(cell))

        classes = translated(cells, meaning, pl.Int8())
        several = "could mean several classes among these labels, so it "
        piece.refuse(classes == -1, cells, several + problem)
        piece.refuse(classes.is_null(), cells, problem)
        return classes

    def decisions(self, piece: Piece, cells: pl.Series) -> pl.Series:
        """Return 1 for a match, 0 for none, and NaN for a failure to acquire."""
        problem = f"is not a decision: give {option('missing')} if it marks a failure to acquire, "
        problem += f"or {option('score', cells.name)} for scores"
        classes = self.classes(piece, cells, dict.fromkeys(ABSENT + self.missing, FAILURE), problem)
        piece.refuse(classes == ATTACK, cells, problem)
        return classes.cast(float).replace(FAILURE, np.nan)

    def times(self, piece: Piece, cells: pl.Series) -> pl.Series:
        """Return numbers as they are, and ISO dates as seconds since 1970 (UTC by default)."""
        problem = (
            ": use numbers or ISO dates (2024-01-31 09:30) throughout, or leave the column out "
            "with columns={'time': ''} (--column time=)"
        )
        if cells.dtype in (pl.Date, pl.Datetime):
            values = cells.dt.epoch("us") / 1e6
        elif cells.dtype.is_numeric() or is_number(str(cells[0])):
            values = self.numbers(piece, cells, problem).cast(pl.Float64)
        else:
            values = translated(cells, _seconds, pl.Float64())
        piece.refuse(~values.is_finite().fill_null(False), cells, "is not a time" + problem)
        return values


def _seconds(cell: str) -> float | None:
    try:
        moment = datetime.fromisoformat(cell)
    except ValueError:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def translated(cells: pl.Series, meaning: Callable[[str], object], to: pl.DataType) -> pl.Series:
    """Return the ``meaning`` of each cell's text, worked out once for each distinct cell."""
    cells = cells if cells.dtype == pl.Boolean or cells.dtype.is_numeric() else as_text(cells)
    distinct = cells.unique().sort(descending=True)
    texts = as_text(distinct) if cells.dtype.is_float() else distinct
    meanings = pl.Series([*map(meaning, map(cell_text, texts))], dtype=to)
    if len(distinct) == 2 and not cells.has_nulls():  # the usual labels, several times as fast
        return meanings.gather((cells == distinct[1]).cast(pl.UInt32))
    return cells.replace_strict(distinct, meanings, return_dtype=to) if len(cells) else meanings


def as_text(cells: pl.Series) -> pl.Series:
    """Return cells as text; whole floats lose their ``.0``, so that 7.0 is subject 7."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return cells.cast(pl.String)


def among(cells: pl.Series, codes: Iterable[object]) -> pl.Series:
    """Say which cells hold one of some codes, however they are spelt."""
    wanted = {*map(code_text, codes)}
    return translated(cells, lambda cell: code_text(cell) in wanted, pl.Boolean())


def names(piece: Piece, cells: pl.Series, what: str) -> pl.Series:
    """Return IDs as text, none of them blank."""
    text = as_text(cells)
    if text.has_nulls() or (piece.unit != "line" and (text == "").any()):  # text has null for ""
        piece.refuse(text.fill_null("") == "", None, f"the {what} is blank: fill it in")
    return text
