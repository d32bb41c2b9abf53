"""The named formats, and which of them a table with no header fits."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from biolit.errors import InputError
from biolit.reading.headers import Layout, kind
from biolit.scores.arrays import GENUINE, completed
from biolit.scores.building.builder import BLOCK_ROWS
from biolit.scores.building.cells import (
    ABSENT,
    Cells,
    Piece,
    code_text,
    is_number,
    label,
    names,
    option,
)
from biolit.scores.building.identities import FILE_NAME
from biolit.scores.building.roles import CLASS_WORDS, column
from biolit.scores.comparisons import Array

MOST_COUNTED = 200_000_000  # scores in a histogram


class Format(NamedTuple):
    """The role of each column, and what the columns must hold for a file to be read so unaided.

    ``shape`` has a letter for each column: those of ``headers.kind``, D for decisions in words, E
    for figures that could be labels or samples' numbers, S for figures that could be scores or
    names, and N for a name, which is anything but a fraction.
    """

    roles: str = ""
    shape: str = "never"


FORMATS = {
    "table": Format(),  # a header names the columns
    "matrix": Format(),  # a header names the probes, and each row its reference
    "bare-matrix": Format(),
    "row": Format(),  # every cell is a score
    "scores": Format("score", "[LIF]"),
    "label-score": Format("mated score", "[LW][LIF]"),
    "score-label": Format("score mated", "[LIF][LW]"),
    "label-decision": Format("mated decision", "W[WD]"),
    "decision-label": Format("decision mated", "[WD]W"),
    "kaldi": Format("reference probe score", "NN[LIF]"),
    "kaldi-labelled": Format("reference probe score mated", "NN[IF]W|NN[IF]L"),
    "score-first": Format("score reference probe", "[IF]TT|S[LI][LI]"),
    "label-first": Format("mated reference probe score", "WNN[LIF]|LTT[IF]"),
    "speechbrain": Format("reference probe mated score", "NN[LWE][LIF]"),
    "bob4": Format("reference_subject probe_subject probe_sample score", "(?!W|LT)NN[TIE][LIF]"),
    "bob5": Format(
        "reference_subject reference_sample probe_subject probe_sample score", "NN[TLI][TLI][LIF]"
    ),
    "pyeer-cmc": Format("probe reference score"),
    "pyeer-histogram": Format("score"),
}
KEY_FORMATS = {
    "kaldi-key": Format("reference probe mated", "NN[LW]"),
    "voxceleb-key": Format("mated reference probe", "WNN|L[TI][TI]"),
    "mated-pairs": Format("reference probe", "NN"),
    "labels": Format("mated", "[LW]"),
    "ids": Format("subject", "[TI]"),  # of the rows and columns of a bare matrix
    "lfw": Format(),
}


def implied(layout: Layout, roles: str) -> dict[str, str]:
    """Return the role of each title, when a format's columns are the table's last."""
    filled, wanted = layout.filled(), roles.split()
    if len(filled) != len(wanted) and not (
        len(filled) == len(wanted) + 1 and layout.is_index(filled[0])
    ):
        raise layout.error(
            f"the format has the columns {', '.join(wanted)}, but the file has {len(filled)}: "
            f"check {option('format')} and {option('separator')}"
        )
    titles = [layout.titles[i] for i in filled]
    return dict(zip(titles[::-1], wanted[::-1], strict=False))


def fitting(layout: Layout, formats: dict[str, Format]) -> list[str]:
    """Return the formats that a table with no header fits, with or without its row numbers."""

    def fits(columns: list[int]) -> list[str]:
        shape = _shape([layout.cells(i) for i in columns], layout.labels)
        return [x for x in formats if re.fullmatch(formats[x].shape.replace("N", "[^F]"), shape)]

    first, *rest = filled = layout.filled()
    indexed = rest and len(layout.rows) > 4 and layout.is_index(first)
    numbered = fits(rest) if indexed and layout.cells(first) != layout.cells(rest[0]) else []
    if numbered and (kind(second := layout.cells(rest[0])) in "TWF" or {*second} == {"0", "1"}):
        return numbered  # what follows is no ID like the first
    return fits(filled) + numbered


def _shape(columns: list[list[str]], labels: Collection[str]) -> str:
    """Return a letter for each column. The names may show whether 0 and 1 are labels."""
    shape = [kind(cells) for cells in columns]
    for at, cells in enumerate(columns):
        odd = {code_text(x) for x in cells if label(x) is None}
        if odd and odd <= {*labels}:
            shape[at] = "W"
    if shape == ["W", "W"]:
        shape = ["W" if re.match(CLASS_WORDS, cells[0]) else "D" for cells in columns]
        shape = shape if "W" in shape else ["W", "W"]
    if len(shape) == 3 and shape[0] == "I":
        before, after = (sum(map(str.__eq__, columns[1], columns[i])) for i in (0, 2))
        shape[0] = "S" if after > before else "I"
    for at, a, b in ((2, 0, 1), (0, 1, 2)) if len(shape) == 4 else ():
        if shape[at] == "L" and "F" not in (shape[a], shape[b]):
            rows = zip(columns[at], columns[a], columns[b], strict=True)
            seen = {(label(cell) == GENUINE, x == y) for cell, x, y in rows}
            if seen == {(True, True), (False, False)}:
                shape[at] = "W"
                break
            if at:
                shape[at] = "I" if (False, True) in seen else "E" if (True, True) in seen else "L"
    return "".join(shape)


def chosen(layout: Layout, formats: dict[str, Format]) -> str | None:
    """Return the one format that a table with no header fits, or None if it fits none."""
    if len(found := fitting(layout, formats)) > 1:
        ways = (f"{option('format', x)} for {formats[x].roles.replace(' ', ', ')}" for x in found)
        raise layout.error(f"it has no header, and fits several formats. Give {'; or '.join(ways)}")
    return found[0] if found else None


def unknown(layout: Layout) -> InputError:
    """Return the error for a table with no header that fits no format."""
    width = len(layout.filled())
    if width > 2 and fitting(layout, KEY_FORMATS):
        return layout.error(f"it lists trials but no scores: give it as {option('key')}")
    return layout.error(
        f"it has no header, and no format fits its {width} columns. Add a header, or number the "
        f"columns with {option('score')} and {column('mated')}; for a square of scores give "
        f"{option('format', 'bare-matrix')}; if the width is wrong, give {option('separator')}"
    )


def is_row(layout: Layout) -> bool:
    """Say whether a table is one line of scores."""
    cells = [x for x in layout.rows[0] if x.lower() not in ABSENT]
    ids_first = len(cells) < 6 and kind(cells[:-1]) != "F" == kind(cells[-1:])
    return len(layout.rows) == 1 and not ids_first and all(map(is_number, cells))


def one_class(layout: Layout, stated: bool) -> dict[str, str]:
    """Return the roles in a file of one class, whose last column is the score."""
    filled = layout.filled()
    numbers = "F" if len(filled) < 6 or "T" in map(kind, zip(*layout.rows, strict=True)) else "LIF"
    fractions = [i for i in filled if kind(layout.cells(i)) in numbers]
    if fractions not in ([], filled[-1:]) and not stated:
        raise layout.error(
            f"column {fractions[0] + 1} could be the score as well as the last: choose with "
            f"{option('score')}, or if every cell is a score, give {option('format', 'row')}"
        )
    ids = {3: "reference probe", 4: "reference probe -", 5: "reference - probe -"}
    return implied(layout, ids.get(len(filled), "- " * (len(filled) - 1)) + " score")


def grid(layout: Layout, cells: Cells, ids: int | None = None) -> tuple[pl.Series, Array]:
    """Return a table's column of ``ids``, and all its other cells as a matrix of scores."""
    titles = layout.titles
    scored = [titles[i] for i in layout.filled() if i != ids] if layout.header else titles
    blocks, rows = [], [pl.Series([], dtype=pl.String)]
    for piece in layout.pieces():
        rows += [] if ids is None else [names(piece, piece.frame[titles[ids]], "row's ID")]
        values = piece.frame.select(pl.selectors.by_name(scored)).unpivot()["value"]
        lines = pl.Series(np.tile(np.asarray(piece.lines, np.uint32), len(scored)))
        block = cells.scores(replace(piece, lines=lines), values).to_numpy()
        blocks.append(block.reshape(len(scored), -1).T)
    if not blocks:
        raise layout.error("it has a header but no rows")
    matrix = np.empty((sum(map(len, blocks)), len(scored)), blocks[0].dtype)
    return pl.concat(rows), np.concatenate(blocks, out=matrix)


