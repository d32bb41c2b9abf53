"""Make one page, with no scripts, from an executed report."""

import re
from base64 import b64encode
from datetime import date
from html import escape
from io import BytesIO
from itertools import count
from pathlib import Path

from jinja2 import Template
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath.index import dollarmath_plugin
from nbformat import NotebookNode

from biolit.book.chapters import tagged
from biolit.book.links import attach_pictures, relink_cell

TEMPLATE = Path(__file__).with_name("report.html.j2")
PICTURES = ("image/png", "image/jpeg", "image/svg+xml")
JOINS = r"(?<=[_/])|(?<=[a-z])(?=[A-Z])"


def standalone(notebook: NotebookNode, folder: Path) -> None:
    """Free a notebook from the folder that it ran in, and from the rest of the book."""
    notebook.metadata.pop("jupytext", None)
    for cell in notebook.cells:
        attach_pictures(cell, folder)
        relink_cell(cell, lambda *_: None)
        if cell.cell_type == "code":  # a warning would show a local path
            cell.outputs = [out for out in cell.outputs if out.get("name") != "stderr"]


def page(notebook: NotebookNode, title: str) -> str:
    """Return the page: no code, nothing tagged ``working``, and the ``site-first`` cell on top."""
    cells = [cell for cell in notebook.cells if not tagged(cell, "working")]
    first, rest = (
        _framed("\n".join(_cell(cell) for cell in cells if tagged(cell, "site-first") == top))
        for top in (True, False)
    )
    headings = [re.sub(r"<.*?>", "", h) for h in re.findall(r"<h[12]\b.*?>(.*?)</h[12]>", rest)]
    number, today = count(1), date.today()
    rest = re.sub(
        r"<h[12]\b.*?>(.*?)</h[12]>", lambda h: f'<h2 id="part-{next(number)}">{h[1]}</h2>', rest
    )
    # The first screen: its opening lines, then verdicts, cautions and table beside the figure.
    first = re.sub(r'(class="verdict[^>]*>)(.*?)<br>', r"\1<strong>\2</strong> ", first)
    text, opening, figure = first.partition("<figure>")
    lead, *words = re.split(r'(?=<p class="(?:verdict|caution)|<div)', text, maxsplit=1)
    template: Template = Template(TEMPLATE.read_text(encoding="utf-8"))
    return template.render(
        title=escape(title),
        date=f"{today.day} {today:%B %Y}",
        lead=lead,
        words="".join(words),
        figure=opening + figure,
        headings=headings,
        rest=rest,
    )


def _framed(html: str) -> str:
    """Keep pictures with captions and long names legible, and drop a mark that is the book's."""
    html = re.sub(r'<img [^>]*>\n<p class="caption.*?</p>', r"<figure>\g<0></figure>", html)
    html = re.sub(r"<script\b.*?</script>", "", html, flags=re.I | re.S)
    html = re.sub(r'(?:<td>|<br>|mathjax_ignore">)[^<]+', _breakable, html)
    return html.replace(" Recomputed.</p>", "</p>")


def _breakable(text: re.Match[str]) -> str:
    """Let a long name break where its parts join, and not in the middle of one."""
    return re.sub(r"[\w/.-]{24,}", lambda name: re.sub(JOINS, "<wbr>", name[0]), text[0])


def _cell(cell: NotebookNode) -> str:
    if cell.cell_type != "markdown":
        return "\n".join(_output(output) for output in cell.get("outputs", ()))
    text: str = cell.source
    for name, forms in cell.get("attachments", {}).items():
        kind, content = next(iter(forms.items()))
        text = text.replace(f"attachment:{name}", f"data:{kind};base64,{content}")
    return _markdown(text)


def _output(output: NotebookNode) -> str:
    data = output.get("data", {"text/plain": output.get("text", "")})
    if "text/html" in data:
        return str(data["text/html"])
    if kind := next((kind for kind in PICTURES if kind in data), None):
        content = b64encode(data[kind].encode()).decode() if "svg" in kind else data[kind].strip()
        alt = output.metadata.get(kind, {}).get("alt", "A figure")
        return f'<img src="data:{kind};base64,{content}" alt="{escape(alt)}">'
    if text := data.get("text/markdown") or data.get("text/latex"):
        return _markdown(text)
    return f"<pre>{escape(text)}</pre>" if (text := data.get("text/plain")) else ""


def _markdown(text: str) -> str:
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, allow_space=False, double_inline=True, renderer=_formula)
    safe, svg = parser.validateLink, "data:image/svg+xml"  # the one picture that it would refuse
    parser.validateLink = lambda url: url.startswith(svg) or safe(url)  # type: ignore[method-assign]
    return str(parser.render(text))


def _formula(tex: str, _: object) -> str:
    """Draw a formula, since no script can. One past Matplotlib's part of TeX is shown as code."""
    from matplotlib.mathtext import math_to_image

    drawn, line = BytesIO(), " ".join(tex.replace(r"\displaystyle", "").split())
    try:
        depth = math_to_image(f"${line}$", drawn, format="svg")
    except ValueError:
        return f"<code>{escape(tex)}</code>"
    source = f"data:image/svg+xml;base64,{b64encode(drawn.getvalue()).decode()}"
    return f'<img style="vertical-align:-{depth}pt" src="{source}" alt="Formula: {escape(line)}">'
