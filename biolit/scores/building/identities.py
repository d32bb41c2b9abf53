"""Work out from a table's names who took part, and so which comparisons are genuine."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import polars as pl

from biolit.errors import InputError
from biolit.scores.arrays import ATTACK, BY_IDS, GENUINE, IMPOSTOR, SKIP, rows_of
from biolit.scores.building.buffers import Named
from biolit.scores.building.doubts import Remarks, check_spelling
from biolit.scores.building.words import column, option
from biolit.scores.comparisons import Array
from biolit.scores.selection import chunks

FIRST_FOLDER = r"^(?:\.[/\\])?([^/\\]*)"
FILE_NAME = r"(?i)[/\\]|\.(png|jpe?g|jp2|bmp|tiff?|p[gp]m|wsq|wav|flac|sph|mp[34]|m4a|avi|xyt|npy)$"
NAME_SUBJECTS = (
    f"{option('subject_pattern')} if each name holds its subject, or {column('reference_subject')} "
    "and the same for probe_subject if two columns are the subjects"
)


class People(NamedTuple):
    """The sorted subjects, if the names show them, and each name's place among them.

    ``inside`` says that the names hold more than the subject, and so are those of samples.
    """

    subjects: Array | None = None
    code: Array | None = None
    inside: bool = False

    def arrays(self, who: Mapping[str, Named]) -> dict[str, Array]:
        """Turn each side's codes of names into codes of subjects, in place."""
        if self.code is None:
            return {}
        for codes, _ in who.values():
            for part in chunks(codes.size):
                codes[part] = self.code.take(codes[part])
        return {side: x.codes for side, x in who.items()}


def identified(
    who: Mapping[str, Named],
    classes: Array,
    pattern: str | None,
    certain: bool | None,
    complete: bool,
    say: Remarks,
) -> People:
    """Find the subjects in each side's names, and settle the ``classes`` that wait for them.

    ``certain`` is true if the names give the subjects, false if they are samples', and None if they
    may be either. Unless it is true, the labels must bear the subjects out. A ``complete`` list of
    the mated pairs may itself show which samples are one subject's.
    """
    (reference, probe), instance = who.values(), None
    names = ids = _without_attackers(reference, probe, classes, say)
    waiting, files = classes.max() == BY_IDS, not certain and names.str.contains(FILE_NAME).any()
    if files and waiting:
        raise InputError(
            f"the names are paths or files, such as {names[0]!r}. Say which part is the subject, "
            f"as with {option('subject_pattern', '^([^/_]+)[/_]')}, or give {option('key')}"
        )
    if pattern or files:
        ids, instance = _extracted(names, pattern or FIRST_FOLDER)
    if complete and not certain:
        ids = _linked(reference, probe, classes == GENUINE, ids)
    code = ids.rank("dense").to_numpy().astype(np.int32) - 1
    same = _equal(None if ids is names else code, reference, probe)
    if instance is not None:
        _drop_crossed(
            same, instance[reference.codes[same]] != instance[probe.codes[same]], classes, say
        )
    mates = rows_of(classes, GENUINE)
    genuine, (within, right, *_) = mates.size, np.bincount(classes[same], minlength=2)
    # Samples seldom meet themselves, and never as impostors. Such names are subjects.
    subjects_after_all = (
        certain is None and not files and (2 * right > genuine or (right and within))
    )
    if right < genuine and (certain or subjects_after_all):
        a, b = (names[int(x.codes[np.setdiff1d(mates, same)[0]])] for x in who.values())
        raise InputError(
            f"{a!r} against {b!r} is labelled genuine, but its two subjects differ. Mend the row; "
            f"or if the labels are a system's decisions, give {column('decision')}; or if the "
            f"names are samples, {column('reference_sample')} and the same for probe_sample"
        )
    if not certain and waiting and not same.size:
        raise InputError(
            f"no row has two equal names, so the names may be samples. Give {column('mated')}, "
            f"{option('key')}, {NAME_SUBJECTS}"
        )
    folders = files and (within or not code.any())
    if not certain and (
        right < genuine or not same.size or folders or (within and same.size == classes.size)
    ):
        note = f"No subject IDs were taken: the labels do not bear them out. Give {NAME_SUBJECTS}."
        say.say(note, "no_subjects", "caution")
        return People(inside=not np.array_equal(reference.codes, probe.codes))
    if waiting:
        classes[same[classes[same] == BY_IDS]] = GENUINE
        for part in chunks(classes.size):
            np.copyto(classes[part], IMPOSTOR, where=classes[part] == BY_IDS)
        say.say("Comparisons of a subject with itself are genuine.")
    if inside := not ids.equals(names):
        say.say("Subject IDs were taken from the sample names.")
    if within:
        note = f"Impostor comparisons between samples of one subject: {within:,}."
        say.say(note, "instances", "caution")
    subjects = ids.unique().sort()
    check_spelling(subjects, code, (reference.codes, probe.codes), same.size > 0, say)
    return People(subjects.to_numpy(), code, inside)


