"""Combine several systems' scores into one, and turn scores into log-likelihood ratios."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, pairwise

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from biolit import checks
from biolit.checks import Floats, Ints, Seed
from biolit.errors import InputError
from biolit.result import Result, counted
from biolit.scores.alignment import Systems, aligned, named
from biolit.scores.notes import Note
from biolit.scores.scores import Scores
from biolit.scores.selection import chunks, sketch
from biolit.scores.subject_bootstrap import Units

RULES = {
    "sum": "sum",
    "maximum": "maximum",
    "normalised": "normalised sum",
    "likelihood_ratio": "likelihood ratio",
}
CLASSES = ("genuine", "impostor", "attack")
FOLDS = 5
MOST_FITTED = 40_000  # a fold's rule is fitted on a sample of this many comparisons of each class
MOST_CALIBRATED = 1_000_000  # and a calibration on this many

# Fuses some comparisons, from their similarities (a row for each system), their class and place.
Rule = Callable[[Floats, str, slice], Floats]


def fuse(
    systems: Systems, *, method: str = "sum", rng: Seed = None, independent: bool = False
) -> Scores:
    """Fuse two or more systems that hold the same comparisons, in any order.

    ``method`` is ``"sum"``, ``"maximum"`` (the best score), ``"normalised"`` (the sum, with each
    score in standard deviations from its impostor mean) or ``"likelihood_ratio"`` (its logarithm,
    as a weighted sum found by logistic regression). The last two are fitted, and never on either
    subject of the comparison they score; without IDs they need ``independent=True``.
    A fused score is missing if any of its parts is. Distances among similarities are subtracted.
    """
    name = RULES[checks.choice("method", method, RULES)]
    given = aligned(named(systems))
    if any(scores.decisions for scores in given):
        raise InputError("fusion needs scores, and these are a system's own decisions")
    notes = [Note(f"Fused from {', '.join(scores.name for scores in given)} by the {name} rule.")]
    if method in ("normalised", "likelihood_ratio"):
        floors, cautions = _floors(given)
        folds = Units(given[0], rng, independent, FOLDS)
        rule = _cross_fitted(given, floors, folds, None if method == "normalised" else 0.5)
        others = "comparisons" if independent else "subjects"
        notes += [Note(f"Each score comes from a rule fitted on other {others} ({FOLDS} folds).")]
        return _fused(given, rule, name, notes + cautions)
    signs = {scores.sign for scores in given}
    if len(signs) > 1:
        if method == "maximum":
            raise InputError('similarities and distances have no maximum: use method="normalised"')
        notes += [Note("Distances were subtracted.")]
    samples = (sketch(scores.impostor.score, 1) for scores in given)
    spread = [sample.std() if sample.size else 0 for sample in samples]
    if max(spread) > 3 * min(spread):
        notes += [Note("The scales differ, so one system dominates; a normalised sum evens them.")]
    sign, combine = max(signs), np.sum if method == "sum" else np.max
    fused = _fused(given, lambda x, *_: sign * combine(x, axis=0), name, notes)
    return replace(fused, higher_is_match=sign > 0)


@dataclass(frozen=True, eq=False)
class ScoreCalibration(Result):
    """A natural-log likelihood ratio: ``offset`` plus each system's score times its weight.

    ``weights`` and ``signs`` (-1 for distances) are by system's name. A system with a failure code
    has one of the ``floors``, its worst real score, which stands in for anything worse.
    """

    weights: dict[str, float]
    offset: float
    signs: dict[str, int]
    floors: dict[str, float]
    p_target: float
    notes: tuple[Note, ...] = ()
    method: str = "logistic regression"

    def apply(self, systems: Systems | Scores) -> Scores:
        """Return the log-likelihood ratios of other scores from the same systems.

        Systems are known by their names if those are the ones fitted, and else by their order.
        """
        given, names = named(systems, 1), list(self.weights)
        if sorted(scores.name for scores in given) == sorted(names):
            given.sort(key=lambda scores: names.index(scores.name))
        if [scores.sign for scores in given] != list(self.signs.values()):
            kinds = (
                f"{n} ({'similarities' if s > 0 else 'distances'})" for n, s in self.signs.items()
            )
            raise InputError(f"this calibration needs the scores of {', '.join(kinds)}")
        given, signs = aligned(given), np.array(list(self.signs.values()))
        floors, notes = _floors(given)  # these scores may have a code that the fitted ones had not
        fitted = [self.floors.get(name, -np.inf * sign) for name, sign in self.signs.items()]
        floors = np.maximum(floors, signs * fitted)[:, None]
        weights = signs * list(self.weights.values())
        name = f"calibrated {' + '.join(scores.name for scores in given)}"
        notes = [Note(str(replace(self, notes=()))), *notes]
        return _fused(given, lambda x, *_: self.offset + weights @ x.clip(floors), name, notes)

    def to_frame(self) -> pd.DataFrame:
        """Return each system's weight."""
        return pd.DataFrame(self.weights.items(), columns=["system", "weight"])

    def __str__(self) -> str:
        text = f"The log-likelihood ratio is {self.offset:.4g}"
        for name, weight in self.weights.items():
            text += f" {'−' if weight < 0 else '+'} {abs(weight):.4g} × {name}"
        return " ".join([f"{text} ({self.method}).", *self.notes])


