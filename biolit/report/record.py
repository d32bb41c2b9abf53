"""The record of a report: what was read, for an auditor, and ``results.json``, for programs."""

import json
import math
import platform
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd

import biolit
from biolit.report.section import Section
from biolit.report.study import Study
from biolit.report.summary import cautions
from biolit.result import Result
from biolit.scores.counts import ErrorCounts
from biolit.scores.scores import Scores

VERSIONS = {
    "biolit": biolit.__version__,
    **{name: version(name) for name in ("numpy", "scipy", "pandas", "polars")},
    "python": platform.python_version(),
}
SETTINGS = "confidence_level independent alpha beta max_attempts max_subject_rate seed"
FILE = "Input ({role}): {name}, {bytes:,} bytes, SHA-256 {sha256}"
NAMING = np.ndarray | Scores | ErrorCounts


def provenance(study: Study) -> Section:
    """Record every caution, what was read, the options, and each input's hash."""
    section, inputs = study.section("provenance"), study.inputs
    if warnings := cautions(study):
        section.say("\n".join(warnings), "caution")
    if not study.has_intervals:
        section.say("For intervals, add subject IDs, or give --independent if no one recurs.")
    first = next(iter(inputs.everything.values()), None)
    notes = dict.fromkeys([*(first.notes if first else ()), *inputs.doubts])
    section.say("\n".join(["What was read:", str(inputs), *notes]))
    lines = [FILE.format_map(file) for file in inputs.files]
    options = inputs.reading | _settings(study)
    lines.append("Options: " + ", ".join(f"{k} {v}" for k, v in options.items() if v is not None))
    if not inputs.simulated:  # the example's outputs are stored, and must hold on any version
        lines.append("Versions: " + ", ".join(f"{name} {v}" for name, v in VERSIONS.items()))
    section.say("\n".join(lines), "provenance")
    return section


def write_results(study: Study, path: str | Path) -> None:
    """Save the results of the study's sections so far; with ``""`` for a path, do nothing.

    The JSON is strict: a number that is undefined or infinite becomes null.
    """
    if not path:
        return
    inputs, point = study.inputs, study.point
    fmr = study.target if study.kind == "scores" and point and point.n_impostor else None
    parts: dict[str, object] = {
        "format": "biolit-results",
        "version": 1,
        "simulated": inputs.simulated,
        "cautions": cautions(study),
        "inputs": inputs.files,
        "versions": VERSIONS,
        "settings": {"reading": inputs.reading, "kind": study.kind, "fmr": fmr, **_settings(study)},
        "systems": [_described(s) | study.separation.get(n, {}) for n, s in study.systems.items()],
        "at_threshold": point,
        "rates": {},
    }
    parts |= dict.fromkeys(["at_fmr", "verdicts", "comparisons", "fusions", "groups"], ())
    for section in study.sections.values():
        parts |= section.results
    text = json.dumps(_plain(parts), indent=1, ensure_ascii=False, allow_nan=False)
    Path(path).write_text(text + "\n", encoding="utf-8")


def _settings(study: Study) -> dict[str, object]:
    return {name: getattr(study, name) for name in SETTINGS.split()}


def _described(scores: Scores) -> dict[str, object]:
    return {
        "name": scores.name,
        "subjects": None if scores.subjects is None else scores.subjects.size,
        "genuine": len(scores.genuine),
        "impostor": len(scores.impostor),
        "attacks": len(scores.attack),
        "missing_genuine": len(scores.genuine) - scores.genuine.acquired,
        "missing_impostor": len(scores.impostor) - scores.impostor.acquired,
        "higher_is_match": scores.higher_is_match,
        "notes": scores.notes,
    }


def _plain(value: object) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, pd.DataFrame):
        return _plain(value.to_dict("records"))
    if is_dataclass(value):  # arrays, and results that hold them, are long and may name subjects
        parts = {field.name: getattr(value, field.name) for field in fields(value) if field.repr}
        parts = {name: part for name, part in parts.items() if not isinstance(part, NAMING)}
        return _plain(parts | ({"text": str(value)} if isinstance(value, Result) else {}))
    if isinstance(value, Mapping):
        return {str(name): _plain(part) for name, part in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(part) for part in value]
    return value
