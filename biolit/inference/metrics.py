"""Each metric as a statistic of the FMR and FNMR curves, and its interval."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from biolit import checks
from biolit.checks import Floats, Seed
from biolit.errors import InputError
from biolit.result import Interval, counted
from biolit.scores.costs import error_weights
from biolit.scores.curves import fnmr_limits, fnmr_where
from biolit.scores.rates import shortfall
from biolit.scores.scores import Scores
from biolit.scores.subject_bootstrap import Resampler
from biolit.scores.weighted import Loss, Statistic, Weighted, column, cuts_at, ladder

METRICS = ("eer", "auc", "min_dcf", "cllr", "min_cllr", "fnmr_at_fmr", "fmr_at_fnmr")


@dataclass(frozen=True)
class Metric:
    """A figure of merit: its ``exact`` value for some scores, and its ``statistic`` of curves."""

    label: str
    exact: Callable[[Scores], float]
    statistic: Statistic
    sign: int = 1  # the statistic is a cost, so -1 makes it the figure's negative
    fmr: float | None = None  # the rate that is held fixed, if one is
    fnmr: float | None = None
    is_fmr: bool = False  # the figure is itself an FMR, so thresholds are closest together there
    reach: float = 1.0  # thresholds are needed up to this FMR
    loss: Loss | None = None  # in place of thresholds, it needs each class's mean of this
    least: bool = False  # it is a minimum over thresholds

    def rungs(self, estimates: Sequence[float], size: int, resampler: Resampler) -> Floats:
        """Return the FMRs at which to set thresholds, among ``size`` impostor scores."""
        if max(estimates) > 1e12:
            raise InputError(
                f"a {self.label} of {max(estimates):.3g} is too large for an interval: the scores "
                "are not log-likelihood ratios, or hold a failure code (give it as missing=)"
            )
        if self.is_fmr:
            return ladder(estimates, self.reach, size, resampler, step=0.1)
        return ladder(self.fmr or 0, self.reach, size, resampler)

    def limits(self, scores: Scores, estimate: float, resampler: Resampler) -> tuple[float, float]:
        """Return the ends of the metric's interval, which always holds the estimate."""
        if self.fmr:
            [good], [bad] = fnmr_limits(scores, np.array([self.fmr]), resampler)
        else:
            rungs = self.rungs([estimate], scores.impostor.acquired, resampler)
            system = Weighted(scores, resampler, self.loss or cuts_at(scores, rungs))
            good, bad = system.interval(self.statistic)
            # The ladder of thresholds is finite: allow for what it misses.
            missed = self.sign * estimate - self.statistic(system.fmr[None], system.fnmr[None])[0]
            good, bad = good + min(missed, 0), bad + max(missed, 0)
            if self.least:  # a minimum flatters, and a resample's flatters twice: reflect it
                bad = max(bad, 2 * estimate - good)
        low, high = sorted(self.sign * float(end) for end in (good, bad))
        most = np.inf if self.loss else 1.0
        return min(max(low, 0.0), estimate), max(min(high, most), estimate)

    def notes(self, scores: Scores) -> tuple[str, ...]:
        """Say if there are too few comparisons for the rate that is held fixed."""
        n, m = scores.genuine.acquired, scores.impostor.acquired
        return shortfall(m, self.fmr, "FMR") + shortfall(n, self.fnmr, "FNMR")


def metric_named(
    name: str,
    fmr: float = 0.01,
    fnmr: float = 0.01,
    p_target: float = 0.01,
    cost_miss: float = 1,
    cost_false_match: float = 1,
) -> Metric:
    """Return one of ``METRICS``. A new one needs only an entry here."""
    fmr, fnmr = checks.probability("fmr", fmr), checks.probability("fnmr", fnmr)
    miss, false_match = error_weights(p_target, cost_miss, cost_false_match)
    metrics = {
        "eer": Metric("EER", lambda s: s.eer().rate, _crossing, is_fmr=True, reach=0),
        "auc": Metric("AUC", Scores.auc, _area, sign=-1),
        "min_dcf": Metric(
            f"minimum DCF at prior {p_target:g}",
            lambda s: s.min_dcf(p_target, cost_miss, cost_false_match).cost,
            lambda x, y: (false_match * x + miss * y).min(axis=1).clip(max=1),
            reach=1 / false_match,
            least=True,
        ),
        "cllr": Metric("Cllr", lambda s: s.cllr().cost, lambda x, y: (x + y)[:, 0] / 2, loss=_bits),
        "min_cllr": Metric("minimum Cllr", lambda s: s.cllr().minimum, _least_bits, least=True),
        "fnmr_at_fmr": Metric(
            f"FNMR at FMR {fmr:g}",
            lambda s: s.at_fmr(fmr).fnmr,
            partial(fnmr_where, fmr),
            fmr=fmr,
            reach=0,
        ),
        "fmr_at_fnmr": Metric(
            f"FMR at FNMR {fnmr:g}",
            lambda s: s.at_fnmr(fnmr).fmr,
            partial(_fmr_where, fnmr),
            fnmr=fnmr,
            is_fmr=True,
        ),
    }
    return metrics[checks.choice("metric", name, METRICS)]


