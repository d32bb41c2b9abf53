"""Divide arrays of numbers into the classes of ``Scores``. Every way in ends here."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from biolit import checks
from biolit.errors import InputError
from biolit.scores.comparisons import Array, Comparisons
from biolit.scores.counts import encode
from biolit.scores.selection import chunks

# A row's class. The subjects settle that of a row marked BY_IDS, or labelled a FAILURE.
IMPOSTOR, GENUINE, ATTACK, SKIP, BY_IDS, FAILURE = range(6)
HUGE = np.float64(1e300)  # beyond this a number stands for infinity, and sums overflow
SELF = "Comparisons of a sample with itself were dropped: {:,}."
MIRRORED = "{} listed both ways with one score were counted once: {:,}."
Fields = dict[str, Any]  # the arguments of ``Scores``, but for its polarity


def as_scores(name: str, values: ArrayLike, missing: float | None) -> Array:
    """Return scores as floats, with NaN for the failure code. Single precision is kept."""
    values = unmasked(values) if isinstance(values, np.ma.MaskedArray) else values
    single = getattr(values, "dtype", None) == np.float32 and np.ndim(values) == 1
    score = np.asarray(values) if single else checks.vector(name, values)
    if missing is not None:
        if not isinstance(missing, Real):
            raise InputError(f"missing must be the number that marks a failure, not {missing!r}")
        score = np.where(is_code(score, float(missing)), np.nan, score)
    if score.size and max(np.fmax.reduce(score), -np.fmin.reduce(score)) > HUGE:
        where = (abs(score) > HUGE).argmax()
        raise InputError(
            f"{name} is infinite at position {where}. If that marks a failure to acquire, "
            f"give missing={score[where]} (--missing={score[where]}); otherwise use a finite score"
        )
    return score


def unmasked(values: ArrayLike) -> Array:
    """Return an array, in which NaN stands for any masked value."""
    if isinstance(values, np.ma.MaskedArray):
        return np.where(values.mask, np.nan, values)
    return np.asarray(values)


def is_code(score: Array, code: float) -> Array:
    """Say which scores are a failure code. Every spelling of infinity is the same code."""
    with np.errstate(over="ignore"):
        return np.asarray(np.sign(code) * score > HUGE if abs(code) > HUGE else score == code)


def build(
    score: ArrayLike,
    mated: ArrayLike | None = None,
    *,
    subjects: ArrayLike | None = None,
    columns: Mapping[str, ArrayLike] | None = None,
    missing: float | None = None,
    **given: ArrayLike | None,
) -> Fields:
    """Take the arrays of ``Comparisons``, with each side as positions in ``subjects``.

    If ``mated`` is None, equal subjects are genuine.
    """
    score = as_scores("score", score, missing)
    arrays = {
        name: np.asarray(x) for name, x in (given | {"mated": mated}).items() if x is not None
    }
    further = {name: np.asarray(x) for name, x in (columns or {}).items()}
    for name, column in (arrays | further).items():
        if column.shape != score.shape:
            raise InputError(f"{name} has {column.size:,} values but score has {score.size:,}")
    sides = arrays.keys() & {"reference", "probe"}
    if len(sides) == 1 or (not sides and mated is None):
        raise InputError("give both reference and probe, or neither and mated")
    if not score.size:
        raise InputError("score is empty: there are no comparisons")
    names = None
    if sides:
        top = max(arrays[side].max() for side in sides)
        names, (code,) = encode(np.arange(top + 1) if subjects is None else subjects)
        if top >= code.size or min(arrays[side].min() for side in sides) < 0:
            raise InputError("reference and probe must be positions in subjects")
        arrays |= {side: code.astype(np.int32)[arrays[side]] for side in sides}
    genuine = arrays["reference"] == arrays["probe"] if mated is None else arrays.pop("mated") > 0
    rows = Comparisons(score, **arrays, columns=further)
    return dict(divided(rows, genuine.view(np.int8)), subjects=names)


def divided(rows: Comparisons, classes: Array, *, reuse: bool = False) -> dict[str, Comparisons]:
    """Return the genuine, impostor and attack rows, by those names.

    With ``reuse`` the impostor rows are moved up within the arrays given, which saves a copy.
    """
    genuine, attack = rows[rows_of(classes, GENUINE)], rows[rows_of(classes, ATTACK)]
    impostor = rows.mapped(lambda x: _packed(x, classes)) if reuse else rows[classes == IMPOSTOR]
    parts = {"genuine": genuine, "impostor": impostor, "attack": attack}
    return {kind: _one_pair_each(part) for kind, part in parts.items()}


def rows_of(classes: Array, kind: int) -> Array:
    """Return the rows of a class, without a mask as long as the table."""
    return np.hstack([np.flatnonzero(classes[x] == kind) + x.start for x in chunks(classes.size)])


def _packed(column: Array, classes: Array) -> Array:
    size = 0
    for part in chunks(column.size):
        kept = column[part][classes[part] == IMPOSTOR]
        column[size : size + kept.size] = kept
        size += kept.size
    return column[:size]


def _one_pair_each(rows: Comparisons) -> Comparisons:
    """Give no transaction to two pairs, as when each subject's are numbered 1, 2, ..."""
    if rows.transaction is None or rows.reference is None or rows.probe is None or not len(rows):
        return rows
    transaction = rows.transaction
    for codes in (rows.reference, rows.probe):
        owner = np.empty(int(transaction.max()) + 1, np.int32)
        owner[transaction] = codes
        if (owner[transaction] != codes).any():
            both = transaction * (np.int64(codes.max()) + 1) + codes
            transaction = np.unique(both, return_inverse=True)[1]
    return replace(rows, transaction=transaction)
