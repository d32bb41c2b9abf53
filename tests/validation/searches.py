"""Coverage of the intervals for searches and attacks: ``python -m tests.validation.searches``.

A search's true rates are averages over new searchers and new galleries of the same size. They are
taken from all the runs together, which pins them down far more closely than any one interval.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from biolit import Scores, attack_rates, detect_attacks, identify, rate_interval
from biolit.datasets.real import BSSR1_SHA256, bssr1

FPIR = 0.1


def normal(rng, n, *, searches, probe, reference):
    """Return unit-variance scores by reference, subject and search, with these variances."""
    shared = rng.normal(0, probe**0.5, (1, n, 1)) + rng.normal(0, reference**0.5, (n, 1, 1))
    rest = (1 - probe - reference) ** 0.5
    table = shared + rest * (rng.normal(0, 0.8, (n, n, 1)) + rng.normal(0, 0.6, (n, n, searches)))
    table[range(n), range(n)] = rng.normal(4, 1, (n, 1)) + rng.normal(0, 0.5, (n, searches))
    return table


def drawn(rng, n, *, matrix):
    """Draw real subjects with replacement. Two draws of one subject are never compared."""
    who = rng.integers(len(matrix), size=n)
    twins = (who[:, None] == who) & ~np.eye(n, dtype=bool)
    return np.where(twins, np.nan, matrix[np.ix_(who, who)])[..., None]


def as_matrix(scores):
    matrix = np.empty((scores.subjects.size,) * 2)
    for rows in (scores.genuine, scores.impostor):
        matrix[rows.reference, rows.probe] = rows.score
    return matrix


def search_coverage(draw, n, runs, rng, enrolled=0.5):
    """Return the coverage at ranks 1 and 5, and with only some of the subjects enrolled."""
    ranks, opened, points = [], [], []
    for _ in range(runs):
        table = draw(rng, n)
        reference, probe, sample = np.indices(table.shape).reshape(3, -1)
        ids = {"reference": reference, "probe": probe, "probe_sample": sample}
        scores = Scores.build(table.ravel(), None, higher_is_match=True, **ids)
        ranks.append(identify(scores).to_frame([1, 5])[["rate", "low", "high"]].to_numpy().T)
        opened.append(identify(scores, gallery=range(round(n * enrolled))))
        points.append(opened[-1].at_fpir(FPIR, 1, n_resamples=1000, rng=rng))
    rate, low, high = np.transpose(ranks, (1, 0, 2))
    first, fifth = covers(low, high, rate.mean(axis=0))
    mate = np.concatenate([searches.found.genuine.score for searches in opened])
    rank = np.concatenate([searches.found.genuine.column("rank") for searches in opened])
    rival = np.concatenate([searches.found.impostor.score for searches in opened])
    top = np.sort(np.fmax(rival, -np.inf))[::-1]
    threshold = np.nextafter(top[int(FPIR * top.size)], np.inf)
    fnir = np.mean((mate < threshold) | (rank > 1))
    fixed = pd.DataFrame(vars(searches.at_threshold(threshold, 1)) for searches in opened)
    return {
        "rank 1": first,
        "rank 5": fifth,
        "FPIR": covers(fixed["fpir_low"], fixed["fpir_high"], np.mean(top >= threshold)),
        "FNIR": covers(fixed["low"], fixed["high"], fnir),
        "FNIR at an FPIR": covers(*np.transpose([(p.low, p.high) for p in points]), fnir),
    }


def attack_coverage(n, each, rho, runs, rng):
    """Three kinds, two of them equally bad. Scores of one person have the correlation ``rho``."""
    means = pd.Series({"genuine": 3.2, "mask": 0, "replay": 0, "print": -1.0})
    kind, who = np.tile(means.index.repeat(each), n), np.arange(n).repeat(4 * each)
    labels = np.where(kind == "genuine", "genuine", "attack")
    ids = {"reference_subject": who, "probe_subject": who, "columns": {"attack_type": kind}}
    found = []
    for _ in range(runs):
        values = rng.normal(means[kind], (1 - rho) ** 0.5) + rng.normal(0, rho**0.5, n)[who]
        scores = Scores.from_labels(labels, values, **ids)
        pooled = attack_rates(scores, 2).iloc[-1]
        point = detect_attacks(scores).at_apcer(0.05)
        apcer, bpcer = (rate_interval(x, max_attempts=each) for x in (point.apcer, point.bpcer))
        found.append(
            {
                "IAPAR": pooled.low <= ndtr(means.iloc[1:] - 2).mean() <= pooled.high,
                "worst APCER": apcer.low <= ndtr(-point.threshold) <= apcer.high,
                "BPCER": bpcer.low <= ndtr(point.threshold - 3.2) <= bpcer.high,
            }
        )
    return pd.DataFrame(found).mean().to_dict()


def covers(low, high, truth):
    return np.mean((np.asarray(low) <= truth) & (truth <= np.asarray(high)), axis=0)


def main(runs=600):
    rng = np.random.default_rng(0)
    draws = {
        f"normal, {searches} searches each, variances {probe} and {reference}": partial(
            normal, searches=searches, probe=probe, reference=reference
        )
        for searches in (1, 5)
        for probe, reference in ((0, 0), (0.15, 0.15), (0.35, 0.35))
    }
    draws |= {name: partial(drawn, matrix=as_matrix(bssr1(name))) for name in BSSR1_SHA256}
    print(f"{runs:,} runs each: a Monte Carlo error of {(0.05 * 0.95 / runs) ** 0.5:.3f}")
    for n in (100, 300):
        for name, draw in draws.items():
            if n == 100 or "5 searches" not in name:
                show(f"{n} subjects, {name}", search_coverage(draw, n, runs, rng))
    hard = partial(normal, searches=1, probe=0, reference=0.35)
    show("30 enrolled, 120 strangers, 0 and 0.35", search_coverage(hard, 150, runs, rng, 0.2))
    for each, rho in ((1, 0), (10, 0), (10, 0.5), (10, 0.9)):
        show(f"100 subjects, {each} each, ρ {rho}", attack_coverage(100, each, rho, runs, rng))


def show(name, coverage):
    print(name, *(f"{rate} {share:.3f}" for rate, share in coverage.items()), sep=" | ", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
