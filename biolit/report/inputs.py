"""Read everything that a report is about, and refuse the inputs that do not go together."""

import hashlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any, TypeAlias, TypeGuard

import numpy as np
import pandas as pd

from biolit import checks
from biolit.datasets.simulated import example_frame, example_groups
from biolit.errors import InputError
from biolit.reading.files import Paths, listing, text_options
from biolit.reading.plans import read_plan
from biolit.reading.scores import read_any, read_systems
from biolit.reading.tables import read_groups
from biolit.result import Result, counted
from biolit.scores.counts import ErrorCounts
from biolit.scores.notes import Note
from biolit.scores.scores import Scores

Source: TypeAlias = Paths | pd.DataFrame | Scores | Mapping[str, Scores]
Systems = dict[str, Scores]
Options = dict[str, Any]


class Inputs(Result):
    """What a report is about: matchers' ``systems`` by name, or else per-pair ``counts``.

    The first system is the one under test. ``files`` has the name, size and hash of each file.
    Each of the three kinds of scores may be paths or ``Scores``.

    :param source: the scores, decisions or per-pair counts; with ``""``, a simulated example.
    :param reading: options of ``read_systems``, for every score file.
    :param compare: other systems' scores for the same comparisons: one file, or a list.
    :param evaluation: scores of other subjects, on which a threshold from ``source`` is judged.
    :param groups: a table of subjects' groups, whose IDs are in the column ``group_subject``.
    :param plan: a file from ``biolit plan``.
    :param subjects: if ``source`` holds embeddings, a file of their IDs. ``pairs`` is a file of
        those to compare, and ``embedding_metric`` says how.
    :param distance_for: the systems that give distances, among others that give similarities.
    :param detector: the system that is an attack detector; True for the only one.
    :param keep: further columns of ``source`` that sections will need.
    """

    def __init__(
        self,
        source: Source = "",
        reading: Options | None = None,
        *,
        compare: Source | list[Source] = "",
        evaluation: Source = "",
        groups: str | Path | pd.DataFrame = "",
        group_subject: str = "",
        plan: str | Path = "",
        subjects: str | Path = "",
        pairs: str | Path = "",
        embedding_metric: str = "",
        distance_for: Sequence[str] = (),
        detector: str | bool = "",
        keep: Sequence[str] = (),
    ) -> None:
        given = reading or {}
        others = [*filter(_given, compare if isinstance(compare, list) else [compare])]
        second = bool(others) or _given(evaluation)
        self.simulated = not _given(source)
        if unknown := given.keys() - signature(read_systems).parameters.keys() - {"error"}:
            raise InputError(f"there is no option {min(unknown)!r}")
        if self.simulated and (given or subjects or second or _given(groups)):
            raise InputError("those options are about a score file: give SCORES too")
        if given and isinstance(source, Scores | Mapping) and not second:
            raise InputError(f"Scores are read already: omit {[*given]}")
        if "impostor" in given and second:
            raise InputError("--impostor is for one file: put both classes in each")
        if subjects and (given or second):
            raise InputError("embeddings take no reading options or second file")
        if (pairs or embedding_metric) and not subjects:
            raise InputError("embeddings need --subjects: a file with each row's ID on a line")
        if group_subject and not _is_path(groups):
            raise InputError("--group-subject is a column of --groups: give it")
        if distance_for and given.get("higher_is_match") is False:
            raise InputError("--distance is for every system, --distance-for for some: give one")

        inner = [(role, given.get(role)) for role in ("impostor", "key")]
        self.reading = {name: value for name, value in given.items() if name not in dict(inner)}
        roles = [("scores", source), *(("compare", other) for other in others), *inner]
        roles += [("subjects", subjects), ("pairs", pairs), ("evaluation", evaluation)]
        roles += [("groups", groups), ("plan", plan)]
        pool = ThreadPoolExecutor(1)  # hashing a large file takes a while, so do it beside reading
        hashes = [pool.submit(_fingerprint, role, path) for role, path in roles if _is_path(path)]
        pool.shutdown(wait=False)

        self.plan = read_plan(plan) if plan else None
        self.groups = groups if isinstance(groups, pd.DataFrame) else None
        if _is_path(groups):
            self.groups = read_groups(groups, subject=group_subject or None, **text_options(given))
        higher = self.plan.higher_is_match if self.plan else None
        options = {**given, "planned": True if distance_for else higher}
        own: Options = options | {"needed": [*filter(None, keep)]}
        if detector and isinstance(detector, str) and "score" in given:
            own["score"] = [*dict.fromkeys([*np.ravel(given["score"]).tolist(), detector])]

        first: Systems | ErrorCounts
        self.counts = None
        if self.simulated:
            frame, self.groups = example_frame(), example_groups()
            first = {name: Scores.from_frame(frame, score=name) for name in frame.columns[-2:]}
        elif subjects:
            first = _embedded(source, subjects, pairs, embedding_metric or "cosine")
        elif second or distance_for or detector or not _is_path(source):
            first = _systems(source, own)
        else:
            first = read_any(source, **own)
        if isinstance(first, ErrorCounts):
            self.counts, first = first, {}
        # With several score columns and none put first, a threshold could be for any of them.
        several = len(first.keys() - {detector}) > 1
        self.unordered = several and _is_path(source) and "score" not in given
        systems = _together([source, *others], [first, *(_systems(x, options) for x in others)])
        for name in distance_for:
            name = checks.choice("--distance-for", name, systems)
            systems[name] = replace(systems[name], higher_is_match=False)
        if detector is True:
            if len(systems) > 1:
                raise InputError(f"say which of {[*systems]} is the detector, with --detector")
            detector = next(iter(systems))
        self.detector = None
        if detector:
            self.detector = systems.pop(checks.choice("--detector", detector, systems))
        self.systems, self.evaluation = systems, Systems()
        if _given(evaluation):
            self.evaluation = _counterparts(systems, _systems(evaluation, options))
        self.files = [each.result() for each in hashes]

    @property
    def everything(self) -> Systems:
        """Every set of scores, under a name of its own."""
        later = {f"{name} (evaluation)": scores for name, scores in self.evaluation.items()}
        return self.systems | later | ({self.detector.name: self.detector} if self.detector else {})

    @property
    def doubts(self) -> list[str]:
        """The reader's cautions. One that some sets of scores lack names its own."""
        every, owners = self.everything, dict[str, list[str]]()
        for name, scores in every.items():
            for note in scores.notes:
                if isinstance(note, Note) and note.severity == "caution":
                    owners.setdefault(note, []).append(name)
        named = {x: f"{', '.join(who)}: {x}" for x, who in owners.items() if len(who) < len(every)}
        return [named.get(note, note) for note in owners]

    def __str__(self) -> str:
        alike: dict[str, list[str]] = {}
        for name, scores in self.everything.items():
            alike.setdefault(str(scores).removeprefix(f"{scores.name}: "), []).append(name)
        lines = [f"{', '.join(names)}: {text}" for text, names in alike.items()]
        return "\n".join(lines) or str(self.counts)


