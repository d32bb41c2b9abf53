"""A matcher's genuine and impostor scores."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from biolit import checks
from biolit.checks import Floats
from biolit.errors import InputError
from biolit.kinds import PAIRED, class_of
from biolit.result import Result, counted
from biolit.scores import arrays, costs, selection
from biolit.scores.comparisons import Comparisons
from biolit.scores.counting import count_errors
from biolit.scores.counts import ErrorCounts
from biolit.scores.embeddings import compare_embeddings
from biolit.scores.notes import Note
from biolit.scores.rates import (
    EqualError,
    OperatingPoint,
    allowed_errors,
    as_text,
    share,
    shortest_text,
)
from biolit.scores.retries import strictest_supported
from biolit.scores.selection import oriented, past

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Result):
    """One system's scores. Make them with ``read_scores`` or one of the ``from_`` methods.

    ``genuine`` and ``impostor`` are ``Comparisons``; ``subjects`` holds the sorted IDs as text, or
    is None. A comparison matches when its score is at least the threshold, or at most the threshold
    if ``higher_is_match`` is false. ``name`` is the system's, and ``notes`` say what was read.
    ``attack`` holds presentation attacks, a third class. If ``decisions`` is true, the rows are a
    system's own decisions (1 accepted, 0 rejected), so no threshold applies to them.
    """

    genuine: Comparisons
    impostor: Comparisons
    subjects: NDArray[np.object_] | None = None
    higher_is_match: bool = True
    name: str = "score"
    notes: tuple[str, ...] = ()
    attack: Comparisons = field(default_factory=lambda: Comparisons(np.empty(0)))
    decisions: bool = False

    @classmethod
    def from_arrays(
        cls,
        genuine: ArrayLike,
        impostor: ArrayLike,
        *,
        higher_is_match: bool | None = None,
        missing: float | None = None,
        name: str = "score",
    ) -> Scores:
        """Take scores without subject IDs. Arrays of floats are not copied: leave them unchanged.

        NaN, or the code ``missing``, is a failure to acquire. Scores are similarities unless
        ``higher_is_match`` is false; if it is not given and they look like distances, this stops.
        """
        first = arrays.as_scores("genuine", genuine, missing)
        second = arrays.as_scores("impostor", impostor, missing)
        by_hand = first.size < 10  # a few scores may well be all 0 or 1
        if first.size == second.size and not (by_hand and higher_is_match is not None):
            labelled = _like_labels(first), _like_labels(second)
            if labelled == (True, False) or (labelled == (False, True) and not by_hand):
                raise InputError(
                    "one array looks like the labels of the other, but from_arrays takes genuine "
                    "scores and impostor scores. Use Scores.from_labels(labels, scores)"
                )
        precision = np.result_type(np.float32, *(x for x in (first, second) if x.size))
        mated, others = (Comparisons(x.astype(precision, copy=False)) for x in (first, second))
        return cls(mated, others, name=name, attack=mated[:0])._checked(higher_is_match)

    @classmethod
    def from_labels(
        cls,
        labels: ArrayLike,
        scores: ArrayLike,
        *,
        reference_subject: ArrayLike | None = None,
        probe_subject: ArrayLike | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
        name: str = "score",
        **options: Any,
    ) -> Scores:
        """Take one label and one score a comparison, in scikit-learn's order.

        A label is 1 or true for genuine, and 0, −1 or false for impostor; or it is one of the
        words genuine, impostor and attack. Intervals need both subjects' IDs. ``columns`` holds
        further columns by name. The other options are those of ``from_matrix``.
        """
        from biolit.scores.building.in_memory import build_labelled  # it loads Polars

        fields = build_labelled(
            labels, scores, reference_subject, probe_subject, columns, **options
        )
        return replace(cls(**fields), name=name)._checked(options.get("higher_is_match"))

    @classmethod
    def from_embeddings(
        cls,
        embeddings: ArrayLike,
        subjects: ArrayLike,
        *,
        metric: str = "cosine",
        pairs: ArrayLike | None = None,
        columns: Mapping[str, ArrayLike] | None = None,
        name: str | None = None,
    ) -> Scores:
        """Compare embeddings, one row a sample of the subject beside it in ``subjects``.

        ``metric`` is ``"cosine"``, a similarity, or ``"euclidean"``, a distance. Each pair of
        samples is compared once, and none with itself. ``pairs`` lists (reference row, probe row)
        to compare only those, and ``columns`` then holds further values by name, one for each.
        """
        fields = compare_embeddings(embeddings, subjects, metric, pairs, columns)
        return cls(**fields, higher_is_match=metric == "cosine", name=name or metric)

    @classmethod
    def from_matrix(
        cls,
        matrix: ArrayLike,
        subjects: ArrayLike | None = None,
        *,
        name: str = "score",
        **options: Any,
    ) -> Scores:
        """Take a square matrix: rows are references, columns probes, and the diagonal is genuine.

        ``subjects`` names the rows and columns. A matrix of samples against themselves counts each
        pair once, and loses its diagonal. The options are those of ``read_scores``, such as
        ``higher_is_match`` and ``missing``. Of its questions, only ``"self"`` is asked.
        """
        from biolit.scores.building.in_memory import build_matrix  # it loads Polars

        fields = build_matrix(matrix, subjects, **options)
        return replace(cls(**fields), name=name)._checked(options.get("higher_is_match"))

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **options: Any) -> Scores:
        """Take a table with the columns ``reference_subject``, ``probe_subject`` and ``score``.

        Optional columns are ``mated`` (else equal subjects are genuine), ``reference_sample``,
        ``probe_sample``, ``transaction`` and ``time``. The options are those of ``read_scores``.
        """
        from biolit.scores.building.in_memory import build_frame  # it loads Polars

        return cls(**build_frame(frame, **options))._checked(options.get("higher_is_match"))

    @classmethod
    def build(
        cls,
        score: ArrayLike,
        mated: ArrayLike | None,
        *,
        higher_is_match: bool | None = None,
        name: str = "score",
        notes: Iterable[str] = (),
        **columns: Any,
    ) -> Scores:
        """Take whole columns, with ``reference`` and ``probe`` as positions in ``subjects``.

        If ``mated`` is None, equal subjects are genuine. The rest are as in ``Comparisons``.
        """
        fields = arrays.build(score, mated, **columns)
        return cls(**fields, name=name, notes=tuple(map(Note, notes)))._checked(higher_is_match)

    def _checked(self, higher_is_match: bool | None) -> Scores:
        """Set which way the scores point, or stop if that was not said and they look reversed."""
        if not any(len(rows) for rows in self._classes.values()):
            raise InputError("genuine and impostor are both empty: there are no comparisons")
        if higher_is_match not in (None, True, False):
            raise InputError(f"higher_is_match must be True or False, not {higher_is_match!r}")
        genuine, label = self.genuine, "impostor" if self.impostor.acquired else "attack"
        others = self._classes[label]
        if higher_is_match is None and not self.decisions and genuine.acquired and others.acquired:
            # One corner of the ROC curve usually shows that the area exceeds a half.
            sample = selection.sketch(genuine.score, 1, 1000)
            cut = sample[sample.size // 4] if sample.size else 0
            hits, false = (
                np.count_nonzero(selection.matches(rows.score, cut, True)) / rows.acquired
                for rows in (genuine, others)
            )
            if (
                hits * (1 - false) <= 0.5
                and (area := selection.area(genuine.score, others.score, 1)) < 0.5
            ):
                raise InputError(
                    f"genuine scores are mostly lower than {label} scores (AUC {area:.3g}). "
                    "If they are distances, give higher_is_match=False (--distance); "
                    "if they really are similarities, higher_is_match=True (--similarity); "
                    "if the labels are the wrong way round, exchange them"
                )
        return self if higher_is_match in (None, True) else replace(self, higher_is_match=False)

    @property
    def sign(self) -> int:
        """1 for similarities and -1 for distances."""
        return 1 if self.higher_is_match else -1

    def need(self, what: str, *classes: str) -> None:
        """Stop unless the named classes (genuine and impostor by default) have scores."""
        if self.decisions:
            raise InputError(f"{what} needs scores, and these are a system's own decisions")
        for label in classes or ("genuine", "impostor"):
            if not getattr(self, label).acquired:
                raise InputError(f"{what} needs {label} scores, and there are none")

    def threshold_for(self, threshold: float | None) -> float:
        """Return the threshold to count with. Decisions ignore the one given, which may be None."""
        if self.decisions:
            return 0.5  # between 0, rejected, and 1, accepted
        if threshold is None:
            raise InputError("these are scores, so they need a threshold (--threshold)")
        return checks.number("threshold", threshold)

    def threshold_text(self, threshold: float, *others: Scores) -> str:
        """Return a threshold in the fewest digits that give the same counts, on ``others`` too."""
        classes = [rows.score for s in (self, *others) for rows in s._classes.values() if len(rows)]
        return shortest_text(checks.number("threshold", threshold), classes, self.sign)

    def at_threshold(self, threshold: float | None) -> OperatingPoint:
        """Count the errors, and the attacks accepted, at a threshold."""
        threshold = self.threshold_for(threshold)
        genuine, impostor, attacks = (rows.acquired for rows in self._classes.values())
        matches, accepts, tries = self.genuine.tally(self.sign, threshold)
        false_matches, false_accepts, false_tries = self.impostor.tally(self.sign, threshold)
        spoofed, *_ = self.attack.tally(self.sign, threshold)
        lost, impostors_lost = len(self.genuine) - genuine, len(self.impostor) - impostor
        frr_known, far_known = (
            self.sign * selection.rounded(threshold, rows.score) <= self.sign * limit
            for rows, limit in zip((self.genuine, self.impostor), self._strictest, strict=True)
        )
        return OperatingPoint(
            threshold=threshold,
            threshold_text=None if self.decisions else as_text(threshold),
            fmr=share(false_matches, impostor),
            fnmr=share(genuine - matches, genuine),
            far=share(false_accepts, false_tries) if far_known else np.nan,
            frr=share(tries - accepts, tries) if frr_known else np.nan,
            fta=share(lost, len(self.genuine)),
            iapar=share(spoofed, attacks),
            false_matches=false_matches,
            false_non_matches=genuine - matches,
            false_accepts=false_accepts,
            false_rejects=tries - accepts,
            attacks_accepted=spoofed,
            failures_to_acquire=lost + impostors_lost,
            genuine_failures=lost,
            impostor_failures=impostors_lost,
            n_impostor=impostor,
            n_genuine=genuine,
            n_attacks=attacks,
            impostor_transactions=false_tries,
            genuine_transactions=tries,
        )

    @cached_property
    def _strictest(self) -> list[float]:
        """The strictest thresholds with a known FRR and FAR, if tries stopped at a match."""
        return [strictest_supported(rows, self.sign) for rows in (self.genuine, self.impostor)]

    def fmr_threshold(self, target: float) -> float:
        """Return the threshold of ``at_fmr`` alone, without counting the errors."""
        self.need("a threshold for an FMR", "impostor")
        rejected = _first_beyond(target, self.impostor, self.sign)
        return self.sign * (past(rejected, self.impostor.score) if rejected > -np.inf else rejected)

    def at_fmr(self, target: float) -> OperatingPoint:
        """Count the errors at the most permissive threshold whose FMR does not exceed the target.

        That is the next float past the best impostor score that must be rejected.
        """
        return self._aimed(self.fmr_threshold(target), target, "FMR")

    def at_fnmr(self, target: float) -> OperatingPoint:
        """Count the errors at the strictest threshold whose FNMR does not exceed the target.

        That is the worst genuine score that must be accepted.
        """
        self.need("a threshold for an FNMR", "genuine")
        accepted = _first_beyond(target, self.genuine, -self.sign)
        return self._aimed(-self.sign * accepted, target, "FNMR")

    def _aimed(self, threshold: float, target: float, aim: str) -> OperatingPoint:
        point, text = self.at_threshold(threshold), self.threshold_text(threshold)
        return replace(point, threshold_text=text, target=float(target), aim=aim)

    def eer(self) -> EqualError:
        """Find where the empirical curve, joined by straight lines, crosses FMR = FNMR."""
        return self._equal_error

    @cached_property
    def _equal_error(self) -> EqualError:
        self.need("the equal error rate")
        n, m = self.genuine.acquired, self.impostor.acquired

        def gap(genuine: float, impostor: float) -> float:
            return impostor / m - (n - genuine) / n

        classes = [(self.genuine.score, n), (self.impostor.score, m)]
        score, before, after = selection.crossing(classes, self.sign, lambda *x: gap(*x) <= 0)
        along = gap(*before) / (gap(*before) - gap(*after))
        rate = ((1 - along) * before[1] + along * after[1]) / m
        # Where the rates are exactly equal, they are so just past this score.
        threshold = self.sign * float(score if gap(*after) else past(score, self.genuine.score))
        return EqualError(float(rate), threshold, self.threshold_text(threshold))

    def auc(self) -> float:
        """Return the area under the ROC curve: how often a genuine score beats an impostor's."""
        self.need("the area under the ROC curve")
        return selection.area(self.genuine.score, self.impostor.score, self.sign)

    def d_prime(self) -> float:
        """Return the gap between the two means over the root mean of the two variances."""
        self.need("d′")
        both, means, spread = (self.genuine, self.impostor), [], 0.0
        ends = np.array(
            [[f.reduce(rows.score) for f in (np.fmin, np.fmax)] for rows in both], float
        )
        unit = np.abs(ends).max() or np.float64(1)  # in this unit no square overflows
        for rows, origin in zip(both, ends[:, 1] / unit, strict=True):  # equal scores: no spread
            shift = sum(np.nansum(x / unit - origin) for x in oriented(rows.score, 1))
            means.append(origin + shift / rows.acquired)
            squares = sum(np.nansum((x / unit - means[-1]) ** 2) for x in oriented(rows.score, 1))
            spread += squares / rows.acquired / 2
        gap = self.sign * (means[0] - means[1])
        return float(gap / np.sqrt(spread) if spread else gap and gap * np.inf)

    @cached_property
    def hull(self) -> costs.Hull:
        """The corners of the ROC curve's convex hull: each is best for some prior and costs."""
        self.need("the ROC curve's convex hull")
        return costs.convex_hull(self.genuine.score, self.impostor.score, self.sign)

    def min_dcf(
        self, p_target: float = 0.01, cost_miss: float = 1, cost_false_match: float = 1
    ) -> costs.DetectionCost:
        """Find the least detection cost over all thresholds, and the cost at Bayes' threshold.

        ``p_target`` is the prior probability that an attempt is genuine. The costs are positive.
        """
        miss, false_match = costs.error_weights(p_target, cost_miss, cost_false_match)
        self.need("a detection cost")
        cost = miss * self.hull.fnmr + false_match * self.hull.fmr
        best = cost.argmin()
        threshold = float(self.hull.threshold[best])
        bayes = self.at_threshold(self.sign * np.log(false_match / miss))
        return costs.DetectionCost(
            cost=float(cost[best]),
            actual=miss * bayes.fnmr + false_match * bayes.fmr,
            threshold=threshold,
            threshold_text=self.threshold_text(threshold),
            fmr=float(self.hull.fmr[best]),
            fnmr=float(self.hull.fnmr[best]),
            p_target=float(p_target),
        )

    def cllr(self) -> costs.LogLoss:
        """Return Cllr and its minimum, in bits, of natural-log likelihood ratios."""
        self.need("Cllr")
        genuine = costs.mean_bits(self.genuine.score, self.genuine.acquired, self.sign)
        impostor = costs.mean_bits(self.impostor.score, self.impostor.acquired, -self.sign)
        least = costs.pooled_bits(np.diff(self.hull.fnmr), -np.diff(self.hull.fmr))
        return costs.LogLoss(genuine / 2 + impostor / 2, float(least))

    def errors(self, error: str, threshold: float | None) -> ErrorCounts:
        """Count errors and attempts by subject at a threshold, for an interval or a verdict.

        ``error`` is fmr, fnmr, far or frr; or iapar, the attacks accepted by the subject attacked.
        """
        if error in PAIRED and self.subjects is not None and self.impostor.probe is None:
            raise InputError("these are a detector's scores: count its APCER with at_threshold")
        rows = self._classes[class_of(error)]
        threshold, higher = self.threshold_for(threshold), self.higher_is_match
        return count_errors(rows, self.subjects, error, threshold, higher_is_match=higher)

    def to_frame(self) -> pd.DataFrame:
        """Return one row a comparison, in a table that ``from_frame`` reads back.

        ``mated`` holds genuine, impostor or attack. Subjects, transactions, times and further
        columns are there if they are known.
        """
        import pandas as pd

        parts = []
        for label, rows in self._classes.items():
            sides = {"reference_subject": rows.reference, "probe_subject": rows.probe}
            part = {
                side: pd.Categorical.from_codes(codes, self.subjects)
                for side, codes in sides.items()
                if codes is not None
            }
            part |= {name: getattr(rows, name) for name in ("probe_sample", "transaction", "time")}
            part |= {"mated": label, "score": rows.score, **rows.columns}
            if len(rows):
                parts.append(pd.DataFrame({k: x for k, x in part.items() if x is not None}))
        return pd.concat(parts, ignore_index=True)

    @property
    def _classes(self) -> dict[str, Comparisons]:
        return {"genuine": self.genuine, "impostor": self.impostor, "attack": self.attack}

    def __str__(self) -> str:
        kind = "similarities" if self.higher_is_match else "distances"
        who = "no subject IDs" if self.subjects is None else counted(self.subjects.size, "subject")
        lost = sum(len(rows) - rows.acquired for rows in self._classes.values())
        impostors = counted(len(self.impostor), "impostor comparison")
        text = f"{len(self.genuine):,} genuine and {impostors}"
        text += f", and {counted(len(self.attack), 'attack')}" if len(self.attack) else ""
        text = f"{self.name}: {text} ({'decisions' if self.decisions else kind}), {who}"
        return text + (f", {lost:,} without a score." if lost else ".")

    def __repr__(self) -> str:
        return f"<Scores {self}>"


def _first_beyond(target: float, rows: Comparisons, sign: int) -> float:
    """Return the best of ``sign * score`` after the share ``target``; -inf if none is left."""
    most = allowed_errors(checks.probability("target", target, closed=True), rows.acquired)
    if most == rows.acquired:
        return -np.inf
    return float(selection.crossing([(rows.score, rows.acquired)], sign, lambda x: x <= most)[0])


def _like_labels(values: Floats) -> bool:
    """Tell whether the values are 1 and 0, or 1 and -1, and nothing else."""
    return np.unique(values[:100]).size <= 2 and np.unique(values).tolist() in ([0, 1], [-1, 1])
