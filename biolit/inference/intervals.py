"""Confidence intervals for an error rate at a fixed threshold, with subjects as the unit."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.result import Result, counted
from biolit.scores.counts import ErrorCounts, check_counts
from biolit.scores.subject_bootstrap import bootstrap

METHODS = {
    "subjects": "jackknife over subjects, with one pseudo-subject",
    "iso": "ISO/IEC 19795-1 variance, normal approximation",
    "bootstrap": "subject bootstrap, percentile",
    "rule-of-3": "rule of 3",
    "binomial": "exact binomial, which takes every attempt as independent",
}
MEASURES = ["subjects", "errors", "attempts", "rate", "low", "high"]
MOST_RESAMPLES = 1_000_000
MOST_DRAWS = 2_000_000_000  # resamples × subjects; genuine subjects with equal counts count once
MOST_WORK = 20_000_000_000  # resamples × impostor pairs, up to the 4 million that are listed


@dataclass(frozen=True)
class RateInterval(Result):
    """The pooled rate ``estimate`` = ``errors`` / ``attempts``, between ``low`` and ``high``.

    ``name`` is the rate's, and ``method`` describes what was done. ``n_subjects`` is None if
    there were no IDs. A one-sided interval has ``low`` 0 or ``high`` 1. ``assumption`` is what the
    upper limit takes to be true of the subjects who were not sampled.
    """

    estimate: float
    low: float
    high: float
    confidence_level: float
    alternative: str
    method: str
    name: str
    errors: int
    attempts: int
    n_subjects: int | None
    assumption: str = ""

    def row(self) -> dict[str, float | None]:
        """Return the figures as a row for a table of rates."""
        figures = self.n_subjects, self.errors, self.attempts, self.estimate, self.low, self.high
        return dict(zip(MEASURES, figures, strict=True))

    def __str__(self) -> str:
        span = {
            "two-sided": f"between {self.low:.3g} and {self.high:.3g}",
            "less": f"at most {self.high:.3g}",
            "greater": f"at least {self.low:.3g}",
        }[self.alternative]
        who = f" by {counted(self.n_subjects, 'subject')}" if self.n_subjects else ""
        assumed = f", if {self.assumption}" if self.assumption else ""
        return (
            f"The {self.name} is {self.estimate:.3g} ({self.errors:,} of "
            f"{counted(self.attempts, 'attempt')}{who}). With {self.confidence_level * 100:g}% "
            f"confidence it is {span}{assumed} ({self.method})."
        )


def rate_interval(
    counts: ErrorCounts,
    *,
    confidence_level: float = 0.95,
    alternative: str | None = None,
    method: str = "subjects",
    independent: bool = False,
    max_attempts: int | None = None,
    max_subject_rate: float | None = None,
    n_resamples: int = 2000,
    rng: Seed = None,
) -> RateInterval:
    """Return an interval for the pooled rate in the population that the subjects came from.

    ``method`` is ``"subjects"`` (the one whose coverage holds with few errors), ``"iso"``,
    ``"bootstrap"`` (``n_resamples``, at most a million, drawn with ``rng``), ``"rule-of-3"`` or
    ``"binomial"``. ``alternative`` is ``"two-sided"``, ``"less"`` (an upper bound) or
    ``"greater"``; the default is two-sided, except that the rule of 3 is an upper bound.

    Counts without IDs need ``independent=True``, and then each row is a subject. With IDs, it
    sets them aside and takes every attempt as independent.

    The default method allows for a bad subject whom the sample missed. ``max_attempts`` is the
    most that such a subject could fail; it is required if the counts show retrying. For FMR and
    FAR, ``max_subject_rate`` is the ceiling on a subject's own rate: by default, the square root
    of the upper limit.
    """
    check_counts(counts, independent, "an interval")
    level = checks.probability("confidence_level", confidence_level)
    checks.choice("method", method, METHODS)
    if alternative is None:
        alternative = "less" if method == "rule-of-3" else "two-sided"
    checks.choice("alternative", alternative, ("two-sided", "less", "greater"))
    n_resamples = checks.whole("n_resamples", n_resamples, least=100, most=MOST_RESAMPLES)
    allowed = counts.check_limit(max_attempts)
    if max_subject_rate is not None:
        checks.probability("max_subject_rate", max_subject_rate, closed=True)
    x, m, unit = counts.total_errors, counts.total_attempts, _unit(counts, independent)
    tail = (1 - level) / (2 if alternative == "two-sided" else 1)
    words, instead, assumption = METHODS[method], "", ""
    if method == "rule-of-3":
        if x:
            raise InputError(f"the rule of 3 is for no errors, and there are {x:,}: omit method")
        n = counts.n_meetings if unit == "pair" else _kinds(counts, unit)[2].sum()
        low, high = 0.0, -np.log(tail) / n
        words += f" on {counted(n, unit)}"
    elif method in ("iso", "bootstrap"):
        if method == "iso":
            margin = -special.ndtri(tail) * np.sqrt(max(_iso_variance(counts, unit), 0))
            low, high = x / m - margin, x / m + margin
        else:
            rates = _bootstrap_rates(counts, unit, n_resamples, rng)
            low, high = np.quantile(rates, [tail, 1 - tail]) if rates.size else (0, 0)
        if unit == "attempt":
            words += ", with each attempt taken as a subject"
        if np.isclose(low, high, rtol=1e-9, atol=0):
            instead = f"in place of method {method!r}, which has no width here: "
            method = "subjects"
    if method == "binomial" or (method == "subjects" and unit == "attempt"):
        low, high = _lower(x, m - x + 1, tail), _upper(x + 1, m - x, tail)
        words = METHODS["binomial"]
    elif method == "subjects":
        words, (errors, attempts) = METHODS["subjects"], counts.by_subject()
        if unit == "pair":
            pair = counts.pair_size
            low, high, assumption = impostor_limits(errors, attempts, pair, tail, max_subject_rate)
        else:
            check_retries(counts, allowed)
            low, high, assumption = genuine_limits(errors, attempts, tail, allowed)
    return RateInterval(
        estimate=x / m,
        low=0.0 if alternative == "less" else max(float(low), 0.0),
        high=1.0 if alternative == "greater" else min(float(high), 1.0),
        confidence_level=level,
        alternative=alternative,
        method=instead + words,
        name=counts.name,
        errors=x,
        attempts=m,
        n_subjects=None if counts.subjects is None else counts.n_subjects,
        assumption="" if alternative == "greater" else assumption,
    )


def _unit(counts: ErrorCounts, independent: bool) -> str:
    """Return what the counts are of: each "attempt", each "subject", or each "pair" of them."""
    if counts.subjects is None:
        return "attempt" if counts.most_attempts == 1 else "subject"
    if independent:
        return "attempt"
    return "subject" if counts.mated else "pair"


def check_retries(counts: ErrorCounts, max_attempts: int | None) -> None:
    """Stop if subjects retried and nobody has said how often they could."""
    if max_attempts is None and counts.retried:
        raise InputError(
            "subjects made more attempts just when they failed, so one who always fails would use "
            "every try, and the data do not show how many that is. Give the most attempts that the "
            "protocol allowed a subject, as max_attempts (--max-attempts)"
        )


def genuine_limits(
    errors: Ints, attempts: Ints, tail: float, allowed: int | None = None
) -> tuple[float, float, str]:
    """Return the default limits from each subject's counts, and what the upper one assumes.

    A sample that lacks the rare bad subjects has a low rate and a low variance at once. So the
    upper limit adds a pseudo-subject who always fails, and the lower limit one who never does.
    When every subject has one attempt, that is exactly the Clopper–Pearson interval.
    """
    x, m = int(errors.sum()), int(attempts.sum())
    # The attempts of the subject behind a random attempt, and of the one behind a random error.
    typical, failing = float(attempts @ (attempts / m)), float(attempts @ (errors / max(x, 1)))
    bad = max(typical, failing, errors.max(), allowed or 1)
    low = _lower(*_beta(errors, attempts, x, m, more=0, size=typical), tail)
    high = _upper(*_beta(errors, attempts, x, m, more=bad, size=bad), tail)
    return low, high, f"nobody would fail in more than {counted(round(bad), 'attempt')}"


def impostor_limits(
    errors: Ints, attempts: Ints, pair: float, tail: float, ceiling: float | None = None
) -> tuple[float, float, str]:
    """Return the same for impostors, whose every attempt is in the counts of two subjects.

    The bad pseudo-subject errs at the ``ceiling`` and in all the attempts of one ``pair``, or as
    often as the worst subject seen. It takes part as much as the subjects who decide the variance
    do: with three impostors it is a fourth. Bad subjects who match one another raise the rate as
    the square of their number, so the worst one's excess errors are added for each end of a pair.
    """
    x, m = int(errors.sum()) // 2, int(attempts.sum()) // 2
    size = float(np.average(attempts, weights=np.square(attempts, dtype=float)))
    excess = float((errors - x / m * attempts).max())
    low, high = _lower(*_beta(errors, attempts, x, m, more=0, size=size), tail), 1.0
    errors_too, attempts_too = np.append(errors, [excess, excess]), np.append(attempts, [0, 0])
    for _ in range(20 if ceiling is None else 1):  # each step more than halves the gap
        own = high**0.5 if ceiling is None else ceiling
        bad = min(max(own * size + pair, x / m * size + excess), size)
        high = _upper(*_beta(errors_too, attempts_too, x + 2 * excess, m, bad, size), tail)
    return low, high, f"no unseen subject's own rate is above {own:.2g}" if own < 1 else ""


def _beta(
    errors: Ints | Floats, attempts: Ints, x: float, m: int, more: float, size: float
) -> tuple[float, float]:
    """Return the shapes of the beta distribution with the rate's mean and jackknife variance.

    To the ``x`` errors in ``m`` attempts, a pseudo-subject adds ``more`` in ``size``.
    """
    rate = (x + more) / (m + size)
    without_each = np.append((x + more - errors) / (m + size - attempts), x / m)
    variance = errors.size * float(without_each.var())
    trials = min(rate * (1 - rate) / variance + 1, m + 1) if variance > 0 else m + 1
    return trials * rate, trials * (1 - rate)


def _lower(a: float, b: float, tail: float) -> float:
    """Return a beta distribution's lower quantile, which is 0 if its mean is."""
    return float(special.betaincinv(a, b, tail)) if a > 0 else 0.0


