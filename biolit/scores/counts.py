"""Errors and attempts for each pair of subjects, at a fixed threshold."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biolit import checks
from biolit.checks import Floats, Ints
from biolit.errors import InputError
from biolit.kinds import ERRORS, MATED, PAIRED, SEARCHES, TRANSACTIONS
from biolit.result import Result, counted
from biolit.scores import pairs
from biolit.scores.pairs import Codes, Pairs, Store
from biolit.sequential.likelihood import BetaBinomialFit, fit_beta_binomial

if TYPE_CHECKING:
    import pandas as pd

Names = NDArray[np.object_]
LOOKS = 40


@dataclass(frozen=True, eq=False)
class ErrorCounts(Result):
    """The early-stopping paper's table: ``errors`` in ``attempts``, for each ordered pair.

    Make it with ``Scores.errors`` or one of the ``from_`` methods. ``reference`` and ``probe`` are
    codes into ``subjects``, the sorted IDs of everyone with an attempt, and the pairs are sorted by
    them. ``arrival`` is each subject's first time, if known. ``error`` names the rate, and
    ``threshold`` is the one that was applied. Without IDs, ``subjects`` is None, the rows keep
    their order, and each row stands for a subject.

    Past 4 million pairs, those with no errors are kept only as totals. Every method still counts
    them, but the four columns with an entry for each pair are refused.
    """

    _store: Store = field(repr=False)
    subjects: Names | None = None
    error: str | None = None
    threshold: float | None = None
    arrival: Floats | None = None

    @classmethod
    def from_arrays(
        cls,
        errors: ArrayLike,
        attempts: ArrayLike,
        *,
        reference: ArrayLike | None = None,
        probe: ArrayLike | None = None,
        time: ArrayLike | None = None,
        error: str | None = None,
    ) -> ErrorCounts:
        """Build the table from one entry a pair; entries for the same pair are added up.

        ``reference`` and ``probe`` are subject IDs; one of them is enough for genuine pairs.
        ``time`` holds numbers or dates. ``error`` is FNMR or FMR, as the IDs imply, unless given.
        """
        x, m = checks.pair_counts(errors, attempts)
        for name, column in (("reference", reference), ("probe", probe), ("time", time)):
            if column is not None and np.shape(column) != x.shape:
                raise InputError(f"{name} must have one value for each of the {x.size} pairs")
        error = None if error is None else checks.choice("error", error, ERRORS + SEARCHES)
        when = None if time is None else _as_times(time)
        given = [ids for ids in (reference, probe) if ids is not None]
        if not given:
            return cls(pairs.store_rows(x, m), error=error, arrival=when)
        subjects, codes = encode(*given)
        first, second = codes[0], codes[-1]
        same, n = first == second, subjects.size
        error = error or ("fnmr" if same[0] else "fmr")
        if (odd := same == (error in PAIRED)).any():
            raise InputError(
                f"position {odd.argmax()} is {'a genuine' if same[odd][0] else 'an impostor'} "
                f"pair, in a table of {error.upper()}: give each kind of pair a table of its own"
            )
        arrival = None if when is None else pairs.first_times(when, n, first, second)
        whole = _added_up(Pairs(first, second, x, m), n)
        return cls(pairs.store_pairs([whole], n, arrival), subjects, error, None, arrival)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, *, error: str | None = None) -> ErrorCounts:
        """Build the table from the columns ``errors`` and ``attempts``, one row a pair.

        ``reference_subject``, ``probe_subject`` and ``time`` are used if they are there.
        """
        if absent := [name for name in ("errors", "attempts") if name not in frame]:
            raise InputError(f"frame has no column {absent[0]!r}; it has {list(frame)}")
        reference, probe, time = map(frame.get, ("reference_subject", "probe_subject", "time"))
        x, m = frame["errors"], frame["attempts"]
        return cls.from_arrays(x, m, reference=reference, probe=probe, time=time, error=error)

    @classmethod
    def of_subjects(cls, errors: Ints, attempts: Ints) -> ErrorCounts:
        """Take simulated subjects, unchecked: each has one entry, and they arrive in that order."""
        who = np.arange(errors.size)
        store = pairs.store_rows(errors, attempts, who)
        return cls(store, who.astype(object), "fnmr", arrival=who.astype(float))

    @classmethod
    def of_meetings(
        cls, reference: Ints, probe: Ints, errors: Ints, attempts: int, involved: Ints, added: Ints
    ) -> ErrorCounts:
        """Take simulated impostor pairs that have errors, unchecked, each in as many ``attempts``.

        Subjects are numbered as they arrive. Each takes part in ``involved`` ordered pairs, of
        which ``added`` are with earlier subjects.
        """
        listed = Pairs(reference, probe, errors, np.full(errors.size, attempts))
        kinds = pairs.kinds_in(errors, listed.attempts)
        kinds[attempts, 0] = int(added.sum()) - errors.size
        store = Store(listed, +kinds, attempts * involved, attempts * added)
        who = np.arange(added.size)
        return cls(store, who.astype(object), "fmr", arrival=who.astype(float))

    @property
    def _all_listed(self) -> bool:
        return self._store.listed.errors.size == self.n_pairs

    @property
    def _every_pair(self) -> Pairs:
        if not self._all_listed:
            raise InputError(
                f"these {self.n_pairs:,} pairs are too many to list: use tally() or by_subject()"
            )
        return self._store.listed

    @property
    def errors(self) -> Ints:
        """Each pair's errors."""
        return self._every_pair.errors

    @property
    def attempts(self) -> Ints:
        """Each pair's attempts."""
        return self._every_pair.attempts

    @property
    def reference(self) -> Codes | None:
        """Each pair's reference subject."""
        return None if self.subjects is None else self._every_pair.reference

    @property
    def probe(self) -> Codes | None:
        """Each pair's probe subject."""
        return None if self.subjects is None else self._every_pair.probe

    @property
    def mated(self) -> bool:
        """Whether an attempt involves one subject, as for every rate but FMR and FAR."""
        return self.error not in PAIRED

    @property
    def name(self) -> str:
        """The rate's name, for a sentence."""
        return self.error.upper() if self.error else "error rate"

    @property
    def n_subjects(self) -> int:
        """The number of subjects; without IDs, of rows."""
        return self._store.involved.size

    @property
    def n_pairs(self) -> int:
        """The number of ordered pairs."""
        return self._store.kinds.total()

    @cached_property
    def total_errors(self) -> int:
        """All the errors."""
        return int(self._store.listed.errors.sum())

    @cached_property
    def total_attempts(self) -> int:
        """All the attempts."""
        return int(self._store.added.sum())

    @property
    def rate(self) -> float:
        """The pooled rate: all errors over all attempts."""
        return self.total_errors / self.total_attempts

    @property
    def most_attempts(self) -> int:
        """The most attempts that one ordered pair made."""
        return max(attempts for attempts, _ in self._store.kinds)

    @property
    def retried(self) -> bool:
        """Whether the counts show that subjects tried again after a failure.

        They do if every subject without an error made the same number of attempts, and every
        subject with one made more, yet matched no more often.
        """
        if self.error not in (None, *MATED):
            return False
        x, m = self.by_subject()
        return bool(np.ptp(m) and (np.sign(m - (m - x).max()) == (x > 0)).all())

    def check_limit(self, max_attempts: int | None) -> int | None:
        """Return the most attempts that the protocol allows, unless someone here made more."""
        if max_attempts is None:
            return None
        if (most := checks.whole("max_attempts", max_attempts)) < self.most_attempts:
            unit = "transactions" if self.error in TRANSACTIONS else "attempts"
            raise InputError(
                f"a {'subject' if self.mated else 'pair'} has {self.most_attempts:,} {unit}, but "
                f"max_attempts (or the plan) allows {most:,}: keep only the first {most:,} of "
                "each, or state the limit that the protocol really had"
            )
        return most

    def by_subject(self) -> tuple[Ints, Ints]:
        """Return the errors and attempts that involve each subject, in either role."""
        listed = self._store.listed
        if self.subjects is None:
            return listed.errors, listed.attempts
        return listed.by_subject(listed.errors, self.n_subjects), self._store.involved.copy()

    def by_arrival(self) -> tuple[Ints, Ints]:
        """Return the errors and attempts that each subject adds, in order of arrival.

        A subject adds its pairs with itself and with earlier subjects. Ties go by ID.
        """
        listed = self._store.listed
        errors = listed.errors
        if self.subjects is not None:
            errors = np.bincount(listed.later(self.arrival), errors, self.n_subjects).astype(int)
        order = slice(None) if self.arrival is None else self.arrival.argsort(kind="stable")
        return errors[order], self._store.added[order]

    def looks(self) -> Iterator[tuple[Ints, Ints]]:
        """Yield ``by_subject`` as it stood at up to 40 times, evenly spread over the subjects.

        The last is of the whole table. It is the only one without times, or past 4 million pairs.
        """
        if self.arrival is not None and self._all_listed:
            listed, arrival, before = self._store.listed, self.arrival, 0
            when = arrival if self.subjects is None else arrival[listed.later(arrival)]
            shares = np.arange(1, LOOKS + 1) / LOOKS
            for time in np.quantile(arrival, shares, method="inverted_cdf"):
                made = when <= time
                size = int(made.sum())
                if before < size < made.size and self.subjects is None:
                    yield listed.errors * made, listed.attempts * made
                elif before < size < made.size:
                    some, n = listed.where(np.flatnonzero(made)), self.n_subjects
                    yield some.by_subject(some.errors, n), some.by_subject(some.attempts, n)
                before = size
        yield self.by_subject()

    def tally(self) -> tuple[Ints, Ints, Ints]:
        """Return each distinct (errors, attempts), and the number of pairs that have it."""
        kinds = sorted(self._store.kinds.items())
        attempts, errors, number = np.array([(*kind, number) for kind, number in kinds]).T
        return errors, attempts, number

    @cached_property
    def _meetings(self) -> tuple[Floats, Floats, Floats]:
        """The errors and attempts of unordered pairs, and how many pairs each entry stands for.

        Where only totals are kept, as many subjects as possible are taken to have met.
        """
        n, (first, second, errors, attempts) = self.n_subjects, self._store.listed
        unordered = Pairs(np.minimum(first, second), np.maximum(first, second), errors, attempts)
        x, m = np.array(_added_up(unordered, n)[2:], float)
        if self._all_listed:
            return x, m, np.ones(x.size)
        met = min(self.n_pairs, n * (n - 1) // 2)
        _, sizes, number = self.tally()
        typical = sizes @ (number * sizes / self.total_attempts) * self.n_pairs / met
        return np.r_[x, 0], np.full(x.size + 1, typical), np.r_[np.ones(x.size), met - x.size]

    @property
    def n_meetings(self) -> int:
        """The number of unordered pairs."""
        return int(self._meetings[2].sum())

    @property
    def pair_size(self) -> float:
        """The attempts, in both directions, of the pair behind a random attempt."""
        _, m, number = self._meetings
        return float(m**2 @ number / (m @ number))

    def pair_squares(self) -> float:
        """Return the sum over unordered pairs of (errors − rate × attempts)²."""
        x, m, number = self._meetings
        return float((x - self.rate * m) ** 2 @ number)

    def error_products(self, values: Floats) -> float:
        """Return the sum, over the errors, of the product of their two subjects' values."""
        listed = self._store.listed
        return float(listed.errors @ (values[listed.reference] * values[listed.probe]))

    def weighted_rate(self, weights: Floats) -> Floats:
        """Return the impostor rate for each row of subjects' weights; NaN if no pair is left.

        A pair counts by the product of its two subjects' weights.
        """
        x, m = self._matrices
        if self._all_listed:
            attempts = (weights @ m * weights).sum(1)
        else:  # share them out by the subjects' totals: exact for all against all
            share = self._store.involved / (2 * self.total_attempts)
            attempts = (weights @ share) ** 2 - weights**2 @ share**2
            attempts *= self.total_attempts / (1 - share @ share)
        return np.asarray((weights @ x * weights).sum(1) / np.where(attempts, attempts, np.nan))

    @cached_property
    def _matrices(self) -> list[Floats]:
        """The listed errors and attempts, by reference and probe; dense where that is faster."""
        from scipy.sparse import csr_array

        n, (first, second, *columns) = self.n_subjects, self._store.listed
        x, m = (csr_array((column, (first, second)), (n, n), float) for column in columns)
        x.eliminate_zeros()
        return [table.toarray() if table.nnz > n * n / 10 else table for table in (x, m)]

    def fit(self) -> BetaBinomialFit:
        """Fit the beta-binomial model to the pairs. Its ``rho`` is the intra-pair correlation."""
        errors, attempts, number = self.tally()
        return fit_beta_binomial(errors, attempts, weights=number)

    def __str__(self) -> str:
        who = "with no subject IDs"
        if self.subjects is not None:
            who = f"of {counted(self.n_subjects, 'subject')}"
        return (
            f"{counted(self.total_errors, 'error')} in {counted(self.total_attempts, 'attempt')} "
            f"({self.name} {self.rate:.3g}), from {counted(self.n_pairs, 'pair')} {who}."
        )


def check_counts(counts: ErrorCounts, independent: bool, what: str) -> None:
    """Stop unless these are counts with subject IDs, or are declared independent."""
    if not isinstance(counts, ErrorCounts):
        raise InputError("counts must be ErrorCounts, such as scores.errors('fnmr', threshold)")
    if counts.subjects is None and not independent:
        raise InputError(
            f"{what} needs subject IDs, because one person's errors come together. If every row "
            "really is from different people, give independent=True (--independent)"
        )


def _added_up(entries: Pairs, n: int) -> Pairs:
    """Add up the entries for each pair of ``n`` subjects, and sort the pairs."""
    key = entries.reference.astype(np.int64) * n + entries.probe
    keys, pair = np.unique(key, return_inverse=True)
    first, second = (codes.astype(np.int32) for codes in np.divmod(keys, n))
    x, m = (np.bincount(pair, column).astype(np.int64) for column in entries[2:])
    return Pairs(first, second, x, m)


def encode(*columns: ArrayLike) -> tuple[Names, list[Ints]]:
    """Return the sorted IDs in some columns, as text, and each column as codes into them."""
    import pandas as pd

    found = [pd.factorize(pd.Series(column)) for column in columns]
    if any((codes < 0).any() or "" in ids for codes, ids in found):
        raise InputError("a subject ID is missing: every pair needs its IDs, read as text")
    labels = [id_text(ids) for _, ids in found]
    subjects, places = np.unique(np.concatenate(labels), return_inverse=True)
    starts = np.cumsum([0, *map(len, labels[:-1])])
    codes = [places[start + c] for start, (c, _) in zip(starts, found, strict=True)]
    return subjects.astype(object), codes


def id_text(ids: ArrayLike) -> Names:
    """Return IDs as text. Whole floats lose their ``.0``, so that 7.0 is subject 7."""
    values = np.asarray(ids)
    if values.dtype.kind == "f":
        return np.array([str(x).removesuffix(".0") for x in values])
    return values.astype(str)


def _as_times(time: ArrayLike) -> Floats:
    """Return numbers as they are, and dates as seconds since 1970."""
    import pandas as pd

    column = pd.Series(time).infer_objects()
    if not pd.api.types.is_numeric_dtype(column):
        dates = pd.to_datetime(column, errors="coerce", utc=True, format="ISO8601")
        if dates.isna().any():
            raise InputError(
                "time must hold numbers, or dates such as 2025-01-31, not "
                f"{column[dates.isna()].iloc[0]!r}"
            )
        column = (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return checks.sample("time", column)
