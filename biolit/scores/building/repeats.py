"""Find rows that are no comparisons of their own: a sample against itself, or a pair again."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from biolit.scores.arrays import GENUINE, IMPOSTOR, MIRRORED, SELF, SKIP, rows_of
from biolit.scores.building.buffers import Named
from biolit.scores.building.cells import as_text, option
from biolit.scores.building.doubts import Remarks
from biolit.scores.comparisons import Array, Comparisons, folded
from biolit.scores.selection import chunks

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
    if not who:
        return
    # One name throughout is a placeholder.
    both = len(samples) == 2 and any((x != samples["probe"][0]).any() for x in samples.values())
    a, b = (
        [x.codes, samples[side].view(np.int64)] if both else [x.codes] for side, x in who.items()
    )
    if own or both:
        _drop_self((a[0] == b[0]) & (a[-1] == b[-1]), classes, scores[0], own, say)
    mirrored = _drop_mirrored(a, b, classes, scores, own or both, say)
    if not (own or both):
        _check_genuine(a[0], classes, scores[0], mirrored, say)


def _drop_self(same: Array, classes: Array, score: Array, certain: bool, say: Remarks) -> None:
    """Drop the genuine rows whose two samples have the ``same`` name, if they are one sample.

    Unless that is ``certain``, each side may number its own samples, and the scores must show it.
    """
    genuine = classes == GENUINE
    if not (same := same & genuine).any():
        return
    own, others = (np.sort(score[rows & ~np.isnan(score)]) for rows in (same, genuine & ~same))
    if not (genuine & ~same).any():
        if certain:
            remedy = "A sample against itself is no comparison: give pairs of different samples"
            say.ask("self", "Every genuine comparison has one sample name on both sides", remedy)
        return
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


def _check_genuine(
    subject: Array, classes: Array, score: Array, mirrored: bool, say: Remarks
) -> None:
    """Ask if the genuine rows of unnamed samples look mirrored, or like samples against themselves.

    All pairs of a subject's k samples are k² or k(k + 1)/2 rows, of which k then stand out.
    """
    rows = rows_of(classes, GENUINE)
    subject, own = subject[rows], score[rows]
    sizes, twice = np.bincount(subject), pl.DataFrame({"who": subject, "x": own}).is_duplicated
    found = mirrored and 2 * twice().sum() > rows.size
    for k, half in ((np.sqrt(sizes), False), (np.sqrt(2 * sizes + 0.25) - 0.5, True)):
        n = int(k.sum())
        if n < 5 or (k % 1).any() or classes.size != (n * (n + 1) // 2 if half else n * n):
            continue
        if n == rows.size and (half or mirrored):  # one sample each
            others = score[classes == IMPOSTOR]
            found |= ((own > np.nanmax(others)) | (own < np.nanmin(others))).all()
        for x in (own, -own) if n < rows.size else ():
            rest, best = np.split(np.sort(x), [-n])
            apart = best[0] == best[-1] or best[0] - rest[-1] > 2 * rest.std()
            found |= apart and np.array_equal(np.bincount(subject, x > rest[-1]), k)
    if found:
        say.ask(
            "self",
            "The table lists all pairs, so its genuine rows may be samples against themselves",
            f"Name the samples, in columns or with {option('subject_pattern')}",
        )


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