def fit_calibration(systems: Systems | Scores, *, p_target: float = 0.5) -> ScoreCalibration:
    """Fit the weights that turn one system's scores, or several's, into log-likelihood ratios.

    They minimise the logistic loss with the genuine class weighted by ``p_target``; at 0.5 that is
    Cllr. Fit on a development set, and ``apply`` the result to other people's scores.
    """
    prior = checks.probability("p_target", p_target)
    given = aligned(named(systems, 1))
    for scores in given:
        scores.need("a calibration")
    floors, notes = _floors(given)
    genuine, _ = _sample(given, "genuine", floors, MOST_CALIBRATED, 0)
    impostor, _ = _sample(given, "impostor", floors, MOST_CALIBRATED, 0)
    offset, *weights = _fit(genuine, impostor, prior)
    return ScoreCalibration(
        weights={s.name: float(s.sign * w) for s, w in zip(given, weights, strict=True)},
        offset=float(offset),
        signs={s.name: s.sign for s in given},
        floors={
            s.name: float(s.sign * f) for s, f in zip(given, floors, strict=True) if f > -np.inf
        },
        p_target=prior,
        notes=tuple(notes),
    )


def _fused(systems: list[Scores], rule: Rule, name: str, notes: list[Note]) -> Scores:
    """Return the first system's comparisons, with the scores that a rule gives them."""
    fused = []
    for kind in CLASSES:
        rows = getattr(systems[0], kind)
        score = np.empty(len(rows))
        for part in chunks(score.size):
            score[part] = rule(_stacked(systems, kind, part), kind, part)
        fused.append(replace(rows, score=score))
    if lost := sum(len(rows) - rows.acquired for rows in fused):
        notes += [Note(f"A missing part leaves {counted(lost, 'fused score')} missing.")]
    genuine, impostor, attack = fused
    subjects = systems[0].subjects
    return Scores(genuine, impostor, subjects, name=name, notes=tuple(notes), attack=attack)


def _stacked(systems: list[Scores], kind: str, which: slice | Ints) -> Floats:
    """Return some comparisons' scores as similarities, with a row for each system."""
    return np.array([s.sign * getattr(s, kind).score[which] for s in systems], float)


def _sample(
    systems: list[Scores], kind: str, floors: Floats, most: int, rng: Seed
) -> tuple[Floats, Ints]:
    """Return scores to fit on, with no failure among them, and which comparisons they are."""
    n = len(getattr(systems[0], kind))
    which = np.random.default_rng(rng).choice(n, most, replace=False) if n > most else np.arange(n)
    sample = _stacked(systems, kind, which)
    real = (sample >= floors[:, None]).all(axis=0)
    return sample[:, real], which[real]


