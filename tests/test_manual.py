"""The examples of the manual. Those of formats.md and metrics.md have tests of their own."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biolit
from biolit.cli import main
from tests.conftest import ROOT
from tests.test_release import write_scores


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_scores()


def blocks(page, language):
    text = (ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8")
    found = re.findall(rf"(?s)```{language}\n(.*?)```", text)
    assert found
    return found


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [shlex.split(line)[1:] for line in lines]


@pytest.mark.parametrize(
    "page", ["calibration", "intervals", "operating-points", "planning", "verdicts"]
)
def test_the_python_examples_run(page, frame):
    Path("comparisons").mkdir()
    frame.to_parquet("comparisons/0.parquet")
    subjects = frame["reference_subject"].unique()
    names = {  # what the pages' prose takes as given
        "biolit": biolit,
        "scores": biolit.read_scores("scores.csv"),
        "groups": pd.DataFrame({"subject": subjects, "site": np.repeat(["Oslo", "Lima"], 150)}),
    }
    for code in blocks(page, "python"):
        exec(code, names)


def test_the_commands_of_verdicts_run_on_the_plan_that_planning_shows():
    Path("plan.toml").write_text(blocks("planning", "toml")[0], encoding="utf-8")
    for command in commands("verdicts"):
        assert main(command) in (0, 3, 4)  # a verdict, and not a refusal


def test_the_commands_of_planning_run():
    shutil.copy("scores.csv", "pilot.csv")
    plan, decide, from_pilot = commands("planning")
    assert main(plan) == 0
    assert main(decide) == 4
    Path("plan.toml").unlink()
    assert main(from_pilot) == 0
