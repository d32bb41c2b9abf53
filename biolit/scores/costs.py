"""What errors cost: the detection cost function and Cllr, both least on the ROC convex hull."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from biolit import checks
from biolit.checks import Floats, Ints
from biolit.errors import InputError
from biolit.result import Result
from biolit.scores.selection import chunks, sketch

STRIDE = 32  # a rough hull, through every 32nd genuine score, rules out most of the others
CACHED = 1 << 14  # several arrays of this many scores stay in the fastest caches
FACTORS = 512  # a product of this many numbers from 1 to 2 cannot overflow


@dataclass(frozen=True)
class DetectionCost(Result):
    """The least detection ``cost``, and the ``threshold``, ``fmr`` and ``fnmr`` that give it.

    A cost of 1 is that of the better of accepting everyone and rejecting everyone. ``actual`` is
    the cost at Bayes' threshold, which means something only if scores are log-likelihood ratios.
    """

    cost: float
    actual: float
    threshold: float
    threshold_text: str
    fmr: float
    fnmr: float
    p_target: float
    method: str = "normalised detection cost function"

    def __str__(self) -> str:
        return (
            f"With a prior of {self.p_target:g}, the minimum DCF is {self.cost:.3g}, at threshold "
            f"{self.threshold_text} (FMR {self.fmr:.3g}, FNMR {self.fnmr:.3g}). Taken as "
            f"log-likelihood ratios, the scores have an actual DCF of {self.actual:.3g}."
        )


@dataclass(frozen=True)
class LogLoss(Result):
    """Cllr (``cost``) in bits, and its ``minimum`` over recalibrations that keep the order."""

    cost: float
    minimum: float
    method: str = "log-likelihood-ratio cost; its minimum by pooling adjacent violators"

    def __str__(self) -> str:
        return (
            f"Cllr is {self.cost:.3g} bits, and {self.minimum:.3g} after the best calibration. "
            "A system that always answered 0 would cost 1."
        )


class Hull(NamedTuple):
    """Operating points, from accepting everyone to rejecting everyone."""

    threshold: Floats
    fmr: Floats
    fnmr: Floats


def error_weights(
    p_target: float, cost_miss: float, cost_false_match: float
) -> tuple[float, float]:
    """Return the weights of FNMR and FMR in the normalised cost. The smaller of them is 1."""
    prior = checks.probability("p_target", p_target)
    for name, cost in (("cost_miss", cost_miss), ("cost_false_match", cost_false_match)):
        if not 0 < checks.number(name, cost) < np.inf:
            raise InputError(f"{name} must be a positive, finite number, not {cost}")
    miss, false_match = float(prior * cost_miss), float((1 - prior) * cost_false_match)
    if min(miss, false_match) <= 1e-300 * max(miss, false_match):
        raise InputError("p_target and the costs give one kind of error no weight at all")
    return miss / min(miss, false_match), false_match / min(miss, false_match)


def convex_hull(genuine: Floats, impostor: Floats, sign: int) -> Hull:
    """Return the corners of the ROC curve's convex hull.

    Each corner's threshold is a genuine score, since any other could rise at no cost. At the k-th
    lowest, k genuine scores are rejected, or fewer in a tie, which an earlier k then stands for.
    """
    from scipy.optimize import isotonic_regression

    with ThreadPoolExecutor(2) as pool:  # sorting takes most of the time
        cuts, others = pool.map(lambda x: sketch(x, sign, x.size), [genuine, impostor])
    n = cuts.size
    cuts = np.r_[cuts, np.inf]

    def corners(misses: Ints) -> tuple[Ints, Ints]:
        """Return the impostors rejected at these points, and which of the points are corners."""
        stopped, gaps = others.searchsorted(cuts[misses]), np.diff(misses)
        slopes = isotonic_regression(np.diff(stopped) / gaps, weights=gaps, increasing=False)
        return stopped, slopes.blocks

    rough = np.r_[0:n:STRIDE, n]
    stopped, kept = corners(rough)
    # A stretch can hold a corner only if its fewest misses and most stops lie beyond the hull.
    hopeful = stopped[1:] > np.interp(rough[:-1], rough[kept], stopped[kept])
    wanted = np.r_[hopeful.repeat(np.diff(rough)), True]
    wanted[rough[kept]] = True
    misses = np.flatnonzero(wanted)
    stopped, kept = corners(misses)
    misses, accepted = misses[kept], others.size - stopped[kept]
    thresholds = sign * np.r_[-np.inf, cuts[misses]]
    return Hull(thresholds, np.r_[1, accepted / others.size], np.r_[0, misses / n])


def mean_bits(score: Floats, n: int, sign: int) -> float:
    """Return the mean of log2(1 + exp(-x)) over the ``n`` values of ``sign * score``.

    That is the wrong-side part of x, plus the logarithm of a factor from 1 to 2. Multiplying the
    factors first saves nearly all the logarithms.
    """
    nats = 0.0
    for part in chunks(score.size, CACHED):
        x = np.multiply(score[part], -sign, dtype=float)
        x = x if n == score.size else x[~np.isnan(x)]
        nats += float(np.maximum(x, 0).sum()) / n
        factors = np.exp(np.copysign(x, -1, out=x), out=x)
        factors += 1
        products = np.multiply.reduceat(factors, np.arange(0, x.size, FACTORS))
        nats += float(np.log(products).sum()) / n
    return nats / float(np.log(2))


def pooled_bits(genuine: Floats, impostor: Floats) -> Floats:
    """Return Cllr when each block's likelihood ratio is the ratio of its shares of the classes."""
    from scipy.special import entr

    nats = entr(genuine) + entr(impostor) - entr(genuine + impostor)
    return np.asarray(nats.sum(axis=-1) / (2 * np.log(2)))
