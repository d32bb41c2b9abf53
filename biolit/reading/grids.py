"""Tables in which every cell is a score: a matrix, a row, or a histogram of counts."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from biolit.reading.headers import Layout, kind
from biolit.scores.building.cells import Cells, names
from biolit.scores.building.doubts import Remarks
from biolit.scores.building.frames import Piece
from biolit.scores.building.identities import FILE_NAME
from biolit.scores.building.matrices import matrix_pieces
from biolit.scores.building.words import SUMMARIES, option
from biolit.scores.comparisons import Array

MOST_COUNTED = 200_000_000  # scores in a histogram


def matrix(
    layout: Layout, cells: Cells, say: Remarks, *, stated: bool, ids: pl.Series | None
) -> Iterator[Piece]:
    """Return a row of reference, probe and score for each cell. ``ids`` name a bare matrix's."""
    if layout.header:
        filled = layout.filled()
        texts = [i for i in filled if kind(layout.cells(i)) == "T"]  # Parquet puts an index last
        corner = texts[0] if len(texts) == 1 else filled[0]
        rest = [i for i in filled if i != corner]
        probes = pl.Series([layout.header[i] for i in rest], dtype=pl.String)
        if not rest or "" in probes or (kind(layout.cells(corner)) == "F" and stated):
            raise layout.error("a matrix needs an ID above each column, and first in each row")
        if probes[-1].lower() in SUMMARIES:
            raise layout.error(f"{probes[-1]!r} is a summary: remove its row and its column")
        references, scores = _grid(layout, cells, corner)
        if not stated and (odd := {*references} ^ {*probes}):
            raise layout.error(
                f"{min(odd)!r} has a row or a column of the matrix, but not both. Remove it, or if "
                f"it is a subject, give {option('matrix')}"
            )
    else:
        _, scores = _grid(layout, cells)
        if scores.shape[1] == len(scores) + 1 and layout.is_index(0):
            scores = scores[:, 1:]
        references = probes = pl.Series(range(len(scores))).cast(str) if ids is None else ids
        if scores.shape != (len(probes),) * 2:
            raise layout.error(
                f"a matrix with no header must be square, and any key must have an ID for each "
                f"row. This has the shape {scores.shape}: save it as a table with its IDs"
            )
    say.say("A matrix: rows are references and columns are probes.")
    end = "" if references.str.contains(FILE_NAME).any() else "_subject"
    sides = {"reference" + end: references, "probe" + end: probes}
    return matrix_pieces(scores, sides, layout.table.name, say)


def row(layout: Layout, cells: Cells, *, histogram: bool) -> Iterator[Piece]:
    """Yield every cell as a score; or for a ``histogram``, the score k as often as line k says."""
    source = layout.table.name
    if len(layout.table.head) == 1:  # one long line is already in hand
        text = pl.Series([x for x in layout.rows[0] if x], dtype=pl.String)
        line = pl.repeat(layout.start, len(text), eager=True)
        score = cells.scores(Piece(text.to_frame(), line, source), text).to_numpy()
    else:
        score = _grid(layout, cells)[1].ravel()
    if histogram:
        if not (score >= 0).all() or (score % 1).any() or not 0 < score.sum() <= MOST_COUNTED:
            raise layout.error(f"a histogram holds whole counts, up to {MOST_COUNTED:,} in all")
        score = np.arange(score.size, dtype=float).repeat(score.astype(int))
    yield Piece(pl.DataFrame({"score": score}), range(1, score.size + 1), source, "score")


def _grid(layout: Layout, cells: Cells, ids: int | None = None) -> tuple[pl.Series, Array]:
    """Return a table's column of ``ids``, and all its other cells as a matrix of scores."""
    titles = layout.titles
    scored = [titles[i] for i in layout.filled() if i != ids] if layout.header else titles
    blocks, rows = [], [pl.Series([], dtype=pl.String)]
    for piece in layout.pieces():
        if ids is not None:
            rows.append(names(piece, piece.frame[titles[ids]], "row's ID"))
        values = piece.frame.select(pl.selectors.by_name(scored)).unpivot()["value"]
        lines = pl.Series(np.tile(np.asarray(piece.lines, np.uint32), len(scored)))
        block = cells.scores(replace(piece, lines=lines), values).to_numpy()
        blocks.append(block.reshape(len(scored), -1).T)
    if not blocks:
        raise layout.error("it has a header but no rows")
    whole = np.empty((sum(map(len, blocks)), len(scored)), blocks[0].dtype)
    return pl.concat(rows), np.concatenate(blocks, out=whole)
