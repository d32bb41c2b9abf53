"""Maximise many likelihoods over rho at once, with no optimiser.

On a fixed grid of rho, the log likelihood is a running sum of one row of numbers for each pair.
The grid is even in a variable in which that sum is very smooth, so a polynomial through the points
around a peak gives the maximum between them, to about five decimal places or better.
"""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.polynomial.polynomial import polyvander

from biolit.checks import Floats

Measure = Callable[[Floats], Floats]
STEP = 0.4  # between grid points, in the log odds of rho
REACH = 5  # points on each side of a peak
FINE = 25  # points at which the polynomial is read, between the peak's neighbours
TO_POWERS = np.linalg.inv(polyvander(np.arange(-REACH, REACH + 1.0), 2 * REACH))
ZOOM = (polyvander(np.linspace(-1, 1, FINE), 2 * REACH) @ TO_POWERS).T.copy()


def position(rho: Floats | float, scale: float) -> Floats:
    """Return where ``rho`` lies on the grid, in steps from rho = 0."""
    rho = np.minimum(rho, 1 - 1e-6)
    return 2 / STEP * np.arcsinh(np.sqrt(rho / (1 - rho) / scale))


def grid(scale: float) -> Floats:
    """Return values of rho from 0 to 1, where ``scale`` is the least that bends the likelihood.

    The first points mirror those after rho = 0, which makes a maximum there an ordinary peak.
    """
    odds = scale * np.sinh(np.arange(-REACH, int(position(1, scale)) + REACH + 2) * STEP / 2) ** 2
    return np.append(odds / (1 + odds), 1)


def maximum(curves: Floats) -> Floats:
    """Return the maximum of each curve, given on the grid along the last axis."""
    size, flat = curves.shape[-1], curves.ravel()
    rising = np.append(False, flat[1:] > flat[:-1]).reshape(-1, size)
    rising[:, :REACH] = rising[:, -REACH - 1 :] = False
    rising[:, REACH] = True
    peaks = np.flatnonzero(rising.ravel()[:-1] > rising.ravel()[1:])  # a curve may have several
    fine = sliding_window_view(flat, 2 * REACH + 1)[peaks - REACH] @ ZOOM
    top = fine.argmax(axis=1).clip(2, FINE - 3) + np.arange(0, fine.size, FINE)
    a, b, c, d, e = (fine.take(top + shift) for shift in range(-2, 3))  # finish with a cubic
    slope, bend, twist = (d - b) / 2, 2 * c - b - d, (e - a - 2 * (d - b)) / 12
    t = slope / np.maximum(bend, abs(slope) + 1e-300)
    best = curves[..., -1].flatten()
    np.maximum.at(best, peaks // size, c + t * (slope - twist + t * (t * twist - bend / 2)))
    return best.reshape(curves.shape[:-1])


def compact(terms: Floats, heights: Measure) -> tuple[Floats, Measure]:
    """Return a row for each kind of pair, and the function from sums of rows to ``heights``.

    With few kinds, a state is just their counts. States repeat between runs, so each distinct one,
    told apart by a random projection, is computed once.
    """
    flat, shape = terms.reshape(len(terms), -1), terms.shape[1:]
    if 2 * len(flat) > flat.shape[1]:
        return flat, lambda states: heights(states.reshape(*states.shape[:-1], *shape))
    direction = np.random.default_rng(0).integers(2**63, size=len(flat))

    def measure(states: Floats) -> Floats:
        counts = states.reshape(-1, len(flat))
        keys, copies = np.unique(counts.astype(int) @ direction, return_inverse=True)
        example = np.empty(keys.size, dtype=int)
        example[copies] = np.arange(copies.size)
        batches = np.array_split(counts[example], keys.size // 1000 + 1)
        found = [heights((batch @ flat).reshape(-1, *shape)) for batch in batches]
        return np.concatenate(found).take(copies, axis=0).reshape(*states.shape[:-1], 2)

    return np.eye(len(flat)), measure
