"""Files that are easy to misread, and real files from other projects, with their counts."""

from pathlib import Path

import numpy as np
import pytest

from biolit import InputError, Scores, read_groups, read_scores, read_systems
from biolit.cli import main

CASES = Path(__file__).with_name("cases")
PLAIN = (6, 24, 14, 168)


def counts(scores, threshold=0.5):
    """Count false non-matches, genuine scores, false matches and impostor scores by hand."""
    genuine, impostor = (x.score[~np.isnan(x.score)] for x in (scores.genuine, scores.impostor))
    cut = scores.sign * threshold
    misses, matches = scores.sign * genuine < cut, scores.sign * impostor >= cut
    return misses.sum(), genuine.size, matches.sum(), impostor.size


@pytest.fixture
def in_cases(monkeypatch):
    monkeypatch.chdir(CASES)


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("plain.csv", {}, PLAIN),
        ("all-pairs.csv", {"subject_pattern": "^([^/_]+)[/_]"}, (3, 24, 15, 252)),
        ("repeated-ids.csv", {}, (3, 24, 15, 252)),
        ("triangle.csv", {}, (2, 8, 2, 28)),
        ("bob-attacks.csv", {}, PLAIN),
        ("three-classes.csv", {"labels": {"random": "impostor", "forgery": "attack"}}, PLAIN),
        ("label-then-score.txt", {}, PLAIN),
        ("label-then-score.txt", {"subject_pattern": "^([^/]+)/"}, PLAIN),
        ("truth-called-match.csv", {"score": "cosine"}, PLAIN),
        ("score-called-decision.csv", {"score": "decision"}, PLAIN),
        ("return-codes.txt", {"columns": {"failure": "returnCode"}}, (4, 16, 12, 154)),
        ("return-codes.txt", {"labels": {4: "failure"}}, (4, 16, 12, 154)),
        ("float-ids.csv", {"subject_pattern": r"^(\d+)"}, PLAIN),
        ("by-position.npy", {"key": "by-position-key.txt"}, PLAIN),
        ("series-genuine.csv", {"impostor": "series-impostor.csv", "skip": 1}, PLAIN),
        ("row-genuine.txt", {"impostor": "row-impostor.txt"}, PLAIN),
        ("numbered.csv", {}, PLAIN),
    ],
)
def test_a_case_gives_its_counts(in_cases, name, options, expected):
    scores = read_scores(name, **options)
    assert counts(scores) == expected
    assert not scores.decisions
    assert "impostor" in options or len(scores.subjects) == 8
    attacks = (13, 24) if name in ("bob-attacks.csv", "three-classes.csv") else (0, 0)
    assert ((scores.attack.score >= 0.5).sum(), len(scores.attack)) == attacks
    assert len(scores.genuine) - scores.genuine.acquired == 8 * (name == "return-codes.txt")


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("all-pairs.csv", "--subject-pattern"),
        ("self-matrix.csv", "against themselves.*--subject-pattern"),
        ("three-classes.csv", "'random' .*--label"),
        ("trial-list.txt", "only 0 and 1.*--column decision=3.*--key"),
        ("truth-called-match.csv", "--score cosine"),
        ("score-called-decision.csv", "--score decision"),
        ("return-codes.txt", "--column failure=returnCode"),
        ("float-ids.csv", "'101' and '101.0'"),
        ("by-position.npy", "--key"),
        ("series-genuine.csv --impostor series-impostor.csv", "--skip 1"),
        ("distance-codes.csv --distance", "--missing=-1"),
        ("distance-codes.csv", "--missing=-1"),
    ],
)
def test_a_case_stops_with_its_remedy(in_cases, capsys, words, remedy):
    claim = ["--error", "fmr", "--bound", "0.05", "--threshold", "0.5"]
    assert main(["decide", *words.split(), *claim]) == 2
    with pytest.raises(InputError, match=remedy):
        raise InputError(capsys.readouterr().err)


def test_a_failure_code_once_named_is_counted(in_cases):
    genuine = read_scores("distance-codes.csv", higher_is_match=False, missing=-1).genuine
    assert len(genuine) - genuine.acquired == 120


def test_saved_row_numbers_are_not_subjects(in_cases):
    groups = read_groups("indexed-groups.csv")
    assert [*groups] == ["subject", "site"]
    assert [*groups["subject"][:3]] == ["2", "5", "6"]


@pytest.mark.parametrize(
    ("name", "rows"), [("latency.csv", 300), ("mostly-blank.csv", 1200), ("retry-log.csv", 48)]
)
def test_the_cases_about_verdicts_read_unaided(in_cases, name, rows):
    assert len(read_scores(name).genuine) == rows