def _upper(a: float, b: float, tail: float) -> float:
    return 1 - _lower(b, a, tail)


def _kinds(counts: ErrorCounts, unit: str) -> tuple[Ints, Ints, Ints]:
    """Return each distinct errors and attempts among the independent units, and their number."""
    x, m = counts.total_errors, counts.total_attempts
    if unit == "attempt":
        return np.array([0, 1]), np.array([1, 1]), np.array([m - x, x])
    return counts.tally()


def _iso_variance(counts: ErrorCounts, unit: str) -> float:
    """Sum the subjects' squared residuals; for impostors less each pair's, which is there twice."""
    if unit == "pair":
        n, (errors, attempts) = counts.n_subjects, counts.by_subject()
        squares = ((errors - counts.rate * attempts) ** 2).sum() - counts.pair_squares()
        scale = n * (n - 1) / ((n - 2) * (n - 3)) if n > 3 else 0
    else:
        errors, attempts, number = _kinds(counts, unit)
        n, squares = int(number.sum()), (errors - counts.rate * attempts) ** 2 @ number
        scale = n / (n - 1) if n > 1 else 0
    return float(squares * scale / counts.total_attempts**2)


def _bootstrap_rates(counts: ErrorCounts, unit: str, n_resamples: int, rng: Seed) -> Floats:
    """Return the pooled rate in each resample of whole subjects that has any attempts."""
    if unit == "pair":
        most = min(MOST_DRAWS // counts.n_subjects, MOST_WORK // min(counts.n_pairs, 4_000_000))
        checks.whole("n_resamples", n_resamples, most=max(100, most))
        rates = bootstrap(counts.weighted_rate, counts.n_subjects, n_resamples, rng, whole=True)
        return rates[~np.isnan(rates)]
    x, m, number = _kinds(counts, unit)
    checks.whole("n_resamples", n_resamples, most=max(100, MOST_DRAWS // number.size))
    return bootstrap(lambda w: w @ x / (w @ m), number, n_resamples, rng, whole=True)
