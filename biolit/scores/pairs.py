"""How ``ErrorCounts`` keeps its pairs of subjects in bounded memory, and the tallies over them."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from biolit.checks import Floats, Ints
from biolit.scores.selection import chunks

MOST_LISTED = 4_000_000  # past this many pairs, those with no errors are kept only in the totals
Codes = NDArray[np.integer]
Kinds = Counter[tuple[int, int]]  # how many pairs have each (attempts, errors)


class Pairs(NamedTuple):
    """Columns with one entry for each ordered pair of subjects."""

    reference: Codes
    probe: Codes
    errors: Ints
    attempts: Ints

    def where(self, rows: NDArray[np.bool_] | Ints) -> "Pairs":
        """Return some of the pairs."""
        return Pairs._make(column[rows] for column in self)

    def by_subject(self, values: Ints, n: int) -> Ints:
        """Total a value of each pair for each of ``n`` subjects."""
        total = np.zeros(n, np.int64)
        add_by_subject(total, values, self.reference, self.probe)
        return total

    def later(self, arrival: Floats | None) -> Codes:
        """Return the subject of each pair who came later. Ties go by ID."""
        low, high = np.minimum(self.reference, self.probe), np.maximum(self.reference, self.probe)
        return high if arrival is None else np.where(arrival[low] > arrival[high], low, high)


class Store(NamedTuple):
    """The ``listed`` pairs, which include all that have errors, and totals over every pair.

    For each subject, ``involved`` has the attempts that it takes part in, and ``added`` those of
    them that are with itself or with earlier subjects.
    """

    listed: Pairs
    kinds: Kinds
    involved: Ints
    added: Ints


def add_by_subject(total: Codes, values: Codes, first: Codes, second: Codes) -> None:
    """Add each pair's value to the totals of its two subjects; once, if they are the same."""
    values = values.astype(total.dtype, copy=False)  # np.add.at is slow on mixed types
    np.add.at(total, first, values)
    np.add.at(total, second, values * (first != second))


def distinct(errors: Ints, attempts: Ints) -> tuple[Ints, Ints, Ints]:
    """Return the distinct errors and attempts, and how many have each.

    Each row of a matrix is tallied on its own, and the shorter results are padded with zeros.
    """
    base = int(errors.max(initial=0)) + 1
    keys = np.atleast_2d(attempts * base + errors)
    span = int(keys.max(initial=0)) + 1
    keys, number = np.unique_counts(keys + span * np.arange(len(keys))[:, None])
    row, key = np.divmod(keys, span)
    column = np.arange(row.size) - row.searchsorted(row)
    found = np.zeros((3, row.max(initial=0) + 1, column.max(initial=0) + 1), np.int64)
    found[:, row, column] = key % base, key // base, number
    x, m, number = found.reshape(3, *errors.shape[:-1], -1)
    return x, m, number


def kinds_in(errors: Ints, attempts: Ints) -> Kinds:
    """Count the pairs of each kind."""
    kinds: Kinds = Counter()
    for part in chunks(errors.size):
        found = (column.tolist() for column in distinct(errors[part], attempts[part]))
        kinds.update({(m, x): number for x, m, number in zip(*found, strict=True)})
    return kinds


def store_rows(errors: Ints, attempts: Ints, who: Codes | None = None) -> Store:
    """Store one entry a subject. Without ``who``, the subjects have no codes."""
    who = np.empty(0, np.int32) if who is None else who
    return Store(Pairs(who, who, errors, attempts), kinds_in(errors, attempts), attempts, attempts)


def store_pairs(parts: Iterable[Pairs], n: int, arrival: Floats | None) -> Store:
    """Store disjoint sets of pairs among ``n`` subjects."""
    listed, (involved, added) = [Pairs(*np.empty((4, 0), np.int32))], np.zeros((2, n), np.int64)
    kinds: Kinds = Counter()
    for part in parts:
        add_by_subject(involved, part.attempts, part.reference, part.probe)
        np.add.at(added, part.later(arrival), part.attempts)
        kinds.update(kinds_in(part.errors, part.attempts))
        listed.append(_kept(part, kinds))
    return Store(_joined(listed, kinds, n), kinds, involved, added)


def merge(*stores: Store) -> Store:
    """Put together stores that hold different pairs of the same subjects."""
    listed, each, involved, added = zip(*stores, strict=True)
    kinds: Kinds = sum(each, Counter())
    pairs = _joined(listed, kinds, involved[0].size)
    return Store(pairs, kinds, np.sum(involved, axis=0), np.sum(added, axis=0))


def _kept(pairs: Pairs, kinds: Kinds) -> Pairs:
    return pairs.where(pairs.errors > 0) if kinds.total() > MOST_LISTED else pairs


def _joined(parts: Iterable[Pairs], kinds: Kinds, n: int) -> Pairs:
    """Return the pairs to be listed, by reference and then probe."""
    columns = zip(*(_kept(part, kinds) for part in parts), strict=True)
    pairs = Pairs._make(np.concatenate(column) for column in columns)
    key = pairs.reference.astype(np.int64) * n + pairs.probe
    return pairs.where(key.argsort()) if (key[1:] < key[:-1]).any() else pairs


def first_times(time: Floats, n: int, *codes: Codes) -> Floats:
    """Return the earliest time at which each of ``n`` codes appears."""
    first = np.full(n, np.inf)
    for column in codes:
        np.minimum.at(first, column, time)
    return first
