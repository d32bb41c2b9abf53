"""Reduce comparisons to searches: for each probe, its mate's score and rank, and the best rival."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from biolit.checks import Ints
from biolit.errors import InputError
from biolit.scores.comparisons import Comparisons
from biolit.scores.counts import id_text
from biolit.scores.scores import Scores
from biolit.scores.selection import chunks


def as_searches(scores: Scores, gallery: Iterable[object] | None) -> tuple[Scores, int]:
    """Return one comparison for each search, and the size of the gallery.

    A search with a mate is genuine, and has the mate's score. One with none is an impostor's, and
    has the best rival's. The columns are the ``searcher``'s ID, the mate's ``rank`` and the best
    ``rival``'s code. A score is NaN if there is none, and the rank is then past the last.
    """
    subjects, both = scores.subjects, [scores.genuine, scores.impostor]
    if subjects is None or scores.impostor.probe is None:
        raise InputError("a search needs the subject IDs of the reference and of the probe")
    enrolled = np.zeros(subjects.size, bool)
    for rows in both:
        enrolled[rows.reference] = True
    shift = 63 - subjects.size.bit_length()
    probes = pd.Index(pd.unique(np.concatenate([pd.unique(_probes(rows, shift)) for rows in both])))
    if gallery is not None:
        enrolled = _chosen(gallery, subjects, enrolled)
        both = [rows[enrolled[rows.reference]] for rows in both]
    genuine, impostor = both
    members, place = np.flatnonzero(enrolled), enrolled.cumsum() - 1
    size = members.size
    rows_given = len(genuine) + len(impostor)
    if rows_given < probes.size * size:
        raise _incomplete(f"{probes.size:,} probes have {rows_given:,} comparisons", size)

    # Each search's best score against each subject: NaN if never compared, -inf if that failed.
    best = np.full((probes.size, size), np.nan, impostor.score.dtype)
    for rows in both:
        for part in (rows[part] for part in chunks(len(rows))):
            cell = probes.get_indexer(_probes(part, shift)) * size + place.take(part.reference)
            np.fmax.at(best.reshape(-1), cell, np.fmax(scores.sign * part.score, -np.inf))
    person = probes.to_numpy() >> shift
    if (absent := np.isnan(best)).any():
        search, other = np.unravel_index(absent.argmax(), absent.shape)
        who, whom = subjects[[person[search], members[other]]]
        raise _incomplete(f"a probe of {who!r} was not compared with {whom!r}", size)
    if rows_given > best.size and impostor.probe_sample is None:
        raise InputError(
            "some pairs of subjects were compared more than once, and nothing says which "
            "comparisons belong to one search. Add a probe_sample column"
        )

    search = probes.get_indexer(_probes(genuine, shift))
    own = search, place.take(genuine.reference)
    mate = np.full(probes.size, -np.inf, best.dtype)
    np.fmax.at(mate, search, best[own])
    best[own] = -np.inf
    person[search] = genuine.reference
    mated = np.bincount(search, minlength=probes.size) > 0
    rival = members[best.argmax(axis=1)]
    rank = 1 + np.count_nonzero(best >= mate[:, None], axis=1)
    columns = {"searcher": subjects[person], "rank": rank, "rival": rival}
    score = np.where(mated, mate, best.max(axis=1))
    score = np.where(score > -np.inf, scores.sign * score, np.nan)
    reference, probe = np.array([np.where(mated, person, rival), person], np.int32)
    found = Comparisons(score, reference, probe, columns=columns)
    return Scores(found[mated], found[~mated], subjects, scores.higher_is_match, scores.name), size


def _probes(rows: Comparisons, shift: int) -> Ints:
    """Number each row's probe by its subject, above ``shift`` bits of its sample's code or hash."""
    sample = 0 if rows.probe_sample is None else rows.probe_sample.astype(np.int64)
    return np.asarray(rows.probe, np.int64) << shift | sample & (1 << shift) - 1


def _chosen(
    gallery: Iterable[object], subjects: NDArray[np.object_], enrolled: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    names = [] if isinstance(gallery, str) or not np.iterable(gallery) else list(gallery)
    if not names:
        raise InputError("gallery must be a list of subject IDs, with at least one")
    names = id_text(pd.Series(names)).tolist()
    if unknown := set(names) - set(subjects[enrolled]):
        raise InputError(f"gallery names {min(unknown)!r}, who has no reference in these scores")
    return np.asarray(pd.Index(subjects).isin(names))


def _incomplete(evidence: str, size: int) -> InputError:
    return InputError(
        f"the gallery is incomplete: it has {size:,} subjects, but {evidence}. A rank needs every "
        "probe against every subject, with a blank score where that failed. If only some subjects "
        "were searched, name them with gallery="
    )
