"""Coverage of every metric's interval, and false alarms of ``compare``, where the truth is known.

``python -m tests.validation.operating_point [TABLE...]`` prints the tables that
docs/operating-points.md sums up: scores, counts, level, differences and ranking. Together they take
about eight minutes on one core.
"""

import sys
from dataclasses import replace
from itertools import cycle, product

import numpy as np

from biolit import Scores, compare, metric_interval, rank_systems, transfer
from biolit.datasets.real import bssr1
from biolit.inference.metrics import METRICS
from tests import populations
from tests.score_populations import (
    SIMULATED,
    Counted,
    Normal,
    Redrawn,
    Rounded,
    Unlike,
    normal_truth,
)

SETTINGS = {"fmr": 0.01, "fnmr": 0.05, "p_target": 0.05}
RESAMPLES = 199  # a percentile of so few varies more, but its chance of a miss is the same


def coverage(population, metrics, runs, rng, **options):
    """Return, for each metric, the share of tests whose 95% interval holds the truth."""
    settings = {name: options.pop(name, value) for name, value in SETTINGS.items()}
    options |= {"n_resamples": RESAMPLES, "rng": rng}
    truths, held = [population.truth(metric, **settings) for metric in metrics], 0

    def interval(scores, metric):
        if metric != "hter":
            return metric_interval(scores, metric, **settings, **options)
        development = Scores.from_arrays([population.gap], [population.gap / 2])
        return transfer(development, scores, **options)

    for _ in range(runs):
        scores = population.draw(rng)
        found = (interval(scores, metric) for metric in metrics)
        held += np.array([x.low <= true <= x.high for x, true in zip(found, truths, strict=True)])
    return held / runs


def false_alarms(population, metrics, runs, rng, **options):
    """Return, for each metric, how often two equally good systems are found to differ."""
    options |= SETTINGS | {"n_resamples": RESAMPLES, "rng": rng}
    pairs = (population.draw_systems(rng, 2) for _ in range(runs))
    found = [[bool(compare(*x, metric=m, **options).better) for m in metrics] for x in pairs]
    return np.mean(found, axis=0)


def scores_table(rng):
    for name, population in SIMULATED.items():
        runs = 200 if population.subjects < 1000 else 50
        yield name, runs, coverage(population, [*METRICS, "hter"], runs, rng)
    for matcher, n in product(populations.MATCHERS, (100, 300)):
        population = Redrawn([bssr1(matcher)], n)
        yield f"BSSR1 {matcher}, {n}", 200, coverage(population, METRICS, 200, rng)


def counts_table(rng):
    """Every genuine population of tests/populations.py, beside every third impostor one in turn.

    The rates that are held fixed are the populations' own, where their errors cluster.
    """
    genuine = [
        item
        for rate in populations.GENUINE_RATES
        for item in (populations.genuine(rate) | populations.voxceleb(rate)).items()
    ]
    impostor = [
        x for rate in populations.IMPOSTOR_RATES for x in populations.impostor(rate).items()
    ]
    for (first, own), (second, others) in zip(genuine, cycle(impostor[::3])):
        options = {"fmr": others.rate, "fnmr": own.rate}
        options |= {"max_attempts": own.max_attempts} if "tries" in first else {}
        name = f"{own.rate:.2g} {first}; {others.rate:.2g} {second}"
        yield name, 10, coverage(Counted(own, others), METRICS, 10, rng, **options)


def level_table(rng):
    usual = Normal(gap=3.5, partners=30)
    equal = {
        "subject effects": usual,
        "nearly the same system": replace(usual, shared=0.95),
        "one with subject effects": Unlike(replace(usual, rho=0, lambs=0), usual),
        "one attempt": replace(usual, attempts=(1,)),
        "1 to 50 attempts": replace(usual, attempts=(1, 1, 2, 5, 50), rho=0.8),
        "scores in steps of 0.3": Rounded(usual, 0.3),
        "scores in steps of 0.75": Rounded(usual, 0.75),
        "BSSR1's fingers": Redrawn([bssr1("finger-left"), bssr1("finger-right")], 100),
        "30 subjects": Normal(30, partners=29, gap=3.5),
        "8 subjects": Normal(8, partners=7, gap=3),
        "3 impostors": replace(SIMULATED["3 impostors"], gap=3.5),
    }
    for name, population in equal.items():
        yield name, 500, false_alarms(population, METRICS, 500, rng)


def differences_table(rng):
    """Coverage of the interval for a real difference."""
    for name, gain in product(("subject effects", "one attempt"), (0.2, 1)):
        population, held = replace(SIMULATED[name], gap=3), 0
        truths = [
            np.subtract(*(normal_truth(3 + g, m, **SETTINGS) for g in (0, gain))) for m in METRICS
        ]
        for _ in range(100):
            pair = population.draw_systems(rng, 2, [0, gain])
            found = [
                compare(*pair, metric=m, n_resamples=RESAMPLES, rng=rng, **SETTINGS)
                for m in METRICS
            ]
            held += np.array([x.low <= t <= x.high for x, t in zip(found, truths, strict=True)])
        yield f"{name}, gaps 3 and {3 + gain}", 100, held / 100


def ranking_table(rng):
    """How often any of several equal systems is set apart from the best, by FNMR at an FMR.

    Tukey's method takes a standard error from the resamples, so they are as many as a user's.
    """
    for k in (3, 8):
        draws = (Normal(gap=3.5, partners=30).draw_systems(rng, k) for _ in range(300))
        apart = [len(rank_systems(x, rng=rng).tied) < k for x in draws]
        yield f"{k} systems", 300, [np.mean(apart)]


def show(name, runs, shares):
    cells = (f"{x:.3f} ± {np.sqrt(x * (1 - x) / runs):.3f}" for x in shares)
    print(name, runs, *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    for table in sys.argv[1:] or ("scores", "counts", "level", "differences", "ranking"):
        print(table, "runs", *METRICS, "hter", sep=" | ")
        sizes, rows = [], []
        for name, runs, shares in globals()[f"{table}_table"](np.random.default_rng(0)):
            show(name, runs, shares)
            sizes.append(runs)
            rows.append(shares[: len(METRICS)])
        show("all together", sum(sizes), np.average(rows, axis=0, weights=sizes))
