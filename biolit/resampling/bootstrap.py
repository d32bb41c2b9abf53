"""Efron's bias-corrected and accelerated (BCa) interval: section 3.4 of the MINEX paper."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement
from math import comb

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import factorial, ndtr, ndtri

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.resampling.limits import ROUNDING, batches, resample_count
from biolit.result import Result, counted

Statistic = Callable[..., ArrayLike]
MOST_EXACT = 10  # 92,378 distinct resamples
FEW = 30  # below this, coverage falls short even on normal data
MOST_JACKKNIFED = 20_000  # the jackknife of a general statistic takes n² steps


@dataclass(frozen=True)
class BootstrapInterval(Result):
    """An interval from ``low`` to ``high`` for the statistic whose value is ``estimate``.

    ``bias`` and ``acceleration`` are BCa's z0 and a; both are 0 after a fallback, which ``method``
    names. If ``exact``, all ``n_resamples`` distinct resamples were listed and none was drawn.
    """

    estimate: float
    low: float
    high: float
    confidence_level: float
    n_values: int
    bias: float
    acceleration: float
    n_resamples: int
    exact: bool
    method: str

    def __str__(self) -> str:
        text = (
            f"{self.estimate:.4g}, with {100 * self.confidence_level:g}% interval "
            f"{self.low:.4g} to {self.high:.4g} ({self.method})."
        )
        if self.n_values < FEW:
            text += f" From only {self.n_values} values, expect it to cover less often than stated."
        return text


def bca_interval(
    sample: ArrayLike,
    *,
    statistic: Statistic = np.mean,
    confidence_level: float = 0.95,
    n_resamples: int | None = None,
    rng: Seed = None,
) -> BootstrapInterval:
    """Return the BCa interval for a statistic of independent values, by default their mean.

    The bias term counts replicates strictly below the estimate, as R's ``boot`` does. Where that
    term or the acceleration is undefined, the result is the percentile interval, and says so.
    With few values BCa covers less often than it states: chapter 11 measures by how much.

    :param sample: two or more numbers.
    :param statistic: gives one number for a sample, whatever its order. One that takes ``axis``,
        as ``numpy.median`` does, runs much faster. Any but the mean takes at most 20,000 values.
    :param confidence_level: the coverage aimed at.
    :param n_resamples: by default 100,000, falling to 2,000 as the sample grows from 1,000 to
        50,000 values. At most ten million, and 10¹⁰ values in all. Up to ten values, the distinct
        resamples are listed instead, unless there are more of them than this.
    :param rng: a seed or generator; an exact interval does not use it.
    """
    x = checks.sample("sample", sample)
    if not callable(statistic):
        raise InputError(f"statistic must be a function, such as numpy.median, not {statistic!r}")
    n, is_mean = x.size, statistic is np.mean
    checks.whole("the size of sample", n, least=2, most=None if is_mean else MOST_JACKKNIFED)
    level = checks.probability("confidence_level", confidence_level)
    count = resample_count(n_resamples, n, default=min(100_000, max(2_000, 10**8 // n)))
    estimate = float(_evaluate(statistic, x[None])[0])

    exact = n <= MOST_EXACT and comb(2 * n - 1, n) <= count
    if exact:
        picks, ways = _distinct_resamples(n)
        replicates = _evaluate(statistic, x[picks])
        order = replicates.argsort()
        replicates, running = replicates[order], ways[order].cumsum()
        how = f"exact over all {replicates.size:,} distinct resamples"
    else:
        drawn = _drawn(statistic, x, count, np.random.default_rng(rng))
        replicates, running = np.sort(np.concatenate(drawn)), np.arange(1.0, count + 1)
        how = counted(count, "random resample")

    slack = ROUNDING * max(-replicates[0], replicates[-1])
    below = replicates.searchsorted(estimate - slack)
    influence = x - estimate
    if not is_mean:  # the jackknife: leave out each value, to see how far it pulls the statistic
        without = np.concatenate([_evaluate(statistic, np.delete(x, i)[None]) for i in range(n)])
        influence = without.mean() - without
    spread = np.abs(influence).max()
    bias = acceleration = 0.0
    if spread <= slack:
        name = "percentile interval, as the jackknife is constant and BCa undefined"
    elif below in (0, replicates.size):
        name = "percentile interval, as the replicates lie to one side and BCa is undefined"
    else:
        name, u = "BCa", influence / spread
        bias = float(ndtri(running[below - 1] / running[-1]))
        acceleration = float((u * u) @ u / (6 * (u @ u) ** 1.5))
    z = bias + ndtri((1 - level) / 2) * np.array([1, -1])
    # Past the pole of BCa's formula, the level stays at the end that it has reached.
    levels = ndtr(bias + z / np.maximum(1 - acceleration * z, 1e-9))
    low, high = replicates[running.searchsorted(levels * running[-1])].tolist()
    method, size = f"{name}, {how}", replicates.size
    return BootstrapInterval(estimate, low, high, level, n, bias, acceleration, size, exact, method)


@cache
def _distinct_resamples(n: int) -> tuple[Ints, Floats]:
    """Return each distinct resample of n values as a row of positions, and its number of orders."""
    picks = np.array(list(combinations_with_replacement(range(n), n)))
    times = (picks[..., None] == np.arange(n)).sum(axis=1)
    return picks, factorial(n) / factorial(np.arange(n + 1))[times].prod(axis=1)


def _drawn(statistic: Statistic, x: Floats, count: int, rng: np.random.Generator) -> list[Floats]:
    """Return batches of random replicates. A mean needs fewer than n draws for each."""
    n = x.size
    if statistic is not np.mean:
        return [_evaluate(statistic, rng.choice(x, (b, n))) for b in batches(count, n)]
    values, times = np.unique(x, return_counts=True)
    if 30 * values.size < n:  # heavy ties: draw how often each value comes up
        return [rng.multinomial(n, times / n, b) @ values / n for b in batches(count, n // 30)]
    # One draw from a table of all sums of g values stands for g draws from the sample.
    tables, means = [np.zeros(1), x], []
    while tables[-1].size * n <= 2**16 and len(tables) <= n:
        tables.append(np.add.outer(tables[-1], x).ravel())
    draws, left = divmod(n, len(tables) - 1)
    for b in batches(count, draws):
        sums = tables[-1].take(rng.integers(tables[-1].size, size=(b, draws))) @ np.ones(draws)
        means.append((sums + rng.choice(tables[left], b)) / n)
    return means


def _evaluate(statistic: Statistic, rows: Floats) -> Floats:
    try:
        values = np.asarray(statistic(rows, axis=1), dtype=float)
    except TypeError:  # it takes no axis
        values = np.array([statistic(row) for row in rows], dtype=float)
    if values.shape != rows.shape[:1] or not np.isfinite(values).all():
        raise InputError("statistic must give one finite number for the sample and each resample")
    return values
