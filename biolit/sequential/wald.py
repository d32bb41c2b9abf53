"""The paper's equation 5: Wald's boundaries, corrected, and the test. Chapter 3 derives them."""

from dataclasses import dataclass
from math import log

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biolit import checks
from biolit.checks import Floats, Ints
from biolit.errors import InputError
from biolit.result import Result
from biolit.sequential.likelihood import kinds_of
from biolit.sequential.profile import compact
from biolit.sequential.ratio import LogRatio

Boundaries = tuple[float, float]
DECISIONS = np.array(["continue", "fail", "pass"])  # indexed by side


def share_of(decisions: NDArray[np.str_], decision: str) -> tuple[float, float]:
    """Return the share of simulated tests with a decision, and its Monte Carlo standard error."""
    share = float(np.mean(decisions == checks.choice("decision", decision, DECISIONS)))
    return share, (share * (1 - share) / decisions.size) ** 0.5


def wald_boundaries(alpha: float = 0.05, beta: float = 0.10) -> Boundaries:
    """Return the log ratios at or below which the test passes, and at or above which it fails."""
    alpha, beta = error_rates(alpha, beta)
    return log(alpha / (1 - beta)), log((1 - alpha) / beta)


def side(ratio: Floats | float, boundaries: Boundaries) -> NDArray[np.int8]:
    """Return -1 for pass, 0 for continue and 1 for fail. A tie within rounding stops."""
    return np.subtract(ratio >= boundaries[1] - 1e-12, ratio <= boundaries[0] + 1e-12, dtype="int8")


def decision_at(ratio: Floats | float, boundaries: Boundaries) -> NDArray[np.str_]:
    """Return ``"pass"``, ``"fail"`` or ``"continue"`` for each log ratio."""
    return DECISIONS[side(ratio, boundaries)]


@dataclass(frozen=True)
class SequentialTest(Result):
    """The ``decision`` after ``n_pairs`` pairs: ``"pass"``, ``"fail"`` or ``"continue"``.

    ``log_ratio`` holds log L(delta0) - log L(delta1) after each of those pairs, and ``boundaries``
    its lower (pass) and upper (fail) limits.
    """

    decision: str
    n_pairs: int
    log_ratio: Floats
    boundaries: Boundaries
    delta0: float
    delta1: float
    method: str

    def __str__(self) -> str:
        meaning = {
            "pass": f"the error rate is below {self.delta0:g}",
            "fail": f"the error rate is above {self.delta1:g}",
            "continue": "there is not yet enough evidence",
        }[self.decision]
        return (
            f"{self.decision.capitalize()} at pair {self.n_pairs:,}: {meaning}. The log ratio is "
            f"{self.log_ratio[-1]:.2f}, against boundaries of {self.boundaries[0]:.2f} and "
            f"{self.boundaries[1]:.2f} ({self.method}; it assumes independent beta-binomial pairs)."
        )


def sprt(
    errors: ArrayLike,
    attempts: ArrayLike,
    *,
    delta0: float,
    delta1: float,
    alpha: float = 0.05,
    beta: float = 0.10,
    rho: float | str = "profile",
    max_rho: float = 1,
) -> SequentialTest:
    """Run the paper's test on pairs in the order given, and stop at the first boundary reached.

    ``errors`` has a count for each pair, and ``attempts`` is one number or one for each pair.
    ``alpha`` is the chance of passing a matcher at the bound ``delta0``, and ``beta`` that of
    failing one at the acceptable rate ``delta1``. ``rho`` is a known correlation, or ``"profile"``
    to maximise over it, from 0 to ``max_rho``, under each hypothesis. The error rates hold only for
    independent beta-binomial pairs with rho in that range: on real data, use :func:`decide`.
    """
    x, m = _uncopied(errors, attempts)
    ratio = LogRatio(delta0, delta1, int(m.max()), rho, max_rho)
    limits, earlier = wald_boundaries(alpha, beta), np.zeros((1, 2, ratio.rhos.size))
    blocks, n = [], 0
    while n < x.size:  # in growing blocks, each starting from the sum of all earlier pairs
        block = slice(n, n + min(n + 64, 2**14))
        block_x, block_m, kind = kinds_of(x[block].astype(int), m[block].astype(int))
        terms = ratio.terms(block_x, block_m)
        steps, heights = compact(np.concatenate([terms, earlier]), ratio.heights)
        blocks.append(np.subtract(*heights(steps[-1] + steps[kind].cumsum(axis=0)).T))
        if (stops := np.flatnonzero(side(blocks[-1], limits))).size:
            n += int(stops[0]) + 1
            break
        earlier, n = earlier + np.tensordot(np.bincount(kind), terms, 1), n + kind.size
    path = np.concatenate(blocks)[:n]
    decision = str(decision_at(path[-1], limits))
    return SequentialTest(decision, n, path, limits, delta0, delta1, ratio.method)


def error_rates(alpha: float, beta: float) -> tuple[float, float]:
    """Check the chances of a wrong pass and of a wrong fail."""
    risks = checks.probability("alpha", alpha), checks.probability("beta", beta)
    if alpha + beta >= 1:
        raise InputError(f"alpha + beta must be below 1, not {alpha} + {beta} (5% is 0.05)")
    return risks


def _uncopied(errors: ArrayLike, attempts: ArrayLike) -> tuple[Ints, Ints]:
    """Check the counts. Sound arrays of integers are used in place: few of them may be needed."""
    if isinstance(errors, np.ndarray) and errors.ndim == 1 and errors.size:
        x, m = errors, np.asarray(attempts)
        integers = x.dtype.kind in "biu" and m.dtype.kind in "iu" and m.shape in ((), x.shape)
        if integers and x.min() >= 0 and m.min() >= 1 and (x <= m).all():
            return x, np.broadcast_to(m, x.shape)
    return checks.pair_counts(errors, attempts)