def _floors(systems: list[Scores]) -> tuple[Floats, list[Note]]:
    """Return each system's lowest real score if it has a failure code, which would wreck a fit.

    A code is one of a few values lying five impostor standard deviations below all the others.
    """
    floors, notes = np.full(len(systems), -np.inf), []
    for i, scores in enumerate(systems):
        impostor = sketch(scores.impostor.score, scores.sign, MOST_CALIBRATED).astype(float)
        lowest = np.unique(
            np.r_[sketch(scores.genuine.score, scores.sign, MOST_CALIBRATED), impostor]
        )
        for code, real in reversed(list(pairwise(lowest[:6]))):
            rest = impostor[impostor.searchsorted(real) :]
            if rest.size > max(impostor.size / 2, 30) and 0 < 5 * rest.std() < real - code:
                floors[i], code = real, scores.sign * code
                text = (
                    f"{scores.name}'s score of {code:g} lies far beyond the rest. It was left out "
                    f"of the fit, and scored as {scores.sign * real:g}. If it marks a failure, "
                    f"read it with missing={code:g}."
                )
                notes += [Note(text, "failure code", "caution")]
                break
    return floors, notes


def _cross_fitted(systems: list[Scores], floors: Floats, folds: Units, prior: float | None) -> Rule:
    """Score the comparisons between each two folds by a rule fitted on the other folds."""
    cells = {}  # each comparison's two folds, as one number
    for kind in CLASSES:
        rows = getattr(systems[0], kind)
        cells[kind] = np.empty(len(rows), np.uint8)
        for part, roles in folds.of(rows):
            cells[kind][part] = roles[0] * FOLDS + roles[-1]
    samples = []
    for kind in ("genuine", "impostor"):
        sample, which = _sample(systems, kind, floors, MOST_FITTED, folds.rng)
        samples.append((sample, np.divmod(cells[kind][which], FOLDS)))
    fits = np.empty((len(systems) + 1, FOLDS**2))
    for i, j in combinations_with_replacement(range(FOLDS), 2):
        genuine, impostor = (x[:, ~np.isin(own, (i, j)).any(axis=0)] for x, own in samples)
        fits[:, i * FOLDS + j] = fits[:, j * FOLDS + i] = _fit(genuine, impostor, prior)

    def rule(x: Floats, kind: str, part: slice) -> Floats:
        fit = fits.take(cells[kind][part], axis=1)
        return np.asarray(fit[0] + (fit[1:] * x.clip(floors[:, None])).sum(axis=0))

    return rule


def _fit(genuine: Floats, impostor: Floats, prior: float | None) -> Floats:
    """Return a rule's constant, then each system's weight. With no prior, only normalise."""
    if impostor.shape[1] < 2 or (prior and not genuine.size):
        raise InputError('too few subjects to fit a rule on; method="sum" fuses without one')
    mean, spread = impostor.mean(axis=1), impostor.std(axis=1)
    if not spread.all():
        raise InputError("one system's impostor scores do not vary, so no rule can be fitted")
    offset, weights = 0, np.ones(mean.size)
    if prior:
        sizes = genuine.shape[1], impostor.shape[1]
        x = (np.c_[genuine, impostor] - mean[:, None]) / spread[:, None]
        x = np.r_[np.ones((1, sum(sizes))), x]
        mated = np.repeat([1, 0], sizes)
        share = np.repeat(np.array([prior, 1 - prior]) / sizes, sizes)
        # The ridge keeps the weights finite if the classes separate.
        ridge = np.eye(len(x)) * 0.01 * min(prior, 1 - prior) / min(sizes)
        fit = np.zeros(len(x))
        for _ in range(100):  # Newton's method
            p = expit(fit @ x)
            slope = x @ (share * (mated - p)) - ridge @ fit
            step = np.linalg.solve(x * (share * p * (1 - p)) @ x.T + ridge, slope)
            fit += step
            if np.abs(step).max() < 1e-4:
                break
        # Take the odds after the evidence to the evidence alone.
        offset, weights = fit[0] - logit(prior), fit[1:]
    return np.append(offset - weights @ (mean / spread), weights / spread)