def matrix_pieces(
    layout: Layout, cells: Cells, stated: bool, ids: pl.Series | None = None
) -> Iterator[Piece]:
    """Yield a row of reference, probe and score for each cell. ``ids`` name a bare matrix's."""
    if layout.header:
        corner, *rest = layout.filled()
        if not all([layout.header[i] for i in rest] or [False]):
            raise layout.error("each column of a matrix needs an ID")
        probes = pl.Series([layout.header[i] for i in rest])
        references, matrix = grid(layout, cells, corner)
        for odd in sorted({*references} ^ {*probes})[: not stated]:
            raise layout.error(
                f"{odd!r} has a row or a column of the matrix, but not both. Remove it, or if it "
                f"is a subject, give {option('matrix')}"
            )
    else:
        _, matrix = grid(layout, cells)
        references = probes = pl.Series(range(len(matrix))).cast(str) if ids is None else ids
        if matrix.shape != (len(probes),) * 2:
            raise layout.error(
                f"a matrix with no header must be square, and any key must have an ID for each "
                f"row. This has the shape {matrix.shape}: save it as a table with its IDs"
            )
    layout.table.notes.append("A matrix: rows are references and columns are probes.")
    if (alike := references.equals(probes)) and (whole := completed(matrix)) is not matrix:
        layout.table.notes.append("One triangle of the matrix is only filler, and was left out.")
        matrix = whole
    end = "" if references.str.contains(FILE_NAME).any() else "_subject"
    step, width = max(1, BLOCK_ROWS // len(probes)), len(probes)
    for start in range(0, len(matrix), step):
        score = matrix[start : start + step].ravel()
        row, column = np.divmod(np.arange(score.size, dtype=np.uint32), width)
        row += start
        rows = {"reference" + end: references.gather(row), "probe" + end: probes.gather(column)}
        if references.is_duplicated().any() or probes.is_duplicated().any():
            rows["reference_sample"] = pl.Series(row)
            rows["probe_sample"] = pl.Series(column + (0 if alike else len(matrix)))
        frame, share = pl.DataFrame(rows | {"score": score}), (row[-1] + 1) / len(matrix)
        yield Piece(frame, pl.Series(row + 1), layout.table.name, "row", share)


def listed_scores(layout: Layout, cells: Cells, histogram: bool) -> Iterator[Piece]:
    """Yield every cell as a score; or for a ``histogram``, the score k as often as line k says."""
    if len(layout.table.head) == 1:  # one long line is already in hand
        text = pl.Series([x for x in layout.rows[0] if x], dtype=pl.String)
        line = pl.repeat(layout.start, len(text), eager=True)
        score = cells.scores(Piece(text.to_frame(), line, layout.table.name), text).to_numpy()
    else:
        score = grid(layout, cells)[1].ravel()
    if histogram:
        if not (score >= 0).all() or (score % 1).any() or not 0 < score.sum() <= MOST_COUNTED:
            raise layout.error(f"a histogram holds whole counts, up to {MOST_COUNTED:,} in all")
        score = np.arange(score.size, dtype=float).repeat(score.astype(int))
    yield Piece(
        pl.DataFrame({"score": score}), range(1, score.size + 1), layout.table.name, "score"
    )


def check_histogram(layout: Layout) -> None:
    """Stop if a short column of whole numbers rises and falls smoothly, as counts do."""
    whole = all(code_text(x).isdigit() for x in layout.cells(0))
    if whole and len(layout.rows[0]) == 1 and len(layout.rows) > 9:
        piece = next(layout.pieces())
        values = piece.frame.to_series().cast(pl.Float64, strict=False).to_numpy()
        if values.size <= 1 << 16 and (values >= 0).all() and np.unique(values).size > 5:
            level, steps = np.log1p(values), np.diff(values)
            # Sorted scores are smooth too, but they do not fall by orders of magnitude to 0.
            ordered = (steps >= 0).all() or ((steps <= 0).all() and values.size > values[0])
            if (
                not ordered
                and np.diff(level).var() < (0.5 if values.size < 40 else 0.9) * level.var()
                and values.min() < 0.01 * values.max()
            ):
                raise layout.error(
                    f"its numbers could be counts. Give {option('format', 'pyeer-histogram')} if "
                    f"line k counts the score k, or {option('format', 'scores')} if they are scores"
                )


def check_numbered_header(layout: Layout) -> None:
    """Stop if the first line is 0, 1, 2, ... above a column where it is out of place."""
    first, *rows = layout.rows
    if len(rows) > 4 and first == [*map(str, range(len(first)))] and layout.start:
        whole = re.compile(r"-?\d+").fullmatch
        columns = [[*filter(whole, cells)] for cells in zip(*rows, strict=True)]
        last = [*map(int, columns[-1])]  # scores that never come near it, and are not sorted
        if not all(columns) or (min(last) > 2 * len(first) and last != sorted(last)):
            raise layout.error(
                f"its first line, {' '.join(first)[:20]!r}, could be the header that pandas "
                f"writes. If it is, give {option('skip', layout.start)}; if not, {option('format')}"
            )
