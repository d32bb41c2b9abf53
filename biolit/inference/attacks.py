"""Presentation attacks by kind: how many a matcher accepts, and how many a detector misses."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from biolit.errors import InputError
from biolit.inference.intervals import rate_interval
from biolit.result import Result, counted
from biolit.scores.comparisons import Comparisons
from biolit.scores.counts import ErrorCounts
from biolit.scores.rates import as_text, shortfall
from biolit.scores.scores import Scores

ALL = "all attacks"


@dataclass(frozen=True, eq=False)
class DetectorPoint(Result):
    """A detector's errors at one ``threshold``, each as ``ErrorCounts``.

    ``by_kind`` holds the attacks of each kind that passed as bona fide. ``apcer`` is that of the
    ``worst`` kind, since an attacker chooses. ``bpcer`` holds the bona fide presentations refused.
    ``notes`` say if some kind has too few attacks for the APCER's ``target``.
    """

    threshold: float
    threshold_text: str | None
    worst: str
    apcer: ErrorCounts
    bpcer: ErrorCounts
    by_kind: Mapping[str, ErrorCounts]
    target: float | None = None
    notes: tuple[str, ...] = ()
    method: str = "counted at the threshold, for the worst kind of attack"

    def to_frame(self, **options: Any) -> pd.DataFrame:
        """Return each kind's APCER, worst first, and the BPCER. See ``attack_rates``."""
        return _table([*self.by_kind.items(), ("bona fide", self.bpcer)], **options)

    def __str__(self) -> str:
        apcer, bpcer = (
            f"{counts.rate:.3g} ({counts.total_errors:,} of {counts.total_attempts:,})"
            for counts in (self.apcer, self.bpcer)
        )
        where = f"At threshold {self.threshold_text}" if self.threshold_text else "As decided"
        kind = f" for the worst kind, {self.worst}" if len(self.by_kind) > 1 else ""
        return " ".join([f"{where}: APCER {apcer}{kind}; BPCER {bpcer}.", *self.notes])


@dataclass(frozen=True, eq=False)
class Detector(Result):
    """An attack detector's scores. Make it with ``detect_attacks``.

    In ``scores``, bona fide presentations are genuine and attacks of all kinds are impostors, for
    an EER, a detection cost or a DET plot. ``kinds`` holds the attacks of each kind.
    """

    scores: Scores
    kinds: Mapping[str, Comparisons] = field(repr=False)
    method: str = "bona fide presentations against each kind of attack"

    def at_threshold(self, threshold: float | None) -> DetectorPoint:
        """Count the errors at a threshold. A presentation that matches passes as bona fide."""
        cut = self.scores.threshold_for(threshold)
        by_kind = _by_kind(self.scores, self.kinds, "apcer", cut)
        worst = next(iter(by_kind))
        text = None if self.scores.decisions else as_text(cut)
        bpcer = self.scores.errors("bpcer", cut)
        return DetectorPoint(cut, text, worst, by_kind[worst], bpcer, by_kind)

    def at_apcer(self, target: float) -> DetectorPoint:
        """Count the errors at the most permissive threshold that holds every kind to the target."""
        kinds = self.kinds.values()
        each = [replace(self.scores, impostor=rows).fmr_threshold(target) for rows in kinds]
        threshold = max(each) if self.scores.higher_is_match else min(each)
        return replace(
            self.at_threshold(threshold),
            threshold_text=self.scores.threshold_text(threshold),
            target=float(target),
            notes=shortfall(min(rows.acquired for rows in kinds), target, "APCER"),
        )

    def __str__(self) -> str:
        return (
            f"{self.scores.name}: {counted(len(self.scores.genuine), 'bona fide presentation')} "
            f"and {counted(len(self.scores.impostor), 'attack')}, "
            f"of {counted(len(self.kinds), 'kind')}."
        )


