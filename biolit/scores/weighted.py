"""A system's FMR and FNMR under any weights for its subjects, each as one matrix product.

A metric is a ``Statistic`` of those two curves, and needs nothing else to get an interval and a
paired test. docs/operating-points.md has the method and its measured coverage.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from biolit import checks
from biolit.checks import Floats, Ints
from biolit.scores.comparisons import Comparisons
from biolit.scores.scores import Scores
from biolit.scores.selection import past, ranked, sketch
from biolit.scores.subject_bootstrap import Resampler, Units, bootstrap

# From FMRs and FNMRs, with a row for each resample and a column for each threshold, lenient first.
Statistic = Callable[[Floats, Floats], Floats]
Loss = Callable[[Floats], Floats]  # of a score, turned so that higher is better for its class


def ladder(centres: ArrayLike, reach: float, size: int, units: Units, step: float = 0.05) -> Floats:
    """Return FMRs that ``size`` impostor scores can have, closest together near each centre.

    They fall from ``reach``, or from well above the centres if that is higher, to zero. A rung lies
    ``step`` further from its centre than the last, as a share of that distance.
    """
    ranks, rungs = np.atleast_1d(centres) * size, []
    top = max(reach * size, 3 * ranks.max() + 30 + 10 * size / (units.size * units.each))
    for centre in ranks:
        steps = np.sqrt(centre + 1) * np.sinh(np.arange(0, 25, step))
        own = (centre + np.r_[-steps, steps]).clip(0, min(top, size - 1))
        nearest = np.abs(np.log1p(own[:, None]) - np.log1p(ranks)).argmin(axis=1)
        rungs += [own[ranks[nearest] == centre]]
    whole = np.unique((np.concatenate(rungs) + 1e-6).astype(np.int64))
    return np.asarray(whole[::-1] / size)


def cuts_at(scores: Scores, fmrs: Floats) -> Floats:
    """Return the best score that each FMR rejects, after a cut just below the first of them."""
    score, size = scores.impostor.score, scores.impostor.acquired
    cuts = ranked(score, size, scores.sign, (fmrs * size + 1e-6).astype(np.int64))
    return np.append(past(cuts[0], score, -1), cuts)


class Weighted:
    """Each unit's errors when the scores up to each of some rising cuts are rejected.

    The first column accepts everyone and the last rejects everyone. Given a loss in place of cuts,
    there is one column, of mean losses in place of rates. ``paired`` prepares for ``differences``.

    A genuine comparison has its subject's weight. An impostor pair has w + w′ − 1, the first-order
    part of the product of its two subjects' weights, which needs only each subject's totals.
    """

    def __init__(self, scores: Scores, units: Resampler, by: Floats | Loss, paired: bool = False):
        self.scores, self.units, self.by = scores, units, by
        [errors], [attempts] = self._totals(scores.genuine, mated=True)
        self.errors, self.attempts = errors.astype(np.float32), attempts.astype(np.float32)
        self.fnmr = (errors.sum(axis=0) / attempts.sum()).astype(np.float32)

        size = scores.impostor.acquired
        paired = paired and not units.independent and scores.impostor.probe is not None
        tables, counts = self._totals(scores.impostor, mated=False, paired=paired)
        fmr = tables[0].sum(axis=0) / counts[0].sum()
        tables -= counts * fmr  # false matches beyond a fair share
        excess, attempts = tables[0], counts[0]
        self.fmr, self.worst = fmr.astype(np.float32), excess.max(axis=0).astype(np.float32)
        self.pairs = (tables[1:] / size).astype(np.float32)
        # As in the jackknife, a unit's excess is measured against the comparisons of the others.
        self.excess = (excess / np.maximum(size - attempts, size / 2)).astype(np.float32)
        # Satterthwaite's degrees of freedom, which are few if a few subjects are in most pairs.
        self.freedom = max(1.0, float((attempts**2).sum() ** 2 / (attempts**4).sum() - 2))
        # The impostor comparisons of a busy subject, without those of the others in its unit.
        others = attempts.mean() * (1 - 1 / units.each)
        self.busy = np.average(attempts, weights=attempts**2) - others

    def _totals(
        self, rows: Comparisons, mated: bool, paired: bool = False
    ) -> tuple[Floats, Floats]:
        """Return errors and attempts by unit; if ``paired``, then by random groups of pairs too."""
        by, size = self.by, self.units.size
        width = 1 if callable(by) else by.size + 2
        tables, counts = np.zeros((1 + paired, size, width)), np.zeros((1 + paired, size, 1))
        wrapped = np.arange(2 * size) % size
        for part, roles in self.units.of(rows):
            places = [(0, role) for role in (roles[:1] if mated else roles)]
            if paired:
                places.append((1, wrapped.take(roles[0] + roles[1])))
            score = self.scores.sign * rows.score[part]
            acquired = None if rows.acquired == len(rows) else ~np.isnan(score)
            which, step, value = self._entries(score, mated)
            for table, unit in places:
                counts[table, :, 0] += np.bincount(unit, acquired, size)
                np.add.at(tables[table].reshape(-1), unit[which] * width + step, value)
        if not callable(by):
            np.cumsum(tables[..., ::-1], axis=2, out=tables[..., ::-1])
            tables[..., :1] = counts
            if mated:
                np.subtract(counts, tables, out=tables)
        return tables, counts

    def _entries(self, score: Floats, mated: bool) -> tuple[Ints, Ints | int, Floats | float]:
        """Return which scores count, at which column, and for how much."""
        if callable(self.by):
            which = np.flatnonzero(~np.isnan(score))
            return which, 0, self.by(score[which].astype(float) * (1 if mated else -1))
        which = np.flatnonzero(score > self.by[0])
        which = which[score[which].argsort()]  # sorted keys are found several times faster
        return which, self.by.searchsorted(score[which]), 1.0  # at the last column that accepts it

    def stretch(self, rows: int) -> Floats:
        """Return factors that give the FMR's deviations the tails of Student's t."""
        squares = self.units.rng.chisquare(self.freedom, (rows, 1))
        return np.sqrt(self.freedom / squares).astype(np.float32)

    def resampled(self, weights: Floats, stretch: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the FMRs, the false non-matches and the genuine attempts under the weights."""
        w, most = np.asarray(weights, self.errors.dtype), None if callable(self.by) else 1
        fmr = (self.fmr + stretch * ((w - 1) @ self.excess)).clip(0, most)
        return fmr, np.asarray(w @ self.errors), np.asarray(w @ self.attempts)

    def interval(self, statistic: Statistic) -> tuple[Floats, Floats]:
        """Return the statistic's limits for a system as good, and as bad, as the data allow.

        The bad side adds a pseudo-subject who always fails and one who is the worst impostor seen;
        the good side adds a subject who never fails. With one attempt a subject, this is the step
        from a plain bootstrap to Clopper and Pearson's limits.
        """
        tries, failing, matching = self._pseudo_subjects()

        def both(drawn: Floats) -> Floats:
            goat, wolf = np.split(drawn[:, :2].astype(np.float32), 2, axis=1)
            fmr, errors, attempts = self.resampled(drawn[:, 2:], self.stretch(len(drawn)))
            attempts += goat * tries
            bad = statistic(fmr + wolf * matching, (errors + goat * tries * failing) / attempts)
            if not callable(self.by):  # below the ladder's foot, no errors at all are possible
                fmr[:, 0] = fmr[:, 1]
            return np.stack([statistic(fmr, errors / attempts), bad], axis=1)

        draws = bootstrap(both, self.units.size + 2, self.units.n_resamples, self.units.rng)
        return self.units.limits(draws[:, 0], draws[:, 1])

    def _pseudo_subjects(self) -> tuple[float, Floats, Floats]:
        """Return the goat's attempts and its FNMRs, and what the wolf adds to the FMRs."""
        genuine, impostor, sign = self.scores.genuine, self.scores.impostor, self.scores.sign
        made, size = np.ones(1, np.intp), impostor.acquired
        if genuine.reference is not None and not self.units.independent:
            made = np.bincount(genuine.reference[~np.isnan(genuine.score)])
        tries = float(made @ made / made.sum())  # those of the subject behind a random attempt
        if self.units.max_attempts is not None:
            tries = checks.whole("max_attempts", self.units.max_attempts, least=int(made.max()))
        if callable(self.by):  # a failure costs what a score of the other class would
            failing = self.by(sketch(impostor.score, sign).astype(float)).mean(keepdims=True)
            failing = np.maximum(failing, (self.errors / self.attempts.clip(1)).max())
            matching = self.by(sketch(genuine.score, -sign).astype(float)).mean(keepdims=True)
        else:
            failing = np.r_[0, np.ones(self.by.size + 1)]
            ceiling = np.sqrt(self.fmr + 1 / size).clip(max=1)
            matching = np.maximum((ceiling - self.fmr) * size * self.busy / (size + self.busy), 1)
            matching[-1] = 0
        matching = np.maximum(matching, self.worst) / size
        return tries, failing.astype(np.float32), matching.astype(np.float32)


