"""Populations whose true pooled rate is known exactly, to try a method on."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray
from scipy.special import comb, ndtr, ndtri

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.scores.counts import ErrorCounts

Shape = int | tuple[int, ...]


@dataclass(frozen=True)
class Genuine:
    """Independent subjects with the pooled ``rate``, and at most ``max_attempts`` attempts each.

    ``draw(shape, rng)`` returns arrays of errors and attempts, one entry a subject.
    """

    rate: float
    max_attempts: int
    draw: Callable[[Shape, Generator], tuple[Ints, Ints]]

    def counts(self, n: int, rng: Seed = None) -> ErrorCounts:
        """Draw ``n`` subjects, who arrive in the order drawn."""
        x, m = self.draw(checks.whole("n", n), np.random.default_rng(rng))
        return ErrorCounts.of_subjects(x, m)


def beta_binomial(rate: float, *, rho: float = 0.0, attempts: ArrayLike = 10) -> Genuine:
    """Return the paper's population. Several ``attempts`` are equally likely."""
    checks.probability("rate", rate, closed=True)
    if checks.probability("rho", rho, closed=True) in (0, 1) or rate in (0, 1):
        return goats(rate, share=float(rho == 1), attempts=attempts)
    a, b = rate * (1 / rho - 1), (1 - rate) * (1 / rho - 1)
    return mixture(rate, attempts, lambda shape, rng: rng.beta(a, b, shape))


def goats(rate: float, *, share: float, attempts: ArrayLike = 10) -> Genuine:
    """Return a population in which subjects who always fail cause a ``share`` of the errors."""
    always = checks.probability("rate", rate, closed=True)
    always *= checks.probability("share", share, closed=True)
    rest = (rate - always) / (1 - always) if always < 1 else 1
    return mixture(rate, attempts, lambda shape, rng: np.where(rng.random(shape) < always, 1, rest))


def mixture(
    rate: float, attempts: ArrayLike, chance: Callable[[Shape, Generator], Floats | Ints]
) -> Genuine:
    """Return subjects who each err with their own ``chance``, whose mean is the ``rate``."""
    options = [checks.whole("attempts", m) for m in np.ravel(attempts)]

    def draw(shape: Shape, rng: Generator) -> tuple[Ints, Ints]:
        m = rng.choice(options, shape)
        return rng.binomial(m, chance(shape, rng)), m

    return Genuine(rate, max(options), draw)


@dataclass(frozen=True)
class Impostors:
    """Subjects who meet all earlier ones, with the pooled ``rate``.

    A meeting makes ``directions`` ordered pairs, of ``attempts`` each. ``traits(n, rng)`` draws
    subjects. ``meet(traits, met, start, rng)`` returns the pairs with errors among the meetings
    ``met``; or, given None, among all those of the subjects from ``start`` on. For another design,
    ``meetings(start, stop, rng)`` returns those subjects' meetings: the later and the earlier one.
    """

    rate: float
    attempts: int
    directions: int
    traits: Callable[[int, Generator], NDArray[np.number]]
    meet: Callable[..., tuple[Ints, Ints, Ints]]
    meetings: Callable[[int, int, Generator], Ints] | None = None

    def enrol(
        self, sizes: Iterable[int], rng: Generator
    ) -> Iterator[tuple[Ints, Ints, Ints, Ints | None]]:
        """Yield one and the same test as it grows through the given numbers of subjects.

        Each time, that is the reference, probe and errors of the ordered pairs with errors; and all
        the meetings, or None if all meet all. Subjects are numbered in order of arrival.
        """
        traits, found, met = self.traits(0, rng), [], []
        for n in sizes:
            start = traits.size
            traits = np.append(traits, self.traits(n - start, rng))
            if self.meetings:
                met.append(self.meetings(start, n, rng))
            found.append(self.meet(traits, met[-1] if met else None, start, rng))
            reference, probe, errors = np.hstack(found)
            yield reference, probe, errors, np.hstack(met) if met else None

    def counts(self, n: int, rng: Seed = None) -> ErrorCounts:
        """Draw ``n`` subjects, who arrive in the order drawn. Only pairs with errors are listed."""
        n = checks.whole("n", n, least=2)
        i, j, x, met = next(self.enrol([n], np.random.default_rng(rng)))
        involved = np.full(n, n - 1) if met is None else np.bincount(met.ravel(), minlength=n)
        added = np.arange(n) if met is None else np.bincount(met[0], minlength=n)
        ways = self.directions
        return ErrorCounts.of_meetings(i, j, x, self.attempts, ways * involved, ways * added)


