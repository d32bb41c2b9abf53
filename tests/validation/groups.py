"""How often ``rates_by_group`` finds a difference.

Run as ``python -m tests.validation.groups [RUNS]``.
"""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from biolit.datasets.real import voxceleb, voxceleb_groups
from biolit.inference import group_differences
from biolit.inference.groups import rates_by_group
from biolit.scores.comparisons import Comparisons
from biolit.scores.scores import Scores

# Subjects in each group; their genuine attempts; the share of a score's variance due to a subject.
DESIGNS = [
    ([150, 150], [10, 10], 0.15),
    ([30] * 10, [10] * 10, 0.15),
    ([400, 40, 10, 3], [10] * 4, 0.15),
    ([400, 40, 10, 3], [2, 50, 50, 50], 0.3),
    ([100] * 3, [1] * 3, 0.0),
    ([50, 50], [5, 5], 0.3),
    ([200, 20], [50, 2], 0.3),
    ([13, 13], [15, 15], 0.3),
    ([8] * 4, [10] * 4, 0.15),
]


def draw(sizes, attempts, variance, rng, shift=0.0):
    """Return scores and groups. At threshold 0, FNMR is 0.05 and FMR 0.01 unless ``shift`` harms
    the second group. Each subject is the reference for up to 20 others of its group.
    """
    group = np.repeat(np.arange(len(sizes)), sizes)
    n, size, start = group.size, np.take(sizes, group), group.searchsorted(group)
    own, (u, v) = np.repeat(np.arange(n), np.take(attempts, group)), rng.normal(size=(2, n))
    harm = shift * (group == 1)
    genuine = 1.645 - harm[own] + variance**0.5 * v[own]
    genuine += rng.normal(0, (1 - variance) ** 0.5, own.size)
    i, step = np.nonzero(np.arange(1, 21) < size[:, None])
    j = start[i] + (i - start[i] + step + 1) % size[i]
    impostor = -2.326 + harm[i] + variance**0.5 * (u[i] + u[j])
    impostor += rng.normal(0, (1 - 2 * variance) ** 0.5, i.size)
    ids = np.arange(n).astype(str).astype(object)
    scores = Scores(Comparisons(genuine, own, own), Comparisons(impostor, i, j), ids)
    return scores, pd.Series(group)


def simulated(design, runs, rng, shift=0.0):
    return (rates_by_group(*draw(*design, rng, shift), threshold=0, rng=rng) for _ in range(runs))


def shuffled(by, runs, rng):
    """Deal VoxCeleb's labels out at random, so that its groups truly are alike."""
    scores = voxceleb("resnetse34v2")
    labels = voxceleb_groups().set_index("subject")[by][scores.subjects]
    threshold = scores.at_fmr(0.01).threshold
    for _ in range(runs):
        groups = pd.Series(rng.permutation(labels), labels.index)
        yield rates_by_group(scores, groups, threshold=threshold, rng=rng)


def findings(results):
    """Return the share with p < 0.05: for FNMR, for FMR, and for FNMR by Pearson's χ²."""
    pvalues = []
    for result in results:
        rows = result.table[result.table.error == "fnmr"]
        cells = [rows.errors, rows.attempts - rows.errors]
        pearson = stats.chi2_contingency(cells).pvalue if rows.errors.any() else 1
        pvalues.append([result.pvalues["fnmr"], result.pvalues["fmr"], pearson])
    return np.mean(np.array(pvalues) < 0.05, axis=0)


def cases(runs, rng):
    for design, shift in [(design, 0) for design in DESIGNS] + [(DESIGNS[0], 0.5)]:
        sizes, attempts = (
            f"{len(v)} × {v[0]}" if len(set(v)) == 1 else ", ".join(map(str, v)) for v in design[:2]
        )
        truth = "One has 2.5 times the FNMR, 3.4 times the FMR" if shift else "Alike"
        yield [truth, sizes, attempts, design[2]], simulated(design, runs, rng, shift)
    for by in ("gender", "nationality"):
        yield ["Alike", f"VoxCeleb, {by} shuffled", "as tested", "real"], shuffled(by, runs, rng)


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    group_differences.N_RESAMPLES = 200  # for speed: fewer deals leave the level as it is
    print("The groups | Subjects | Genuine attempts | var(u) | FNMR | FMR | FNMR by χ²")
    for row, results in cases(runs, np.random.default_rng(0)):
        shares = [f"{p:.1%} ± {np.sqrt(p * (1 - p) / runs):.1%}" for p in findings(results)]
        print(*row, *shares, sep=" | ", flush=True)
