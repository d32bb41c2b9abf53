"""Which groups have an error rate of their own? A permutation test on whole subjects.

Each group is set against the rest by a z on the arcsine scale, from counts shrunk by their design
effect. Dealing the subjects into groups again shows how large the largest |z| is by chance, which
allows for the number of groups, for small ones, and for errors that come from a few people.
"""

import numpy as np
from scipy.special import ndtr

from biolit.checks import Floats, Ints

N_RESAMPLES = 1999
MID_P_FROM = 100  # with this many subjects ties count half; with fewer, that could exceed the level
MOST_DEALT = 2000  # a deal fills the largest group with those left over, and others up to this


def stand_apart(
    cells: list[Ints], noise: float | None, alpha: float, rng: np.random.Generator
) -> tuple[Floats, list[str]]:
    """Return each group's adjusted p-value, and "higher" or "lower" for those that stand apart.

    A cell holds the errors and attempts of a group's subjects. For impostors, ``noise`` is the
    variance for each attempt that comes from pairs. A group that stands apart is set aside before
    the others are tested again, since beside it they would all seem to differ.
    """
    p, differs, left = np.full(len(cells), np.nan), [""] * len(cells), list(range(len(cells)))
    floor = 0.0
    while len(left) > 1:
        z, found = _test([cells[g] for g in left], noise, rng)
        p[left] = np.maximum(found, floor)
        place = int(np.argmax(np.abs(z) if len(left) > 2 else z))  # of two, name the higher
        if (floor := p[left[place]]) >= alpha:
            break
        differs[left.pop(place)] = "higher" if z[place] > 0 else "lower"
    return p, differs


def _test(
    cells: list[Ints], noise: float | None, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return each group's z, and the chance that some group's is as large."""
    cells = [cell.compress(cell[1] > 0, axis=1).astype(float) for cell in cells]
    sizes, (x, m) = np.array([cell.shape[1] for cell in cells]), np.hstack(cells)
    terms, rate = np.column_stack([x, m, x * x, x * m, m * m]), x.sum() / m.sum()
    if rate in (0, 1):
        return np.zeros(sizes.size), np.ones(sizes.size)
    total = terms.sum(0)
    # Were all groups alike, a subject's errors would have the variance a m + b m².
    a = rate * (1 - rate) if noise is None else max(noise, 1e-12)
    b = max(((x - rate * m) ** 2).sum() - a * total[1], 0) / total[4]

    def z_of(sums: Floats, paired: bool) -> Floats:
        xs, ms, xx, xm, mm = np.moveaxis(np.stack([sums, total - sums]), -1, 0)
        own = xs / ms
        shared = (a * ms + b * mm) / (rate * (1 - rate))
        seen = (xx - 2 * own * xm + own**2 * mm) / np.maximum(own * (1 - own), 1e-12)
        trials = ms**2 / np.maximum(shared, seen)
        angle = np.arcsin(np.sqrt((trials * own + 3 / 8) / (trials + 3 / 4)))  # Anscombe's
        gap = 2 * (angle[0] - angle[1]) / np.sqrt((1 / (trials + 1 / 2)).sum(0))
        if paired:  # a pair's errors are in two subjects' counts, which the deals take as separate
            gap *= np.sqrt((a * ms[0] + b * mm[0]) / (2 * a * ms[0] + 4 * b * mm[0]))
        return np.where(gap * (own[0] - own[1]) > 0, gap, 0)

    z = z_of(np.add.reduceat(terms, sizes.cumsum() - sizes), noise is not None)
    dealt = np.sort(sizes)[:-1]
    if dealt.sum() > MOST_DEALT:
        dealt = dealt.clip(max=MOST_DEALT // dealt.size)
    size, starts = int(dealt.sum()), dealt.cumsum() - dealt
    draws = (rng.choice(x.size, size, replace=False) for _ in range(N_RESAMPLES))
    sums = np.array([np.add.reduceat(terms.take(who, axis=0), starts) for who in draws])
    sums = np.concatenate([sums, total - sums.sum(1, keepdims=True)], axis=1)
    gap = np.abs(z_of(sums, False)).max(1)[:, None] - np.abs(z)
    beyond = (gap > 1e-9) + (np.abs(gap) <= 1e-9) * (0.5 if x.size >= MID_P_FROM else 1)
    p = (1 + beyond.sum(0)) / (N_RESAMPLES + 1)
    attempts = [cell[1].mean() for cell in cells]
    if noise is None and max(attempts) > 2 * min(attempts):
        # No deal looks like these groups, so the normal approximation has to agree as well.
        p = np.maximum(p, 1 - (1 - 2 * ndtr(-np.abs(z))) ** (z.size if z.size > 2 else 1))
    return z, p
