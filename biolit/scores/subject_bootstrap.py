"""The one subject bootstrap: a random weight for each subject, and a statistic of the weights."""

from collections.abc import Callable, Iterator

import numpy as np

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.result import Interval
from biolit.scores.comparisons import Comparisons
from biolit.scores.scores import Scores
from biolit.scores.selection import chunks

MOST_RESAMPLES = 100_000
MOST_UNITS = 2048
BATCH = 1 << 19  # weights held at once


def bootstrap(
    statistic: Callable[[Floats], Floats],
    subjects: int | Ints,
    n_resamples: int,
    rng: Seed,
    *,
    whole: bool = False,
) -> Floats:
    """Return a statistic of the subjects' weights in each resample, along the first axis.

    ``statistic`` takes weights with a row for each resample of a batch and a column for each
    subject, and returns a value or an array for each row. The weights have mean 1: exponential
    (Rubin's Bayesian bootstrap), or if ``whole`` the times that each subject is drawn (Efron's).
    ``subjects`` is their number. If ``whole``, it may be the number of each kind, where those of a
    kind are interchangeable; a column then holds a kind's total weight.
    """
    generator, n = np.random.default_rng(rng), int(np.sum(subjects))
    width = np.size(subjects) if np.ndim(subjects) else n

    def weights(rows: int) -> Floats:
        if not whole:
            return generator.standard_exponential((rows, n))
        if np.ndim(subjects):
            return generator.multinomial(n, np.divide(subjects, n), rows).astype(float)
        drawn = generator.integers(n, size=(rows, n)) + n * np.arange(rows)[:, None]
        return np.bincount(drawn.ravel(), minlength=rows * n).reshape(rows, n).astype(float)

    step = max(1, BATCH // max(width, 1024))  # a statistic needs room for each row, too
    batches = (min(step, n_resamples - start) for start in range(0, n_resamples, step))
    return np.concatenate([statistic(weights(rows)) for rows in batches])


class Units:
    """What gets a weight: each subject, or each comparison if they are ``independent``.

    More than ``most`` are dealt at random into that many groups, so there are ``size`` units, of
    ``each`` members. They are not ``known`` if neither IDs nor independence were given.
    """

    def __init__(self, scores: Scores, rng: Seed, independent: bool, most: int):
        if not isinstance(scores, Scores):
            raise InputError("scores must be Scores, as from read_scores or Scores.from_arrays")
        self.rng, self.independent = np.random.default_rng(rng), independent
        self.known = independent or scores.subjects is not None
        n = max(len(scores.genuine), len(scores.impostor))
        if not independent and scores.subjects is not None:
            n = scores.subjects.size
            self._of_subject = self.rng.permutation(n) % most
        self.size, self.each = min(n, most), max(n / most, 1)
        self._seed = int(self.rng.integers(2**63))

    def of(self, rows: Comparisons) -> Iterator[tuple[slice, list[Ints]]]:
        """Yield chunks of rows, with their unit in each role. Every call gives the same."""
        if not self.known:
            raise InputError(
                "the scores have no subject IDs, and comparisons that share a subject are not "
                "independent. Supply IDs, or give independent=True (--independent) if no one recurs"
            )
        generator = np.random.default_rng([self._seed, len(rows)])
        for part in chunks(len(rows)):
            if not self.independent:
                roles = (codes for codes in (rows.reference, rows.probe) if codes is not None)
                yield part, [self._of_subject.take(codes[part]) for codes in roles]
            elif len(rows) <= self.size:
                yield part, [np.arange(len(rows))]
            else:
                yield part, [generator.integers(self.size, size=rows.score[part].size)]


class Resampler(Units):
    """The units of some scores, with the options that every interval takes."""

    def __init__(
        self,
        scores: Scores,
        confidence_level: float = 0.95,
        n_resamples: int = 2000,
        rng: Seed = None,
        independent: bool = False,
        max_attempts: int | None = None,
    ):
        super().__init__(scores, rng, independent, MOST_UNITS)
        self.level = checks.probability("confidence_level", confidence_level)
        self.n_resamples = checks.whole("n_resamples", n_resamples, least=100, most=MOST_RESAMPLES)
        self.max_attempts = max_attempts
        self.method = "bootstrap of independent comparisons" if independent else "subject bootstrap"
        if not self.known:
            self.method = "an interval needs subject IDs, or independent=True"

    def limits(self, low: Floats, high: Floats) -> tuple[Floats, Floats]:
        """Return the lower percentile of the low values and the upper one of the high values."""
        tail = (1 - self.level) / 2 + 1e-12
        rank = int(tail * (len(low) + 1))  # where a Monte Carlo p-value reaches the tail
        if not rank:
            raise InputError(
                f"{len(low):,} resamples are too few for a confidence_level of {self.level}: "
                f"give n_resamples={10 / tail:.0f} (at most {MOST_RESAMPLES:,}), or a lower level"
            )
        return np.sort(low, axis=0)[rank - 1], np.sort(high, axis=0)[-rank]

    def interval(self, low: float, high: float, notes: tuple[str, ...] = ()) -> Interval:
        """Return two limits with their level and method, which a result takes as its own fields."""
        return Interval(
            low=low, high=high, confidence_level=self.level, method=self.method, notes=notes
        )
