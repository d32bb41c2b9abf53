"""``biolit decide``, and the claims that it shares with the report."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from biolit import InputError, Scores, decide, judge
from biolit.cli import main

PLAN = """version = 1
alpha = 0.05
beta = 0.1
threshold = 0.5
higher_is_match = true
[[claim]]
error = "fnmr"
bound = 0.05
acceptable = 0.025
attempts = 2
[[claim]]
error = "fmr"
bound = {}
acceptable = 0.00001
attempts = 1
"""
FNMR = "--error fnmr --bound 0.05 --max-attempts 2"
CASES = Path(__file__).with_name("cases")


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    """80 subjects with two genuine attempts each, all against all, and no errors at 0.5."""
    monkeypatch.chdir(tmp_path)
    i, j = np.hstack([np.triu_indices(80), [np.arange(80)] * 2])
    score = np.random.default_rng(0).uniform(0, 0.4, i.size) + 0.6 * (i == j)
    found = pd.DataFrame({"reference_subject": i, "probe_subject": j, "score": score})
    found.to_csv("scores.csv", index=False)
    Path("plan.toml").write_text(PLAN.format(0.02))
    counts = {
        "reference_subject": range(80),
        "probe_subject": range(80),
        "errors": 0,
        "attempts": 2,
    }
    pd.DataFrame(counts).to_csv("counts.csv", index=False)
    return found


@pytest.fixture
def run(capsys):
    def run(line):
        status = main(["decide", *line.split()])
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in line else out + err

    return run


@pytest.mark.parametrize(
    ("threshold", "bound", "status"), [(0.5, 0.05, 0), (0.8, 0.05, 3), (0.5, 0.01, 4)]
)
def test_exit_status_text_and_json_agree_with_decide(run, frame, threshold, bound, status):
    expected = decide(
        Scores.from_frame(frame).errors("fnmr", threshold), bound=bound, max_attempts=2
    )
    line = f"scores.csv --error FNMR --threshold {threshold} --bound {bound} --max-attempts 2"
    found, text = run(line)
    assert (found, text.startswith(str(expected))) == (status, True)
    assert len(text.splitlines()) <= 6
    found, record = run(line + " --json")
    assert found == status
    assert record["verdicts"] == [json.loads(json.dumps(expected.summary()))]
    assert (record["decision"], record["n_subjects"]) == (expected.decision, 80)


def test_a_plan_gives_every_claim_and_its_hash(run):
    digest = hashlib.sha256(Path("plan.toml").read_bytes()).hexdigest()
    status, text = run("scores.csv --plan plan.toml")
    assert (status, text.count("Pass after 80"), digest in text) == (0, 2, True)
    assert run("scores.csv --plan plan.toml --json")[1]["plan_sha256"] == digest
    Path("plan.toml").write_text(PLAN.format(0.0001))
    assert run("scores.csv --plan plan.toml")[0] == 4
    assert run("scores.csv --plan plan.toml --error fnmr --alpha 0.05")[0] == 0


def test_folders_counts_decisions_and_distances_give_one_verdict(run, frame):
    Path("parts").mkdir()
    for k in range(2):
        frame[k::2].to_csv(f"parts/{k}.csv", index=False)
    said = frame.assign(decision=np.where(frame.score > 0.5, "match", "non-match"))
    said.drop(columns="score").to_csv("decisions.csv", index=False)
    frame.assign(score=1 - frame.score).to_csv("distances.csv", index=False)
    Path("far.toml").write_text(PLAN.format(0.02).replace("true", "false"))
    lines = [
        f"parts --threshold 0.5 {FNMR}",
        f"counts.csv {FNMR}",
        "counts.csv --plan plan.toml --error fnmr",
        f"decisions.csv {FNMR}",
        "decisions.csv --plan far.toml --error fnmr",
        "distances.csv --plan far.toml --error fnmr",
    ]
    expected = run(f"scores.csv --threshold 0.5 {FNMR} --json")[1]["log_evidence"]
    for line in lines:
        assert run(line + " --json")[1]["log_evidence"] == expected, line


def test_failures_to_acquire_bring_the_frr(run, frame):
    frame.loc[0, "score"] = np.nan
    frame.to_csv("scores.csv", index=False)
    assert f"make the rate {1 / 160:.3g}" in run(f"scores.csv --threshold 0.5 {FNMR}")[1]


def test_a_time_that_is_a_latency_changes_nothing(run):
    status, text = run(f"{CASES / 'latency.csv'} --threshold 0.5 {FNMR}")
    assert (status, "0.4 (120 of 300" in text) == (3, True)


def test_the_first_sentence_says_that_most_attempts_have_no_score(run):
    text = run(f"{CASES / 'mostly-blank.csv'} --threshold 0.5 {FNMR} --max-attempts 4")[1]
    assert "only 25% of the attempts were acquired" in text.splitlines()[0]


def test_a_caution_from_the_reader_stands_in_the_first_sentence(run, frame):
    named = frame.assign(reference_sample="enrolled", probe_sample=frame.index)
    pd.concat([named, named]).to_csv("scores.csv", index=False)
    text = run(f"scores.csv --threshold 0.5 {FNMR} --max-attempts 4")[1]
    assert "; but rows with the same" in text.splitlines()[0]


def test_scores_in_a_column_called_decision_keep_their_threshold(run):
    options = f"--score decision --threshold 0.3 {FNMR} --max-attempts 3 --json"
    found = run(f"{CASES / 'score-called-decision.csv'} {options}")[1]
    assert (found["errors"], found["attempts"], found["threshold"]) == (0, 24, 0.3)


def test_a_retry_log_has_no_frr_at_a_stricter_threshold_than_its_own(run):
    line = f"{CASES / 'retry-log.csv'} --error frr --bound 0.05 --max-attempts 1 --threshold"
    assert "1 of 40 transactions" in run(f"{line} 0.4")[1]
    status, text = run(f"{line} 0.6")
    assert (status, "later tries were never made" in text) == (2, True)


def test_a_fixed_plan_continues_until_its_size_and_counts_subjects_without_scores(run, frame):
    def plan(size):
        text = PLAN.format(0.02).replace("version = 1", "version = 2")
        Path("plan.toml").write_text(text.replace("attempts =", f"fixed = {size}\nattempts ="))
        return run("scores.csv --plan plan.toml")

    assert plan(81)[0] == 4
    assert plan(79)[0] == 2
    frame.loc[frame.reference_subject == 0, "score"] = np.nan
    frame.to_csv("scores.csv", index=False)
    status, text = plan(80)
    assert (status, text.count("Pass after 80 of the 80 subjects planned")) == (0, 2)


def test_attacks_are_judged_by_the_subject_attacked(frame):
    scores = Scores.from_frame(frame)
    attacked = replace(scores, attack=replace(scores.genuine, score=1 - scores.genuine.score))
    (found,) = judge(attacked, threshold=0.5, bounds={"iapar": 0.05}, max_attempts=2)
    assert (found.name, found.decision, found.n_subjects) == ("IAPAR", "pass", 80)
    with pytest.raises(InputError, match="max_attempts"):
        judge(attacked, threshold=0.5, bounds={"iapar": 0.05})


def test_one_limit_on_attempts_with_several_claims_is_for_subjects(frame):
    thrice = pd.concat([frame, *[frame[frame.score < 0.5]] * 2])
    bounds = {"fnmr": 0.05, "fmr": 0.02}
    found = judge(Scores.from_frame(thrice), threshold=0.5, bounds=bounds, max_attempts=2)
    assert [verdict.max_attempts for verdict in found] == [2, None]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scores.csv", "--error and --bound"),
        ("scores.csv --bound 0.05 --plan plan.toml", "--error and --bound"),
        (f"scores.csv {FNMR}", "--threshold"),
        (f"scores.csv {FNMR} --threshold nan", "threshold"),
        (f"absent.csv {FNMR} --threshold 0.5", "absent.csv"),
        (f"scores.csv {FNMR} --threshold 0.5 --max-attempts 1", "has 2 attempts"),
        ("scores.csv --error fnmr --bound 5 --threshold 0.5", "5% is 0.05"),
        ("scores.csv --error frr --bound 0.05 --threshold 0.5", "--max-attempts"),
        ("scores.csv --plan plan.toml --max-subject-rate 0.9", "the plan fixed 0.1414"),
        ("scores.csv --plan plan.toml --threshold 0.6", "the plan fixed 0.5"),
        ("scores.csv --plan plan.toml --alpha 0.2", "the plan fixed 0.05"),
        ("scores.csv --plan plan.toml --error fnmr --bound 0.1", "the plan fixed 0.05"),
        ("scores.csv --plan plan.toml --distance", "contradicts the plan"),
        ("scores.csv --plan plan.toml --error frr", "no claim about FRR"),
        ("counts.csv --plan plan.toml", "choose with --error"),
        ("counts.csv --error fmr --bound 0.01", "of the FNMR"),
        (f"counts.csv {FNMR} --subject-pattern (.)", "(--subject-pattern) is for scores"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, line, message):
    status, text = run(line)
    assert (status, len(text.splitlines())) == (2, 1)
    assert message in text
