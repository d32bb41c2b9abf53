"""Run chapter 12 on a user's data, into one page, a notebook and ``results.json``."""

from __future__ import annotations

import hashlib
import os
import pickle
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from biolit.book.kernel import started
from biolit.errors import InputError
from biolit.writing import staged

if TYPE_CHECKING:
    from nbformat import NotebookNode

    from biolit.report.inputs import Source

Values = dict[str, object]
TITLE = "Biometric performance report"
REMEDY = "choose another --out, or move that file"
COSTS = ("p_target", "cost_miss", "cost_false_match")
NOT_SAVED = "(data that were given in Python, and not saved)"


def write_report(
    source: Source = "",
    *,
    out: str | Path,
    template: str | Path | None = None,
    title: str | None = None,
    **options: object,
) -> Path:
    """Write ``report.html``, ``report.ipynb`` and ``results.json``, and return the page's path.

    :param source: a file, a folder or a list of files; ``Scores``, or a dictionary of them by
        name, with the one under test first; or nothing, for a simulated example.
    :param out: the folder to write to. Data given in Python are not saved there.
    :param template: a fork of chapter 12, or an earlier ``report.ipynb``, to run in its place.
    :param title: the page's title; by default, the template's.
    :param options: those of ``biolit report``, as in ``fnmr_bound=0.05``, and those of
        ``read_scores``. ``compare`` and ``evaluation`` may be ``Scores``, and ``groups`` a frame.
    """
    out, template = Path(out), None if template is None else Path(template)
    if template and not template.is_file():
        raise InputError(f"there is no file {str(template)!r}")
    with (
        tempfile.TemporaryDirectory() as private,
        # The kernel does its imports while this process does its own, below.
        started(template.parent if template else Path(private), "import biolit.report") as kernel,
    ):
        import nbformat
        import numpy as np

        from biolit.book import chapters, parameters
        from biolit.book.execution import Job, execute
        from biolit.book.report_page import page, standalone

        origin = template or chapters.find(["12"])[0]
        notebook = chapters.with_outputs(origin) if template else chapters.load(origin)
        title = title or notebook.metadata.get("biolit", {}).get("title", TITLE)
        declared = parameters.declared(notebook)
        scores: Values = {} if isinstance(source, str) and not source else {"scores_file": source}
        given = _moved(scores | _parameters(options, declared), _absolute)
        if absent := {"results_json", *given} - set(declared):
            raise InputError(
                f"{origin} has no parameter {min(absent)}: start from biolit fork DIR 12"
            )
        kept = _moved(declared | given, partial(_from_out, origin.parent, out))
        for path in (out / name for name in ("report.ipynb", "report.html", "results.json")):
            if path.exists() and not _replaceable(path):  # before a long run, as well as after
                raise InputError(f"{path} holds work of your own: {REMEDY}")
        with staged(out, replaces=_replaceable, remedy=REMEDY) as scratch:
            given["results_json"] = str(scratch / "results.json")
            _inject(notebook, given, Path(private) / "values")
            notebook = execute([Job("report", notebook, origin.parent, kernel=kernel)])["report"]
            with np.printoptions(legacy="1.25"):  # 0.5, not np.float64(0.5)
                parameters.settle(notebook, {k: v for k, v in kept.items() if v != declared[k]})
            standalone(notebook, origin.parent)
            notebook.metadata["biolit"] = {"sources": _digest(notebook), "title": title}
            nbformat.write(notebook, scratch / "report.ipynb")
            (scratch / "report.html").write_text(page(notebook, title), encoding="utf-8")
    return out / "report.html"


def _parameters(options: Values, declared: Values) -> Values:
    """Return options as the chapter's parameters. Those that it lacks are for the reader."""
    given: Values = {}
    for name, value in options.items():
        if value is None:
            continue
        if f"{name}_file" in declared:
            given[f"{name}_file"] = value
        elif name in declared:
            one_of_several = isinstance(declared[name], list) and isinstance(value, str)
            given[name] = [value] if one_of_several else value
        else:
            whole = "bounds" if name.endswith("_bound") else "costs" if name in COSTS else "reading"
            given[whole] = {
                **cast(Values, given.get(whole, {})),
                name.removesuffix("_bound"): value,
            }
    return given


def _moved(values: Values, move: Callable[[object], object]) -> Values:
    """Return the parameters, with ``move`` applied to each file in them, or data in its place."""
    moved = dict(values)
    for name, value in values.items():
        if name == "reading" and isinstance(value, dict):
            moved[name] = _moved(value, move)
        elif name.endswith("_file") or name in ("impostor", "key"):
            moved[name] = [*map(move, value)] if isinstance(value, list | tuple) else move(value)
    return moved


def _absolute(file: object) -> object:
    if not isinstance(file, str | Path) or not file:
        return file
    if not (path := Path(file).expanduser()).exists():
        raise InputError(f"there is no file {str(file)!r}")
    return str(path.absolute())


def _from_out(home: Path, out: Path, file: object) -> object:
    """Name a file as seen from ``out``, so that the notebook runs there and moves with a project.

    A template names its own files from its ``home``.
    """
    if not isinstance(file, str | None):
        return NOT_SAVED
    if not file:
        return file
    path, out = home / file, out.resolve()
    folder = path.resolve()
    if out.is_relative_to(folder) and all(x[0] not in "._" for x in out.relative_to(folder).parts):
        raise InputError(
            f"--out is inside {folder.name}, whose files are all read as scores: "
            "choose a folder outside it, or one whose name starts with _"
        )
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        return os.path.relpath(path.parent.resolve() / path.name, out)
    return str(path.absolute())


def _inject(notebook: NotebookNode, values: Values, path: Path) -> None:
    """Add a cell that loads the values, which papermill could not write out if they are data."""
    from nbformat.v4 import new_code_cell

    from biolit.book.parameters import holds_parameters

    with path.open("wb") as file:
        pickle.dump(values, file, pickle.HIGHEST_PROTOCOL)
    code = f"globals().update(__import__('pandas').read_pickle({str(path)!r}))"
    last = max(i for i, cell in enumerate(notebook.cells) if holds_parameters(cell))
    notebook.cells.insert(last + 1, new_code_cell(code, metadata={"tags": ["injected-parameters"]}))


def _replaceable(path: Path) -> bool:
    """Say whether a file is part of an earlier report, as it was written."""
    from biolit.book import chapters

    if path.suffix != ".ipynb":
        return b'"biolit' in path.read_bytes()[:500]
    notebook = chapters.load(path)
    return bool(notebook.metadata.get("biolit", {}).get("sources") == _digest(notebook))


def _digest(notebook: NotebookNode) -> str:
    return hashlib.sha256("".join(cell.source for cell in notebook.cells).encode()).hexdigest()
