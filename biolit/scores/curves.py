"""The trade-off between FMR and FNMR over all thresholds."""

from dataclasses import dataclass, replace

import numpy as np

from biolit.checks import Floats, Seed
from biolit.result import Result
from biolit.scores.scores import Scores
from biolit.scores.selection import at_most, ranked
from biolit.scores.subject_bootstrap import Resampler
from biolit.scores.weighted import Weighted, column, cuts_at, ladder

POINTS = 400


@dataclass(frozen=True, eq=False)
class Curve(Result):
    """A system's exact ``fmr`` and ``fnmr`` at each ``threshold``, from lenient to strict.

    At each FMR in ``band_fmr`` the FNMR lies between ``low`` and ``high``, with the confidence
    holding at one FMR at a time. The three are None if there is no band.
    """

    name: str
    threshold: Floats
    fmr: Floats
    fnmr: Floats
    band_fmr: Floats | None = None
    low: Floats | None = None
    high: Floats | None = None
    confidence_level: float | None = None
    method: str = "no confidence band"

    def __str__(self) -> str:
        return f"{self.name}: FMR and FNMR at {self.threshold.size:,} thresholds ({self.method})."


def det_curve(
    scores: Scores,
    *,
    band: bool = True,
    confidence_level: float = 0.95,
    n_resamples: int = 1000,
    rng: Seed = None,
    independent: bool = False,
) -> Curve:
    """Return the points of the DET and ROC curves, with a band as from ``fnmr_at_fmr_interval``.

    Large sets are thinned to some 3,000 thresholds, closest together in the tails. The band covers
    FMRs from 0.1 down to ten false matches; it needs subject IDs, or ``independent=True``.
    """
    resampler = Resampler(scores, confidence_level, n_resamples, rng, independent)
    scores.need("a DET curve")
    genuine, impostor, sign = scores.genuine, scores.impostor, scores.sign
    marks = []
    for rows, way in ((impostor, 1), (genuine, -1)):  # from the end at which its errors lie
        n = rows.acquired
        ranks = np.r_[np.geomspace(1, n, POINTS), np.linspace(1, n, POINTS)].round().astype(int)
        marks += [way * ranked(rows.score, n, way * sign, ranks - 1)]
    cuts = np.concatenate(marks)
    with np.errstate(over="ignore"):  # neighbours are taken in the scores' own precision
        cuts = np.unique(np.r_[-np.inf, cuts, np.nextafter(cuts, -np.inf), np.inf])
        above = np.nextafter(cuts, np.inf)
    fmr = (impostor.acquired - at_most(impostor.score, sign, cuts)) / impostor.acquired
    fnmr = at_most(genuine.score, sign, cuts) / genuine.acquired
    new = np.r_[True, (np.diff(fmr) != 0) | (np.diff(fnmr) != 0)]
    thresholds = sign * np.r_[-np.inf, above[new][1:]].astype(float)
    curve = Curve(scores.name, thresholds, fmr[new], fnmr[new])
    targets = np.outer(10.0 ** np.arange(-9, 0), [1, 2, 5]).ravel()[:-2]
    targets = targets[targets * impostor.acquired >= 10]
    if not (band and targets.size and resampler.known):
        return curve
    low, high = fnmr_limits(scores, targets, resampler)
    level = resampler.level
    method = f"pointwise {100 * level:g}% band, {resampler.method}"
    return replace(
        curve, band_fmr=targets, low=low, high=high, confidence_level=level, method=method
    )


def fnmr_where(target: float, fmr: Floats, fnmr: Floats) -> Floats:
    """Return each curve's FNMR at the most permissive threshold whose FMR is within the target."""
    return column(fnmr, np.count_nonzero(fmr > float(target), axis=1)).clip(max=1)


def fnmr_limits(scores: Scores, targets: Floats, resampler: Resampler) -> tuple[Floats, Floats]:
    """Return the limits of the FNMR at each of some FMRs, with the threshold's uncertainty."""
    if resampler.independent:
        return _order_statistics(scores, targets, resampler)
    cuts = np.unique(cuts_at(scores, ladder(targets, 0, scores.impostor.acquired, resampler)))

    def statistic(fmr: Floats, fnmr: Floats) -> Floats:
        return np.stack([fnmr_where(target, fmr, fnmr) for target in targets], axis=1)

    return Weighted(scores, resampler, cuts).interval(statistic)


def _order_statistics(
    scores: Scores, targets: Floats, resampler: Resampler
) -> tuple[Floats, Floats]:
    """With independent scores, a binomial number of impostors lie above the true threshold.

    So the resamples can be drawn directly, with no weights.
    """
    n, m = scores.genuine.acquired, scores.impostor.acquired
    above = resampler.rng.binomial(m, targets, (resampler.n_resamples, targets.size))
    rank, which = np.unique([above + 1, above], return_inverse=True)  # the scores either side of it
    cuts = ranked(scores.impostor.score, m, scores.sign, rank.clip(1, m) - 1)
    cuts[rank < 1], cuts[rank > m] = np.inf, -np.inf
    errors = at_most(scores.genuine.score, scores.sign, cuts)[which].reshape(2, *above.shape)
    errors[1] += 1
    failing = resampler.rng.standard_gamma(errors)
    low, high = failing / (failing + resampler.rng.standard_gamma(n + 1 - errors))
    return resampler.limits(low, high)
