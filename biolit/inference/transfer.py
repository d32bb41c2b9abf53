"""A threshold chosen on some people, and judged on others."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from biolit import checks
from biolit.checks import Floats, Seed
from biolit.errors import InputError
from biolit.result import Interval, Table, counted
from biolit.scores.rates import OperatingPoint, shortfall
from biolit.scores.scores import Scores
from biolit.scores.selection import matches, neighbours, past
from biolit.scores.subject_bootstrap import Resampler
from biolit.scores.weighted import Weighted

MOST_THRESHOLDS = 100  # weights of a curve, or folds


@dataclass(frozen=True)
class Transfer(Interval):
    """A development set's ``threshold``, and the ``point`` that it gives on the evaluation set.

    ``hter`` is the mean of FMR and FNMR there. It lies between ``low`` and ``high`` for people like
    the evaluation set's; they are NaN without IDs. ``development`` is the first set's point.
    """

    threshold: float
    point: OperatingPoint
    development: OperatingPoint
    hter: float

    def __str__(self) -> str:
        first = self.development
        text = self._sentence(
            f"The threshold gave FMR {first.fmr:.3g} and FNMR {first.fnmr:.3g} on the development "
            f"set. On the evaluation set the HTER is {self.hter:.3g}"
        )
        return f"{text} {self.point}"


@dataclass(frozen=True)
class FoldAccuracy(Interval):
    """The mean ``accuracy`` over folds, with the ``standard_error`` between them that LFW reports.

    ``low`` and ``high`` bound it by subject, or are NaN. ``folds`` has each fold's accuracy and
    ``thresholds`` its threshold, by label.
    """

    accuracy: float
    standard_error: float
    folds: dict[str, float]
    thresholds: dict[str, float]

    def to_frame(self) -> pd.DataFrame:
        """Return each fold's threshold and accuracy."""
        columns = {"threshold": self.thresholds, "accuracy": self.folds}
        return pd.DataFrame(columns).rename_axis("fold").reset_index()

    def __str__(self) -> str:
        return self._sentence(
            f"The mean accuracy over {len(self.folds)} folds is {self.accuracy:.4f} ± "
            f"{self.standard_error:.4f} (standard error), each fold at the threshold that is best "
            "on the others",
            digits=4,
        )


def transfer(
    development: Scores,
    evaluation: Scores,
    *,
    fmr: float | None = None,
    shared_subjects: bool = False,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Seed = None,
    independent: bool = False,
) -> Transfer:
    """Choose a threshold on one set, and find its FMR, FNMR and HTER on another.

    The threshold is the development set's for ``fmr``, or by default that of its EER. Sets that
    share subject IDs are refused unless ``shared_subjects`` is true. The other options are those
    of ``fnmr_at_fmr_interval``.
    """
    notes = _check_sets(development, evaluation, shared_subjects)
    resampler = Resampler(evaluation, confidence_level, n_resamples, rng, independent)
    if fmr is None:
        threshold = development.eer().threshold
    else:
        threshold = development.fmr_threshold(checks.probability("fmr", fmr, closed=True))
        notes += shortfall(development.impostor.acquired, fmr, "FMR")
    text = development.threshold_text(threshold, evaluation)
    point = replace(evaluation.at_threshold(threshold), threshold_text=text)
    hter = (point.fmr + point.fnmr) / 2
    [low], [high] = _error_limits(evaluation, [threshold], 0.5, hter, resampler).tolist()
    limits = resampler.interval(low, high, notes)
    return Transfer(threshold, point, development.at_threshold(threshold), hter, **vars(limits))


def expected_performance(
    development: Scores,
    evaluation: Scores,
    *,
    weights: ArrayLike | None = None,
    shared_subjects: bool = False,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Seed = None,
    independent: bool = False,
) -> Table:
    """Return the expected performance curve: ``transfer`` for each of several ``weights``.

    Each threshold minimises weight × FMR + (1 − weight) × FNMR on the development set. The weights
    are 0.05, 0.1, …, 0.95 unless given. The table has each ``weight``, its ``threshold``, and the
    evaluation set's ``fmr``, ``fnmr`` and ``hter``, from ``low`` to ``high``. Each interval holds
    at one weight at a time.
    """
    notes = _check_sets(development, evaluation, shared_subjects)
    resampler = Resampler(evaluation, confidence_level, n_resamples, rng, independent)
    given = np.arange(1, 20) / 20 if weights is None else checks.sample("weights", weights)
    checks.whole("the number of weights", given.size, most=MOST_THRESHOLDS)
    cuts = [_cheapest(development, checks.probability("weights", x, closed=True)) for x in given]
    points = [vars(evaluation.at_threshold(cut)) for cut in cuts]
    table = pd.DataFrame(points, columns=["threshold", "fmr", "fnmr"])
    table.insert(0, "weight", given)
    table["hter"] = hter = (table.fmr + table.fnmr) / 2
    table["low"], table["high"] = _error_limits(evaluation, cuts, 0.5, hter, resampler)
    text = (
        f"Over {counted(given.size, 'weight')} of FMR against FNMR, the HTER on the evaluation "
        f"set runs from {hter.min():.3g} to {hter.max():.3g} ({resampler.method})."
    )
    return Table(table=table, method=resampler.method, text=" ".join([text, *notes]))


