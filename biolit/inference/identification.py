"""Searches of a gallery: ranks in a closed set, and FPIR and FNIR in an open one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtri

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.inference.intervals import RateInterval, rate_interval
from biolit.inference.operating_point import fnmr_at_fmr_interval
from biolit.result import Interval, Result, counted
from biolit.scores.counts import ErrorCounts
from biolit.scores.ranks import as_searches
from biolit.scores.rates import as_text, shortfall
from biolit.scores.scores import Scores
from biolit.scores.selection import below_all, matches

Marks = NDArray[np.bool_]


@dataclass(frozen=True)
class RankRate(Interval):
    """The ``rate`` at which the mate has this ``rank`` or better: ``hits`` of ``n_searches``.

    The population's rate lies from ``low`` to ``high``. ``counts`` holds the misses by subject.
    """

    rank: int
    hits: int
    n_searches: int
    rate: float
    counts: ErrorCounts = field(repr=False, compare=False)

    def __str__(self) -> str:
        rank = f"{self.rank:,} or better" if self.rank > 1 else "1"
        share = f"{self.hits:,} of {counted(self.n_searches, 'search', 'searches')}"
        return self._sentence(f"The mate is at rank {rank} in {share}: {self.rate:.3g}")


@dataclass(frozen=True)
class SearchPoint(Interval):
    """Errors of an open set at one ``threshold``, and within one ``rank`` if that is not None.

    ``fpir`` is ``false_positives`` over ``n_non_mated``, from ``fpir_low`` to ``fpir_high``.
    ``fnir`` is ``misses`` over ``n_mated``, from ``low`` to ``high``; ``method`` is that of this
    interval. ``fpir_counts`` and ``fnir_counts`` hold the errors by subject, for a verdict.
    A verdict is about this gallery, while the intervals allow for drawing another.
    ``notes`` say if there are too few searches with no mate for the FPIR's ``target``.
    """

    threshold: float
    threshold_text: str
    rank: int | None
    false_positives: int
    n_non_mated: int
    fpir: float
    fpir_low: float
    fpir_high: float
    misses: int
    n_mated: int
    fnir: float
    fpir_counts: ErrorCounts = field(repr=False, compare=False)
    fnir_counts: ErrorCounts = field(repr=False, compare=False)
    target: float | None = None

    def __str__(self) -> str:
        text = (
            f"At threshold {self.threshold_text}: FPIR {self.fpir:.3g} ({self.false_positives:,} "
            f"of {self.n_non_mated:,}; {self.fpir_low:.3g} to {self.fpir_high:.3g}), and at "
            f"{f'rank {self.rank:,}' if self.rank else 'any rank'} FNIR {self.fnir:.3g} "
            f"({self.misses:,} of {self.n_mated:,}; {self.low:.3g} to {self.high:.3g}). "
            f"Intervals are at {100 * self.confidence_level:g}% ({self.method})."
        )
        return " ".join([text, *self.notes])


@dataclass(frozen=True, eq=False)
class Searches(Result):
    """One system's searches of a gallery of ``n_gallery`` subjects. Make them with ``identify``.

    ``found`` holds them as a 1:1 test: a mate's score is genuine, a stranger's best an impostor's.
    """

    found: Scores = field(repr=False)
    n_gallery: int
    confidence_level: float
    method: str = "a subject's best reference stands for them, and a tie counts against the mate"

    @property
    def n_mated(self) -> int:
        """The number of searches by subjects who are in the gallery."""
        return len(self.found.genuine)

    @property
    def n_non_mated(self) -> int:
        """The number of searches by subjects who are not."""
        return len(self.found.impostor)

    def mated_only(self) -> Searches:
        """Leave out the searches with no mate, so that an open set has ranks and a CMC curve."""
        return replace(self, found=replace(self.found, impostor=self.found.impostor[:0]))

    @property
    def cmc(self) -> Floats:
        """The cumulative match characteristic: the rate at rank 1, 2, ... ``n_gallery``."""
        hits = np.bincount(self._ranks(), minlength=self.n_gallery + 1).cumsum()
        return np.asarray(hits[1 : self.n_gallery + 1] / self.n_mated)

    def at_rank(self, rank: int) -> RankRate:
        """Count the searches of a closed set that have the mate at this rank or better."""
        rank = checks.whole("rank", rank)
        wrong = self._ranks() > min(rank, self.n_gallery)
        counts, missed = self._errors("fnir", wrong, self._displaced(rank))
        hits = self.n_mated - missed.errors
        return RankRate(
            rank=rank,
            hits=hits,
            n_searches=self.n_mated,
            rate=hits / self.n_mated,
            counts=counts,
            low=1 - missed.high,
            high=1 - missed.low,
            confidence_level=self.confidence_level,
            method=missed.method,
        )

    def to_frame(self, ranks: Iterable[int] | None = None) -> pd.DataFrame:
        """Return the CMC curve with its intervals, by default at ranks 1 to 5, 10, 20, 50, ..."""
        if ranks is None:
            usual = [1, 2, 3, 4, 5, *np.outer(10 ** np.arange(1, 10), [1, 2, 5]).ravel().tolist()]
            ranks = [rank for rank in usual if rank < self.n_gallery] + [self.n_gallery]
        rows = [vars(self.at_rank(rank)) for rank in ranks]
        return pd.DataFrame(rows, columns=["rank", "hits", "rate", "low", "high"])

    def at_threshold(self, threshold: float, rank: int | None = None) -> SearchPoint:
        """Count the errors of an open set at a threshold that was fixed beforehand.

        A search with no mate errs if anyone matches. One with a mate errs if the mate does not
        match, or is not within ``rank``.
        """
        threshold = checks.number("threshold", threshold)
        mate, higher = self._mates(rank), self.found.higher_is_match
        alarms = matches(self.found.impostor.score, threshold, higher)
        raised, fpir = self._errors("fpir", alarms, alarms)
        displaced = self._displaced(rank) & matches(self.found.genuine.score, threshold, higher)
        missed, fnir = self._errors("fnir", ~matches(mate, threshold, higher), displaced)
        return SearchPoint(
            threshold=threshold,
            threshold_text=as_text(threshold),
            rank=rank,
            false_positives=fpir.errors,
            n_non_mated=fpir.attempts,
            fpir=fpir.estimate,
            fpir_low=fpir.low,
            fpir_high=fpir.high,
            misses=fnir.errors,
            n_mated=fnir.attempts,
            fnir=fnir.estimate,
            low=fnir.low,
            high=fnir.high,
            confidence_level=self.confidence_level,
            method=fnir.method,
            fpir_counts=raised,
            fnir_counts=missed,
        )

    def at_fpir(
        self, target: float, rank: int | None = None, *, n_resamples: int = 2000, rng: Seed = None
    ) -> SearchPoint:
        """Count the errors at the most permissive threshold whose FPIR does not exceed the target.

        The FNIR's interval includes the threshold's uncertainty: subjects are resampled, and the
        threshold is found again each time.
        """
        mate, mates, strangers = self._mates(rank), self.found.genuine, self.found.impostor
        worst = below_all([mate, strangers.score, np.zeros(1)], self.found.sign)
        test = replace(
            self.found,
            genuine=replace(mates, score=np.nan_to_num(mate, nan=worst)),
            impostor=replace(strangers, score=np.nan_to_num(strangers.score, nan=worst)),
        )
        threshold = test.fmr_threshold(target)
        point = replace(
            self.at_threshold(threshold, rank),
            threshold_text=test.threshold_text(threshold),
            target=target,
            notes=shortfall(self.n_non_mated, target, "FPIR"),
        )
        if target in (0, 1):  # no finite sample locates such a threshold, so it is taken as given
            return point
        level = self.confidence_level
        fnir = fnmr_at_fmr_interval(
            test, fmr=target, confidence_level=level, n_resamples=n_resamples, rng=rng
        )
        method = f"{fnir.method}, with the threshold's uncertainty"
        return replace(point, low=fnir.low, high=max(fnir.high, point.fnir), method=method)

    def _ranks(self) -> Ints:
        if self.n_non_mated or not self.n_mated:
            raise InputError(
                f"ranks need a closed set, but {self.n_non_mated:,} of "
                f"{counted(self.n_mated + self.n_non_mated, 'probe')} have no mate in the gallery. "
                "For an open set use at_fpir (--fpir), or mated_only() to rank the others"
            )
        return self.found.genuine.column("rank")

    def _mates(self, rank: int | None) -> Floats:
        """Return each mate's score in an open set, or NaN if it is past the rank."""
        if not self.n_mated or not self.n_non_mated:
            raise InputError(
                "FPIR and FNIR need probes with a mate in the gallery and probes with none, and "
                f"there are {self.n_mated:,} and {self.n_non_mated:,}. For a closed set use "
                "at_rank, or leave some subjects out with identify(scores, gallery=...)"
            )
        most = self.n_gallery if rank is None else checks.whole("rank", rank)
        return np.where(self.found.genuine.column("rank") <= most, self.found.genuine.score, np.nan)

    def _displaced(self, rank: int | None) -> Marks:
        """Mark the searches in which one rival fewer would bring the mate within the rank."""
        mates = self.found.genuine
        return np.asarray((mates.column("rank") - 1 == rank) & ~np.isnan(mates.score))

    def _errors(self, error: str, wrong: Marks, blamed: Marks) -> tuple[ErrorCounts, RateInterval]:
        """Count and bound the ``wrong`` searches. Those ``blamed`` are their best rival's doing.

        Another gallery would hold other look-alikes. That adds variance if different searchers meet
        the same rival more often than luck allows, and it is added in quadrature, on the scale of
        logarithms. A gallery may also lack the rare subject whom many resemble, so the upper limit
        adds one as bad as the worst seen.
        """
        rows = self.found.genuine if error == "fnir" else self.found.impostor
        counts = ErrorCounts.from_arrays(wrong, 1, reference=rows.column("searcher"), error=error)
        rate = rate_interval(counts, confidence_level=self.confidence_level)
        if not blamed.any():
            return counts, rate
        who, rival = np.asarray(rows.probe, np.int64)[blamed], rows.column("rival")[blamed]

        def twos(group: Ints) -> int:
            """Count the ordered pairs of errors that lie in one group."""
            return int(np.square(np.unique_counts(group).counts).sum())

        together = twos(rival) - twos(who << 32 | rival)
        by_luck = (who.size**2 - twos(who)) / self.n_gallery
        spread = np.sqrt(max(together - by_luck, 0)) / rate.errors
        reach = ndtri((1 + self.confidence_level) / 2) * spread
        down, up = np.hypot(np.log(np.array([rate.low, rate.high]) / rate.estimate), reach)
        worst = np.bincount(rival).max() / rate.attempts
        low, high = rate.estimate * np.exp(-down), rate.estimate * np.exp(up) + worst
        return counts, replace(rate, low=float(low), high=min(float(high), 1.0))

    def __str__(self) -> str:
        searches = counted(self.n_mated + self.n_non_mated, "search", "searches")
        return (
            f"{self.found.name}: {searches} of a gallery of {counted(self.n_gallery, 'subject')}, "
            f"{self.n_non_mated:,} of them with no mate."
        )


def identify(
    scores: Scores, *, gallery: Iterable[object] | None = None, confidence_level: float = 0.95
) -> Searches:
    """Take each probe sample as a search of the gallery, against all of which it needs a row.

    The gallery is every subject with a reference, or only the IDs in ``gallery``. A mate with no
    score is a miss at every rank. Intervals count the subjects who searched, however many searches
    each made, and those in the gallery who were taken for them.
    """
    if not isinstance(scores, Scores):
        raise InputError("scores must be Scores, as from read_scores or Scores.from_matrix")
    scores.need("a search", "impostor")
    level = checks.probability("confidence_level", confidence_level)
    found, size = as_searches(scores, gallery)
    return Searches(found, size, level)
