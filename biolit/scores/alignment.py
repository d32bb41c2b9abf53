"""Check that systems were run on the same comparisons, and put their rows in one order."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from biolit.errors import InputError
from biolit.scores.comparisons import Comparisons, folded
from biolit.scores.scores import Scores

REMEDY = "Give each system's scores for the same comparisons, with NaN for any that it failed"
Systems = Iterable[Scores] | Mapping[str, Scores]


def named(systems: Systems | Scores, least: int = 2) -> list[Scores]:
    """Return a list of systems with distinct names: a mapping's keys, or else their own."""
    if isinstance(systems, Mapping):
        given, names = list(systems.values()), list(map(str, systems))
    else:
        given, names = list(systems) if isinstance(systems, Iterable) else [systems], []
    if len(given) < least or not all(isinstance(scores, Scores) for scores in given):
        raise InputError(
            f"systems must be {'two' if least > 1 else 'one'} or more Scores, in a list or by name"
        )
    names = names or [scores.name for scores in given]
    if len(set(names)) < len(names):
        names = [f"{name} {place}" for place, name in enumerate(names, 1)]
    return [replace(scores, name=name) for scores, name in zip(given, names, strict=True)]


def aligned(systems: Sequence[Scores], *, rows: bool = True) -> list[Scores]:
    """Return the systems with the first one's order of rows, or only check them if not ``rows``.

    A row is known by its subjects and its samples. With neither, it is known by its position.
    Attacks are put in order too, but a mere check passes them over.
    """
    if not all(isinstance(scores, Scores) for scores in systems):
        raise InputError("each system must be Scores, as from read_scores or Scores.from_arrays")
    first, result = systems[0], [systems[0]]
    for other in systems[1:]:
        if not np.array_equal(first.subjects, other.subjects):  # type: ignore[arg-type]
            raise InputError(f"{first.name} and {other.name} have different subject IDs. {REMEDY}")
        genuine = _matched(first.genuine, other.genuine, "genuine", rows)
        impostor = _matched(first.impostor, other.impostor, "impostor", rows)
        attack = _matched(first.attack, other.attack, "attack", rows) if rows else other.attack
        result.append(replace(other, genuine=genuine, impostor=impostor, attack=attack))
    return result


def _matched(a: Comparisons, b: Comparisons, kind: str, rows: bool) -> Comparisons:
    if len(a) != len(b):
        raise InputError(f"the systems have {len(a):,} and {len(b):,} {kind} comparisons. {REMEDY}")
    names = [
        name
        for name in ("reference", "probe", "key")
        if getattr(a, name) is not None and getattr(b, name) is not None
    ]
    if not names and _sorted(a) and _sorted(b) and not np.array_equal(a.score, b.score):
        raise InputError(
            f"both systems' {kind} scores are sorted, and no IDs say which belong together. "
            "Give them in the order of the comparisons, or with subjects and samples"
        )
    if all(np.array_equal(getattr(a, name), getattr(b, name)) for name in names):
        return b
    labels = [folded([getattr(side, name) for name in names]) for side in (a, b)]
    order = [label.argsort() if rows else None for label in labels]
    for label in labels:
        label.sort()
    if not np.array_equal(labels[0], labels[1]):
        raise InputError(f"the systems' {kind} comparisons differ in subjects or samples. {REMEDY}")
    if not rows:
        return b
    if (labels[0][1:] == labels[0][:-1]).any():
        raise InputError(
            f"the systems list their {kind} comparisons in different orders, and repeated attempts "
            "cannot be told apart. Add reference_sample and probe_sample columns to both"
        )
    score = np.empty_like(b.score)
    score[order[0]] = b.score[order[1]]
    return replace(a, score=score)


def _sorted(rows: Comparisons) -> bool:
    """Tell whether the scores rise or fall throughout, too often for chance."""
    steps = (rows.score[1:] > rows.score[:-1]).sum(), (rows.score[1:] < rows.score[:-1]).sum()
    return bool(min(steps) == 0 and max(steps) >= 30)
