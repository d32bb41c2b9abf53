"""From one class of comparisons and a threshold to ``ErrorCounts``."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from biolit import checks
from biolit.checks import Floats
from biolit.errors import InputError
from biolit.kinds import ERRORS, MATED, PAIRED, TRANSACTIONS, class_of
from biolit.scores.comparisons import Comparisons
from biolit.scores.counts import ErrorCounts, Names
from biolit.scores.pairs import Codes, Pairs, Store, first_times, store_pairs, store_rows
from biolit.scores.retries import check_supported
from biolit.scores.selection import chunks, matches

CHUNK = 1 << 18


def count_errors(
    rows: Comparisons,
    subjects: Names | None,
    error: str,
    threshold: float,
    *,
    higher_is_match: bool,
) -> ErrorCounts:
    """Count the errors of one class of comparisons at a threshold.

    ``"far"`` and ``"frr"`` count transactions, accepted if any attempt matches. The other rates
    count attempts, and leave out failures to acquire. Where an attempt involves one subject, that
    is its reference.
    """
    threshold = check_request(error, threshold)
    if subjects is not None and rows.reference is not None:
        n, time = len(subjects), rows.time
        arrival = None if time is None else first_times(time, n, *subjects_of(rows, error))
        pairs = pairs_of(rows, n, threshold, error=error, higher_is_match=higher_is_match)
        return table_of(store_pairs(pairs, n, arrival), subjects, error, threshold, arrival)
    rows = _trials(rows, error, threshold, higher_is_match)
    counted = _counted(rows.score, error)
    wrong = matches(rows.score, threshold, higher_is_match)[counted] != (error in MATED)
    store = store_rows(wrong.astype(np.int64), np.broadcast_to(np.int64(1), wrong.shape))
    arrival = None if rows.time is None else rows.time[counted]
    return table_of(store, None, error, threshold, arrival)


def check_request(error: str, threshold: float) -> float:
    """Check the name of a rate, and return its threshold."""
    checks.choice("error", error, ERRORS)
    return checks.number("threshold", threshold)


def table_of(
    store: Store, subjects: Names | None, error: str, threshold: float, arrival: Floats | None
) -> ErrorCounts:
    """Return what was counted as a table, or stop if it is nothing."""
    if not store.kinds:
        raise InputError(
            f"{error.upper()} needs {class_of(error)} comparisons with scores, and there are none"
        )
    present = store.involved > 0
    if subjects is not None and not present.all():
        code, pairs = np.cumsum(present, dtype=np.int32) - 1, store.listed
        pairs = pairs._replace(reference=code[pairs.reference], probe=code[pairs.probe])
        store = Store(pairs, store.kinds, store.involved[present], store.added[present])
        subjects = subjects[present]
        arrival = None if arrival is None else arrival[present]
    return ErrorCounts(store, subjects, error, threshold, arrival)


def subjects_of(rows: Comparisons, error: str) -> tuple[Codes, Codes]:
    """Return the two subjects that a rate counts each row under: the same, but for impostors."""
    return np.asarray(rows.reference), np.asarray(rows.probe if error in PAIRED else rows.reference)


def pairs_of(
    rows: Comparisons,
    n: int,
    threshold: float,
    *,
    error: str,
    higher_is_match: bool,
    ordered: bool = True,
) -> Iterator[Pairs]:
    """Yield the counts of each pair, whole and only once; if not ``ordered``, of both directions.

    Reference, probe and outcome are the digits of one integer. Sorting those in place brings each
    pair's rows together, at 4 or 8 bytes a row and with no index array.
    """
    rows = _trials(rows, error, threshold, higher_is_match)
    references, probes = subjects_of(rows, error)
    keys, size = np.empty(len(rows), np.uint32 if 2 * n * n < 2**32 else np.int64), 0
    for part in chunks(len(rows), CHUNK):
        score, first, second = rows.score[part], references[part], probes[part]
        if not ordered:
            first, second = np.minimum(first, second), np.maximum(first, second)
        wrong = matches(score, threshold, higher_is_match) != (error in MATED)
        key = (2 * (first.astype(np.int64) * n + second) + wrong)[_counted(score, error)]
        keys[size : size + key.size] = key
        size += key.size
    keys = keys[:size]
    keys.sort()
    while keys.size:  # a chunk at a time, to the end of its last pair
        key, keys = np.split(keys, [keys.searchsorted(keys[:CHUNK][-1] | 1, "right")])
        pair = key >> 1
        starts = np.flatnonzero(np.r_[True, pair[1:] != pair[:-1]])
        first, second = (codes.astype(np.int32) for codes in np.divmod(pair[starts], n))
        errors = np.add.reduceat(key & 1, starts, dtype=np.int64)
        yield Pairs(first, second, errors, np.diff(starts, append=key.size))


def _counted(score: Floats, error: str) -> NDArray[np.bool_]:
    """A transaction with no score is a rejection, but an attempt with none is left out."""
    return np.full(score.size, True) if error in TRANSACTIONS else ~np.isnan(score)


def _trials(rows: Comparisons, error: str, threshold: float, higher_is_match: bool) -> Comparisons:
    """Return a row for each attempt; for FAR and FRR, for each transaction, with its best score."""
    if error not in TRANSACTIONS or rows.transaction is None or not len(rows):
        return rows
    check_supported(rows, 1 if higher_is_match else -1, threshold, error)
    n, transaction = int(rows.transaction.max()) + 1, rows.transaction
    best, row = np.full(n, np.nan, rows.score.dtype), np.full(n, -1)
    (np.fmax if higher_is_match else np.fmin).at(best, transaction, rows.score)
    row[transaction] = np.arange(len(rows))  # any of its rows names the subjects
    time = None if rows.time is None else first_times(rows.time, n, transaction)[row >= 0]
    some = Comparisons(rows.score, rows.reference, rows.probe)[row[row >= 0]]
    return replace(some, score=best[row >= 0], time=time)
