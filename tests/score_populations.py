"""Populations of scores whose every metric is known, for intervals and comparisons.

Each has ``draw(rng)`` and ``truth(metric, **settings)``; some have ``draw_systems(rng, count)``.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import entr, ndtr, ndtri

from biolit import Scores
from biolit.inference.metrics import metric_named
from biolit.scores.comparisons import Comparisons


def normal_truth(gap, metric, goats=0.0, fmr=0.01, fnmr=0.01, p_target=0.01):
    """Impostors score N(0, 1), genuine attempts N(gap, 1), and goats 20 lower. By quadrature."""
    t = np.linspace(-25, 15, 40_001)
    x, y = ndtr(-t), (1 - goats) * ndtr(t - gap) + goats * ndtr(t - gap + 20)
    i, g, middle = -np.diff(x), np.diff(y), (t[1:] + t[:-1]) / 2
    return {
        "eer": np.interp(0, y - x, y),
        "auc": 1 - g @ ndtr(-middle),
        "min_dcf": (y + (1 - p_target) / p_target * x).min(),
        "cllr": (g @ np.logaddexp(0, -middle) + i @ np.logaddexp(0, middle)) / np.log(4),
        "min_cllr": _pooled(g, i, np.searchsorted(t, gap - 10) if goats else 0),
        "fnmr_at_fmr": np.interp(-ndtri(fmr), t, y),
        "fmr_at_fnmr": np.interp(fnmr, y, x),
        "hter": np.interp(gap / 2, t, x + y) / 2,
    }[metric]


def _pooled(g, i, start):
    """The likelihood ratio rises with the score, once the goats are pooled with those above."""
    if start:
        start += np.argmin(g.cumsum()[start:] / i.cumsum()[start:])
    g, i = (np.r_[share[:start].sum(), share[start:]] for share in (g, i))
    return (entr(g) + entr(i) - entr(g + i)).sum() / np.log(4)


def scores_of(n, own, genuine, reference, probe, impostor):
    subjects = np.array([f"{k:05}" for k in range(n)], object)
    return Scores(Comparisons(genuine, own, own), Comparisons(impostor, reference, probe), subjects)


@dataclass(frozen=True)
class Normal:
    """Unit-variance scores. ``rho`` and ``lambs`` are the variances that a subject accounts for."""

    subjects: int = 100
    attempts: tuple = (10,)  # each subject's number of genuine attempts is one of these
    rho: float = 0.5
    lambs: float = 0.15
    goats: float = 0.0  # the share of subjects who score far below any threshold
    partners: int = 99
    repeats: int = 1  # attempts for each impostor pair
    gap: float = 4.0
    shared: float = 0.5  # the correlation of two systems' random terms
    probes: int = 0  # if any, only these few subjects are impostors, against all the others

    def truth(self, metric, **settings):
        return normal_truth(self.gap, metric, self.goats, **settings)

    def draw(self, rng):
        return self.draw_systems(rng, 1)[0]

    def draw_systems(self, rng, count, gains=0):
        """Systems that are equally good, unless ``gains`` widen their gaps."""

        def normal(variance, size):
            common, own = rng.normal(size=size), rng.normal(size=(count, size))
            return variance**0.5 * (self.shared**0.5 * common + (1 - self.shared) ** 0.5 * own)

        n = self.subjects
        own = np.arange(n).repeat(rng.choice(self.attempts, n))
        ease = self.gap + normal(self.rho, n) - 20 * (rng.random(n) < self.goats)
        genuine = ease[:, own] + normal(1 - self.rho, own.size) + np.reshape(gains, (-1, 1))
        probe = np.arange(n).repeat(self.partners)
        reference = (probe + 1 + np.tile(np.arange(self.partners), n)) % n
        if self.probes:
            probe, reference = np.mgrid[: self.probes, self.probes : n].reshape(2, -1)
        likeness = normal(self.lambs, n)
        pairs = likeness[:, probe] + likeness[:, reference] + normal(0.3, probe.size)
        impostor = np.tile(pairs, self.repeats)
        impostor += normal(0.7 - 2 * self.lambs, impostor.shape[1])
        ids = np.tile(reference, self.repeats), np.tile(probe, self.repeats)
        return [scores_of(n, own, g, *ids, i) for g, i in zip(genuine, impostor, strict=True)]


@dataclass(frozen=True)
class Counted:
    """Scores for two populations of tests/populations.py, whose errors they give at one threshold.

    An error's score is drawn from one side of that threshold, and any other from the other side,
    so that each class is normal over all.
    """

    genuine: object
    impostor: object
    subjects: int = 100

    def truth(self, metric, **settings):
        gap = -ndtri(self.genuine.rate) - ndtri(self.impostor.rate)
        return normal_truth(gap, metric, **settings)

    def draw(self, rng):
        def normal(errors, attempts, rate):
            """Return who made each attempt, and a normal score that is low for an error."""
            who = np.arange(attempts.size).repeat(attempts)
            wrong = np.arange(who.size) - (attempts.cumsum() - attempts)[who] < errors[who]
            u = rng.random(who.size)
            return who, ndtri(np.where(wrong, u * rate, rate + u * (1 - rate)))

        n, people = self.subjects, self.impostor
        own, genuine = normal(*self.genuine.draw(n, rng), self.genuine.rate)
        i, j, x, met = next(people.enrol([n], rng))
        pairs = np.array(np.tril_indices(n, -1)) if met is None else met
        pairs = np.hstack([pairs, pairs[::-1]][: people.directions])
        errors = np.zeros((n, n), int)
        errors[i, j] = x
        pair, impostor = normal(
            errors[*pairs], np.full(pairs.shape[1], people.attempts), people.rate
        )
        gap = -ndtri(self.genuine.rate) - ndtri(people.rate)
        return scores_of(n, own, genuine + gap, *pairs[:, pair], -impostor)


@dataclass(frozen=True)
class Unlike:
    """Two systems with one DET curve, whose errors fall on their subjects in different ways."""

    first: Normal
    second: Normal

    def draw_systems(self, rng, count):
        return [self.first.draw(rng), self.second.draw(rng)]


@dataclass(frozen=True)
class Rounded:
    """Equally good systems whose scores are tied, as multiples of a ``step``."""

    population: Normal
    step: float

    def draw_systems(self, rng, count):
        def whole(rows):
            return replace(rows, score=np.round(rows.score / self.step))

        systems = self.population.draw_systems(rng, count)
        return [replace(x, genuine=whole(x.genuine), impostor=whole(x.impostor)) for x in systems]


class Redrawn:
    """Real subjects drawn with replacement. Two draws of one subject never match each other."""

    def __init__(self, systems, subjects):
        size = systems[0].subjects.size
        self.subjects, self.matrix = subjects, np.full((len(systems), size, size), -1e6)
        for matrix, scores in zip(self.matrix, systems, strict=True):
            matrix[scores.impostor.reference, scores.impostor.probe] = scores.impostor.score
        self.genuine = np.array([s.genuine.score[s.genuine.reference.argsort()] for s in systems])

    @cached_property
    def whole(self):
        return Scores.from_arrays(self.genuine[0], self.matrix[0].ravel(), higher_is_match=True)

    def truth(self, metric, **settings):
        return metric_named(metric, **settings).exact(self.whole)

    def draw(self, rng):
        return self.draw_systems(rng, 1)[0]

    def draw_systems(self, rng, count):
        """With two matchers, each probe goes to either system by a coin, so they are equals."""
        n, kinds = self.subjects, len(self.genuine)
        drawn, coin = rng.integers(self.genuine.shape[1], size=n), rng.integers(kinds, size=n)
        i, j = np.nonzero(~np.eye(n, dtype=bool))
        return [
            scores_of(
                n, np.arange(n), self.genuine[k, drawn], i, j, self.matrix[k[j], drawn[i], drawn[j]]
            )
            for k in ((coin + turn) % kinds for turn in range(count))
        ]


SIMULATED = {
    "no subject effects": Normal(rho=0, lambs=0),
    "subject effects": Normal(),
    "strong subject effects": Normal(rho=0.9, lambs=0.3),
    "one attempt": Normal(attempts=(1,)),
    "1 to 50 attempts": Normal(attempts=(1, 1, 2, 5, 50), rho=0.8),
    "2% always fail": Normal(goats=0.02, gap=6),
    "errors rarely seen": Normal(gap=6),
    "10 partners, 5 attempts a pair": Normal(300, partners=10, repeats=5),
    "uncertain threshold": Normal(300, attempts=(50,), rho=0, lambs=0.3, partners=20, gap=3),
    "3 impostors": Normal(500, probes=3, lambs=0.25),
    "10 impostors": Normal(500, probes=10, lambs=0.25),
    "30 subjects": Normal(30, partners=29),
    "5,000 subjects, in groups": Normal(5000, attempts=(3,), partners=5),
}