def test_a_matrix_in_memory_is_read_as_its_file_is(in_cases):
    for name, expected in (("repeated-ids.csv", (3, 24, 15, 252)), ("triangle.csv", (2, 8, 2, 28))):
        table = np.loadtxt(name, str, delimiter=",", skiprows=1)
        assert counts(Scores.from_matrix(table[:, 1:].astype(float), table[:, 0])) == expected
    table = np.loadtxt("self-matrix.csv", str, delimiter=",", skiprows=1)
    with pytest.raises(InputError, match="against themselves"):
        Scores.from_matrix(table[:, 1:].astype(float))


@pytest.mark.parametrize(
    ("name", "threshold", "expected"),
    [
        ("dev-4col.txt", -0.0048305, (26, 390, 35, 520)),
        ("dev-5col.txt", -0.0048305, (26, 390, 35, 520)),
        ("dev-4col.tar.gz", -0.0048305, (26, 390, 35, 520)),
        ("test-4col.txt", -0.0048305, (24, 390, 13, 520)),
        ("scores-cmc-4col.txt", -2557.37803062, (8, 100, 152, 1900)),
        ("dev-1.txt", -0.008025286, (28, 451, 31, 495)),
    ],
)
def test_bobs_files(outside, name, threshold, expected):
    scores = read_scores(outside / "bob" / name)
    assert counts(scores, threshold) == expected
    assert all(note.severity == "info" for note in scores.notes)


def test_bobs_distances_and_attacks(outside):
    for name, sizes in (
        ("scores-nonorm-dev", (100, 1900)),
        ("scores-nonorm-openset-dev", (50, 950)),
    ):
        with pytest.raises(InputError, match="--distance"):
            read_scores(outside / "bob" / name)
        scores = read_scores(outside / "bob" / name, higher_is_match=False)
        assert (len(scores.genuine), len(scores.impostor)) == sizes
        assert np.unique(scores.impostor.probe_sample).size == 100
    wrong_way = read_scores(outside / "bob" / "scores-nonorm-dev", higher_is_match=True)
    assert wrong_way.eer().rate == pytest.approx(0.84, abs=0.005)
    scores = read_scores(outside / "bob" / "vuln-scores-dev.csv")
    point = scores.at_fmr(0.01)
    assert counts(scores, point.threshold) == (174, 5000, 50, 5000)
    assert (point.attacks_accepted, point.n_attacks) == (0, 5000)
    assert {*scores.attack.columns["attack_type"]} == {"pai"}


@pytest.mark.parametrize(
    ("name", "misses", "matches"),
    [
        ("finger-left", 65, 2072),
        ("finger-right", 38, 2016),
        ("face-C", 44, 2665),
        ("face-G", 56, 2667),
    ],
)
def test_nists_matrices(outside, name, misses, matches):
    scores = read_scores(outside / "bssr1" / f"{name}.csv")
    assert counts(scores, scores.at_fmr(0.01).threshold) == (misses, 517, matches, 266_772)
    assert [x.kind for x in scores.notes if x.severity == "caution"] == ["extreme"] * (
        name == "face-C"
    )


def test_pyeers_files(outside, monkeypatch):
    monkeypatch.chdir(outside / "pyeer")
    for name, sizes, rate in (("exp1", (2793, 4950), 0.081), ("exp3", (2786, 66_633), 0.117)):
        scores = read_scores(f"{name}_true.txt", impostor=f"{name}_false.txt")
        assert (len(scores.genuine), len(scores.impostor)) == sizes
        assert scores.eer().rate == pytest.approx(rate, abs=0.0005)
    with pytest.raises(InputError, match="--format pyeer-histogram"):
        read_scores("exp3_true.txt", impostor="hist_exp1_false.txt")
    counted = read_scores("exp3_true.txt", impostor="hist_exp1_false.txt", format="pyeer-histogram")
    assert np.array_equal(counted.impostor.score, np.sort(scores.impostor.score))
    search = read_scores("cmc_exp1_scores.txt", key="cmc_exp1_tp.txt")
    mates, others = search.genuine, search.impostor
    assert (len(mates), len(others), len(search.subjects)) == (85, 85 * 256, 257)
    pairs = zip(mates.probe_sample, mates.score, strict=True)
    ranks = np.array([1 + (others.score[others.probe_sample == x] >= y).sum() for x, y in pairs])
    assert [(ranks <= k).sum() for k in (1, 5, 20)] == [21, 29, 40]


def test_asvspoofs_three_classes(outside):
    path = outside / "asvspoof5" / "dev_scores_label.csv"
    with pytest.raises(InputError, match="--label"):
        read_systems(path)
    with pytest.raises(InputError, match=r"'0\.0' could mean several"):
        read_systems(path, labels={1: "genuine", 2: "impostor"})
    scores = read_scores(
        path, score="asv_score", labels={1: "genuine", "2": "impostor", 0.0: "attack"}
    )
    point = scores.at_fmr(0.01)
    assert counts(scores, point.threshold) == (39, 1484, 57, 5768)
    assert (point.attacks_accepted, point.n_attacks) == (8439, 22_296)
