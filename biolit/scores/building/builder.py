"""The builder: tables with named columns go in, and the fields of ``Scores`` come out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

import numpy as np
import polars as pl

from biolit.errors import InputError
from biolit.scores.arrays import BY_IDS, Fields, divided, fields
from biolit.scores.building import doubts, repeats
from biolit.scores.building.buffers import Buffers, Named
from biolit.scores.building.cells import ABSENT, LABELS, Piece, cell_text, option
from biolit.scores.building.columns import Columns
from biolit.scores.building.identities import People, identified
from biolit.scores.building.roles import Options, Selection
from biolit.scores.comparisons import Array, Comparisons

System = TypeVar("System")
BLOCK_ROWS = 1 << 19  # how many rows of a frame are converted at a time


def build_systems(
    tables: Iterable[Iterable[Piece]], options: Options, say: doubts.Remarks, complete: bool = False
) -> dict[str, Fields]:
    """Return each system's fields; they share their arrays of IDs.

    Each table comes in pieces. ``complete`` says that a key has listed every mated pair.
    """
    table, held = _gathered(tables, options, say)
    arrays, scores, samples = held.of("number"), held.of("score"), held.of("sample")
    classes, first = arrays.pop("class"), next(iter(scores.values()))
    people = People()
    if who := held.named("who"):
        people = identified(who, classes, options.subject_pattern, table.certain, complete, say)
    if people.subjects is None and classes.max() == BY_IDS:
        raise InputError(
            "a failure to acquire has no class, and no subject IDs give it one. Label it "
            f"genuine or impostor and leave its score blank, or skip it with {LABELS}"
        )
    # Names that hold more than the subject are the samples' own, unless those have columns.
    own = people.inside and not samples
    repeats.drop(who, samples, own, classes, [*scores.values()], say)
    arrays |= repeats.sample_arrays(who, samples, own) | people.arrays(who)
    for title, values in held.named("unused").items():
        doubts.check_unused(title, *values, classes, first, table.labelled, say)
    further = {name: _values(x, name) for name, x in held.named("further").items()}
    parts = divided(Comparisons(first, **arrays, columns=further), classes, reuse=True)
    if not table.decisions:
        repeats.note_repeats(parts, not own and len(samples) < 2, say)
    systems, common = {}, len(say)
    for title, name in table.systems.items():
        if scores[name] is not first:
            rows = divided(Comparisons(scores[name]), classes, reuse=True)
            parts = [replace(x, score=y.score) for x, y in zip(parts, rows, strict=True)]
        if not table.decisions:
            doubts.check_scores(parts, title, options.higher_is_match, say)
        elif "decision" not in options.stated:
            doubts.check_truth(parts, title, say)
        systems[name] = fields(parts, people.subjects, name, say, table.decisions)
        del say[common:]
    return systems


def _gathered(
    tables: Iterable[Iterable[Piece]], options: Options, say: doubts.Remarks
) -> tuple[Columns, Buffers]:
    """Return what the first table's columns are for, and the wanted rows of all as arrays."""
    first, held, selection = None, Buffers(), Selection(options.where)
    for pieces in tables:
        table = None
        for piece in pieces:
            table = table or Columns(piece, options, say, first)
            first = first or table
            if arrays := table.arrays(selection(piece, table.roles)):
                if held and arrays.keys() != held.keys():
                    raise table.roles.error("its columns differ from those of the files before it")
                held.extend(arrays, piece.share)
        if table and table.cells.mark == ",":
            say.say("Numbers have a decimal comma.")
    selection.close()
    if not (first and held):
        raise InputError("the table has a header but no rows to read")
    return first, held


def _values(column: Named, name: str) -> Array:
    """Return a further column's cells: numbers if all are numbers, and otherwise text."""
    words = column.names
    text = words.set(words.str.to_lowercase().is_in(ABSENT), None)
    numbers = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    numeric = numbers.null_count() == text.null_count() and not text.str.contains(r"^0\d").any()
    return (numbers if numeric and name != "attack_type" else words).to_numpy().take(column.codes)


def build_frame(frame: object, say: doubts.Remarks | None = None, **options: object) -> Fields:
    """Take a pandas or Polars frame with one row a comparison, and ``read_scores``'s options."""
    given = Options(**options)  # type: ignore[arg-type]
    say = doubts.Remarks(given.as_is) if say is None else say
    return only(build_systems([pieces_of(as_polars(frame), "frame")], given, say))


def only(systems: dict[str, System]) -> System:
    """Return the one system that was read."""
    if len(systems) > 1:
        raise InputError(
            f"there are several score columns, {list(systems)}: choose one with {option('score')}"
        )
    return next(iter(systems.values()))


def as_polars(frame: object) -> pl.LazyFrame:
    """Return any frame as a Polars one. An index with names becomes columns."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect().lazy()
    import pandas as pd

    table, columns = pd.DataFrame(frame), {}
    if levels := [x for x in table.index.names if x is not None and x not in table]:
        table = table.reset_index(levels)
    if (table := table.rename(columns=str)).columns.has_duplicates:
        raise InputError(f"frame has two columns with one name: {list(table.columns)}")
    for title, values in table.items():
        if values.dtype.kind in "biuf" and (array := values.to_numpy()).dtype != object:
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
