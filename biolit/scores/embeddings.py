"""Scores from embeddings, by cosine similarity or Euclidean distance, a block at a time."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biolit import checks
from biolit.checks import Floats, Ints
from biolit.errors import InputError
from biolit.scores.arrays import MIRRORED, SELF, Fields, build
from biolit.scores.comparisons import Comparisons
from biolit.scores.counts import encode
from biolit.scores.notes import Note
from biolit.scores.selection import CHUNK, chunks

METRICS = ("cosine", "euclidean")
ROWS = 256  # enough for a matrix product to run at full speed
CLOSE = 1e-3  # below this share of the squared lengths, a squared distance has lost its digits


def compare_embeddings(
    embeddings: ArrayLike,
    subjects: ArrayLike,
    metric: str,
    pairs: ArrayLike | None,
    columns: Mapping[str, ArrayLike] | None,
) -> Fields:
    """Return the fields of ``Scores.from_embeddings``."""
    samples = Embeddings(embeddings, metric)
    if np.shape(subjects) != (n := len(samples.vectors),):
        raise InputError(f"subjects must give one ID for each of the {n:,} embeddings")
    names, (subject,) = encode(subjects)
    if pairs is None:
        if columns:
            raise InputError("columns holds one value for each listed pair, so it needs pairs")
        genuine, impostor = samples.all_pairs(subject.astype(np.int32))
        return {"genuine": genuine, "impostor": impostor, "attack": genuine[:0], "subjects": names}

    first, second = _listed(pairs, n)
    if any(np.shape(column) != first.shape for column in (columns or {}).values()):
        raise InputError(
            f"each of columns must have one value for each of the {first.size:,} pairs"
        )
    key, own, mirrored = first * n + second, first == second, first > second
    mirrored[mirrored] = np.isin((second * n + first)[mirrored], key[first < second])
    notes = [Note(SELF.format(own.sum()), "self")] if own.any() else []
    if mirrored.any():
        notes.append(Note(MIRRORED.format("Pairs", mirrored.sum()), "mirrored"))
    first, second = first[kept := ~(own | mirrored)], second[kept]
    fields = build(
        samples.of_pairs(first, second),
        reference=subject[first],
        probe=subject[second],
        subjects=names,
        key=key[kept].astype(np.uint64),
        probe_sample=second.astype(np.int32),
        columns={label: np.asarray(column)[kept] for label, column in (columns or {}).items()},
    )
    return fields | {"notes": tuple(notes)}


class Embeddings:
    """Checked vectors, one row a sample. float32 stays float32, which is twice as fast."""

    def __init__(self, embeddings: ArrayLike, metric: str) -> None:
        self.cosine = checks.choice("metric", metric, METRICS) == "cosine"
        try:
            given = np.asarray(embeddings)
            single = given.dtype in (np.float16, np.float32)
            vectors = given.astype(np.float32 if single else float, casting="same_kind", copy=False)
        except (TypeError, ValueError):
            raise InputError("embeddings must be rows of real numbers, all of one length") from None
        if vectors.ndim != 2 or len(vectors) < 2 or not vectors.size:
            raise InputError(
                f"embeddings must have one row a sample, not the shape {vectors.shape}"
            )
        squares = np.einsum("ij,ij->i", vectors, vectors)
        limits = np.finfo(vectors.dtype)
        for bad, problem in (
            (~np.isfinite(vectors).all(axis=1), "holds NaN or infinity"),
            (~vectors.any(axis=1) & self.cosine, "is all zeros, so it has no direction"),
            ((squares < limits.tiny) & vectors.any(axis=1), "is too small to square"),
            (squares > limits.max / 16, "is too large to square"),
        ):
            if bad.any():
                raise InputError(f"embedding {bad.argmax()} (from 0) {problem}: mend or remove it")
        self.vectors = vectors

    def of_pairs(self, first: Ints, second: Ints) -> Floats:
        """Return the score of each listed pair of rows."""
        score = np.empty(first.size, self.vectors.dtype)
        for part in chunks(first.size, CHUNK // self.vectors.shape[1] + 1):
            a, b = self.vectors[first[part]], self.vectors[second[part]]
            if self.cosine:
                score[part] = np.vecdot(a, b) / (_lengths(a) * _lengths(b))
            else:
                score[part] = _lengths(a - b)
        return score

    def all_pairs(self, subject: NDArray[np.int32]) -> tuple[Comparisons, Comparisons]:
        """Return the genuine and impostor comparisons of each pair of rows, once.

        With the rows in order of subject, the later rows are first mates and then strangers.
        """
        order = subject.argsort(kind="stable")
        subject, vectors, n = subject[order], self.vectors[order], order.size
        _check_room(n * (n - 1) // 2, vectors.itemsize)
        score = _cosines(vectors) if self.cosine else _distances(vectors)
        strangers = subject.searchsorted(subject, "right")
        spans = [(np.arange(1, n + 1), strangers), (strangers, np.full(n, n))]
        classes = []
        for start, stop in spans:
            reference = subject.repeat(stop - start)
            rows = np.empty(reference.size, vectors.dtype), reference, np.empty_like(reference)
            classes.append((rows, start, stop, (stop - start).cumsum()))
        for row, line in enumerate(score):
            for (values, _, probe), start, stop, end in classes:
                into = slice(end[row] - stop[row] + start[row], end[row])
                values[into] = line[start[row] - row : stop[row] - row]
                probe[into] = subject[start[row] : stop[row]]
        return Comparisons(*classes[0][0]), Comparisons(*classes[1][0])


def _products(vectors: Floats) -> Iterator[Floats]:
    """Yield each row's inner products with itself and the later rows."""
    for low in range(0, len(vectors), ROWS):
        block = vectors[low : low + ROWS] @ vectors[low:].T
        yield from (line[row:] for row, line in enumerate(block))


