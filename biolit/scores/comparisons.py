"""One class of comparisons, as arrays."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from biolit.checks import Floats
from biolit.errors import InputError
from biolit.scores.selection import chunks, matches, oriented

Array = np.ndarray
COLUMNS = ("score", "reference", "probe", "transaction", "time", "key", "probe_sample")


@dataclass(frozen=True, eq=False)
class Comparisons:
    """One class of comparisons, genuine or impostor, as arrays in file order.

    ``score`` is as given, with NaN for a failure to acquire. The rest are None if unknown:
    ``reference`` and ``probe`` index ``Scores.subjects``; rows with one ``transaction`` code are
    one pair's attempts at one transaction; ``key`` is a hash of the sample names; rows with one
    ``probe`` and one ``probe_sample``, a code or a hash, are one search. ``columns`` holds further
    columns by name, such as a condition, a quality, a fold, or ``"attack_type"``.
    """

    score: Floats
    reference: NDArray[np.int32] | None = None
    probe: NDArray[np.int32] | None = None
    transaction: NDArray[np.integer] | None = None
    time: Floats | None = None
    key: NDArray[np.uint64] | None = None
    probe_sample: NDArray[np.integer] | None = None
    columns: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.score.size

    def __getitem__(self, rows: slice | Array) -> Comparisons:
        return self.mapped(lambda column: column[rows])

    def mapped(self, change: Callable[[Array], Array]) -> Comparisons:
        """Return the comparisons with the same change made to every array."""
        given = {name: x for name in COLUMNS if (x := getattr(self, name)) is not None}
        distinct = {id(x): x for x in given.values()}  # ``key`` may be ``probe_sample`` itself
        changed = {place: change(x) for place, x in distinct.items()}
        arrays = {name: changed[id(x)] for name, x in given.items()}
        return Comparisons(**arrays, columns={k: change(x) for k, x in self.columns.items()})

    def column(self, name: str) -> Array:
        """Return a further column, or stop if it was not kept."""
        if name not in self.columns:
            raise InputError(
                f"the scores have no column {name!r}: read them with keep=[{name!r}] (--keep)"
            )
        return self.columns[name]

    @cached_property
    def acquired(self) -> int:
        """How many comparisons have a score."""
        return len(self) - sum(int(np.count_nonzero(np.isnan(x))) for x in oriented(self.score, 1))

    def tally(self, sign: int, threshold: float) -> tuple[int, int, int]:
        """Return the number of matches, of accepted transactions and of all transactions."""
        matched = matches(self.score, threshold, sign > 0)
        count = int(np.count_nonzero(matched))
        if self.transaction is None or not len(self):
            return count, count, len(self)
        seen, accepted = np.zeros((2, int(self.transaction.max()) + 1), bool)
        for part in chunks(len(self)):
            seen[self.transaction[part]] = True
            accepted[self.transaction[part][matched[part]]] = True
        return count, int(accepted.sum()), int(seen.sum())


def folded(columns: Sequence[Array]) -> NDArray[np.uint64]:
    """Fold columns of whole numbers into one 64-bit number a row, by which rows are told apart."""
    label = columns[0].astype(np.uint64)
    for part in chunks(label.size, 1 << 15):
        for codes in columns[1:]:
            label[part] *= np.uint64(0x9E3779B97F4A7C15)
            label[part] += codes[part].astype(np.uint64, copy=False)
    return label
