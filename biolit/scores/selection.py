"""Counting and selecting among scores a chunk at a time, so that nothing large is sorted or copied.

``sign`` is 1 for similarities and -1 for distances: everything here works on ``sign * score``.
NaN fails every comparison, which leaves missing scores out of every count. Scores are float64
or float32, and values taken from them keep that precision.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from biolit.checks import Floats, Ints

CHUNK = 1 << 17  # a megabyte of scores, which stays in the processor's cache
SAMPLE = 1 << 15
EXACT = 1 << 19  # at least this many of the best scores are ranked exactly

# Rising scores; and the number of matches if each is the lowest accepted, or all are rejected.
Tally = tuple[Floats, Floats]


def chunks(size: int, step: int = CHUNK) -> Iterator[slice]:
    """Yield slices that cover an array."""
    return (slice(start, start + step) for start in range(0, size, step))


def oriented(score: Floats, sign: int) -> Iterator[Floats]:
    """Yield chunks of scores in which higher means more alike."""
    return (score[part] if sign > 0 else -score[part] for part in chunks(score.size))


def rounded(threshold: float, score: Floats) -> float:
    """Return the nearest number in the scores' own precision, so that a float32 0.7 equals 0.7."""
    with np.errstate(over="ignore"):
        return score.dtype.type(threshold)


def matches(score: Floats, threshold: float, higher_is_match: bool) -> NDArray[np.bool_]:
    """Return which scores match. This is the one rule for it; a missing score never does."""
    cut = rounded(threshold, score)
    return score >= cut if higher_is_match else score <= cut


def past(value: float, score: Floats, way: int = 1) -> float:
    """Return the next number above a value (below, if ``way`` is -1) in the scores' precision."""
    with np.errstate(over="ignore"):
        return float(np.nextafter(rounded(value, score), way * np.inf))


def sketch(score: Floats, sign: int, size: int = SAMPLE) -> Floats:
    """Return a sorted sample of the scores (all, if few). It guides a search, never a result."""
    if score.size > size:
        score = score[np.random.default_rng(0).integers(score.size, size=size)]
    values = sign * score
    values.sort()
    return values[: values.searchsorted(np.inf, "right")]  # NaN sorts last


def neighbours(classes: list[Floats], sign: int, cut: float) -> tuple[float, float]:
    """Return the highest score below a cut and the lowest of the rest, or else infinities."""
    below, above = -np.inf, np.inf
    for part in (part for score in classes for part in oriented(score, sign)):
        near = part[(part > below) & (part < above)]  # hardly any, after the first chunk
        below, above = near[near < cut].max(initial=below), near[near >= cut].min(initial=above)
    return float(below), float(above)


def below_all(classes: list[Floats], sign: int) -> float:
    """Return a score that is just worse than any in the classes."""
    _, lowest = neighbours(classes, sign, -np.inf)
    return sign * past(lowest, classes[0], -1)


def crossing(
    classes: list[tuple[Floats, int]], sign: int, enough: Callable[..., bool]
) -> tuple[float, list[float], list[float]]:
    """Find the lowest score whose rejection is ``enough``, by selection.

    Each class is its scores and how many are not missing; ``enough`` takes the number of matches
    in each. A sample brackets the answer, one pass collects the scores inside the bracket, and only
    those are sorted. Return the score, and the matches when it is accepted and when it is rejected.
    """

    def matched(tallies: list[Tally], t: float, side: Literal["left", "right"]) -> list[float]:
        return [counts[values.searchsorted(t, side)] for values, counts in tallies]

    def search(tallies: list[Tally]) -> float:
        found = np.inf
        for values, _ in tallies:
            index = bisect_left(values, True, key=lambda t: enough(*matched(tallies, t, "right")))
            found = min(found, values[index] if index < values.size else np.inf)
        return found

    samples = [(sketch(score, sign), n) for score, n in classes]
    low = search([_estimated(sample, n, -5) for sample, n in samples])
    high = search([_estimated(sample, n, 5) for sample, n in samples])
    tallies = [_window(score, sign, low, high) for score, _ in classes]
    found = search(tallies)
    if found == np.inf or enough(*matched(tallies, found, "left")):  # the bracket missed
        tallies = [_window(score, sign, -np.inf, np.inf) for score, _ in classes]
        found = search(tallies)
    return found, matched(tallies, found, "left"), matched(tallies, found, "right")


def _estimated(sample: Floats, n: int, errors: float) -> Tally:
    """Estimate the tally of ``n`` scores from a sample, and move it by some standard errors."""
    size = sample.size
    counts = np.arange(size + 1.0, -1, -1)
    if size < n:
        counts += errors * (2 + np.sqrt(np.abs(np.minimum(counts, size - counts))))
    return np.insert(sample, 0, -np.inf), counts * (n / max(size, 1))


def _window(score: Floats, sign: int, low: float, high: float) -> Tally:
    """Tally the scores from ``low`` to ``high``. Ties within a chunk take the room of one score."""
    above, inside = 0, []
    for part in oriented(score, sign):
        over = part > high
        above += int(np.count_nonzero(over))
        inside.append(np.unique_counts(part[(part >= low) ^ over]))
    values, counts = map(np.concatenate, zip(*inside, strict=True))
    order = values.argsort()
    return values[order], np.r_[above, counts[order][::-1]].cumsum()[::-1]


def ranked(score: Floats, n: int, sign: int, ranks: Ints) -> Floats:
    """Return the scores at some ranks, counted from 0 at the best of the ``n`` not missing.

    Past ``EXACT`` and the best 32nd they come from every 16th score of each sorted chunk, which
    misses a rank by about a tenth of its sampling error.
    """
    count = min(int(ranks.max()) + 1, max(EXACT, n // 32))
    last, *_ = crossing([(score, n)], sign, lambda matches: matches < count)
    best = np.concatenate([part[part > last] for part in oriented(score, sign)] + [[last]])
    best.sort()
    values = best[::-1].take(ranks, mode="clip")
    if (deep := ranks >= count).any():
        parts = enumerate(sketch(score[part], sign, CHUNK) for part in chunks(score.size))
        thinned = np.concatenate([part[i * 7 % 16 :: 16].copy() for i, part in parts] + [best[:1]])
        thinned.sort()
        values[deep] = thinned[::-1][ranks[deep] * thinned.size // n].clip(max=last)
    return np.asarray(values)


def at_most(score: Floats, sign: int, cuts: Floats) -> Ints:
    """Return how many scores lie at or below each cut."""
    counts = (np.sort(part).searchsorted(cuts, "right") for part in oriented(score, sign))
    return sum(counts, np.zeros(cuts.shape, np.int64))


def area(genuine: Floats, impostor: Floats, sign: int) -> float:
    """Return the share of (genuine, impostor) pairs in the right order, with ties counted half."""
    if genuine.size > impostor.size:
        return area(impostor, genuine, -sign)
    few, total, count = sketch(genuine, sign, genuine.size), 0, 0
    for part in chunks(impostor.size, max(CHUNK, few.size // 16)):
        many = sketch(impostor[part], sign, impostor.size)
        count += many.size
        for side in ("left", "right"):  # the shorter array is looked up in the longer
            if few.size <= many.size:
                total += int(many.searchsorted(few, side).sum())
            else:
                total += few.size * many.size - int(few.searchsorted(many, side).sum())
    return total / (2 * count * few.size)