def _fmr_where(target: float, fmr: Floats, fnmr: Floats) -> Floats:
    """Return each curve's FMR at the strictest threshold whose FNMR is within the target."""
    within = fnmr <= target * (1 + 1e-5)  # a sum that equals the target may be rounded past it
    return column(fmr, np.count_nonzero(within, axis=1) - 1).clip(max=1)


def _area(fmr: Floats, fnmr: Floats) -> Floats:
    """Return the negative of the area under each ROC curve."""
    return np.asarray(-1 - np.asarray(np.trapezoid(fnmr, fmr), float))


def _crossing(fmr: Floats, fnmr: Floats) -> Floats:
    """Return where each curve, joined by straight lines, crosses FMR = FNMR."""
    gap = fmr - fnmr
    last = np.count_nonzero(gap > 0, axis=1).clip(1, gap.shape[1] - 1) - 1
    before, after = column(gap, last), column(gap, last + 1)
    along = (before / (before - after).clip(1e-30)).clip(0, 1)
    return np.asarray((1 - along) * column(fnmr, last) + along * column(fnmr, last + 1))


def _bits(ratio: Floats) -> Floats:
    return np.asarray(np.logaddexp(0, -ratio) / np.log(2))


def _least_bits(fmr: Floats, fnmr: Floats) -> Floats:
    """Return minimum Cllr, which is the area under the least error rate against prior log odds."""
    step, (x, y) = 0.5, (np.ascontiguousarray(curve.T) for curve in (fmr, fnmr))
    priors = 1 / (1 + np.exp(-np.arange(-12, 12 + step, step, dtype=np.float32)))
    least = [(p * y + (1 - p) * x).min(axis=0) for p in priors]
    return np.asarray(np.sum(least, axis=0) * step / (2 * np.log(2))).clip(max=1)


def digits(label: str) -> int:
    """Return how many digits of a metric to print: an area differs from 1 only in later ones."""
    return 5 if label == "AUC" else 3


@dataclass(frozen=True)
class MetricInterval(Interval):
    """The ``estimate`` of the metric that ``label`` names, between ``low`` and ``high``."""

    label: str
    estimate: float

    def __str__(self) -> str:
        shown = digits(self.label)
        return self._sentence(f"The {self.label} is {self.estimate:.{shown}g}", shown)


def metric_interval(
    scores: Scores,
    metric: str,
    *,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Seed = None,
    independent: bool = False,
    max_attempts: int | None = None,
    **settings: float,
) -> MetricInterval:
    """Bound a metric in the population that the subjects came from.

    ``metric`` is ``"eer"``, ``"auc"``, ``"min_dcf"``, ``"cllr"``, ``"min_cllr"``, ``"fnmr_at_fmr"``
    or ``"fmr_at_fnmr"``. Their ``settings`` are ``fmr``, ``fnmr`` and ``p_target`` (0.01 unless
    given), and ``cost_miss`` and ``cost_false_match`` (1). The other options are those of
    ``fnmr_at_fmr_interval``. Missing scores are left out.
    """
    chosen = metric_named(metric, **settings)
    resampler = Resampler(scores, confidence_level, n_resamples, rng, independent, max_attempts)
    scores.need(f"the {chosen.label}")
    estimate, notes = chosen.exact(scores), chosen.notes(scores)
    low, high = chosen.limits(scores, estimate, resampler)
    if lost := len(scores.genuine) - scores.genuine.acquired:
        notes += (f"It leaves out {counted(lost, 'genuine attempt')} with no score.",)
    return MetricInterval(chosen.label, estimate, **vars(resampler.interval(low, high, notes)))