def normal_scores(
    rate: float, *, subject_variance: float, pair_variance: float = 0.3, attempts: int = 1
) -> Impostors:
    """Return impostors whose score is u_i + u_j + w_ij + noise, normal with variance 1.

    ``subject_variance`` is that of u, and ``pair_variance`` that of w.
    """
    threshold, m = -ndtri(checks.probability("rate", rate)), checks.whole("attempts", attempts)
    noise = 1 - 2 * subject_variance - pair_variance
    if not (min(subject_variance, pair_variance) >= 0 and noise > 0):
        raise InputError("2 * subject_variance + pair_variance must be below 1, and neither < 0")
    # beyond[g, k] is the chance of more than k errors when u_i + u_j is sums[g].
    z, w, k = np.linspace(-8, 8, 801), np.linspace(-8, 8, 161), np.arange(m, 0, -1)
    sums = z * np.sqrt(2 * subject_variance + 1e-12)
    p = ndtr((sums[:, None] + w * pair_variance**0.5 - threshold) / noise**0.5)
    weights = np.exp(-(w**2) / 2) / np.exp(-(w**2) / 2).sum()
    exactly = [comb(m, x) * (p**x * (1 - p) ** (m - x)) @ weights for x in k]
    beyond = np.clip(np.cumsum(exactly, axis=0)[::-1].T, 1e-300, 1 - 1e-15)
    hazard = -np.log1p(-beyond[:, 0])
    tilt = np.gradient(np.log(hazard), sums)[np.argmax(hazard * np.exp(-(z**2) / 2))]
    ceiling = (hazard * np.exp(-tilt * sums)).max()

    def cell(total: Floats) -> Ints:
        return np.asarray(np.rint(total / sums[-1] * 400) + 400, np.int64).clip(0, 800)

    def meet(u: Floats, met: Ints | None, start: int, rng: Generator) -> tuple[Ints, Ints, Ints]:
        if met is None:
            # Skip the error-free pairs. Throw darts at pairs with intensity ceiling * a_i * a_j,
            # and thin them to the hazard: a pair is then hit with its chance of any error.
            a, n = np.exp(tilt * u), u.size
            darts = rng.poisson(ceiling * a[start:] * (a.cumsum() - a)[start:])
            i = np.repeat(np.arange(start, n), darts)
            j = a.cumsum().searchsorted(rng.random(i.size) * a.cumsum()[i - 1])
            kept = rng.random(i.size) * ceiling * a[i] * a[j] < hazard[cell(u[i] + u[j])]
            i, j = np.divmod(np.unique(i[kept] * n + j[kept]), n)
        else:
            i, j = met[:, rng.random(met.shape[1]) < beyond[cell(u[met[0]] + u[met[1]]), 0]]
        tail = beyond[cell(u[i] + u[j])]
        return i, j, (rng.random((i.size, 1)) * tail[:, :1] < tail).sum(axis=1)

    spread = subject_variance**0.5
    return Impostors(rate, m, 1, lambda n, g: g.normal(0, spread, n), meet)


def real_pairs(errors: ArrayLike, *, attempts: int = 1) -> Impostors:
    """Return real subjects, drawn with replacement, from a square table of false matches.

    Rows are references and columns probes. Two draws of one subject make no error.
    """
    table = np.array(errors, dtype=np.int64)
    if table.ndim != 2 or table.shape[0] != table.shape[1]:
        raise InputError(f"errors must be a square table, not of shape {table.shape}")
    np.fill_diagonal(table, 0)
    checks.pair_counts(table.ravel(), attempts)
    either = (table + table.T) > 0

    def meet(who: Ints, met: Ints | None, start: int, _: Generator) -> tuple[Ints, Ints, Ints]:
        if met is None:
            i, j = np.divmod(np.flatnonzero(either[who[start:]].take(who, axis=1)), who.size)
            met = np.array([i + start, j])[:, j < i + start]
        i, j = np.hstack([met, met[::-1]])
        x = table[who[i], who[j]]
        return i[x > 0], j[x > 0], x[x > 0]

    rate, k = float(table.mean() / attempts), len(table)
    return Impostors(rate, attempts, 2, lambda n, g: g.choice(k, n), meet)
