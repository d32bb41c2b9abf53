"""``biolit report`` and ``write_report`` from end to end, and their page in a browser."""

import ast
import hashlib
import json
import re
from datetime import date
from pathlib import Path

import nbformat
import numpy as np
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell

from biolit import InputError, Scores, write_report
from biolit.book import chapters
from biolit.cli import main
from biolit.datasets.simulated import example_frame, example_groups
from tests.browser import chromium, faults

STORED = Path(__file__).with_name("stored")
LAPTOP, PHONE, A4 = (1366, 700), (390, 800), (673, 1001)  # A4 within its margins, in CSS pixels
LONG = "Acme_Biometrics_FaceEngine_v12.4_large_model_quantised_int8_2026-11"
# Anything wider than its box, so that part of it is cut off or must be scrolled to.
OVERFLOWING = """() => [...document.querySelectorAll("html, main, main *")]
    .filter(e => e.clientWidth && e.scrollWidth > e.clientWidth + 1)
    .map(e => e.outerHTML.slice(0, 120))"""
IN_VIEW = """() => {
    const page = [...document.querySelectorAll("main > *")];
    const seen = page.filter(e => e.getBoundingClientRect().top < innerHeight);
    return seen.map(e => e.innerText).join(" ");
}"""
# Parts of a name, between its underscores, that a table spreads over two lines.
SPLIT = """() => [...document.querySelectorAll("td:first-child")]
    .flatMap(cell => [...cell.childNodes])
    .filter(part => /^\\w+$/.test(part.data ?? ""))
    .filter(part => {
        const range = new Range();
        range.selectNode(part);
        return new Set([...range.getClientRects()].filter(r => r.width).map(r => r.top)).size > 1;
    }).map(part => part.data)"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as context:
        yield context


def saved(out):
    results = json.loads((out / "results.json").read_text(encoding="utf-8"))
    page = (out / "report.html").read_text(encoding="utf-8")
    return results, re.sub(r'src="data:[^"]*"', "", page)


def report(out, *arguments):
    assert main(["report", *map(str, arguments), "--out", str(out)]) == 0
    return saved(out)


def keys(value, path=""):
    if isinstance(value, list):
        return {key for part in value for key in keys(part, path)}
    found = value.items() if isinstance(value, dict) else ()
    return {path}.union(*(keys(part, f"{path}/{name}") for name, part in found))


def first_screen(browser, path):
    """Check that nothing is clipped at any size, and return the words that a laptop shows."""
    tab = browser.new_page()
    tab.goto(path.as_uri())
    for media, (width, height) in (("print", A4), ("screen", PHONE), ("screen", LAPTOP)):
        tab.emulate_media(media=media)
        tab.set_viewport_size({"width": width, "height": height})
        assert tab.evaluate(OVERFLOWING) == [], (media, width)
        assert tab.evaluate(SPLIT) == [], (media, width)
    assert tab.locator("#first").bounding_box()["height"] <= LAPTOP[1] + 1
    assert tab.locator("#first table").count() == tab.locator("#first img").count() == 1
    assert tab.locator("nav li").all_inner_texts() == tab.locator("article h2").all_inner_texts()
    words = tab.evaluate(IN_VIEW).split()
    assert len(words) < 120
    boxes = "all => all.map(e => [getComputedStyle(e).borderStyle, e.firstChild.innerText])"
    shapes = tab.eval_on_selector_all("#first .verdict", boxes)
    tab.close()
    return " ".join(words), shapes


def test_chapter_12_is_short():
    cells = chapters.load(chapters.find(["12"])[0]).cells
    code = [cell.source for cell in cells if cell.cell_type == "code"]
    lengths = [len(source.splitlines()) for source in code]
    assert sum(lengths) <= 150
    assert max(lengths) <= 12
    assert not any(isinstance(node, ast.Raise) for node in ast.walk(ast.parse("\n".join(code))))


def test_the_example_answers_on_its_first_screen_and_keeps_every_key(tmp_path, browser):
    results, page = report(tmp_path)
    assert results["simulated"]
    assert keys(json.loads((STORED / "results_version_1.json").read_bytes())) <= keys(results)
    order = ["PASS", "<img", "Contents", "Pass after", "What was read", "seed 0"]
    assert sorted(order, key=page.index) == order
    assert faults(browser, tmp_path / "report.html") == []
    words, _ = first_screen(browser, tmp_path / "report.html")
    for text in (
        str(date.today().year),
        "score_a is clearly the best",
        "simulated example",
        "95% interval",
    ):
        assert text in words


def test_twenty_systems_from_python_with_long_labels_and_each_kind_of_verdict(tmp_path, browser):
    frame, rng = example_frame().head(10_400), np.random.default_rng(0)
    frame = frame[["reference_subject", "probe_subject", "score_a"]]
    systems = {
        name: Scores.from_frame(
            frame.assign(score_a=frame.score_a + rng.normal(0, noise, len(frame))), score="score_a"
        )
        for name, noise in zip(
            [LONG, *(f"vendor {i}" for i in range(19))], np.linspace(0, 0.2, 20), strict=True
        )
    }
    groups = example_groups().replace({"60+": LONG})
    bounds = {"fnmr_bound": 0.3, "fmr_bound": 0.0005, "frr_bound": 0.07, "max_attempts": 4}
    options = {"threshold": np.float64(0.44), "groups": groups, "title": "<b>Trial 7", **bounds}
    path = write_report(systems, out=tmp_path, **options)
    words, shapes = first_screen(browser, path)
    assert "<b>Trial 7" in words
    assert "of 20 systems" in words
    assert sorted(word for _, word in shapes) == ["▶ CONTINUE", "✔ PASS", "✖ FAIL"]
    assert len({border for border, _ in shapes}) == 3
    results, page = saved(tmp_path)
    assert len(re.sub(r"(?s)<style.*</style>|<.*?>", " ", page).split()) < 2500
    assert "FaceEngine_<wbr>v12.4_<wbr>large" in page.replace("Face<wbr>", "Face")
    assert len(results["ranking"]["table"]) == 20
    assert sorted(file.name for file in tmp_path.iterdir()) == [
        "report.html",
        "report.ipynb",
        "results.json",
    ]
    kept = (tmp_path / "report.ipynb").read_text("utf-8")
    assert "given in Python, and not saved" in kept
    assert "threshold = 0.44 " in kept
    with pytest.raises(InputError, match="given in Python, and not saved"):
        write_report(out=tmp_path / "again", template=tmp_path / "report.ipynb")


def test_users_text_stays_text_and_their_work_is_kept(tmp_path, capsys):
    first, second = "<script>alert(1)</script>", "$x^$"
    frame = example_frame().rename(columns={"score_a": first, "score_b": second})
    scores, groups, out = tmp_path / "_a*b*.csv", tmp_path / "groups.csv", tmp_path / "out"
    frame.to_csv(scores, index=False)
    labels = {"18-39": "=1+1", "60+": "<img src=x onerror=alert(1)> $\\bad{$"}
    table = example_groups().replace(labels).rename(columns={"age_band": "<b>$site^$"})
    table.drop(columns="site").to_csv(groups, index=False)
    plan = tmp_path / "plan.toml"
    plan.write_text(
        "version = 1\nalpha = 0.05\nbeta = 0.1\nthreshold = 0.6\n"
        '[[claim]]\nerror = "fnmr"\nbound = 0.05\nacceptable = 0.025\nattempts = 4\n'
    )
    chosen = ["--score", first, "--score", second]
    results, page = report(out, scores, *chosen, "--groups", groups, "--plan", plan)
    assert [verdict["decision"] for verdict in results["verdicts"]] == ["fail"]
    for file in (scores, plan):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in page
    for text in ("&lt;script&gt;alert(1)", "$x^$", "=1+1", "&lt;b&gt;$site^$", "_a*b*.csv"):
        assert text in page
    assert not re.search(r"<script|<img src=x|<b>|import |\bS\d\d\d\b", page)
    files = {path: path.read_text(encoding="utf-8") for path in out.iterdir()}
    assert not any(tmp_path.name in text for text in files.values())
    assert not re.search(r"\bS\d\d\d\b", files[out / "results.json"])

    assert main(["report", str(scores), "--plan", str(plan), "--out", str(out)]) == 2
    assert "--score" in capsys.readouterr().err  # which system is the threshold for?
    assert files == {path: path.read_text(encoding="utf-8") for path in out.iterdir()}

    notebook = chapters.load(out / "report.ipynb")
    (cell,) = [cell for cell in notebook.cells if "scores_file =" in cell.source]
    assert "../docs" not in str([cell.source for cell in notebook.cells])
    cell.source = cell.source.replace("confidence_level = 0.95", "confidence_level = 0.999")
    notebook.cells += [
        new_code_cell("print('mine:', len(scores.genuine))"),
        new_markdown_cell("## Conclusion\n\nWe stop at $\\alpha = 0.05$, for $5 or $6."),
        new_code_cell("silent = True"),
        new_markdown_cell("![Our logo](logo.svg) [Run](javascript:void)"),
    ]
    (out / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    nbformat.write(notebook, out / "report.ipynb")
    assert main(["report", "--out", str(out)]) == 2
    assert "holds work of your own" in capsys.readouterr().err
    again, page = report(tmp_path / "deeper" / "again", "--template", out / "report.ipynb")
    assert again["inputs"] == results["inputs"]
    for text in ("mine: 1200", "99.9% interval", "Conclusion</a>", 'alt="Formula', "$5 or $6"):
        assert text in page
    assert "We stop at" in page
    assert 'alt="Our logo"' in page
    assert 'href="javascript' not in page
    assert "../../groups.csv" in (tmp_path / "deeper/again/report.ipynb").read_text("utf-8")


def test_each_further_question_has_its_option(tmp_path, browser):
    rng, n = np.random.default_rng(0), 60
    for name in ("dev", "eval"):
        rows = ["reference_subject,probe_subject,label,score,sensor,quality,kind"]
        for i in range(n):
            common = f"{LONG if i % 2 else 'B'},{rng.random():.3f}"
            for j in range(40):
                label, score = ("genuine", 2.5) if i == j else ("impostor", -2)
                rows += [f"{name}{j},{name}{i},{label},{score + rng.normal():.4f},{common},"]
            if i < 40:
                rows += [f"{name}{i},{name}{i},attack,{rng.normal():.4f},{common},mask {i % 2}"]
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))
    options = "--llr --p-target 0.05 --fpir 0.2 --rank 2 --fnmr 0.1 --attack-kind kind --show-ids"
    options += " --condition sensor --quality quality --fnmr-bound 0.5 --max-attempts 1"
    files = tmp_path / "dev.csv", "--evaluation", tmp_path / "eval.csv"
    results, _ = report(tmp_path, *files, *options.split())
    for key in ("evaluation", "calibration", "at_fnmr", "attacks", "conditions", "quality"):
        assert results[key]
    assert results["costs"]["dcf"]["p_target"] == 0.05
    assert results["searches"]["open_set"]["false_positives"] == 4
    assert results["verdicts"][0]["threshold"] == results["evaluation"]["transfer"]["threshold"]
    assert "Evaluation FNMR" in first_screen(browser, tmp_path / "report.html")[0]
    assert not re.search(r"(dev|eval)\d", json.dumps(results))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv"], "absent.csv'"),
        (["--groups", ""], "there is no file ''"),
        ([".", "--out", "inside"], "--out is inside"),
        (["--out", "."], "results.json holds work of your own"),
    ],
)
def test_mistakes_get_one_message(tmp_path, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    Path("results.json").write_text("{}")
    assert main(["report", *arguments]) == 2
    assert message in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]


def test_a_template_must_exist(tmp_path):
    with pytest.raises(InputError, match="there is no file"):
        write_report(out=tmp_path, template=tmp_path / "absent.ipynb")
