"""Measure how often ``decide`` is wrong, and how many subjects it needs, for docs/verdicts.md.

Run ``python -m tests.validation.verdicts``, or name some of the ``PARTS`` after it. Unless a row
says otherwise, α is 0.05, β is 0.10 and the acceptable rate is half the bound.
"""

import sys
from math import ceil, log, log1p
from zlib import crc32

import numpy as np
from scipy.stats import binom

from biolit import ErrorCounts, simulate_decide
from biolit.verdicts import rehearsal
from biolit.verdicts.claims import Claim
from biolit.verdicts.decide import one_look
from biolit.verdicts.populations import Genuine
from tests import populations as listed

# For each design and rate: the tests in a cell, and the subjects at which a test is given up.
EFFORT = {
    "all earlier": {0.01: (1000, 1500), 0.001: (400, 4000), 0.0001: (150, 10_000)},
    "ten earlier": {0.01: (300, 3000), 0.001: (60, 20_000), 0.0001: (10, 100_000)},
    "impostors": {0.01: (60, 1000), 0.001: (30, 3000), 0.0001: (10, 10_000)},
}


def seeded(*cell):
    return np.random.default_rng(crc32(repr(cell).encode()))


def effort(name, rate):
    return EFFORT["impostors" if name.endswith("impostors") else name.split(", ")[-1]][rate]


def simulated(name, population, bound, runs, limit, **options):
    rng = seeded(name, bound, runs, options)
    return simulate_decide(
        population, bound=bound, n_runs=runs, max_subjects=limit, rng=rng, **options
    )


