"""A confidence interval for the FNMR at a fixed FMR."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from biolit import checks
from biolit.checks import Seed
from biolit.result import Interval
from biolit.scores.curves import fnmr_limits
from biolit.scores.scores import Scores
from biolit.scores.subject_bootstrap import Resampler


@dataclass(frozen=True)
class OperatingInterval(Interval):
    """The FNMR (``estimate``) at the ``threshold`` for a target ``fmr``, from ``low`` to ``high``.

    ``supported`` is false if the ``n_impostor`` comparisons are too few for the target.
    """

    estimate: float
    fmr: float
    threshold: float
    supported: bool
    n_impostor: int

    def __str__(self) -> str:
        finding = f"At an FMR of {self.fmr:g} the FNMR is {self.estimate:.3g}"
        return self._sentence(finding, aside="; the threshold's uncertainty is included")


def fnmr_at_fmr_interval(
    scores: Scores,
    *,
    fmr: float,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Seed = None,
    independent: bool = False,
    max_attempts: int | None = None,
) -> OperatingInterval:
    """Bound the FNMR at the threshold whose true FMR is ``fmr``.

    Subjects are resampled, both of an impostor pair among them, and the threshold is found again
    in each of the ``n_resamples`` (100 to 100,000). ``independent=True`` takes each comparison as
    a separate piece of evidence instead, which is right only if no subject recurs.
    If subjects try again after a failure, give the limit on their attempts as ``max_attempts``.
    """
    resampler = Resampler(scores, confidence_level, n_resamples, rng, independent, max_attempts)
    return fnmr_intervals(scores, [fmr], resampler)[0]


def fnmr_intervals(
    scores: Scores, fmrs: Sequence[float], resampler: Resampler
) -> list[OperatingInterval]:
    """Return ``fnmr_at_fmr_interval`` at each of several FMRs, from one pass over the scores."""
    targets = [checks.probability("fmr", fmr) for fmr in fmrs]
    scores.need("the FNMR at an FMR")
    lows, highs = fnmr_limits(scores, np.array(targets), resampler)
    found = []
    for fmr, low, high in zip(targets, lows.tolist(), highs.tolist(), strict=True):
        point = scores.at_fmr(fmr)
        notes = point.notes
        if high == 1 and point.supported:
            notes = ("The true threshold could reject every genuine score.",)
        limits = vars(resampler.interval(min(low, point.fnmr), max(high, point.fnmr), notes))
        found.append(
            OperatingInterval(
                point.fnmr, fmr, point.threshold, point.supported, point.n_impostor, **limits
            )
        )
    return found