def detect_attacks(
    scores: Scores, *, by: str | None = None, higher_is_match: bool | None = None
) -> Detector:
    """Take scores as those of an attack detector, one row a presentation.

    Genuine and impostor rows are both bona fide; with no third class, the impostor rows are the
    attacks. The kinds of attack are in the column ``by``, or else in ``attack_type`` if there is
    one. If attacks outscore bona fide presentations this stops, unless ``higher_is_match`` says
    whether high scores mean bona fide.
    """
    genuine, others, attacks = scores.genuine, scores.impostor, scores.attack
    if not len(attacks):
        others, attacks = others[:0], others
    who = None  # a bona fide presentation is its probe subject's; an attack, its victim's
    if genuine.reference is not None:
        who = np.r_[genuine.reference, others.probe if len(others) else genuine.reference[:0]]
    bona_fide = Comparisons(np.r_[genuine.score, others.score], who, who)
    if not bona_fide.acquired or not attacks.acquired:
        raise InputError("a detector's rates need bona fide presentations and attacks, with scores")
    direction = scores.higher_is_match if higher_is_match is None else higher_is_match
    pooled = replace(
        scores,
        genuine=bona_fide,
        impostor=replace(attacks, probe=None, transaction=None),
        attack=attacks[:0],
        higher_is_match=direction,
    )
    if higher_is_match is None and not scores.decisions and pooled.auc() < 0.5:
        raise InputError(
            "attacks mostly look more bona fide than the bona fide presentations do. If high "
            "scores mean an attack, give higher_is_match=False (--distance); if not, True"
        )
    return Detector(pooled, _kinds(attacks, by))


def attack_rates(
    scores: Scores, threshold: float | None, *, by: str | None = None, **options: Any
) -> pd.DataFrame:
    """Return a matcher's IAPAR at a threshold: for each kind of attack, worst first, and for all.

    The kinds are in the column ``by``, or else in ``attack_type`` if there is one. The table has
    ``error``, ``kind``, ``errors``, ``attempts``, ``rate``, ``low`` and ``high``. The limits are
    from ``rate_interval``, with its ``options`` (``confidence_level``, ``independent`` and
    ``max_attempts``), and are NaN without subject IDs or ``independent=True``.
    """
    pooled = {ALL: scores.errors("iapar", threshold)}
    rates = _by_kind(scores, _kinds(scores.attack, by), "iapar", threshold) | pooled
    return _table(rates.items(), **options)


def _kinds(attacks: Comparisons, by: str | None) -> dict[str, Comparisons]:
    """Split attacks by a column, and leave out kinds with no score at all."""
    if by is None and "attack_type" not in attacks.columns:
        return {ALL: attacks}
    kind = pd.Series(attacks.column("attack_type" if by is None else by), dtype="string").fillna("")
    groups = kind.groupby(kind.replace("", "unnamed")).indices
    if len(groups) == 1:
        return {ALL: attacks}
    return {str(name): rows for name, at in groups.items() if (rows := attacks[at]).acquired}


def _by_kind(
    scores: Scores, kinds: Mapping[str, Comparisons], error: str, threshold: float | None
) -> dict[str, ErrorCounts]:
    counts = {k: replace(scores, attack=rows).errors(error, threshold) for k, rows in kinds.items()}
    return dict(sorted(counts.items(), key=lambda item: -item[1].rate))


def _table(rates: Iterable[tuple[str, ErrorCounts]], **options: Any) -> pd.DataFrame:
    rows = []
    for kind, counts in rates:
        low = high = np.nan
        if counts.subjects is not None or options.get("independent"):
            found = rate_interval(counts, **options)
            low, high = found.low, found.high
        totals = counts.total_errors, counts.total_attempts
        rows.append((counts.name, kind, *totals, counts.rate, low, high))
    columns = ["error", "kind", "errors", "attempts", "rate", "low", "high"]
    return pd.DataFrame(rows, columns=columns)
