"""Find samples against themselves, and mirrored genuine pairs, where no column names the samples.

All pairs of n samples are n² rows, or n(n + 1)/2 if each pair is there once. The n samples against
themselves are then the best of the genuine rows, and the same holds among each subject's own.
"""

import numpy as np
import polars as pl

from biolit.scores.arrays import GENUINE, IMPOSTOR, MIRRORED, SELF, SKIP, rows_of
from biolit.scores.building.buffers import Named
from biolit.scores.building.doubts import FEW, Remarks
from biolit.scores.building.words import option
from biolit.scores.comparisons import Array

SAMPLED = 200_000  # rows that stand for a large table
SUFFIX = r"^(.+)[\W_][^\W_]{1,4}$"  # as in 101_2, the second sample of subject 101
THEMSELVES = "The genuine rows may be samples against themselves"


def ask_self(say: Remarks, finding: str = THEMSELVES) -> None:
    """Stop, since the genuine rows may be no comparisons at all."""
    remedy = f"Say which samples share a subject, with {option('subject_pattern')} or "
    remedy += f"{option('key')}, or in from_matrix with subjects; or remove those rows"
    say.ask("self", finding, remedy)


def polarity(genuine: Array, classes: Array, score: Array) -> int:
    """Return 1 if some ``genuine`` scores lie above the impostors', -1 if below, or else 0."""
    others = _some_impostors(classes, score)
    if np.isnan(genuine).all() or not others.size:
        return 0
    return 1 if np.nanmedian(genuine) > np.median(others) else -1


def _some_impostors(classes: Array, score: Array) -> Array:
    step = 10 * classes.size // SAMPLED + 1
    others = score[::step][classes[::step] == IMPOSTOR]
    return np.asarray(others[~np.isnan(others)])


def drop_repeats(
    subject: Array | None, classes: Array, score: Array, mirrored: bool, say: Remarks
) -> None:
    """Drop such genuine rows if each ``subject``'s own bear them out, and otherwise ask.

    ``mirrored`` says that the impostor pairs were listed both ways.
    """
    rows = rows_of(classes, GENUINE)
    who = None if subject is None else subject[rows]
    themselves = _themselves(score[rows], who, classes, score, mirrored)
    if themselves.any():
        if subject is None or themselves.all() or "self" in say.answered:
            return ask_self(say)
        classes[rows[themselves]] = SKIP
        say.say(SELF.format(themselves.sum()), "self")
        rows = rows[~themselves]
    if mirrored and subject is not None and rows.size:
        table = pl.DataFrame({"who": subject[rows], "score": score[rows].astype(np.float32)})
        again = table.select(pl.int_range(pl.len()).over("who", "score") % 2 == 1).to_series()
        if again.sum() == rows.size / 2:
            classes[rows[again.to_numpy()]] = SKIP
            say.say(MIRRORED.format("Genuine pairs", rows.size // 2), "mirrored")
        elif again.sum() > rows.size / 4:  # those that are left over have no mirror image
            ask_self(say)


def _themselves(
    own: Array, who: Array | None, classes: Array, score: Array, mirrored: bool
) -> Array:
    """Mark those of the genuine scores, ``own``, that seem to be samples against themselves."""
    for half in (False, True):
        n = _samples(classes.size, half)
        if n % 1 or not 5 <= n <= own.size or not (sign := polarity(own, classes, score)):
            continue
        turned = np.nan_to_num(sign * own, nan=-np.inf)
        rest, best = np.split(np.sort(turned), [-int(n)])
        if rest.size:
            apart = _clear_of(rest[np.isfinite(rest)], best, who is not None)
        else:  # one sample each is ordinary, unless it is the same on both sides
            most = best[best.size // 10]  # a few samples may have failed
            same_sets = half or mirrored or (most == best[-1] and n >= 10)
            apart = bool(same_sets and most > (sign * _some_impostors(classes, score)).max())
        if who is None:
            borne_out = n >= 10 and rest.size >= n / 2
        else:
            each = _samples(np.bincount(who), half)
            borne_out = np.array_equal(np.bincount(who, turned >= best[0]), each)
        if apart and borne_out:
            return np.asarray(turned >= best[0])
    return np.zeros(own.size, bool)


def _clear_of(rest: Array, best: Array, by_subject: bool) -> bool:
    """Say whether the ``best`` scores are of another kind than the ``rest``. Both are sorted."""
    if not rest.size:  # all the others failed
        return bool(np.isfinite(best[0]))
    if (gap := best[0] - rest[-1]) <= 0:
        return False
    if best[0] < best[-1]:
        return bool(gap > 2 * rest.std())
    # Clipped scores and ratings tie at the top too, but close to the rest or among other ties.
    values = np.unique(rest).size
    mirrored = values > 2 and np.array_equal(rest[::2], rest[1::2])
    fine = values > min(FEW, rest.size / 3)
    return bool(by_subject or mirrored or (fine and gap > rest.std() / 4))


def _samples(rows: float | Array, half: bool) -> Array:
    """Return how many samples make so many rows, if each meets itself and all the others."""
    return np.asarray(np.sqrt(2 * rows + 0.25) - 0.5 if half else np.sqrt(rows))


def names_are_samples(reference: Named, probe: Named, classes: Array, score: Array) -> bool:
    """Say whether "impostors" whose names differ only in a suffix score as genuine pairs would."""
    stems = reference.names.str.extract(SUFFIX)
    if stems.has_nulls() or not 3 <= stems.n_unique() <= len(stems) / 1.5:
        return False
    stem = stems.rank("dense").to_numpy()
    rows = np.random.default_rng(0).integers(classes.size, size=min(10 * classes.size, SAMPLED))
    rows = np.unique(rows[(classes[rows] == IMPOSTOR) & ~np.isnan(score[rows])])
    alike = stem[reference.codes[rows]] == stem[probe.codes[rows]]
    if min(alike.sum(), (~alike).sum()) < 5:
        return False
    low, high = np.quantile(score[rows[~alike]], [0.02, 0.98])
    return not low <= np.median(score[rows[alike]]) <= high
