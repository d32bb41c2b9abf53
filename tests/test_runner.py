"""``biolit run``, ``fork`` and ``refresh``, on small notebooks written here."""

import io
import json
import os
import signal
import subprocess
import sys
import time
from base64 import b64encode

import matplotlib.image
import nbformat
import pytest

from biolit.book import building, chapters, parameters
from biolit.book.chapters import tagged
from biolit.cli import main
from tests.links import dead_links

OPENING = """\
# %% [markdown]
# # Tiny

# %% tags=["parameters"]
rate = 0.5  # a comment with an = in it
label = "x"
n_runs = 10
shown = False
counts_file = ""

# %%
"""


def tiny(folder, code="print(repr((rate, label, n_runs, shown)))"):
    path = folder / "tiny.py"
    path.write_text(OPENING + code + "\n")
    return path


@pytest.fixture
def no_kernel_or_sphinx(monkeypatch):
    """Stand in for the slow steps, where only the writing of files is under test."""

    def publish(notebooks, out):
        (out / "_static").mkdir()
        (out / "_static" / "book.css").write_text(" ".join(notebooks))

    monkeypatch.setattr(building, "execute", lambda jobs: {job.name: job.notebook for job in jobs})
    monkeypatch.setattr("biolit.book.publishing.publish", publish)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_run_types_parameters_keeps_the_source_and_a_failure_keeps_the_book(
    tmp_path, monkeypatch, capsys
):
    decoy = tmp_path / "jupyter" / "kernels" / "python3"
    decoy.mkdir(parents=True)
    (decoy / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "Other"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path / "jupyter"))
    source, out = tiny(tmp_path), tmp_path / "book"
    before = source.read_bytes()
    given = ["-p", "rate", "1e-3", "-p", "label", "007", "-p", "n_runs", "1e3"]
    given += ["-p", "shown", "true", "-p", "counts_file", str(source)]
    assert main(["run", str(source), *given, "--out", str(out)]) == 0
    notebook = nbformat.read(out / "notebooks" / "tiny.ipynb", 4)
    assert notebook.cells[-1].outputs[0].text == "(0.001, '007', 1000, True)\n"
    assert [cell.execution_count for cell in notebook.cells[1:]] == [1, 2]
    assert notebook.cells[1].source.startswith(
        'rate = 0.001  # a comment with an = in it\nlabel = "007"'
    )
    assert 'href="tiny.html"' in (out / "index.html").read_text(encoding="utf-8")
    assert str(tmp_path) not in (out / "tiny.html").read_text(encoding="utf-8")
    assert source.read_bytes() == before

    book = contents(out)
    assert main(["run", str(tiny(tmp_path, "1 / 0")), "--out", str(out)]) == 1
    message = capsys.readouterr().err
    assert "ZeroDivisionError" in message
    assert "tiny failed in cell [2]" in message
    assert contents(out) == book


@pytest.mark.parametrize(
    ("code", "status", "message"),
    [
        ("import sys; sys.exit(0)", 1, "tiny stopped early"),
        ("import os; os._exit(1)", 1, "tiny failed: its kernel died"),
        ("import biolit; biolit.bca_interval([])", 2, "tiny: sample is empty"),
    ],
)
def test_a_notebook_that_does_not_finish_is_named(tmp_path, capsys, code, status, message):
    assert main(["run", str(tiny(tmp_path, code)), "--out", str(tmp_path / "book")]) == status
    assert message in capsys.readouterr().err
    assert not (tmp_path / "book").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["04", "-p", "nruns", "5"], "Did you mean n_runs?"),
        (["07", "-p", "delta0", "0.1"], "no chosen chapter has a parameter delta0"),
        (["04", "-p", "n_runs", "many"], "n_runs takes a value like"),
        (["04", "-p", "counts_file", "absent.csv"], "there is no file absent.csv"),
        (["04_stoping_times"], "Did you mean 04_stopping_times?"),
    ],
)
def test_mistakes_stop_the_run_with_one_message(tmp_path, capsys, arguments, message):
    assert main(["run", *arguments, "--out", str(tmp_path / "book")]) == 2
    assert message in capsys.readouterr().err


def test_run_never_writes_over_sources_or_other_pages(tmp_path, capsys):
    main(["fork", str(tmp_path / "a" / "notebooks"), "01"])
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "index.html").write_text("mine")
    before = contents(tmp_path)
    for out in "ab":
        assert main(["run", "01", "--out", str(tmp_path / out)]) == 2
        assert "choose another --out" in capsys.readouterr().err
    assert contents(tmp_path) == before


