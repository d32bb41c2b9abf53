"""Find rows that are no comparisons of their own: a sample against itself, or a pair again."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from biolit.scores.arrays import GENUINE, IMPOSTOR, MIRRORED, SELF, SKIP
from biolit.scores.building import unnamed
from biolit.scores.building.buffers import Named
from biolit.scores.building.cells import as_text
from biolit.scores.building.doubts import Remarks
from biolit.scores.building.identities import People
from biolit.scores.comparisons import Array, folded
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
    people: People,
    classes: Array,
    scores: Sequence[Array],
    numbered: bool,
    say: Remarks,
) -> None:
    """Mark such rows to be skipped.

    ``who`` has each side's names, and ``samples`` the hashes of theirs, which may be ``numbered``.
    """
    if not who:
        return unnamed.drop_repeats(None, classes, scores[0], False, say)
    reference, probe = who.values()
    a, b = [reference.codes], [probe.codes]
    named = certain = people.inside and not samples
    if named and (stems := _stems(reference, probe, people)) is not None:
        a, b, certain = [stems[a[0]]], [stems[b[0]]], False
    elif len(samples) == 2 and any((x != samples["probe"][0]).any() for x in samples.values()):
        a.append(samples["reference"].view(np.int64))
        b.append(samples["probe"].view(np.int64))
        named = True  # unless one name throughout is only a placeholder
    mirrored = _drop_mirrored(a, b, classes, scores, named, say)
    if named:
        same = (a[0] == b[0]) & (a[-1] == b[-1])
        # Mirrored pairs show that both sides are one set, and so do names that no one else has.
        unshared = len(a) > 1 and not numbered and np.unique(a[1][same]).size == same.sum()
        _drop_self(same, classes, scores[0], certain, mirrored or unshared, say)
    if any(note.kind == "self" for note in say):
        if not (classes == GENUINE).any():
            unnamed.ask_self(say)
    elif not named and unnamed.names_are_samples(reference, probe, classes, scores[0]):
        unnamed.ask_self(say, "Impostors whose names differ only in a suffix score as mates do")
    elif not named:
        unnamed.drop_repeats(a[0], classes, scores[0], mirrored, say)


def _stems(reference: Named, probe: Named, people: People) -> Array | None:
    """Code the names without their folders and endings, if only those tell the two sides apart."""
    if people.code is None:
        return None
    stems = reference.names.str.replace_all(r"^.*[/\\]|\.\w*$", "")
    labels, code = np.unique(folded([people.code, hashed(stems)]), return_inverse=True)
    if labels.size == code.size or np.isin(reference.codes, probe.codes, kind="table").any():
        return None
    return code.astype(np.int32)


def _drop_self(
    same: Array, classes: Array, score: Array, certain: bool, one_set: bool, say: Remarks
) -> None:
    """Drop the genuine rows whose two samples have the ``same`` name, if they are one sample.

    Unless that is ``certain``, each side may number its own samples. The scores must then show it:
    they are the best, and unless the sides are ``one_set``, all equal or clear of the rest.
    """
    genuine = classes == GENUINE
    same &= genuine
    if not same.any() or not (certain or (genuine & ~same).any()):
        return
    own, others = (score[rows & ~np.isnan(score)] for rows in (same, genuine & ~same))
    if not certain and own.size and others.size:
        sign = unnamed.polarity(others, classes, score) or np.sign(own.mean() - others.mean())
        own, others = np.sort(sign * own)[own.size // 10 :], sign * others  # a few may have failed
        if np.median(own) > np.quantile(others, 0.95):
            clear = own.size > 9 and own[0] - others.max() > 2 * others.std()
            equal = own.size > 1 and np.isclose(
                own[0], own[-1], rtol=1e-5, atol=1e-6 * others.std()
            )
            if not (certain := one_set or clear or bool(equal)):
                finding = "Genuine pairs whose two samples have the same name score best"
                return say.ask("self", finding, "If each is a sample against itself, remove them")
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
                digits = [(s[rows].astype(np.float32) + 0).view(np.uint32) for s in scores]
            score = folded([bits >> 8 if named else bits for bits in digits])
            pair = folded([np.minimum(x, y), np.maximum(x, y)])
            parts.append([column[x != y] for column in (rows, pair, score, x > y)])
        return pl.DataFrame([*map(np.concatenate, zip(*parts, strict=True))], COLUMNS, orient="col")

    found = False
    for kind in (IMPOSTOR, GENUINE) if named else (IMPOSTOR,):
        size = sum(int(np.count_nonzero(classes[x] == kind)) for x in chunks(classes.size))
        if _is_mirrored(table(kind, (1 << (size >> 12).bit_length()) - 1), named, say):
            rows, found = table(kind, 0), True
            back, forth = rows.filter("back"), rows.filter(~pl.col("back"))
            again = back.join(forth, ["pair", "score"], "semi")
            if named:  # the pair is then known by its names, and its scores need only be close
                pairs = back.join(forth.unique("pair"), "pair")
                x, y = (scores[0][pairs[title]] for title in ("row", "row_right"))
                close = np.isclose(x, y, rtol=1e-4, atol=1e-4 * np.nanmedian(abs(x)))
                again = pl.concat([again, pairs.filter(close).select(COLUMNS)]).unique("row")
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


def row_labels(rows: Sequence[Array], key: Array | None, score: Array | None) -> Array:
    """Label each row by its samples' ``key``, its other codes and any ``score``."""
    if key is None or (key == key[0]).all():  # one name throughout is a placeholder
        return np.empty(0, np.uint64)
    return folded([key, *rows] + ([] if score is None else [score.view(f"u{score.itemsize}")]))


def note_repeats(labels: Array, by_score: bool, say: Remarks) -> None:
    """Count the rows whose sorted ``labels`` are the same as an earlier row's."""
    if count := int(np.count_nonzero(labels[1:] == labels[:-1])):
        what = "names and score" if by_score else "two samples"
        note = f"Rows with the same {what} as an earlier row: {count:,}. Each was counted."
        say.say(note, "repeated", "caution" if 20 * count > labels.size else "info")
