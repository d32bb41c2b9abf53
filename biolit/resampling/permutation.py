"""Two-sample permutation and rank-sum tests, exact under ties: section 3.5 of the MINEX paper."""

from dataclasses import dataclass, replace
from math import comb, sqrt

import numpy as np
from numpy.typing import ArrayLike

from biolit import checks
from biolit.checks import Seed
from biolit.resampling.limits import ROUNDING, resample_count
from biolit.resampling.subsets import exact_tails, random_sums
from biolit.result import Result, counted

DEFAULT_RESAMPLES = 9_999


@dataclass(frozen=True)
class PermutationResult(Result):
    """The ``pvalue`` of the observed ``statistic``, against the given ``alternative``.

    If it is not ``exact``, it comes from ``n_resamples`` random relabellings and has Monte Carlo
    error ``standard_error``; otherwise both are 0. ``method`` says all this in words.
    """

    statistic: float
    pvalue: float
    alternative: str
    exact: bool
    n_resamples: int
    standard_error: float
    method: str

    def __str__(self) -> str:
        error = "" if self.exact else f" ± {self.standard_error:.1g}"
        return f"p = {self.pvalue:.4g}{error} ({self.method})."


@dataclass(frozen=True)
class Sides:
    """Which relabellings count as being at least as extreme as the one observed."""

    alternative: str
    two_sided: str

    def __post_init__(self) -> None:
        checks.choice("alternative", self.alternative, ("two-sided", "less", "greater"))
        checks.choice("two_sided", self.two_sided, ("doubled", "distance"))

    def limits(self, observed: float, centre: float, slack: float) -> tuple[float, float]:
        """Return where the lower tail ends and the upper begins; ``slack`` keeps ties in both."""
        by_distance = (self.alternative, self.two_sided) == ("two-sided", "distance")
        low, high = sorted([observed, 2 * centre - observed if by_distance else observed])
        return low + slack, high - slack

    def result(
        self, name: str, statistic: float, tails: tuple[float, float], drawn: int = 0
    ) -> PermutationResult:
        """Turn the shares in the two tails, exact or of ``drawn`` random ones, into a p-value."""
        factor, side = 1, f"one-sided, {self.alternative}"
        if self.alternative != "two-sided":
            share = tails[self.alternative == "greater"]
        elif self.two_sided == "doubled":
            share, factor, side = min(tails), 2, "two-sided by doubling"
        else:
            share, side = sum(tails), "two-sided by distance"
        share, error, how = min(1.0, float(share)), 0.0, "exact"
        if drawn:  # the observed labelling is one of those possible, so p is never 0
            share = (round(share * drawn) + 1) / (drawn + 1)
            error = factor * sqrt(share * (1 - share) / drawn)
            how = f"Monte Carlo, {counted(drawn, 'random relabelling')}"
        pvalue, method = min(1.0, factor * share), f"{name}; {side}; {how}"
        return PermutationResult(
            float(statistic), pvalue, self.alternative, not drawn, drawn, error, method
        )


def permutation_test(
    x: ArrayLike,
    y: ArrayLike,
    *,
    alternative: str = "two-sided",
    two_sided: str = "doubled",
    n_resamples: int | None = None,
    rng: Seed = None,
) -> PermutationResult:
    """Test whether two independent samples share one distribution, by the difference of means.

    Sums that agree to 14 digits of the largest value count as tied, so 0.1 + 0.2 equals 0.3.

    :param x: the first sample. The statistic is its mean less that of ``y``.
    :param y: the second sample.
    :param alternative: ``"two-sided"``, ``"less"`` (x tends to be smaller) or ``"greater"``.
    :param two_sided: ``"doubled"`` is twice the smaller tail, as in SciPy. ``"distance"`` counts
        the relabellings at least as far from the mean on either side, as in R's ``coin``.
    :param n_resamples: by default every relabelling is counted if that takes under about a
        second, and otherwise 9,999 are drawn. Give a number to draw that many, unless there are
        no more in all. At most ten million, and 10¹⁰ values in all.
    :param rng: a seed or generator; an exact test does not use it.
    """
    first, second = checks.sample("x", x), checks.sample("y", y)
    sides, pooled = Sides(alternative, two_sided), np.concatenate([first, second])
    n, size = pooled.size, min(first.size, second.size)
    if size < first.size:  # x's sum is low just when y's is high, and y has fewer values
        pooled = -pooled[::-1]
    count = resample_count(n_resamples, n, default=min(DEFAULT_RESAMPLES, 10**10 // n))
    slack = ROUNDING * size * np.abs(pooled).max()
    low, high = sides.limits(pooled[:size].sum(), size * pooled.mean(), slack)
    name, statistic = "permutation test of means", first.mean() - second.mean()
    try_counting = n_resamples is None or (size < 20 and comb(n, size) <= count)
    if try_counting and (tails := exact_tails(pooled, size, low, high)):
        return sides.result(name, statistic, tails)
    sums = random_sums(pooled, size, count, np.random.default_rng(rng))
    return sides.result(name, statistic, ((sums <= low).mean(), (sums >= high).mean()), count)


def rank_sum_test(
    x: ArrayLike,
    y: ArrayLike,
    *,
    alternative: str = "two-sided",
    two_sided: str = "doubled",
    n_resamples: int | None = None,
    rng: Seed = None,
) -> PermutationResult:
    """Wilcoxon's rank-sum test: :func:`permutation_test` on the ranks, with the same arguments.

    Tied values share their mean rank, and the test stays exact, up to about 200 against 200. The
    statistic is the sum of the ranks of ``x``; subtract n(n + 1) / 2, for its n values, to get Mann
    and Whitney's U.
    """
    first, second = checks.sample("x", x), checks.sample("y", y)
    pooled = np.concatenate([first, second])
    ordered = np.sort(pooled)
    rises = ordered[1:][np.diff(ordered) > ROUNDING / 10 * np.abs(ordered[1:])]
    group = rises.searchsorted(pooled, "right")  # values that differ only by rounding share one
    times = np.bincount(group)
    x, y = np.split((times.cumsum() - (times - 1) / 2)[group], [first.size])
    test = permutation_test(
        x, y, alternative=alternative, two_sided=two_sided, n_resamples=n_resamples, rng=rng
    )
    method = test.method.replace("permutation test of means", "rank-sum test")
    return replace(test, statistic=float(x.sum()), method=method)