def test_without_its_extra_a_chapter_is_named_and_left_out(monkeypatch, capsys):
    ran = []
    monkeypatch.setitem(chapters.EXTRAS, "14_voxceleb", ("voxceleb", "not_installed"))
    monkeypatch.setattr("biolit.book.building.run", lambda sources, *_: ran.extend(sources))
    assert main(["run"]) == 0
    assert "Left out 14_voxceleb" in capsys.readouterr().out
    assert len(ran) == len(chapters.find()) - 1
    assert main(["run", "14"]) == 2


def test_fork_copies_pairs_and_keeps_edits(tmp_path, capsys):
    assert main(["fork", str(tmp_path), "4"]) == 0
    script = tmp_path / "04_stopping_times.py"
    assert chapters.find([str(tmp_path)]) == [script]
    script.write_text(script.read_text(encoding="utf-8") + "\n# %%\nmine = 1\n", encoding="utf-8")
    edited = contents(tmp_path)
    assert main(["fork", str(tmp_path), "04", "10_fusion"]) == 0
    assert edited.items() < contents(tmp_path).items()
    assert len(chapters.inside(tmp_path)) == 4
    assert chapters.find([str(tmp_path)])[0] == script
    assert "taking 04_stopping_times.py, the newer" in capsys.readouterr().out
    assert main(["run", "04", str(script), "--out", str(tmp_path / "book")]) == 2
    assert "differ: give only one" in capsys.readouterr().err


def test_refresh_gives_the_same_bytes_twice_and_follows_the_script(tmp_path):
    drawing = "from biolit.display import figure\nfrom biolit.plots.theme import axes\n"
    source = tiny(tmp_path, drawing + "figure(axes(), 'Empty.', source='simulated')")
    assert main(["refresh", str(source)]) == 0
    first = contents(tmp_path)
    stored = source.with_suffix(".ipynb")
    stored.write_text(stored.read_text(encoding="utf-8").replace("Empty", "Edited"))
    os.utime(source, (0, 0))
    assert main(["refresh", str(tmp_path)]) == 2  # it would lose the edit
    os.utime(stored, (0, 0))
    source.touch()
    assert main(["refresh", str(tmp_path)]) == 0
    assert contents(tmp_path) == first


def test_a_default_that_is_not_a_literal_can_still_be_set():
    cell = nbformat.v4.new_code_cell("a = 1 / 3\nb: list = []", metadata={"tags": ["parameters"]})
    notebook = nbformat.v4.new_notebook(cells=[cell])
    assert parameters.assign([notebook], [("a", "0.5"), ("b", "[1]")]) == [{"a": 0.5, "b": [1]}]


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_leaves_no_kernel_and_no_output(tmp_path):
    code = "import os, time\nopen('pid', 'w').write(str(os.getpid()))\ntime.sleep(600)"
    process = subprocess.Popen(
        [sys.executable, "-m", "biolit", "run", tiny(tmp_path, code)],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    pid = tmp_path / "pid"
    while process.poll() is None and not (pid.exists() and pid.read_text()):
        time.sleep(0.1)
    process.send_signal(signal.SIGINT)
    assert process.communicate(timeout=60)[1] == "biolit: interrupted\n"
    assert process.returncode == 130
    with pytest.raises(ProcessLookupError):
        os.kill(int(pid.read_text()), 0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["pid", "tiny.py"]


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "biolit", "--help"],
        capture_output=True,
        text=True,
        check=True,
    )
    assert all(name in done.stdout for name in ("run", "fork", "report", "decide", "plan"))
    assert "numpy" not in done.stderr


def test_a_console_without_greek_letters_does_not_stop_a_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    console = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdout", console)
    assert main(["fork", "ρ", "0"]) == 0
    assert console.buffer.getvalue().startswith(rb"Wrote \u03c1")


def test_run_replaces_only_what_it_wrote(tmp_path, capsys, no_kernel_or_sphinx):
    out, style = tmp_path / "book", tmp_path / "book" / "_static" / "book.css"

    def run(*chosen):
        return main(["run", *chosen, "--out", str(out)])

    style.parent.mkdir(parents=True)
    style.write_text("mine")
    assert run("0") == 2
    assert "book.css holds work of your own" in capsys.readouterr().err
    assert contents(out) == {style: b"mine"}

    style.unlink()
    assert [run("0"), run("7"), run("0", "-p", "seed", "9")] == [0, 0, 0]
    copy = out / "notebooks" / "07_minex.ipynb"
    copy.write_text(copy.read_text("utf-8").replace("MINEX", "my notes"), "utf-8")
    assert [run("0"), run("7")] == [0, 2]
    assert "my notes" in copy.read_text("utf-8")
    assert style.read_text() == "00_overview 07_minex"


