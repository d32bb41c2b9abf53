"""Each subject's own error rates, for systems with many users."""

import numpy as np
import pandas as pd

from biolit.checks import Floats, Ints
from biolit.errors import InputError
from biolit.scores.comparisons import Comparisons
from biolit.scores.scores import Scores
from biolit.scores.selection import matches


def shared_threshold(scores: Scores, threshold: float | None, fmr: float) -> float:
    """Return the threshold given, or else the one at which the overall FMR meets ``fmr``."""
    if threshold is None and not scores.decisions:
        return scores.at_fmr(fmr).threshold
    return scores.threshold_for(threshold)


def subject_rates(
    scores: Scores, *, threshold: float | None = None, fmr: float = 0.01
) -> pd.DataFrame:
    """Return a row for each subject, from the comparisons in which it is the reference.

    The columns are ``genuine`` attempts, ``false_non_matches`` and ``fnmr``; ``impostor`` attempts,
    ``false_matches`` and ``fmr``; and ``eer``, which takes a threshold of the subject's own. The
    others share ``threshold``, by default where the overall FMR meets ``fmr``.
    """
    if scores.subjects is None or scores.impostor.reference is None:
        raise InputError("rates by subject need Scores with subject IDs, as from read_scores")
    threshold, n = shared_threshold(scores, threshold, fmr), scores.subjects.size

    def count(rows: Comparisons) -> tuple[Ints, Ints]:
        who, matched = np.asarray(rows.reference), matches(rows.score, threshold, scores.sign > 0)
        scored = ~np.isnan(rows.score)
        return np.bincount(who[scored], minlength=n), np.bincount(who[matched], minlength=n)

    tried, accepted = count(scores.genuine)
    met, false_matches = count(scores.impostor)
    frame = pd.DataFrame(index=pd.Index(scores.subjects, name="subject"))
    frame["genuine"], frame["false_non_matches"] = tried, tried - accepted
    frame["fnmr"] = frame.false_non_matches / frame.genuine
    frame["impostor"], frame["false_matches"] = met, false_matches
    frame["fmr"] = frame.false_matches / frame.impostor
    frame["eer"] = _equal_errors(scores, tried, met)
    return frame[tried + met > 0]


def _equal_errors(scores: Scores, tried: Ints, met: Ints) -> Floats:
    """Walk down every subject's scores at once, to where its FMR overtakes its FNMR."""
    worst, parts = np.full(tried.size, np.inf), []
    np.fmin.at(worst, np.asarray(scores.genuine.reference), scores.sign * scores.genuine.score)
    worst[met == 0] = np.inf
    for rows, mated in ((scores.genuine, True), (scores.impostor, False)):
        who, score = np.asarray(rows.reference), scores.sign * rows.score
        kept = score >= worst[who]  # the curves cross by the worst genuine score
        parts.append(pd.DataFrame({"who": who[kept], "score": -score[kept], "mated": mated}))
    steps = pd.concat(parts).groupby(["who", "score"]).mated.agg(["sum", "size"])
    passed = steps.groupby("who").cumsum().droplevel("score")
    fmr = (passed["size"] - passed["sum"]) / met[passed.index]
    fnmr = (tried[passed.index] - passed["sum"]) / tried[passed.index]
    curve = pd.DataFrame({"fmr": fmr, "gap": fmr - fnmr})
    after = curve[curve.gap >= 0].groupby("who").first()
    before = curve[curve.gap < 0].groupby("who").last().reindex(after.index)
    before = before.fillna({"fmr": 0, "gap": -1})  # where nothing matches
    eer = before.fmr + (after.fmr - before.fmr) * before.gap / (before.gap - after.gap)
    return np.asarray(eer.reindex(range(tried.size)), float)