def fold_accuracy(
    scores: Scores,
    folds: str = "fold",
    *,
    shared_subjects: bool = False,
    confidence_level: float = 0.95,
    n_resamples: int = 2000,
    rng: Seed = None,
    independent: bool = False,
) -> FoldAccuracy:
    """Return LFW's mean accuracy: each fold is judged at the most accurate threshold of the others.

    ``folds`` names a further column of the scores. A missing score counts as a rejection. The
    options are those of ``transfer``.
    """
    resampler = Resampler(scores, confidence_level, n_resamples, rng, independent)
    scores.need("accuracy over folds")
    both = scores.genuine, scores.impostor
    fold, labels = pd.factorize(np.concatenate([rows.column(folds) for rows in both]), sort=True)
    if fold.min() < 0 or "" in labels.tolist():
        raise InputError(f"some comparisons have no fold in the column {folds!r}")
    checks.whole("the number of folds", labels.size, least=2, most=MOST_THRESHOLDS)
    score = np.concatenate([rows.score for rows in both])
    mated = np.arange(score.size) < len(scores.genuine)
    accepted, accuracy, thresholds = np.empty(score.size), {}, {}
    for code, value in enumerate(labels):
        label = f"{value:g}" if isinstance(value, float) else str(value)
        own = fold == code
        rest, held = _rows(scores, ~own), _rows(scores, own)
        _check_sets(rest, held, shared_subjects, f"fold {label} and the other folds")
        n, m = rest.genuine.acquired, rest.impostor.acquired
        thresholds[label] = _cheapest(rest, m / (n + m))
        accepted[own] = matches(score[own], thresholds[label], scores.higher_is_match)
        accuracy[label] = float(np.mean(accepted[own] == mated[own]))
    values = np.array(list(accuracy.values()))
    mean, error = float(values.mean()), float(values.std(ddof=1) / np.sqrt(values.size))
    genuine = replace(scores.genuine, score=accepted[mated])
    impostor = replace(scores.impostor, score=accepted[~mated])
    decided = Scores(genuine, impostor, scores.subjects)
    wrong = np.mean(accepted != mated)
    errors = _error_limits(decided, [0.5], 1 - mated.mean(), wrong, resampler)
    # The folds count equally, whatever their sizes, so the pooled interval moves to their mean.
    [high], [low] = np.clip(mean + wrong - errors, 0, 1).tolist()
    return FoldAccuracy(mean, error, accuracy, thresholds, **vars(resampler.interval(low, high)))


def _rows(scores: Scores, kept: NDArray[np.bool_]) -> Scores:
    """Keep some of the genuine comparisons followed by the impostor ones."""
    genuine, impostor = np.split(kept, [len(scores.genuine)])
    return replace(scores, genuine=scores.genuine[genuine], impostor=scores.impostor[impostor])


def _check_sets(
    first: Scores,
    second: Scores,
    shared_subjects: bool,
    sets: str = "the development and evaluation sets",
) -> tuple[str, ...]:
    """Stop unless a threshold can pass from one set to the other, and return any caution."""
    if not (isinstance(first, Scores) and isinstance(second, Scores)):
        raise InputError(f"{sets} must be Scores, as from read_scores or Scores.from_arrays")
    if first.sign != second.sign:
        raise InputError(f"of {sets}, one has similarities and the other distances")
    for scores in (first, second):
        scores.need(f"each of {sets}")
    if not (shared := len(_people(first) & _people(second))):
        return ()
    if not shared_subjects:
        raise InputError(
            f"{sets} share {counted(shared, 'subject')}, so the threshold would be judged on "
            "people it was chosen for. If that is intended, or equal IDs are different people, "
            "give shared_subjects=True (--shared-subjects)"
        )
    return (f"The sets share {counted(shared, 'subject ID')}, which may flatter the threshold.",)


def _people(scores: Scores) -> set[str]:
    """Return the IDs of those who take part in a genuine or impostor comparison."""
    if scores.subjects is None:
        return set()
    present = np.zeros(scores.subjects.size, bool)
    for rows in (scores.genuine, scores.impostor):
        for codes in (rows.reference, rows.probe):
            present[codes if codes is not None else []] = True
    return set(scores.subjects[present])


def _cheapest(scores: Scores, weight: float) -> float:
    """Return the strictest threshold of least weighted error, midway between the nearest scores."""
    hull, sign = scores.hull, scores.sign
    cost = weight * hull.fmr + (1 - weight) * hull.fnmr
    cut = sign * hull.threshold[np.flatnonzero(cost <= cost.min() + 1e-14)[-1]]
    below, above = neighbours([scores.genuine.score, scores.impostor.score], sign, cut)
    least = past(below, scores.genuine.score)
    return sign * (max(below / 2 + above / 2, least) if above < np.inf else least)


def _error_limits(
    scores: Scores, thresholds: list[float], weight: float, seen: ArrayLike, resampler: Resampler
) -> Floats:
    """Bound weight × FMR + (1 − weight) × FNMR, which was ``seen`` at thresholds taken as given."""
    if not resampler.known:
        return np.full((2, len(thresholds)), np.nan)
    rejected = [past(scores.sign * t, scores.genuine.score, -1) for t in thresholds]
    cuts, place = np.unique(rejected, return_inverse=True)
    system = Weighted(scores, resampler, cuts)
    low, high = system.interval(lambda x, y: (weight * x + (1 - weight) * y)[:, place + 1])
    return np.array([np.minimum(low, seen), np.clip(high, seen, 1)])