def _cosines(vectors: Floats) -> Iterator[Floats]:
    lengths = _lengths(vectors)  # divided out last, so that whole-number embeddings keep their ties
    return (line / (lengths[row] * lengths[row:]) for row, line in enumerate(_products(vectors)))


def _distances(vectors: Floats) -> Iterator[Floats]:
    """Use |a - b|² = |a|² + |b|² - 2ab about a typical point, and redo what that leaves rough."""
    centred = vectors - np.quantile(vectors[:: len(vectors) // 64 + 1], 0.5, axis=0, method="lower")
    squares = np.vecdot(centred, centred)
    for row, line in enumerate(_products(centred)):
        total = squares[row] + squares[row:]
        square = total - 2 * line
        close = np.flatnonzero(square < CLOSE * total)
        square[close] = np.square(vectors[row + close] - vectors[row]).sum(axis=1)
        yield np.sqrt(square)


def _listed(pairs: ArrayLike, n: int) -> tuple[Ints, Ints]:
    """Return the two columns of a list of pairs of row numbers."""
    try:
        given = np.asarray(pairs)
    except ValueError:  # rows of different lengths
        given = np.empty(0)
    if given.ndim != 2 or given.shape[1] != 2 or given.dtype.kind not in "iu" or not given.size:
        raise InputError("pairs must be a list of (reference row, probe row), as whole numbers")
    if given.min() < 0 or given.max() >= n:
        raise InputError(f"pairs must hold row numbers from 0 to {n - 1:,}, the last embedding")
    return given[:, 0].astype(np.int64), given[:, 1].astype(np.int64)


def _lengths(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors)))


def _check_room(n_pairs: int, itemsize: int) -> None:
    """Refuse at once if the scores, two subject codes each and one sorted copy would not fit."""
    import psutil

    needed, free = n_pairs * (2 * itemsize + 8), psutil.virtual_memory().available
    if needed > free:
        raise InputError(
            f"all {n_pairs:,} pairs would need {needed / 1e9:,.1f} GB, and {free / 1e9:,.1f} GB of "
            "memory are free. Give pairs=, or make the pairs in blocks on Dask and count them with "
            "count_errors_dask: docs/metrics.md has the recipe, as 'More pairs than memory holds'"
        )
