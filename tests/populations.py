"""Every population on which a stated error rate or coverage is checked.

Each function returns a dict from a name to a population. ``population.rate`` is its exact true
rate, and ``population.counts(n, rng)`` draws ``n`` subjects. On real scores the rate is only near
the one asked for.
"""

import os
from dataclasses import replace
from functools import cache, partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from biolit.verdicts import populations

GENUINE_RATES = (0.05, 0.01)
IMPOSTOR_RATES = (0.01, 0.001, 0.0001)
BSSR1_RATES = (0.01, 0.001)
ATTEMPTS = {"1": 1, "3": 3, "10": 10, "50": 50, "1 to 20": range(1, 21)}
MATCHERS = ("finger-left", "finger-right", "face-C", "face-G")
VARIANCES = (0, 0.08, 0.15, 0.25, 0.35)
DESIGNS = ("all earlier", "ten earlier", "3 impostors", "10 impostors", "25 impostors")


def genuine(rate):
    found = {}
    for tries, word in ((3, "three"), (10, "ten")):
        found[f"up to {word} tries"] = retries(rate, tries)
        for share in (0.5, 1):
            found[f"up to {word} tries, goats {share:.0%}"] = retries(rate, tries, share)
    for label, m in ATTEMPTS.items():
        for rho in (0, 0.05, 0.2, 0.5, 0.8):
            name = f"beta-binomial, ρ {rho}, m {label}"
            found[name] = populations.beta_binomial(rate, rho=rho, attempts=m)
        for share in (0.25, 0.5, 0.75, 1):
            found[f"goats {share:.0%}, m {label}"] = populations.goats(
                rate, share=share, attempts=m
            )
    return found


def retries(rate, tries=3, share=0):
    """Subjects stop at their first match. Goats use every try, and cause a share of the errors."""
    chance = rate * (1 - share) / (1 - rate * share)  # that another subject's attempt fails
    others = (1 - chance**tries) / (1 - chance)  # their mean attempts
    odds = rate * share / (1 - rate * share) * others / tries

    def draw(shape, rng):
        first_match = rng.geometric(1 - chance, shape)
        first_match[rng.random(shape) < odds / (1 + odds)] = tries + 1
        return np.minimum(first_match - 1, tries), np.minimum(first_match, tries)

    return populations.Genuine(rate, tries, draw)


def resampled(errors, attempts, *, each=None):
    """Real subjects, drawn with replacement: whole, or with ``each`` of their attempts."""
    x, m = errors.astype(int), attempts
    if each is not None:
        own = x / m
        return populations.mixture(own.mean(), each, lambda shape, rng: rng.choice(own, shape))

    def draw(shape, rng):
        who = rng.integers(x.size, size=shape)
        return x[who], m[who]

    return populations.Genuine(x.sum() / m.sum(), int(m.max()), draw)


def voxceleb(rate):
    speaker, score = _voxceleb()
    attempts = np.bincount(speaker)
    errors = np.bincount(speaker, score < np.quantile(score, rate))
    return {
        "VoxCeleb, all attempts": resampled(errors, attempts),
        "VoxCeleb, m 10": resampled(errors, attempts, each=10),
    }


def impostor(rate, designs=DESIGNS):
    """Wolves and cliques are within the default ceiling, the square root of the rate."""
    found = {
        f"normal, var(u) {v}, m {m}": populations.normal_scores(
            rate, subject_variance=v, pair_variance=min(0.3, 0.6 * (1 - 2 * v)), attempts=m
        )
        for m, v in product((1, 5), VARIANCES)
    }
    for (word, part), share in product({"the": 1, "half the": 0.5}.items(), (0.25, 0.5, 1)):
        found[f"wolves {share:.0%}, at {word} ceiling"] = wolves(rate, share, part * rate**0.5)
    found |= {f"clique {share:.0%}": clique(rate, share) for share in (0.3, 0.5, 0.7, 1)}
    return in_designs(found, designs)


def bssr1(rate, designs=DESIGNS):
    found = {}
    for matcher in MATCHERS:
        matrix = _bssr1(matcher)
        impostors = np.sort(matrix[~np.eye(len(matrix), dtype=bool)])
        rejected = impostors[-int(rate * impostors.size) - 1]
        found[f"BSSR1 {matcher}"] = populations.real_pairs(matrix > rejected)
    return in_designs(found, designs)


