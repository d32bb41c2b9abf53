"""Native against interoperable error rates, in a table of generators (rows) by matchers (columns).

Cells in one row or column share a vendor, so the vendor is the unit of evidence.
"""

from dataclasses import dataclass
from math import factorial, inf, nan, sqrt

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from biolit import checks
from biolit.checks import Floats, Seed
from biolit.errors import InputError
from biolit.resampling.limits import ROUNDING, resample_count
from biolit.resampling.permutation import DEFAULT_RESAMPLES, PermutationResult, Sides
from biolit.result import Result

MOST_EXACT = 8  # 40,320 relabellings


@dataclass(frozen=True)
class VendorRatio(Result):
    """The ``estimate`` of mean interoperable rate / mean native rate, from ``low`` to ``high``.

    ``high`` is infinite when the ``n_vendors`` cannot show that the native mean is above zero.
    """

    estimate: float
    low: float
    high: float
    confidence_level: float
    n_vendors: int
    method: str = "Fieller's interval, leaving out one vendor at a time"

    def __str__(self) -> str:
        if not self.estimate < inf:
            return "Every native rate is zero, so there is no ratio to estimate."
        end = f"to {self.high:.3g}" if self.high < inf else "upwards, with no upper limit"
        return (
            f"The mean interoperable rate is {self.estimate:.3g} times the native, with "
            f"{100 * self.confidence_level:g}% interval from {self.low:.3g} {end} "
            f"({self.method}; {self.n_vendors} vendors)."
        )


def vendor_block(table: pd.DataFrame) -> pd.DataFrame:
    """Return the square table of the vendors named as both a generator and a matcher.

    Its diagonal holds the native cells. ``pooled``, NIST's summary row and column, is no vendor.
    At least three vendors are needed, with a rate from 0 to 1 for each pair of them.
    """
    if table.index.has_duplicates or table.columns.has_duplicates:
        raise InputError("table names a generator or a matcher twice: give each its own name")
    names = [name for name in table.columns if name in table.index]
    names = [name for name in names if str(name).casefold() != "pooled"]
    if len(names) < 3:
        raise InputError(
            f"table needs at least 3 vendors that are both a row and a column, and has "
            f"{len(names)}: label the rows by generator, spelt as in the header"
        )
    block = table.loc[names, names]
    rates = pd.to_numeric(block.to_numpy().ravel(), errors="coerce").reshape(block.shape)
    valid = (rates >= 0) & (rates <= 1)
    if not valid.all():
        row, column = np.argwhere(~valid)[0]
        raise InputError(
            f"table has {block.iat[row, column]} for generator {names[row]} and matcher "
            f"{names[column]}: give a fraction from 0 to 1, or remove one of these vendors"
        )
    return block


def split_cells(table: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return the native and the interoperable rates of :func:`vendor_block`."""
    rates = vendor_block(table).to_numpy(dtype=float)
    return rates.diagonal().copy(), rates[~np.eye(len(rates), dtype=bool)]


def vendor_test(
    table: pd.DataFrame,
    *,
    alternative: str = "two-sided",
    two_sided: str = "doubled",
    n_resamples: int | None = None,
    rng: Seed = None,
) -> PermutationResult:
    """Test for a native advantage by shuffling the generators' labels, keeping whole rows together.

    A matcher or generator that is better by a fixed amount throughout cannot affect the result.
    The statistic is the native mean less the interoperable, so ``"less"`` is an advantage. Options
    are those of :func:`~biolit.permutation_test`; the test is exact up to eight vendors.
    """
    from scipy import stats  # slow to import, so only where it is used

    rates = vendor_block(table).to_numpy(dtype=float)
    n, sides = len(rates), Sides(alternative, two_sided)
    count = resample_count(n_resamples, n, default=DEFAULT_RESAMPLES)
    means = stats.permutation_test(
        (np.arange(n),),
        lambda order, axis: rates[order, range(n)].mean(axis),
        permutation_type="pairings",
        n_resamples=inf if n_resamples is None and n <= MOST_EXACT else count,
        batch=1000,
        rng=np.random.default_rng(rng),
    ).null_distribution
    native, mixed = split_cells(table)
    low, high = sides.limits(native.mean(), rates.mean(), ROUNDING * rates.max())
    tails = (means <= low).mean(), (means >= high).mean()
    drawn = 0 if means.size == factorial(n) else count
    return sides.result("generator labels permuted", native.mean() - mixed.mean(), tails, drawn)


def vendor_ratio(table: pd.DataFrame, *, confidence_level: float = 0.95) -> VendorRatio:
    """Estimate how many times higher the interoperable mean is than the native, with an interval.

    The interval holds each ratio r for which a t test finds interoperable - r * native no
    different from zero. The test's variance comes from leaving out each vendor's row and column.
    """
    level = checks.probability("confidence_level", confidence_level)
    rates = vendor_block(table).to_numpy(dtype=float)
    n, own = len(rates), rates.diagonal()
    others = rates - np.diag(own)
    native, mixed = float(own.mean()), float(others.sum()) / (n * (n - 1))
    if native == 0:
        return VendorRatio(inf if mixed else nan, 0.0, inf, level, n)
    # What each mean loses when a vendor is left out; a constant shift changes no variance.
    lost = np.array([own / (n - 1), (others.sum(0) + others.sum(1)) / ((n - 1) * (n - 2))])
    margin = stdtrit(n - 1, (1 + level) / 2) ** 2 * (n - 1) * np.cov(lost, ddof=0)
    (a, b), (_, c) = (np.outer([native, mixed], [native, mixed]) - margin).tolist()
    root = sqrt(max(b * b - a * c, 0))  # the ratios kept are those with a r² - 2 b r + c <= 0
    low, high = c / (b + root) if c > 0 else 0.0, (b + root) / a if a > 0 else inf
    estimate = round(mixed / native, 12)  # equal means must give 1, not a hair above it
    return VendorRatio(estimate, min(low, estimate), max(high, estimate), level, n)
