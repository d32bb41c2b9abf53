"""Run chapters into an HTML book, or back into their stored outputs."""

from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import nbformat

from biolit.book import chapters, links, parameters
from biolit.book.execution import Job, execute
from biolit.errors import InputError
from biolit.writing import staged

RECORD = ".biolit-book"  # a line for each file that `run` wrote, with its hash


def run(sources: Sequence[Path], given: Sequence[tuple[str, str]], out: Path) -> None:
    """Execute chapters into the book at ``out``, which keeps the others that it has."""
    from biolit.book.publishing import publish

    _guard(sources, out)
    jobs = _jobs(sources)
    shares = parameters.assign([job.notebook for job in jobs], given)
    for job, values in zip(jobs, shares, strict=True):
        parameters.settle(job.notebook, values)
        for cell in job.notebook.cells:
            links.attach_pictures(cell, job.folder)

    def ours(path: Path) -> bool:
        return path.name == RECORD or _line(path, out) in record

    with staged(out, replaces=ours) as scratch:
        record = _record(out)
        executed = execute(jobs)
        (scratch / "notebooks").mkdir()
        for name, notebook in executed.items():
            notebook.metadata.pop("jupytext", None)  # the copy has no .py beside it
            nbformat.write(notebook, scratch / "notebooks" / f"{name}.ipynb")
        earlier = {path.stem: chapters.load(path) for path in out.glob("notebooks/*.ipynb")}
        publish(dict(sorted((earlier | executed).items())), scratch)
        # The old lines stay: they cover the chapters that were kept, and a move cut short.
        (scratch / RECORD).write_text("".join(sorted(record | _lines(scratch))), "utf-8")


def refresh(sources: Sequence[Path]) -> None:
    """Rewrite the ``.ipynb`` of each pair by executing its ``.py``."""
    pairs = [(source.with_suffix(".py"), source.with_suffix(".ipynb")) for source in sources]
    for script, stored in pairs:
        saved_last = stored.exists() and chapters.newer(script, stored) == stored
        if saved_last and chapters.differ(script, stored):
            raise InputError(
                f"{stored} has edits that {script.name} lacks. Keep them with "
                f"jupytext --to py:percent {stored.name}, or delete that file"
            )
    before = {path: path.read_bytes() for pair in pairs for path in pair if path.exists()}

    def unedited(stored: Path) -> bool:
        return all(p.read_bytes() == before.get(p) for p in (stored, stored.with_suffix(".py")))

    executed = execute(_jobs([script for script, _ in pairs]))
    remedy = "its pair was saved during the refresh, so refresh it again"
    for script, stored in pairs:
        executed[script.stem].metadata["jupytext"] = chapters.PAIRING
        with staged(script.parent, replaces=unedited, remedy=remedy) as scratch:
            nbformat.write(executed[script.stem], scratch / stored.name)
        script.touch()  # JupyterLab refuses a pair whose .ipynb is the newer file


def _jobs(sources: Sequence[Path]) -> list[Job]:
    return [Job(source.stem, chapters.with_outputs(source), source.parent) for source in sources]


def _record(book: Path) -> set[str]:
    text = (book / RECORD).read_text("utf-8") if (book / RECORD).exists() else ""
    if "replaces the files" in text:  # release 0.1.0 named no files, and claimed them all
        return _lines(book)
    return set(text.splitlines(keepends=True))


def _lines(book: Path) -> set[str]:
    return {_line(path, book) for path in book.rglob("[!.]*") if path.is_file()}


def _line(path: Path, book: Path) -> str:
    return f"{sha256(path.read_bytes()).hexdigest()}  {path.relative_to(book).as_posix()}\n"


def _guard(sources: Sequence[Path], out: Path) -> None:
    """Refuse at once a folder that is plainly no book."""
    copies = (out / "notebooks").resolve()
    if any(copies.glob("*.py")) or any(source.resolve().parent == copies for source in sources):
        raise InputError(f"{out / 'notebooks'} holds source notebooks: choose another --out")
    if not (out / RECORD).exists() and (copies.exists() or any(out.glob("*.html"))):
        raise InputError(f"{out} holds pages or notebooks of your own: choose another --out")
