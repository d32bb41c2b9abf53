"""Count the subsets of one size whose sum is at most ``low``, and those at least ``high``.

This is all that a two-sample permutation test of means or ranks needs.
"""

from math import comb

import numpy as np

from biolit.checks import Floats, Ints
from biolit.resampling.limits import batches

MOST_WORK = 1e9  # in additions: under a second
MOST_COUNTS = 2e7  # held in the table at once: 160 MB
LISTING_WORK = 200  # additions that take as long as listing and sorting one sum from each half
STEP_WORK = 2000  # additions that take as long as one step of a Python loop


def exact_tails(values: Floats, size: int, low: float, high: float) -> tuple[float, float] | None:
    """Return the two shares by the cheaper exact method, or None if both would be slow."""
    n = values.size
    if size > 500 or (total := comb(n, size)) > 1e300:
        return None
    values = np.sort(values)
    halves_work = LISTING_WORK * sum(comb(n - n // 2, j) for j in range(size + 1))
    table_work: float = STEP_WORK * size * (n - size + 1)
    if table_work < min(halves_work, MOST_WORK):
        grid, step = _grid(values)
        spans = _spans(grid, size)
        table_work += spans.sum() if spans[:, -1].sum() < MOST_COUNTS else MOST_WORK
    if min(table_work, halves_work) >= MOST_WORK:
        return None
    if halves_work <= table_work:
        at_most, at_least = _by_halves(values, size, low, high)
    else:
        ways = _by_table(grid.tolist(), spans.astype(np.int64).tolist())
        sums = values[:size].sum() + step * np.arange(ways.size)
        at_most, at_least = ways[sums <= low].sum(), ways[sums >= high].sum()
    return float(at_most / float(total)), float(at_least / float(total))


def random_sums(values: Floats, size: int, count: int, rng: np.random.Generator) -> Floats:
    """Return the sums of random subsets, drawn in whichever way is quickest for these values."""
    n = values.size
    distinct, times = np.unique(values, return_counts=True)
    if 40 * distinct.size < min(n, 3000 + 4 * size):  # heavy ties: draw how many of each value
        draw = rng.multivariate_hypergeometric
        return np.concatenate([draw(times, size, b) @ distinct for b in batches(count, times.size)])
    if n > 3000 + 4 * size:  # a few of many
        subsets = (rng.choice(values, size, replace=False, shuffle=False) for _ in range(count))
        return np.array([subset.sum() for subset in subsets])
    # All the subsets pass along the values together. Each takes the next value with probability
    # (values it still needs) / (values left).
    sums, needed = np.zeros(count), np.full(count, float(size))
    for i, value in enumerate(values):
        taken = (rng.random(count) * (n - i) < needed).astype(float)
        needed -= taken
        sums += value * taken
    return sums


def _grid(values: Floats) -> tuple[Ints, float]:
    """Write sorted values, to 15 digits, as the smallest plus whole multiples of one step."""
    scale = 10.0 ** (14 - np.floor(np.log10(max(-values[0], values[-1], 1e-290))))
    digits = np.rint(values * scale).astype(np.int64)
    divisor = max(1, np.gcd.reduce(digits - digits[0]))
    return (digits - digits[0]) // divisor, divisor / scale


def _spans(grid: Ints, size: int) -> Floats:
    """Return, at ``[j, m]``, how many sums lie within reach of j of the j + m smallest values."""
    running = np.concatenate([[0], grid.cumsum(dtype=float)])
    j, m = np.arange(size + 1)[:, None], np.arange(grid.size - size + 1)
    return np.asarray(running[j + m] - running[m] - running[j] + 1)


def _by_table(grid: list[int], spans: list[list[int]]) -> Floats:
    """Return how many subsets have each whole-number sum, from the least possible sum upwards.

    ``ways[j][s]`` counts the subsets of j values whose sum exceeds that of the j smallest by s.
    A new value is either left out, which keeps the counts, or taken, which adds them again one
    row down, moved along by its excess over the smallest value that could take its place.
    """
    ways = [np.zeros(row[-1]) for row in spans]
    ways[0][0] = 1
    size = len(ways) - 1
    for i, value in enumerate(grid):
        for j in reversed(range(max(0, size - len(grid) + i), min(i + 1, size))):
            move, span = value - grid[j], spans[j][i - j]
            reached = ways[j + 1][move : move + span]  # a view, which saves a slow assignment
            reached += ways[j][:span]
    return ways[size]


def _by_halves(values: Floats, size: int, low: float, high: float) -> tuple[float, float]:
    """Count by joining j values from one half to ``size - j`` from the other.

    For each sum in the shorter list, a binary search of the longer counts all its partners.
    """
    left, right = _sums_by_size(values[::2], size), _sums_by_size(values[1::2], size)
    at_most = at_least = 0
    for pair in zip(left, reversed(right), strict=True):
        few, many = map(np.sort, sorted(pair, key=len))
        at_most += many.searchsorted(low - few, "right").sum()
        at_least += few.size * many.size - many.searchsorted(high - few).sum()
    return at_most, at_least


def _sums_by_size(values: Floats, most: int) -> list[Floats]:
    """Return the sums of all subsets of 0, 1, ... ``most`` values.

    Each list is ordered by the subset's last value, so the subsets that can precede
    value i are the first C(i, j) of the list for size j.
    """
    sums = [np.zeros(1), values]
    before = np.arange(values.size)
    for _ in range(most - 1):
        heads = np.concatenate([sums[-1][:count] for count in before.tolist()])
        heads += values.repeat(before)
        sums.append(heads)
        before = before.cumsum() - before
    return sums