def _without_attackers(reference: Named, probe: Named, classes: Array, say: Remarks) -> pl.Series:
    """Make an attack of each row whose probe is called one, and give it its victim's name."""
    names = reference.names
    attacker = names.str.contains(r"(?i)^(attack|spoof)(/[^/.]*)?$")
    if not attacker.any() or attacker.to_numpy()[reference.codes].any():
        return names
    rows = attacker.to_numpy()[probe.codes]
    classes[rows], probe.codes[rows] = ATTACK, reference.codes[rows]
    say.say(f"Rows whose probe is called an attack are attacks: {rows.sum():,}.")
    return names.set(attacker, names[int(reference.codes[0])])


def _drop_crossed(same: Array, differ: Array, classes: Array, say: Remarks) -> None:
    """Of the rows with the ``same`` subject, drop those whose fingers or eyes ``differ``."""
    crossed = same[differ & (classes[same] != ATTACK)]
    if crossed.size and (differ.all() or (classes[crossed] == GENUINE).any()):
        raise InputError(
            f"the second group of {option('subject_pattern')} is the finger or eye, but genuine "
            "pairs do not share it. If it is something else, write it as (?:...)"
        )
    classes[crossed] = SKIP
    note = "Comparisons between two fingers or eyes of one subject were dropped: {:,}."
    say.say(note.format(crossed.size), "instances")


def _extracted(names: pl.Series, pattern: str) -> tuple[pl.Series, Array | None]:
    """Return the subject in each name, and a code for the pattern's second group if it has one."""
    try:
        groups = names.str.extract_groups(pattern).struct.unnest().get_columns()
    except pl.exceptions.PolarsError:
        raise InputError(f"{option('subject_pattern')} is not a regular expression") from None
    for name in names.filter(groups[0].is_null())[:1] if groups else names[:1]:
        problem = f"has no part that the first (group) of {option('subject_pattern')} matches"
        raise InputError(f"{name!r} {problem}")
    return groups[0], groups[1].fill_null("").hash().to_numpy() if len(groups) > 1 else None


def _linked(reference: Named, probe: Named, genuine: Array, ids: pl.Series) -> pl.Series:
    """Give mates one ID, if ``ids`` do not, and every probe met every reference."""
    a, b = reference.codes[genuine], probe.codes[genuine]
    sizes = [np.count_nonzero(np.bincount(x.codes)) for x in (reference, probe)]
    if ids.gather(a).equals(ids.gather(b)) or sizes[0] * sizes[1] != genuine.size:
        return ids
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(a.size), (a, b)), shape=(len(ids),) * 2)
    group = csgraph.connected_components(links, directed=False)[1]
    return reference.names.to_frame("x").select(pl.min("x").over(pl.Series(group))).to_series()


def _equal(code: Array | None, a: Named, b: Named) -> Array:
    """Return the rows whose two names are equal, or have the same ``code``."""
    rows = []
    for part in chunks(a.codes.size):
        x, y = a.codes[part], b.codes[part]
        rows.append(np.flatnonzero(x == y if code is None else code[x] == code[y]) + part.start)
    return np.hstack(rows)
