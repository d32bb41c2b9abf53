"""Run many of the paper's tests together, leaping over repeats of the commonest count.

A run is a series of stretches. Each is a wait, of some number of pairs of the commonest kind
(usually error-free), and then one other pair. Inside a wait, the test is computed only where it
might stop. So a run costs as much as its errors, however many pairs lie between them.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from biolit.checks import Floats, Ints, Seed
from biolit.sequential.ratio import LogRatio
from biolit.sequential.wald import Boundaries, side

Stretches = Iterator[tuple[Ints, Ints]]  # each run's next wait, and the kind of pair that ends it
NEVER = 10**15  # pairs
BATCH = 1000  # runs
ROOM = 4000  # stretches in hand at once, over all the runs still going


def random_runs(
    test: LogRatio,
    limits: Boundaries,
    terms: Floats,
    chance: Floats,
    *,
    n_runs: int,
    rng: Seed,
    max_pairs: int = NEVER,
) -> Iterator[tuple[Ints, Floats]]:
    """Yield ``advance`` for batches of runs, whose pairs are of each kind with that ``chance``.

    A seed gives each run the same pairs, whatever the ``limits``.
    """
    common, others = int(chance.argmax()), chance.copy()
    if test.convex:  # otherwise every wait is 0, and every pair ends a stretch
        others[common] = 1e-300  # not 0, in case there is no other kind
    running = others.cumsum()

    def stretches(size: int, generator: np.random.Generator) -> Stretches:
        while True:
            wait = generator.geometric(min(running[-1], 1), size).clip(max=NEVER) - 1
            yield wait, running.searchsorted(running[-1] * generator.random(size))

    seeds = np.random.default_rng(rng)
    for done in range(0, n_runs, BATCH):
        size = min(BATCH, n_runs - done)
        drawn = stretches(size, np.random.default_rng(seeds.integers(2**63)))
        yield advance(test, limits, terms, common, drawn, np.full(size, max_pairs))


def advance(
    test: LogRatio, limits: Boundaries, terms: Floats, common: int, stretches: Stretches, most: Ints
) -> tuple[Ints, Floats]:
    """Return the pair at which each run stops, ``most`` at the latest, and its sum of ``terms``.

    ``terms`` has a row for each kind of pair, and waits are made of the kind ``common``.
    """
    n, sums = np.zeros(most.size, dtype=int), np.zeros((most.size, *terms.shape[1:]))
    going, step = np.arange(most.size), terms[common]
    while going.size:
        block = list(islice(stretches, min(ROOM // going.size, 60)))
        wait, kind = np.stack(block, axis=1)[..., going]
        # The pairs so far, and their sums, at the start of each stretch and after the last.
        counts = np.vstack([n[going], wait + 1]).cumsum(axis=0)
        states = np.empty((*counts.shape, *step.shape))
        states[0] = sums[going]
        for i in range(len(block)):
            states[i + 1] = _after(states[i], wait[i], step) + terms[kind[i]]

        exits = counts[:-1] + _first_exit(test, limits, states[:-1], wait, step)
        n[going] = np.min([exits.min(axis=0), counts[-1], most[going]], axis=0)
        last = (counts[1:] <= n[going]).sum(axis=0), np.arange(going.size)
        sums[going] = _after(states[last], n[going] - counts[last], step)
        going = going[(side(test(sums[going]), limits) == 0) & (n[going] < most[going])]
    return n, sums


def _after(sums: Floats, pairs: Ints, step: Floats) -> Floats:
    """Return the sums after that many more pairs, each of which adds ``step``."""
    return np.asarray(sums + np.multiply.outer(pairs.astype(float), step))


def _first_exit(
    test: LogRatio, limits: Boundaries, start: Floats, wait: Ints, step: Floats
) -> Ints:
    """Return how many pairs into each wait the ratio is first at a boundary, or else NEVER.

    The ratio need not be monotone along a wait. But each log likelihood is a maximum of straight
    lines, so it is convex: it stays below its chord, by at most three times its gap at the middle
    pair. A wait in which these bounds clear the boundaries holds no exit. The others are halved.
    """
    first = test.heights(start)
    exits = np.where(side(first[..., 0] - first[..., 1], limits), 0, NEVER)
    unsettled = (exits == NEVER) & (wait > 0)
    if not unsettled.any():
        return exits
    start, wait, first = start[unsettled], wait[unsettled], first[unsettled]
    half = wait // 2
    middle, last = test.heights(_after(start, np.array([half, wait]), step))
    chord = first + (half / wait)[:, None] * (last - first)
    gap = np.maximum(chord - middle, 0)
    ends = np.array([first[:, 0] - first[:, 1], last[:, 0] - last[:, 1]])
    lowest, highest = ends.min(axis=0) - 3 * gap[:, 0], ends.max(axis=0) + 3 * gap[:, 1]
    doubt = (side(lowest, limits) < 0) | (side(highest, limits) > 0)
    if doubt.any():
        offset = np.array([0 * half, half + 1])[:, doubt]
        length = np.array([half, wait - half - 1])[:, doubt]
        found = _first_exit(test, limits, _after(start[doubt], offset, step), length, step)
        unsettled[unsettled] = doubt
        exits[unsettled] = (offset + found).min(axis=0)
    return exits
