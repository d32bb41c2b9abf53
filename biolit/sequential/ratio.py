"""The paper's equation 4: the likelihood ratio, with rho maximised under each hypothesis."""

import numpy as np
from numpy.typing import ArrayLike

from biolit import checks
from biolit.checks import Floats, Ints
from biolit.errors import InputError
from biolit.sequential import profile
from biolit.sequential.likelihood import log_pmf, tally


class LogRatio:
    """Equation 4 for pairs of up to ``attempts`` attempts: add up their ``terms``, and call it."""

    def __init__(
        self,
        delta0: float,
        delta1: float,
        attempts: int,
        rho: float | str = "profile",
        max_rho: float = 1,
    ) -> None:
        self.rates = np.array(hypotheses(delta0, delta1))[:, None]
        self.scale = min(delta1, 1 - delta0) / attempts
        if checks.probability("max_rho", max_rho, closed=True) < 1 and rho != "profile":
            raise InputError("max_rho limits the search for rho, so it needs rho='profile'")
        if isinstance(rho, str):
            checks.choice("rho, unless it is a number,", rho, ["profile"])
            self.rhos = max_rho * profile.grid(self.scale) if attempts > 1 else np.zeros(1)
            span = f" up to {max_rho:g}" * (max_rho < 1)
            self.method = f"SPRT, ρ maximised{span} under each hypothesis"
        else:
            self.rhos = np.array([checks.probability("rho", rho, closed=True)])
            self.method = f"SPRT, ρ taken to be {rho:g}"

    def terms(self, x: Ints, m: Ints) -> Floats:
        """Return the log likelihood of each pair, under each hypothesis, at each rho."""
        if self.rhos[0] == 1 and ((x > 0) & (x < m)).any():
            raise InputError("rho is 1, but some pairs have both errors and successes: lower rho")
        return np.maximum(log_pmf(x[:, None, None], m[:, None, None], self.rates, self.rhos), -1e99)

    def heights(self, sums: Floats) -> Floats:
        """Return each hypothesis's greatest log likelihood over rho, along the last axis."""
        return profile.maximum(sums) if self.rhos.size > 1 else sums[..., 0]

    def __call__(self, sums: Floats) -> Floats:
        """Return equation 4 in logarithms: max log L(delta0, rho) - max log L(delta1, rho)."""
        best = self.heights(sums)
        return best[..., 0] - best[..., 1]


def log_ratio(
    errors: ArrayLike,
    attempts: ArrayLike,
    *,
    delta0: float,
    delta1: float,
    weights: ArrayLike | None = None,
) -> float:
    """Return the logarithm of equation 4 at one look. Below zero, it favours ``delta1``.

    ``errors``, ``attempts`` and ``weights`` are as for :func:`~biolit.log_likelihood`.
    """
    x, m, pairs = tally(errors, attempts, weights)
    ratio = LogRatio(delta0, delta1, m.max())
    return float(ratio(np.tensordot(pairs, ratio.terms(x, m), 1)))


def hypotheses(delta0: float, delta1: float) -> tuple[float, float]:
    """Check the bound and the acceptable rate."""
    rates = checks.probability("delta0", delta0), checks.probability("delta1", delta1)
    if delta1 >= delta0:
        raise InputError(f"delta1 ({delta1}) must be below the bound delta0 ({delta0})")
    return rates