def wolves(rate, share, own):
    """Wolves match others with chance ``own``, and are in a share of all false matches."""
    others = 1 - share * rate / own  # the share of pairs with no wolf
    chances = [[own, own], [own, (1 - share) * rate / others]]
    return kinds([1 - others**0.5, others**0.5], chances)


def clique(rate, share):
    """Members always match one another, which makes a share of all false matches."""
    members, rest = (share * rate) ** 0.5, (1 - share) * rate / (1 - share * rate)
    return kinds([members, 1 - members], [[1, rest], [rest, rest]])


def kinds(shares, chances):
    """Subjects are of several kinds, and a pair matches with the chance given for its two kinds."""
    shares, chances = np.array(shares), np.array(chances, float)

    def meet(kind, met, start, rng):
        if met is not None:
            i, j = met[:, rng.random(met.shape[1]) < chances[kind[met[0]], kind[met[1]]]]
            return i, j, np.ones_like(i)
        found, members = [], [np.flatnonzero(kind == k) for k in range(shares.size)]
        for (a, b), chance in np.ndenumerate(chances):
            new, old = members[a][members[a] >= start], members[b]
            size = new.size * old.size
            picks = rng.choice(size, rng.binomial(size, chance), replace=False, shuffle=False)
            i, j = np.divmod(picks, max(old.size, 1))
            found.append([new[i], old[j]])
        i, j = np.hstack(found)
        return i[j < i], j[j < i], np.ones_like(i[j < i])

    def traits(n, rng):
        return rng.choice(shares.size, n, p=shares)

    return populations.Impostors(float(shares @ chances @ shares), 1, 1, traits, meet)


def in_designs(found, designs):
    return {f"{name}, {d}": in_design(found[name], d) for d in designs for name in found}


def in_design(population, design):
    """With "3 impostors", the first three subjects are probes against all the later ones."""
    if design == "all earlier":
        return population
    if partners := {"ten earlier": 10, "one earlier": 1}.get(design):
        return replace(population, meetings=partial(_some_earlier, partners))

    def one_way(*arguments):
        i, j, errors = population.meet(*arguments)
        return i[j < i], j[j < i], errors[j < i]

    meetings = partial(_the_first, int(design.split()[0]))
    return replace(population, directions=1, meet=one_way, meetings=meetings)


def _the_first(k, start, stop, _):
    later = np.arange(max(start, k), stop)
    return np.array([later.repeat(k), np.tile(np.arange(k), later.size)])


def _some_earlier(partners, start, stop, rng):
    """Choose distinct earlier subjects for all newcomers at once, by Floyd's algorithm."""
    later = np.arange(start, stop)
    chosen = np.empty((partners, later.size), dtype=np.int64)
    for k in range(partners):
        top = later - partners + k
        pick = (rng.random(later.size) * (top + 1)).astype(np.int64)
        chosen[k] = np.where((top < 0) | (chosen[:k] == pick).any(axis=0), top, pick)
    return np.array([np.broadcast_to(later, chosen.shape)[chosen >= 0], chosen[chosen >= 0]])


@cache
def _voxceleb():
    data = Path(find_spec("bt4vt").origin).with_name("data")
    trials = pd.read_csv(data / "resnetse34v2_H-eval_scores.csv").query("lab == 1")
    return pd.factorize(trials.ref_file.str[:7])[0], trials.sc.to_numpy()


@cache
def _bssr1(matcher):
    folder = os.environ.get("BIOLIT_DATA_DIR", Path(__file__).parents[2] / "shared" / "outside")
    return pd.read_csv(Path(folder) / "bssr1" / f"{matcher}.csv", index_col=0).to_numpy()


def later_genuine(rate):
    """Populations that played no part in shaping ``decide``."""
    rng, n = np.random.default_rng(0), 200_000

    def made(attempts, weight):
        chance = np.minimum(weight * rate * attempts.sum() / (weight @ attempts), 1)
        return resampled(rng.binomial(attempts, chance), attempts)

    hard, ten = rng.random(n) < 0.03, np.full(n, 10)
    skewed = np.minimum(rng.lognormal(1.5, 0.8, n), 39).astype(int) + 1
    return {
        "3% make 20 attempts and all errors, the rest 5": made(np.where(hard, 20, 5), hard * 1.0),
        "lognormal attempts to 40, errors rising with them": made(skewed, skewed * 1.0),
        "lognormal error chances, m 10": made(ten, rng.lognormal(0, 1, n)),
    }