def _given(source: object) -> bool:
    return not isinstance(source, str) or source != ""


def _is_path(source: object) -> TypeGuard[Paths]:
    """Tell a file, a folder or a list of them from data in memory, and from nothing."""
    listed = source if isinstance(source, list) else [source]
    return all(isinstance(each, str | Path) and each for each in listed)


def _fingerprint(role: str, path: Paths) -> Options:
    """Identify an input, but not where it lies. A folder is one entry: its files may bear IDs."""
    files, digests = listing(path), []
    for file in files:
        with file.open("rb") as content:
            digests.append(hashlib.file_digest(content, "sha256").hexdigest())
    name, digest = files[0].name, digests[0]
    if len(files) > 1 or Path(str(path)).is_dir():
        name = counted(len(files), "file")
        digest = hashlib.sha256("".join(f"{x}\n" for x in sorted(digests)).encode()).hexdigest()
    size = sum(file.stat().st_size for file in files)
    return {"role": role, "name": name, "bytes": size, "sha256": digest}


def _systems(source: Source, options: Options) -> Systems:
    if isinstance(source, Scores):
        return {source.name: source}
    if isinstance(source, Mapping):
        return dict(source)
    if isinstance(found := read_any(source, **options), ErrorCounts):
        raise InputError("a file of counts has no scores to compare")
    return found


def _embedded(source: Source, subjects: str | Path, pairs: str | Path, metric: str) -> Systems:
    try:
        vectors = np.load(str(source))
        names = [line.strip() for line in Path(subjects).read_text("utf-8-sig").splitlines()]
        chosen = np.loadtxt(pairs, int, ndmin=2, encoding="utf-8-sig") if pairs else None
    except (ValueError, EOFError):
        raise InputError(
            "with --subjects, SCORES is a .npy array with a row for each embedding, the IDs are "
            "UTF-8 text, and --pairs has two row numbers on each line, with a space between"
        ) from None
    return {metric: Scores.from_embeddings(vectors, names, metric=metric, pairs=chosen)}


def _together(sources: list[Source], found: list[Systems]) -> Systems:
    """Put several files' systems together. If columns share a name, the files tell them apart."""
    if len({name for systems in found for name in systems}) < sum(map(len, found)):
        stems = [Path(x).stem if isinstance(x, str | Path) else "" for x in sources]
        if not all(stems) or len(set(stems)) < len(stems):
            numbers = [str(n + 1) for n in range(len(stems))]
            stems = ["first", "second"] if len(stems) == 2 else numbers
        found = [
            {stem if len(systems) == 1 else f"{stem} {name}": s for name, s in systems.items()}
            for stem, systems in zip(stems, found, strict=True)
        ]
    return {name: replace(s, name=name) for systems in found for name, s in systems.items()}


def _counterparts(systems: Systems, later: Systems) -> Systems:
    """Return the evaluation set's systems under the names of the development set's."""
    if len(later) == 1 and not later.keys() & systems.keys():
        later = dict(zip(systems, later.values(), strict=False))
    if next(iter(systems), None) not in later:
        raise InputError(f"--evaluation has the systems {[*later]}, but not the one under test")
    return {
        name: replace(later[name], name=name, higher_is_match=s.higher_is_match)
        for name, s in systems.items()
        if name in later
    }
