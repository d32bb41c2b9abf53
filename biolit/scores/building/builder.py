"""The builder: tables with named columns go in, and the fields of ``Scores`` come out."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar

import polars as pl

from biolit.errors import InputError
from biolit.scores.arrays import BY_IDS, Fields, divided
from biolit.scores.building import doubts, repeats
from biolit.scores.building.buffers import Buffers, Named
from biolit.scores.building.columns import Columns
from biolit.scores.building.frames import Piece
from biolit.scores.building.identities import People, identified
from biolit.scores.building.roles import Options, Selection
from biolit.scores.building.words import ABSENT, LABELS, option
from biolit.scores.comparisons import Array, Comparisons

System = TypeVar("System")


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
    arrays |= repeats.sample_arrays(who, samples, own)
    by_score = not own and len(samples) < 2
    codes = [classes, *(x.codes for x in who.values())]
    codes += [arrays["transaction"]] if "transaction" in arrays else []
    key = None if table.decisions else arrays.get("key")
    labels = repeats.row_labels(codes, key, first if by_score else None)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(labels.sort)  # which takes as long as all of this block
        repeats.drop(who, samples, people, classes, [*scores.values()], table.numbered, say)
        arrays |= people.arrays(who)
        for title, values in held.named("unused").items():
            doubts.check_unused(title, *values, classes, first, table.labelled, say)
        further = held.of("further number")
        further |= {name: _values(x, name) for name, x in held.named("further text").items()}
        parts = divided(Comparisons(first, **arrays, columns=further), classes, reuse=True)
    repeats.note_repeats(labels, by_score, say)
    systems, common = {}, len(say)
    for title, name in table.systems.items():
        if scores[name] is not first:
            rows = divided(Comparisons(scores[name]), classes, reuse=True)
            parts = {kind: replace(parts[kind], score=rows[kind].score) for kind in parts}
        if not table.decisions:
            doubts.check_scores([*parts.values()], title, options.higher_is_match, say)
        elif "decision" not in options.stated:
            doubts.check_truth([*parts.values()], title, say)
        systems[name] = dict(
            parts, subjects=people.subjects, name=name, notes=tuple(say), decisions=table.decisions
        )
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


def only(systems: dict[str, System]) -> System:
    """Return the one system that was read."""
    if len(systems) > 1:
        raise InputError(
            f"there are several score columns, {list(systems)}: choose one with {option('score')}"
        )
    return next(iter(systems.values()))