def later_impostor(rate):
    """Populations that played no part in shaping ``decide``, as tables of 2,000 people."""
    rng, n = np.random.default_rng(0), 2000
    k = np.arange(n)

    def top(scores):
        return populations.real_pairs(scores > np.quantile(scores, 1 - rate))

    def half_from(kind, attempts=1):
        chance = rate / 2 * (1 + kind / kind.mean())
        table = rng.binomial(attempts, np.minimum(chance, 1))
        return populations.real_pairs(table, attempts=attempts)

    def wolves(one_in):
        return (k % one_in == 0)[:, None] | (k % one_in == 0)

    noise, u = rng.normal(size=(n, n)), rng.exponential(0.3, n)
    points = rng.normal(size=(n, 24)) + 0.7 * rng.normal(size=(6, 24))[rng.geometric(0.5, n) % 6]
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    family = k // (round(rate / 2 * n) + 1)
    poor = rng.random(n) < 0.08
    return {
        "poor samples (8%) that match each other": top(noise + 1.5 * np.outer(poor, poor)),
        "subjects differ in the spread of scores": top(noise * (1 + u[:, None] + u)),
        "people on a circle, near ones alike": top(
            noise + np.cos((k[:, None] - k) * 2 * np.pi / n)
        ),
        "embeddings in six unequal clusters": top(points @ points.T),
        "half of errors within a tenth of people": half_from(np.outer(k % 10 == 0, k % 10 == 0)),
        "half from lookalikes who always match, m 5": half_from(
            (family[:, None] == family) & (k[:, None] != k), 5
        ),
        "exponential subject effects": top(u[:, None] + u + noise),
        "effects of the reference only": top(rng.normal(0, 0.6, (n, 1)) + noise),
        "normal, var(u) 0.25, m 1": populations.normal_scores(rate, subject_variance=0.25),
        "half from wolves, 1 in 10": half_from(wolves(10)),
        "half from wolves, 1 in 40": half_from(wolves(40)),
        "half from wolves, 1 in 200": half_from(wolves(200)),
    }


def adversaries(rate):
    """Populations within the default ceiling, made to break ``decide`` once its form was fixed."""
    c = rate**0.5

    def built(shares, chances):
        """Add ordinary people, and as many scattered errors as bring the whole to the rate."""
        shares, chances = np.append(shares, 1 - sum(shares)), np.pad(chances, (0, 1)) * 1.0
        special = shares @ chances @ shares
        found = chances + (1 - chances) * max(rate - special, 0) / (1 - special)
        assert (found @ shares).max() <= c * 1.000001
        return kinds(shares, found)

    wolves_and_clique = np.array([[1, 1, 1], [1, 0, 0], [1, 0, 0]]) * 0.7 * c
    wolves_and_clique[1, 1] = 1
    rest = [0.2 * c, 0.65 * c, 1 - 0.85 * c - 1e-9]
    return {
        "two camps that match each other, 60%": built([0.55 * c] * 2, [[0, 1], [1, 0]]),
        "two camps that match each other, all": built([0.5**0.5 * c] * 2, [[0, 1], [1, 0]]),
        "a few match all of a larger camp": built([0.4 * c, 0.85 * c], [[0, 1], [1, 0]]),
        "three cliques, 75%": built([0.5 * c] * 3, np.eye(3)),
        "a loose clique, matching half the time": built([1.1 * c], [[0.5]]),
        "a clique hidden by wolves": built(rest, wolves_and_clique),
        "a clique, and hangers-on who match it": built([0.35 * c, 0.5 * c], [[1, 1], [1, 0]]),
        "wolves 75%, at the ceiling": wolves(rate, 0.75, c),
        "wolves at the ceiling, one earlier": in_design(wolves(rate, 1, c), "one earlier"),
        "clique 60%, one earlier": in_design(clique(rate, 0.6), "one earlier"),
    }
