"""Adapt executed notebooks and the manual for Sphinx.

Chapters are written in the Markdown that JupyterLab renders. Here they gain what only the site can
have: linked equation numbers, folded solutions, alt text, search terms and a download link.
"""

import re
from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from hashlib import sha256
from html import escape, unescape
from itertools import groupby
from pathlib import Path
from urllib.parse import quote, unquote

import nbformat
from docutils.nodes import make_id
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from biolit.book.chapters import FOLDED, named, tagged
from biolit.book.links import relink, relink_cell
from biolit.book.parameters import holds_parameters

DISPLAY_MATHS = re.compile(r"^\$\$\n(.*?)\n\$\$$", re.M | re.S)
TAG = re.compile(r"\\tag\{(\d+\.\d+)\}")
GLOSSARY_ROW = re.compile(r"^\| ([^|]+) \|( .* \[\d+\]\(\.\./notebooks/(\w+)\.ipynb.*)$", re.M)


class Links:
    """The pages of one build, all in one folder. MyST resolves and checks links between them."""

    def __init__(self, notebooks: Mapping[str, NotebookNode], other_pages: Sequence[str]) -> None:
        self.pages = {Path(name).stem: name for name in other_pages}
        self.pages |= {name: f"{name}.ipynb" for name in notebooks}
        self.equations = {
            number: name
            for name, notebook in notebooks.items()
            for cell in notebook.cells
            for number in TAG.findall(cell.source)
        }

    def source(self, path: Path, place: str) -> str | None:
        """Return a link's target for MyST, or None for a page that is left out of this build."""
        if path.name and path.stem not in self.pages:
            return None
        # JupyterLab spells a heading's fragment as the heading is written.
        place = place if path.suffix == ".md" else make_id(unquote(place))
        return quote(self.pages.get(path.stem, "")) + (f"#{place}" if place else "")

    def built(self, path: Path, place: str) -> str | None:
        """Return a link's target for a cell's HTML output, which MyST does not read."""
        target = self.source(path, unescape(place))
        return target and re.sub(r"\.(ipynb|md)(?=#|$)", ".html", target)

    def in_markdown(self, text: str) -> str:
        """Return Markdown with links for MyST, and with each ``Eq. (2.3)`` made into one."""

        def equation(match: re.Match[str]) -> str:
            name = self.equations.get(match[1])
            return f"[{match[0]}]({quote(name)}.ipynb#{_anchor(match[1])})" if name else match[0]

        return re.sub(r"Eq\.\s\((\d+\.\d+)\)", equation, relink(text, self.source))


def indexed(glossary: str) -> tuple[str, dict[str, str]]:
    """Make a search for a term find its row and its chapter first.

    Returns the glossary with an index entry in each row, and the same entries for each chapter.
    """
    entries: dict[str, str] = defaultdict(str)

    def row(match: re.Match[str]) -> str:
        terms = [term.split(",")[0].strip() for term in match[1].split(";")]
        roles = "".join(f"{{index}}`\u200b <!{term}>`" for term in terms)
        entries[match[3]] += "".join(f"```{{index}} !{term}\n```\n" for term in terms)
        return f"| {roles}{match[1]} |{match[2]}"

    return GLOSSARY_ROW.sub(row, glossary), entries


def write_page(name: str, executed: NotebookNode, links: Links, terms: str, folder: Path) -> None:
    """Write an executed notebook and its pictures into ``folder``, ready for myst-nb."""
    notebook = deepcopy(executed)
    for cell in filter(holds_parameters, notebook.cells):  # name a user's file, but not its folder
        cell.source = re.sub(r'(?m)^(\w+_file(?:: \w+)? = ")[^"\n]*[/\\]', r"\1", cell.source)
    # A browser will not download from the disk, so the link holds the notebook itself.
    content = b64encode(nbformat.writes(notebook).encode()).decode()
    download = (
        f'<p class="download"><a download="{escape(name)}.ipynb" '
        f'href="data:application/x-ipynb+json;base64,{content}">Download this notebook</a></p>'
    )
    # Results that a notebook can show only at its end may open the page.
    notebook.cells[1:] = sorted(notebook.cells[1:], key=lambda cell: not tagged(cell, "site-first"))
    cells = list(_folded([_adapt(cell, links, folder) for cell in notebook.cells]))
    cells.insert(1, new_markdown_cell(download))
    if not cells[0].source.startswith("# ") or cells[0].cell_type != "markdown":
        cells.insert(0, new_markdown_cell(f"# {name}"))
    if terms:
        cells.insert(0, new_markdown_cell(terms))
    notebook.cells = cells
    nbformat.write(notebook, folder / f"{name}.ipynb")


def _folded(cells: Sequence[NotebookNode]) -> Iterator[NotebookNode]:
    """Fold each solution, and what lies under a heading that JupyterLab shows collapsed."""
    collapsed = 0  # the level of the heading that is in force, if any
    for level, run in groupby(cells, _level):
        section = list(run)
        if level and (not collapsed or level <= collapsed):
            collapsed = level if section[-1].metadata.get(FOLDED) else 0
        shown = []
        for solution, part in groupby(section, lambda cell: tagged(cell, "solution")):
            anchored = [new for cell in part for new in _anchored(cell)]
            shown += _fold(anchored, "solution", "Solution") if solution else anchored
        yield from _fold(shown, "aside", "Read on") if collapsed and not level else shown


def _level(cell: NotebookNode) -> int:
    heading = cell.cell_type == "markdown" and re.match(r"(#+) ", cell.source)
    return len(heading[1]) if heading and not tagged(cell, "solution") else 0


def _fold(cells: list[NotebookNode], kind: str, summary: str) -> list[NotebookNode]:
    opening = new_markdown_cell(f'<details class="{kind}"><summary>{summary}</summary>')
    return [opening, *cells, new_markdown_cell("</details>")]


def _anchored(cell: NotebookNode) -> list[NotebookNode]:
    if name := named(cell):
        return [new_markdown_cell(f'<div id="{make_id(f"cell-id={name}")}"></div>'), cell]
    return [cell]


def _anchor(number: str) -> str:
    return "eq-" + number.replace(".", "-")


def _equation(match: re.Match[str]) -> str:
    # Sphinx would wrap several lines in an environment where \tag is not allowed.
    anchors = "".join(f'<div id="{_anchor(n)}"></div>\n\n' for n in TAG.findall(match[1]))
    return f"{anchors}\\begin{{equation*}}\n{match[1]}\n\\end{{equation*}}"


def _adapt(cell: NotebookNode, links: Links, folder: Path) -> NotebookNode:
    if cell.cell_type == "markdown":
        cell.source = DISPLAY_MATHS.sub(_equation, links.in_markdown(cell.source))
    else:
        relink_cell(cell, links.built)
    for name, forms in cell.pop("attachments", {}).items():  # myst-nb knows only picture files
        picture = b64decode(next(iter(forms.values())))
        file = sha256(picture).hexdigest()[:12] + Path(name).suffix
        (folder / file).write_bytes(picture)
        cell.source = re.sub(f"attachment:({re.escape(name)}|{quote(name)})", file, cell.source)
    if cell.cell_type == "code" and cell.source.startswith(("import ", "from ")):
        cell.metadata["tags"] = sorted({"hide-input", *cell.metadata.get("tags", ())})
    if tagged(cell, "exercise") and cell.cell_type == "code":
        cell.outputs = []
    for output in cell.get("outputs", ()):
        if alt := output.get("metadata", {}).get("image/png", {}).get("alt"):
            cell.metadata["mystnb"] = {"image": {"alt": alt}}
    return cell
