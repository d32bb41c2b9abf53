"""A matrix of scores, from a file or from memory, as a table with one row a comparison."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from biolit.scores.arrays import MIRRORED, SELF
from biolit.scores.building import frames
from biolit.scores.building.doubts import Remarks
from biolit.scores.comparisons import Array


def matrix_pieces(
    matrix: Array, ids: dict[str, pl.Series], source: str, say: Remarks
) -> Iterator[frames.Piece]:
    """Yield each cell that is a comparison of its own, with the ``ids`` of its row and column.

    One half of a matrix holds every pair if it compares a set of samples with itself. The diagonal
    is then no comparison, if it is constant or if subjects have several rows.
    """
    (reference, references), (probe, probes) = ids.items()
    height, width = matrix.shape
    alike = references.equals(probes)
    several = references.is_duplicated().any() or probes.is_duplicated().any()
    first = -height  # the first diagonal to keep
    if alike and (half := _upper_half(matrix, say)) is not None:
        matrix, first = half, 0
        constant = np.allclose(half.diagonal(), half[0, 0], rtol=1e-6, atol=1e-7)
        if (several or constant) and "self" not in say.answered:
            say.say(SELF.format(height), "self")
            first = 1
    numbers = pl.int_range(height + width, eager=True).cast(str)
    step = max(1, frames.BLOCK_ROWS // width)
    for start in range(0, height, step):
        block = matrix[start : start + step]
        wanted = ~np.tri(len(block), width, start + first - 1, dtype=bool)
        row, column = (pl.Series(x, dtype=pl.UInt32) for x in wanted.nonzero())
        row += start
        rows = {reference: references.gather(row), probe: probes.gather(column)}
        if several:
            rows["reference_sample"] = numbers.gather(row)
            rows["probe_sample"] = numbers.gather(column if alike else column + height)
        frame = pl.DataFrame(rows | {"score": block[wanted]})
        yield frames.Piece(frame, row + 1, source, "row", (start + len(block)) / height)


def _upper_half(matrix: Array, say: Remarks) -> Array | None:
    """Return the matrix, turned so that its upper triangle holds every pair; None if none does."""
    n, top = len(matrix), matrix[0, 1:]
    for cells in (matrix, matrix.T) if n > 3 else ():
        filler = cells[1, 0]
        if np.array_equal(cells[1:, 0], np.full(n - 1, filler), equal_nan=True):
            below = np.tri(n, k=-1, dtype=bool)
            empty = np.isnan(cells) if np.isnan(filler) else cells == filler
            if empty[below].all() and empty.T[below].mean() < 0.5:
                say.say("One triangle of the matrix is only filler, and was left out.", "mirrored")
                return cells
    varied = n > 2 and not _close(top, top[0])
    if varied and _close(top, matrix[1:, 0]) and _close(matrix, matrix.T):
        say.say(MIRRORED.format("Pairs", n * (n - 1) // 2), "mirrored")
        return matrix
    return None


def _close(a: Array, b: Array) -> bool:
    """Allow for single precision, in which the two directions of a pair may be worked out."""
    typical = np.median(np.nan_to_num(abs(np.atleast_2d(a)[0])))
    return np.allclose(a, b, rtol=1e-6, atol=1e-6 * typical, equal_nan=True)