def differences(
    a: Weighted, b: Weighted, rungs: Floats, statistic: Statistic
) -> tuple[float, Floats, Floats]:
    """Return the difference at equal FMRs, its values if none were real, and resampling errors.

    The FMRs are the ``rungs`` of the systems' ladder. Ties may leave a system short of a rung, so
    its results there are read from the straight line between its neighbouring thresholds. The
    second part swaps the two systems' results for a random half of the subjects.
    """
    size, by_loss = a.scores.impostor.acquired, callable(a.by)
    fmr = a.fmr if by_loss else np.r_[1, rungs[0] + 1 / size, rungs, 0].astype(np.float32)
    to_a, to_b = _interpolation(a.fmr, fmr), _interpolation(b.fmr, fmr)
    fnmr_a, fnmr_b = a.fnmr[None] @ to_a, b.fnmr[None] @ to_b
    fnmr = (fnmr_a + fnmr_b) / 2
    errors = (a.errors @ to_a - b.errors @ to_b) / (2 * a.attempts.sum())
    excess = (a.excess @ to_a - b.excess @ to_b) / 2
    # A pair's own noise is in the totals of both its subjects: take it out once.
    twice = ((a.pairs @ to_a - b.pairs @ to_b) ** 2).sum(axis=(0, 1)) / 4
    excess *= np.sqrt(np.clip(1 - twice / (excess**2).sum(axis=0).clip(1e-30), 0.5, 1))
    seen = statistic(a.fmr[None], a.fnmr[None]) - statistic(b.fmr[None], b.fnmr[None])
    at_equal = seen if by_loss else statistic(fmr[None], fnmr_a) - statistic(fmr[None], fnmr_b)
    # The FMR at the k-th best impostor score varies as k errors do, though k - 1 are accepted.
    rejected = np.float32(1 / (2 * size) if excess.any() and not by_loss else 0)

    def both(weights: Floats) -> Floats:
        stretch = a.stretch(len(weights))
        rates = (system.resampled(weights, stretch) for system in (a, b))
        first, second = (statistic(f, x / m) for f, x, m in rates)
        swap = np.where(weights > np.log(2), np.float32(1), np.float32(-1))  # a fair coin
        more, worse = stretch * (swap @ excess), swap @ errors
        more[:, 1:-1] += rejected * a.units.rng.laplace(size=stretch.shape)
        one, other = (statistic((fmr + s * more).clip(0), fnmr + s * worse) for s in (1, -1))
        return np.stack([one - other, first - second - seen], axis=1)

    null, error = bootstrap(both, a.units.size, a.units.n_resamples, a.units.rng).astype(float).T
    return float(at_equal[0]), null, error


def _interpolation(own: Floats, wanted: Floats) -> Floats:
    """Return the matrix that takes columns at a system's ``own`` FMRs to the ``wanted`` ones."""
    columns = np.arange(own.size)
    place = np.where(own == wanted, columns, np.interp(-wanted, -own, columns))
    return np.asarray((1 - np.abs(columns[:, None] - place)).clip(0), np.float32)


def column(curve: Floats, index: Ints) -> Floats:
    """Return one value from each row of a curve."""
    return curve[np.arange(len(curve)), index]