def row(name, rate, bad, good, bound, runs, limit, **options):
    """Test the matcher ``bad`` at its own rate, and ``good`` against ``bound``."""
    at_bound = simulated(name, bad, bad.rate, runs, limit, **options)
    fewer = runs if isinstance(bad, Genuine) else max(runs // 4, 10)
    acceptable = simulated(name, good, bound, fewer, limit, **options)
    return {
        "population": name,
        "rate": rate,
        "tests": runs,
        "wrong pass": at_bound.share("pass")[0],
        "±": at_bound.share("pass")[1],
        "undecided": at_bound.share("continue")[0],
        "wrong fail": acceptable.share("fail")[0],
        "median to pass": acceptable.size_to_pass(0.5),
    }


def genuine_populations(rate):
    return listed.genuine(rate) | listed.voxceleb(rate) | listed.later_genuine(rate)


def impostor_populations(rate, designs=listed.DESIGNS):
    real = listed.bssr1(rate, designs) if rate in listed.BSSR1_RATES else {}
    return listed.impostor(rate, designs) | real


def genuine():
    for rate in listed.GENUINE_RATES:
        good = genuine_populations(rate / 2)
        for name, bad in genuine_populations(rate).items():
            yield row(name, rate, bad, good[name], 2 * good[name].rate, 1000, 1_000_000)


def impostor():
    for rate in listed.IMPOSTOR_RATES:
        for name, people in impostor_populations(rate).items():
            yield row(name, rate, people, people, 2 * people.rate, *effort(name, rate))


def sizes():
    """The median subjects to pass on BSSR1, more precisely."""
    for rate in listed.BSSR1_RATES:
        for name, people in listed.bssr1(rate, ["all earlier"]).items():
            found = simulated(name, people, 2 * people.rate, 1500, 1000)
            yield {"population": name, "rate": rate, "median to pass": found.size_to_pass(0.5)}


def fixed_passes(population, n, runs, rng, alpha=0.05):
    """Return the share of tests of ``n`` subjects that pass a matcher at the bound."""
    if isinstance(population, Genuine):
        claim = Claim("fnmr", population.rate, None, population.max_attempts, alpha)
    else:  # decide raises the ceiling where the data ask for it, which can only pass fewer
        claim = Claim("fmr", population.rate, alpha=alpha)
    highs = [one_look(population.counts(n, rng), claim)[0] for _ in range(runs)]
    return np.mean(np.array(highs) <= claim.bound)


def fixed():
    """One look, at 1.05 to 6 times the size at which a test with no errors could pass."""
    cells = [(r, p) for r in listed.GENUINE_RATES for p in genuine_populations(r).items()]
    cells += [(r, p) for r in listed.IMPOSTOR_RATES for p in impostor_populations(r).items()]
    for rate, (name, people) in cells:
        runs, floor = 500, log(0.05) / log1p(-people.rate)
        if not isinstance(people, Genuine):
            runs = min(runs, 2 * effort(name, rate)[0])
            floor = 2 * log(0.05) / log1p(-(people.rate**0.5))
            floor = max(floor, 0.3 / rate) if "ten earlier" in name else floor
        shares = {
            f"× {times}": fixed_passes(people, ceil(times * floor), runs, seeded(name, rate, times))
            for times in (1.05, 1.6, 3, 6)
        }
        yield {"population": name, "rate": rate, "tests": runs, **shares}


def cliques():
    """One look at a clique that causes every error. The chance of a pass is exact, at each size."""

    def passes(members, n, rate):
        i, j = np.tril_indices(members, -1)
        counts = ErrorCounts.of_meetings(i, j, np.ones_like(i), 1, np.full(n, n - 1), np.arange(n))
        return one_look(counts, Claim("fmr", rate))[0] <= rate

    for rate in listed.IMPOSTOR_RATES:
        members, chances = 0, []
        for n in np.linspace(6, 60, 500) / rate**0.5:
            while passes(members, int(n), rate):
                members += 1
            chances.append(binom.cdf(members - 1, int(n), rate**0.5))
        yield {"rate": rate, "mean wrong pass": np.mean(chances), "at the worst size": max(chances)}


def ceilings():
    """Wolves who are 1 in 200 and cause half the errors are far above the default ceiling."""
    for rate, limit in ((0.01, 2500), (0.001, 3000)):
        people = listed.wolves(rate, 0.5, rate / 2 / (1 - 0.995**2))
        for ceiling in (None, min(100 * rate, 1) / 2, 1):
            name = f"wolves 1 in 200, ceiling {ceiling or 'by default'}"
            yield row(name, rate, people, people, 2 * rate, 400, limit, max_subject_rate=ceiling)


def claims():
    """Other risks and acceptable rates, and a look after every subject, on hard populations."""
    found = impostor_populations(0.01, ["all earlier"])
    hard = ("normal, var(u) 0.35, m 5", "wolves 100%, at the ceiling", "clique 70%", "BSSR1 face-C")
    for name in hard:
        people = found[f"{name}, all earlier"]
        for options in ({"alpha": 0.2}, {"alpha": 0.1}, {"alpha": 0.01}, {"beta": 1e-12}):
            yield row(
                f"{name}, {options}", 0.01, people, people, 2 * people.rate, 600, 600, **options
            )
        for part in (0.1, 0.8):
            runs = simulated(name, people, people.rate, 600, 600, acceptable=part * people.rate)
            yield {"population": f"{name}, acceptable {part}", "wrong pass": runs.share("pass")[0]}
        step, rehearsal.STEP = rehearsal.STEP, 1.002
        yield row(f"{name}, every subject", 0.01, people, people, 2 * people.rate, 600, 500)
        rehearsal.STEP = step


def unseen(found, rate, runs, limit):
    for name, people in found.items():
        n = ceil(3 * log(0.05) / log1p(-(people.rate**0.5)))
        tests, reach = runs, limit
        if "one earlier" in name:
            n, tests, reach = ceil(6 / rate), runs // 6, ceil(40 / rate)
        one = fixed_passes(people, n, tests, seeded(name, rate))
        yield row(name, rate, people, people, 2 * people.rate, tests, reach) | {"one look": one}


def adversaries():
    """Populations within the ceiling that were made to break the test."""
    for rate, runs, limit in ((0.1, 1000, 300), (0.01, 1000, 800), (0.001, 300, 2500)):
        yield from unseen(listed.adversaries(rate), rate, runs, limit)


def later():
    """Other populations that played no part in shaping it. Some reach past the ceiling."""
    for rate, runs, limit in ((0.01, 400, 600), (0.001, 200, 1500)):
        yield from unseen(listed.later_impostor(rate), rate, runs, limit)


PARTS = genuine, impostor, sizes, fixed, cliques, ceilings, claims, adversaries, later

if __name__ == "__main__":
    for part in PARTS:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            print(f"# {part.__name__}")
            for found in part():
                cells = (
                    f"{k} {round(v, 4) if isinstance(v, float) else v}" for k, v in found.items()
                )
                print(*cells, sep="\t", flush=True)
