"""Copy chapters into a user's folder, to edit or to hand out."""

import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from urllib.parse import quote

import jupytext
import nbformat
from nbformat import NotebookNode

from biolit.book import chapters, links
from biolit.book.chapters import tagged
from biolit.errors import InputError
from biolit.writing import staged

MANUAL = "biolit-manual"


def fork(sources: Sequence[Path], folder: Path, *, student: bool = False) -> list[Path]:
    """Copy each pair of which ``folder`` has neither file, and the manual. Return those copied."""
    with staged(folder, remedy="move that file, or choose another folder") as scratch:
        if student:
            _refuse_solutions(folder)
        present = {path.stem for path in folder.iterdir() if path.suffix in (".py", ".ipynb")}
        copied = [source for source in sources if source.stem not in present]
        manual = sorted(chapters.bundled("docs").glob("*.*"))
        places = {f"{path.stem}.ipynb": "" for path in (*copied, *folder.glob("*.ipynb"))}
        places |= {page.name: f"{MANUAL}/" for page in manual}
        address = partial(_address, places, "")
        for source in copied:
            notebook = chapters.with_outputs(source)
            if student:
                notebook.cells = list(_handout(notebook.cells))
            _name_absent(notebook.cells, places, student)
            notebook.metadata["jupytext"] = chapters.PAIRING
            for cell in notebook.cells:
                links.relink_cell(cell, address)
                links.attach_pictures(cell, source.parent)
            # In this order, because JupyterLab refuses a pair whose .ipynb is the newer file.
            nbformat.write(notebook, scratch / f"{source.stem}.ipynb")
            jupytext.write(notebook, scratch / f"{source.stem}.py", fmt="py:percent")
        (scratch / MANUAL).mkdir()
        for page in (page for page in manual if not (folder / MANUAL / page.name).exists()):
            copy = shutil.copyfile(page, scratch / MANUAL / page.name)
            if page.suffix == ".md":
                text = links.relink(page.read_text("utf-8"), partial(_address, places, "../"))
                copy.write_text(text, "utf-8")
    return copied


def _handout(cells: list[NotebookNode]) -> Iterator[NotebookNode]:
    """Leave out solutions, give each problem a cell to write in, and fold ``hide-input`` code."""
    for before, cell in zip([None, *cells], cells, strict=False):
        if tagged(cell, "hide-input"):
            cell.metadata.setdefault("jupyter", {})["source_hidden"] = True
        if not tagged(cell, "solution"):
            yield cell
        elif before and not tagged(before, "exercise") and not tagged(before, "solution"):
            code = cell.cell_type == "code"
            yield nbformat.v4.new_code_cell() if code else nbformat.v4.new_markdown_cell()


def _name_absent(cells: list[NotebookNode], places: dict[str, str], student: bool) -> None:
    """Say in the opening cell how to get the chapters whose links are about to become text."""
    text, book = str(cells), [f"{source.stem}.ipynb" for source in chapters.find()]
    absent = [str(int(name[:2])) for name in book if name in text and name not in places]
    if absent and cells[0].cell_type == "markdown":
        arguments = [*absent, "--student"] if student else absent
        cells[0].source += (
            "\n\n*Chapters named without a link were not copied here. To add them, run* "
            f"`biolit fork . {' '.join(arguments)}` *in this folder.*"
        )


def _address(places: dict[str, str], root: str, path: Path, place: str) -> str | None:
    """Point a link at its page in the fork. One to a page that is left out becomes plain text."""
    fragment = f"#{place}" if place else ""
    if path.name in places:
        return f"{root}{places[path.name]}{quote(path.name)}{fragment}"
    if path.suffix in (".ipynb", ".md") or ".." in path.parts:
        return None
    return (quote(path.as_posix()) if path.name else "") + fragment


def _refuse_solutions(folder: Path) -> None:
    for path in (*chapters.inside(folder), *chapters.inside(folder / ".ipynb_checkpoints")):
        if any(tagged(cell, "solution") for cell in chapters.load(path).cells):
            raise InputError(f"{path} has solutions: put the handout in another folder")
