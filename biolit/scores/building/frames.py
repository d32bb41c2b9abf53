"""A table as the builder takes it: pieces of a Polars frame that know where they came from."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from biolit.errors import InputError
from biolit.scores.building.words import cell_text

BLOCK_ROWS = 1 << 19  # how many rows of a frame are converted at a time


@dataclass(frozen=True)
class Piece:
    """Consecutive rows of a table, and the line of the source that each came from.

    The source may add the role ``implied`` for each title by its format, the class ``known`` for
    all its rows, and a reason to be ``wary`` that points mark thousands.
    """

    frame: pl.DataFrame
    lines: range | pl.Series
    source: str
    unit: str = "line"
    share: float = 1.0  # how much has been read, with these rows
    implied: Mapping[str, str] = field(default_factory=dict)
    known: int | None = None
    wary: bool = False

    def kept(self, rows: pl.Series) -> "Piece":
        """Return the rows that are marked true."""
        at = rows.arg_true()
        lines = at + self.lines.start if isinstance(self.lines, range) else self.lines.gather(at)
        return replace(self, frame=self.frame.filter(rows), lines=lines)

    def refuse(self, bad: pl.Series, cells: pl.Series | None, problem: str) -> None:
        """Stop at the first bad row, if there is one, quoting its cell."""
        if bad.any():
            row = bad.arg_true()[0]
            quoted = "" if cells is None else f"{cell_text(cells[row])[:60]!r} "
            raise InputError(f"{self.source}, {self.unit} {self.lines[row]}: {quoted}{problem}")


def as_polars(frame: object) -> pl.LazyFrame:
    """Return any frame as a Polars one. An index with names becomes columns."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect().lazy()
    import pandas as pd

    table = pd.DataFrame(frame, copy=False)
    if levels := [x for x in table.index.names if x is not None and x not in table]:
        table = table.reset_index(levels)
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(f"frame has two columns with one name: {list(table.columns)}")
    columns = {}
    for title, values in table.items():
        if values.dtype.kind in "biuf" and (array := values.to_numpy()).dtype != object:
            array = array.astype(float) if array.dtype == np.longdouble else array
            columns[title] = pl.Series(array, nan_to_null=True)
        elif not (len(values) and isinstance(values.iloc[0], list | np.ndarray)):
            codes, distinct = pd.factorize(values)  # a missing value has the code -1
            text = pl.Series([*map(cell_text, distinct), None], dtype=pl.String)
            columns[title] = text.gather(codes)
    return pl.LazyFrame(columns)


def pieces_of(frame: pl.LazyFrame, source: str) -> Iterator[Piece]:
    """Yield a frame's rows a block at a time."""
    total = frame.select(pl.len()).collect().item()
    for done in range(0, total, BLOCK_ROWS):
        rows = frame.slice(done, BLOCK_ROWS).collect()
        lines = range(done + 1, done + 1 + rows.height)
        yield Piece(rows, lines, source, "row", lines[-1] / total)