def test_a_book_from_the_release_is_taken_over_and_later_edits_are_kept(
    tmp_path, no_kernel_or_sphinx
):
    def run(chapter):
        return main(["run", chapter, "--out", str(tmp_path)])

    assert run("7") == 0
    marker = "biolit run replaces the files of the book in this folder.\n"
    (tmp_path / ".biolit-book").write_text(marker)
    nbformat.write(nbformat.v4.new_notebook(), tmp_path / "notebooks" / "07_minex.ipynb")
    assert [run("0"), run("7")] == [0, 0]
    (tmp_path / "_static" / "book.css").write_text("mine")
    assert run("0") == 2
    assert (tmp_path / "_static" / "book.css").read_text() == "mine"


@pytest.mark.parametrize("suffix", [".py", ".ipynb"])
def test_refresh_keeps_an_edit_saved_while_it_ran(tmp_path, monkeypatch, suffix):
    main(["fork", str(tmp_path), "0"])
    edited, saved = tmp_path / f"00_overview{suffix}", {}

    def execute(jobs):
        edited.write_text(edited.read_text("utf-8").replace("the", "my"), "utf-8")
        saved.update(contents(tmp_path))
        return {"00_overview": nbformat.v4.new_notebook()}

    monkeypatch.setattr(building, "execute", execute)
    assert main(["refresh", str(tmp_path)]) == 2
    assert contents(tmp_path) == saved


def test_an_interrupted_fork_leaves_nothing(tmp_path, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("jupytext.write", interrupt)
    assert main(["fork", str(tmp_path / "mine"), "0"]) == 130
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("asked", ["7", "0"])
def test_a_handout_never_shares_a_folder_with_solutions(tmp_path, capsys, asked):
    main(["fork", str(tmp_path), "7"])
    assert main(["fork", str(tmp_path), asked, "--student"]) == 2
    assert "07_minex.py has solutions" in capsys.readouterr().err


def test_fork_takes_the_newer_file_of_a_pair_and_no_stale_output(tmp_path):
    mine, handout = tmp_path / "mine", tmp_path / "handout"
    main(["fork", str(mine), "7"])
    script = mine / "07_minex.py"
    script.write_text(script.read_text("utf-8") + "\n# %%\nmine = 1\n", "utf-8")
    os.utime(script.with_suffix(".ipynb"), (0, 0))
    assert main(["fork", str(handout), str(mine), "--student"]) == 0
    for path in chapters.inside(handout):
        cells = chapters.load(path).cells
        assert cells[-1].source == "mine = 1"
        assert not any(cell.get("outputs") or tagged(cell, "solution") for cell in cells)


def test_a_folder_may_hold_only_the_scripts(tmp_path):
    (tmp_path / "helpers.py").write_text("def helper(): ...\n")
    source = tiny(tmp_path)
    assert chapters.find([str(tmp_path)]) == [source]
    assert main(["fork", str(tmp_path / "copy"), str(tmp_path)]) == 0
    assert [path.name for path in chapters.inside(tmp_path / "copy")] == ["tiny.py", "tiny.ipynb"]


@pytest.mark.parametrize("chosen", [["1", "3", "8"], []])
def test_every_link_in_a_handout_lands(tmp_path, chosen):
    assert main(["fork", str(tmp_path), *chosen, "--student"]) == 0
    assert dead_links([*tmp_path.glob("*.ipynb"), *tmp_path.rglob("*.md")]) == []
    text = "".join(path.read_text("utf-8") for path in tmp_path.glob("*.py"))
    assert ("](02_likelihood.ipynb" in text) == (not chosen)
    assert "](biolit-manual/glossary.md" in text


def test_a_students_pictures_reach_the_book_and_stay_there(tmp_path):
    files = [tmp_path / "my plot.png", tmp_path / "tag.png", tmp_path / "pasted.png"]
    for size, file in enumerate(files, 1):
        matplotlib.image.imsave(file, [[0] * size])
    pictures = [file.read_bytes() for file in files]
    text = '# Mine\n\n![A](my%20plot.png) <img src="tag.png" width="9"> ![C](attachment:image.png)'
    cell = nbformat.v4.new_markdown_cell(text)
    cell.attachments = {"image.png": {"image/png": b64encode(pictures[2]).decode()}}
    # The manual has a page of this name too.
    nbformat.write(nbformat.v4.new_notebook(cells=[cell]), tmp_path / "report.ipynb")
    (tmp_path / "report.py").write_text("# %% [markdown]\n# " + text.replace("\n", "\n# "))
    out = tmp_path / "book"
    assert main(["run", str(tmp_path / "report.py"), "--out", str(out)]) == 0
    assert dead_links([out / "report-notebook.html"]) == []
    assert (out / "report-notebook.html").read_text("utf-8").count('src="_images/') == 3
    assert {path.read_bytes() for path in out.glob("_images/*")} >= set(pictures)
    assert len(chapters.load(out / "notebooks" / "report.ipynb").cells[0].attachments) == 3
