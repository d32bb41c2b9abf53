"""Find rows that are no comparisons of their own: a sample against itself, or a pair again."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from biolit.scores.arrays import GENUINE, IMPOSTOR, MIRRORED, SELF, SKIP, rows_of
from biolit.scores.building.buffers import Named
from biolit.scores.building.cells import as_text
from biolit.scores.building.doubts import Remarks
from biolit.scores.building.words import option
from biolit.scores.comparisons import Array, Comparisons, folded
from biolit.scores.selection import chunks, sketch

COLUMNS = ["row", "pair", "score", "back"]
NAMES = {IMPOSTOR: "Impostor pairs", GENUINE: "Genuine pairs"}
Side = Sequence[Array]  # the codes that identify one side: its subject, its sample, or both


def hashed(names: pl.Series) -> Array:
    """Return a number for each name. Samples are only told apart, so their names are not held."""
    return as_text(names).fill_null("").hash().to_numpy()


def sample_arrays(
    who: Mapping[str, Named], samples: Mapping[str, Array], own: bool
) -> dict[str, Array]:
    """Return the ``key`` and ``probe_sample`` of ``Comparisons``, as far as samples are named.

    ``own`` says that the names in ``who`` are the samples'.
    """
    if own:
        key = folded([hashed(x.names)[x.codes] for x in who.values()])
        return {"key": key, "probe_sample": who["probe"].codes.copy()}
    arrays = {"probe_sample": samples["probe"]} if "probe" in samples else {}
    sides = [*samples.values()]
    return arrays | {"key": folded(sides) if sides[1:] else sides[0]} if sides else {}


def drop(
    who: Mapping[str, Named],
    samples: Mapping[str, Array],
    own: bool,
    classes: Array,
    scores: Sequence[Array],
    say: Remarks,
) -> None:
    """Mark such rows to be skipped. The arguments are as for ``sample_arrays``."""
    # One name throughout is a placeholder.
    both = len(samples) == 2 and any((x != samples["probe"][0]).any() for x in samples.values())
    named = bool(who) and (own or both)
    mirrored = False
    if who:
        a, b = (
            [x.codes, samples[side].view(np.int64)] if both else [x.codes]
            for side, x in who.items()
        )
        if named:
            _drop_self((a[0] == b[0]) & (a[-1] == b[-1]), classes, scores[0], own, say)
        mirrored = _drop_mirrored(a, b, classes, scores, named, say)
    dropped = any(note.kind == "self" for note in say)
    subject = who["reference"].codes if who else None
    if (dropped and not (classes == GENUINE).any()) or (
        not (named or dropped) and _has_all_pairs(subject, classes, scores[0], mirrored)
    ):
        say.ask(
            "self",
            "The genuine rows may be samples against themselves, which are no comparisons",
            f"Name the samples and their subjects, in columns or with {option('subject_pattern')}",
        )


def _drop_self(same: Array, classes: Array, score: Array, certain: bool, say: Remarks) -> None:
    """Drop the genuine rows whose two samples have the ``same`` name, if they are one sample.

    Unless that is ``certain``, each side may number its own samples, and the scores must show it.
    """
    genuine = classes == GENUINE
    same &= genuine
    if not same.any() or not (certain or (genuine & ~same).any()):
        return
    own, others = (score[rows & ~np.isnan(score)] for rows in (same, genuine & ~same))
    if not certain and own.size and others.size:
        low, high = np.quantile(others, [0.05, 0.95])
        certain = not low <= np.median(own) <= high
    if (certain or not own.size) and "self" not in say.answered:
        classes[same] = SKIP
        say.say(SELF.format(same.sum()), "self")
    else:
        note = f"Genuine comparisons whose two samples have the same name: {same.sum():,}."
        say.say(note + " Each was counted.", "self", "caution")


def _drop_mirrored(
    a: Side, b: Side, classes: Array, scores: Sequence[Array], named: bool, say: Remarks
) -> bool:
    """Drop one direction of each pair, if a class lists its pairs both ways with one score.

    ``named`` says that the two sides identify samples, and not only subjects. Return whether any
    rows were dropped.
    """

    def table(kind: int, mask: int) -> pl.DataFrame:
        """Return the rows of a class, or about one pair in ``mask + 1``, with both directions."""
        parts = []
        for part in chunks(classes.size):
            bits = (sum(x[part] for x in a) ^ sum(x[part] for x in b)) & mask
            rows = np.flatnonzero((classes[part] == kind) & (bits == mask & 1)) + part.start
            x, y = (folded([codes[rows] for codes in side]) for side in (a, b))
            with np.errstate(over="ignore"):  # the two directions may differ in their last digits
                score = folded([(s[rows].astype(np.float32) + 0).view(np.uint32) for s in scores])
            pair = folded([np.minimum(x, y), np.maximum(x, y)])
            parts.append([column[x != y] for column in (rows, pair, score, x > y)])
        return pl.DataFrame([*map(np.concatenate, zip(*parts, strict=True))], COLUMNS, orient="col")

    found = False
    for kind in (IMPOSTOR, GENUINE) if named else (IMPOSTOR,):
        size = sum(int(np.count_nonzero(classes[x] == kind)) for x in chunks(classes.size))
        if _is_mirrored(table(kind, (1 << (size >> 12).bit_length()) - 1), named, say):
            rows, found = table(kind, 0), True
            again = rows.filter("back").join(rows.filter(~pl.col("back")), COLUMNS[1:3], "semi")
            classes[again["row"].to_numpy()] = SKIP
            say.say(MIRRORED.format(NAMES[kind], again.height), "mirrored")
    return found


def _is_mirrored(rows: pl.DataFrame, named: bool, say: Remarks) -> bool:
    """Tell a mirrored table from one with ties by chance, or with a few pairs listed both ways."""
    back = rows["back"].to_numpy()
    if not np.isin(rows["pair"].to_numpy()[back], rows["pair"].to_numpy()[~back]).any():
        return False
    both = rows.filter(pl.col("back").n_unique().over("pair") == 2).with_columns(
        twin=pl.col("back").mean().over("pair", "score") == 0.5,
        alone=pl.len().over("score") == 2,
    )
    # The commonest score, such as a matcher's 0, ties whether or not the table is mirrored.
    telling = both.filter(pl.col("score") != pl.col("score").mode().min())
    ways = telling.group_by("pair").agg(pl.col("back").n_unique())["back"]
    if len(ways) > 14 and ways.max() == 1 and telling.height > 0.45 * both.height:
        finding = "Every pair that is listed both ways has one and the same score in one of them"
        say.ask("filler", finding, "If that only fills half a matrix, remove those rows")
    agree = telling["twin"].sum() >= 0.9 * telling.height and both["twin"].sum() > 0.1 * len(rows)
    if named:
        return agree or (both["twin"] & both["alone"]).sum() > 0.1 * len(rows)
    return agree and telling["score"].n_unique() > 1


def _has_all_pairs(subject: Array | None, classes: Array, score: Array, mirrored: bool) -> bool:
    """Say whether a table of unnamed samples seems to compare each of them with itself too.

    All pairs of n samples are n² rows, or n(n + 1)/2 if each pair is there once, and the n best of
    them then stand out. The same holds among each ``subject``'s own rows.
    """
    rows = rows_of(classes, GENUINE)
    own = score[rows]
    if mirrored and subject is not None:
        twice = pl.DataFrame([subject[rows], own]).is_duplicated()
        if twice.sum() > rows.size / 2:
            return True
    for half in (False, True):
        n = _samples(classes.size, half)
        if n % 1 or not 5 <= n <= np.count_nonzero(~np.isnan(own)):
            continue
        sign = 1 if np.nanmean(own) > sketch(score, 1).mean() else -1
        rest, best = np.split(np.sort(sign * own), [-int(n)])
        if rest.size:
            apart = best[0] == best[-1] > rest[-1] or best[0] - rest[-1] > 2 * rest.std()
        elif half or mirrored:  # one sample each, which is ordinary in any other table
            apart = best[0] > np.fmax.reduce(sign * score[classes == IMPOSTOR], initial=-np.inf)
        else:
            continue
        if subject is None:
            borne_out = n >= 10 and rest.size >= n / 2
        else:
            each = _samples(np.bincount(subject[rows]), half)
            borne_out = np.array_equal(np.bincount(subject[rows], sign * own >= best[0]), each)
        if apart and borne_out:
            return True
    return False


def _samples(rows: float | Array, half: bool) -> Array:
    """Return how many samples make so many rows, if each meets itself and all the others."""
    return np.asarray(np.sqrt(2 * rows + 0.25) - 0.5 if half else np.sqrt(rows))


def note_repeats(classes: Sequence[Comparisons], by_score: bool, say: Remarks) -> None:
    """Count the rows that name the same samples as an earlier row; ``by_score``, its score too."""
    keys = [rows.key for rows in classes if rows.key is not None and len(rows)]
    if all((key == keys[0][0]).all() for key in keys):  # no names, or one placeholder
        return
    count = 0
    for rows in filter(len, classes):
        columns = [rows.key, rows.reference, rows.probe, rows.transaction]
        columns += [rows.score.view(f"u{rows.score.itemsize}")] * by_score
        label = folded([x for x in columns if x is not None])
        label.sort()
        count += int(np.count_nonzero(label[1:] == label[:-1]))
    if count:
        what = "names and score" if by_score else "two samples"
        note = f"Rows with the same {what} as an earlier row: {count:,}. Each was counted."
        say.say(note, "repeated", "caution" if 20 * count > sum(map(len, classes)) else "info")
