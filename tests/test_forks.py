"""Student copies of the chapters, run by papermill on other parameters and on a user's files."""

import re

import nbformat
import numpy as np
import pytest

from biolit.book import chapters, parameters
from biolit.book.chapters import tagged
from biolit.book.execution import Job, execute
from biolit.book.links import relink
from biolit.cli import main
from tests.conftest import ONE_OF_MANY

OTHER = {
    "seed": "5",
    "n_runs": "200",
    "delta0": "0.1",
    "delta1": "0.04",
    "alpha": "0.1",
    "attempts": "4",
    "rho": "0.3",
    "confidence_level": "0.9",
    "fnmr": "0.02",
}
WITH_SLIDERS = {"02": 1, "03": 1, "10": 1}
MOVE_EVERY_SLIDER = """\
from biolit.teaching.sliders import Sliders

boxes = [box for box in Out.values() if isinstance(box, Sliders)]
for *sliders, picture in (box.children for box in boxes):
    for slider in sliders:
        middle, seen = slider.index, set()
        for slider.index in (0, len(slider.options) - 1, middle):
            seen.add(bytes(picture.value))
        assert len(seen) == 3, slider.description
print(len(boxes))"""


def unlinked(text):
    return relink(text, lambda *_: None)


def own_files(folder):
    rng = np.random.default_rng(0)
    attempts = rng.integers(1, 9, 150)
    errors = rng.binomial(attempts, rng.beta(0.3, 4, 150))
    rows = [f"{x};{m}" for x, m in zip(errors, attempts, strict=True)]
    (folder / "counts.csv").write_text("\n".join(["Errors;Attempts", *rows]), encoding="utf-8-sig")
    names = ["<script>", "$x^$", "=1+1", "007", "Zoë"]
    rates = (rng.uniform(0.003, 0.009, (5, 5)) - 0.002 * np.eye(5)).round(4)
    rows = [",".join([name, *map(str, row)]) for name, row in zip(names, rates, strict=True)]
    text = "\n".join([",".join(["generator", *names]), *rows])
    (folder / "table.csv").write_text(text, encoding="utf-8")
    return {"counts_file": str(folder / "counts.csv"), "table_file": str(folder / "table.csv")}


def run(source, values):
    """Run a notebook on those of the values that it declares, and return all that it says."""
    notebook = chapters.load(source)
    notebook.cells.append(nbformat.v4.new_code_cell(MOVE_EVERY_SLIDER))
    given = [(name, values[name]) for name in parameters.declared(notebook) if name in values]
    assert given
    parameters.settle(notebook, *parameters.assign([notebook], given))
    cells = execute([Job(source.stem, notebook, source.parent)])[source.stem].cells
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    assert not any("<script>" in out.get("data", {}).get("text/html", "") for out in outputs)
    assert int(cells[-1].outputs[0].text) == sum(tagged(cell, "slider") for cell in cells)
    return [out.get("text") or out.data.get("text/plain", "") for out in outputs[:-1]]


@pytest.mark.parametrize("number", [f"{n:02}" for n in range(19) if n not in (12, 15)])
def test_a_student_copy_runs_on_other_parameters_and_its_sliders_move(number, tmp_path):
    (original,) = chapters.find([number])
    if extra := chapters.missing_extra(original):
        pytest.skip(f"needs the {extra} extra")
    assert main(["fork", str(tmp_path), number, "--student"]) == 0
    source, cells = tmp_path / original.name, chapters.load(original).cells
    kept = [cell for cell in cells if not tagged(cell, "solution")]
    for side in (source, source.with_suffix(".ipynb")):
        opening, *copies = (cell for cell in chapters.load(side).cells if cell.source)
        assert unlinked(opening.source).startswith(unlinked(kept[0].source))
        for copy, cell in zip(copies, kept[1:], strict=True):
            assert unlinked(copy.source) == unlinked(cell.source)
    assert sum(tagged(cell, "slider") for cell in cells) >= WITH_SLIDERS.get(number, 0)

    said = run(source, OTHER | own_files(tmp_path))
    assert not ONE_OF_MANY.findall("\n".join(said))
    checks = [text for text in said if text.startswith("Exercise")]
    assert len(checks) == sum(tagged(cell, "exercise") for cell in cells)
    assert all(text.endswith("not attempted yet.") for text in checks)
    stored = chapters.load(source.with_suffix(".ipynb")).cells
    before = {o.get("text") or o.data["text/plain"] for c in stored for o in c.get("outputs", ())}
    assert set(said) - before  # the parameters reached the results


def test_a_handout_folds_code_and_leaves_room_for_proofs_in_both_files(tmp_path):
    assert main(["fork", str(tmp_path), "3", "16", "--student"]) == 0
    for source in sorted(tmp_path.glob("*.py")):
        assert not chapters.differ(source, source.with_suffix(".ipynb"))
    for side in chapters.inside(tmp_path):
        cells = chapters.load(side).cells
        folded = [c for c in cells if c.metadata.get("jupyter", {}).get("source_hidden")]
        assert folded == [c for c in cells if tagged(c, "hide-input")] != []
        problems = [i + 1 for i, c in enumerate(cells) if "**Problem " in c.source]
        assert problems == [i for i, c in enumerate(cells) if not c.source] != []
        assert {cells[i].cell_type for i in problems} == {"markdown"}


def test_a_handout_gives_the_command_that_adds_the_chapters_it_cites(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["fork", ".", "3", "2", "--student"]) == 0
    opening = chapters.load(tmp_path / "03_sprt.ipynb").cells[0].source
    command = re.search("`biolit (fork .* --student)`", opening)[1].split()
    assert not {"2", "3"} & {*command}
    assert main(command) == 0
    cited = re.findall(r"\d\d_\w+\.ipynb", chapters.find(["3"])[0].read_text("utf-8"))
    assert all((tmp_path / name).exists() for name in cited)


def test_fusion_on_the_real_fingers_of_bssr1(outside):
    said = " ".join(run(*chapters.find(["10"]), {"dataset": "bssr1", "fmr": "0.01"}))
    assert "BSSR1" in said
    for false_non_matches in (65, 38, 23):  # left, right and their sum
        assert f"{false_non_matches / 517:.3g}" in said


def test_safe_stopping_on_the_real_subjects_of_bssr1(outside):
    said = run(*chapters.find(["06"]), {"dataset": "bssr1", "n_runs": "200"})
    assert any("BSSR1" in text for text in said)
