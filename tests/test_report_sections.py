"""What the report finds. Chapter 12 runs in this process, and its figures are not rendered."""

import hashlib
import json
import re
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from biolit import InputError, Scores, display, read_scores, report
from biolit.book import chapters
from biolit.book.chapters import tagged
from biolit.datasets import real
from biolit.datasets.simulated import example_frame, example_groups
from biolit.plots.subjects import plot_groups

CELLS = [c for c in chapters.load(chapters.find(["12"])[0]).cells if c.cell_type == "code"]
FRAME = example_frame().drop(columns="score_b").rename(columns={"score_a": "score"})
NO_IDS = Scores.from_arrays([0.9, 0.7, 0.4], [0.1, 0.3, 0.5])
GENUINE = Scores.from_frame(FRAME[FRAME.reference_subject == FRAME.probe_subject])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Return a function from the chapter's parameters to its results, its text and its study."""
    monkeypatch.setattr(display, "figure", lambda _, caption, **__: print(caption))

    def chapter(source="", **parameters):
        names, path = {}, tmp_path / "results.json"
        for cell in CELLS:
            exec(cell.source, names)
            if tagged(cell, "parameters"):
                assert parameters.keys() <= names.keys()
                names |= parameters | {"scores_file": source, "results_json": path}
        study, texts = names["study"], {}
        capsys.readouterr()
        with monkeypatch.context() as patch:
            patch.setattr(display, "show", lambda forms, *_: print(forms["text/plain"]))
            for key, section in study.sections.items():
                section._ipython_display_()
                texts[key] = capsys.readouterr().out
        assert len(texts["summary"].split()) <= 111  # the page adds a title, a date and a link
        results, page = json.loads(path.read_bytes()), "\n".join(texts.values())
        return SimpleNamespace(results=results, page=page, first=texts["summary"], study=study)

    return chapter


def errors_at(results, system, target):
    points = [row["point"] for row in results["at_fmr"] if row["system"] == system]
    (point,) = [point for point in points if point["target"] == target]
    return point["false_non_matches"], point["false_matches"]


@pytest.mark.parametrize("ids", [True, False])
def test_a_system_gains_nothing_by_leaving_its_hard_comparisons_blank(run, ids):
    mated = FRAME.reference_subject == FRAME.probe_subject
    withheld = FRAME.assign(score=FRAME.score.mask(mated & (FRAME.score < 0.55)))
    systems = {"withholds": Scores.from_frame(withheld), "honest": Scores.from_frame(FRAME)}
    if not ids:
        classes = {name: (s.genuine.score, s.impostor.score) for name, s in systems.items()}
        systems = {name: Scores.from_arrays(*both) for name, both in classes.items()}
    made = run(systems)
    assert made.results["ranking"]["best"] == "honest"
    assert re.search("honest (is clearly the|did) best", made.first)
    assert "have no score" in made.first
    assert "no pass or fail" in made.first


def test_the_first_screen_says_when_the_verdict_is_not_about_the_best(run):
    frame = example_frame()
    systems = {name: Scores.from_frame(frame, score=name) for name in ("score_b", "score_a")}
    made = run(systems, threshold=55, bounds={"fnmr": 0.3}, max_attempts=4)
    assert "At threshold 55, the verdict for score_b is pass." in made.first
    assert "No verdict here is about score_a" in made.first


def test_only_the_group_that_differs_is_marked_and_named(run):
    groups = example_groups().assign(site=list("ABCD") * 75)[["subject", "site"]]
    hard = FRAME.probe_subject.isin(groups.subject[groups.site == "C"])
    mated = FRAME.reference_subject == FRAME.probe_subject
    scores = Scores.from_frame(FRAME.assign(score=FRAME.score - 0.2 * (hard & mated)))
    made = run(scores, groups_file=groups, threshold=0.44)
    assert "higher than the rest for C (" in made.page
    assert "differ by site" in made.first
    ax = plot_groups(made.study.sections["groups"].results["groups"][0])
    assert sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() == "D") == 1
    plt.close("all")


def test_no_column_or_group_singles_people_out(run):
    number = np.arange(300)
    groups = example_groups()[["subject"]].assign(
        contact=[f"home{i // 6}@example.org" for i in number],
        pair=[f"flat{i // 2}@example.org" for i in number],
        phone=(70_000_000 + number // 2 * 991).astype(str),
        serial=number.astype(str),
        age=(18 + number * 7 % 48).astype(str),
        sex=np.array(["M", "m", "F"])[number % 3],
        land=["Nauru", "Tuvalu", "Tuvalu", *["Fiji"] * 7, *["Peru", "Chad"] * 145],
    )
    scores = Scores.from_frame(FRAME)
    made = run(scores, groups_file=groups)
    found = {x["by"]: {row["group"] for row in x["table"]} for x in made.results["groups"]}
    assert {name: len(labels) for name, labels in found.items()} == {"age": 4, "sex": 2, "land": 3}
    assert not re.search(r"@|7\d{7}\b|7e\+07|Nauru|Tuvalu|Fiji", re.sub(r"\.\d+", "", made.page))
    assert not re.search("example.org|Nauru|Tuvalu|Fiji", json.dumps(made.results))
    for column in ("pair", "phone"):
        with pytest.raises(InputError, match=column) as error:
            report.groups(made.study, by=[column])
        assert "example.org" not in str(error.value)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", [np.float32, np.float64, np.int64])
def test_each_printed_threshold_gives_the_same_counts_when_typed_in(run, sign, kind):
    rng = np.random.default_rng(0)
    classes = [(sign * 20 * rng.normal(*x)).astype(kind) for x in ((3, 1, 500), (0, 1, 20_000))]
    scores = Scores.from_arrays(*classes, higher_is_match=sign > 0)
    made = run(scores)
    printed = dict(re.findall(r"FNMR at FMR (\S+) +\S+ +(\S+)\n", made.page))
    rule, text = re.search(r"a match is a score (.) (\S+),", made.page).groups()
    assert rule == "≥≤"[sign < 0]
    assert len(printed) == 2
    for target, typed in [*printed.items(), (made.study.target, text)]:
        point = report.Study(made.study.inputs, threshold=float(typed)).point
        counts = point.false_non_matches, point.false_matches
        assert counts == errors_at(made.results, "score", float(target))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"source": "", "reading": {"higher_is_match": False}}, "give SCORES too"),
        ({"embedding_metric": "cosine"}, "need --subjects"),
        ({"reading": {"treshold": 1}}, "no option 'treshold'"),
        ({"reading": {"missing": -1}}, "read already"),
        ({"threshold": 0.4, "alpha": 0.01}, "give a bound"),
        ({"threshold": np.inf}, "finite"),
        ({"confidence_level": 0.9999}, "at most 0.999"),
        ({"evaluation_file": Scores.from_frame(FRAME), "threshold": 0.4}, "omit --threshold"),
        ({"source": NO_IDS, "max_attempts": 4}, "omit --max-attempts"),
        ({"source": NO_IDS, "max_subject_rate": 0.1}, "omit --max-subject-rate"),
        ({"source": NO_IDS, "show_ids": True}, "omit --show-ids"),
        ({"source": GENUINE, "fmr": 0.01}, "omit --fmr"),
        ({"source": GENUINE, "fnmr": 0.01}, "omit --fnmr"),
        ({"compare_file": GENUINE}, "'second' needs impostor scores"),
        ({"source": Scores.from_arrays([np.nan], [np.nan])}, "every score"),
        ({"independent": True}, "omit --independent"),
        ({"by": ["site"]}, "give --groups"),
        ({"metric": "eer"}, "only one"),
        ({"shared_subjects": True}, "--evaluation or --folds"),
        ({"evaluation_file": Scores.from_frame(FRAME)}, "share 300 subjects"),
        ({"attack_kind": "kind"}, "rows of attacks"),
        ({"costs": {"cost_miss": 0}}, "positive"),
        ({"search": True}, "gallery"),
    ],
)
def test_an_option_that_cannot_apply_is_refused(run, parameters, message):
    with pytest.raises(InputError, match=message):
        run(**{"source": Scores.from_frame(FRAME)} | parameters)


def test_per_pair_counts_with_a_verdict_and_named_subjects(run, tmp_path):
    rows = [f"P{i},{10 * (i == 0)},10" for i in range(10)]
    (path := tmp_path / "counts.csv").write_text("\n".join(["subject,errors,attempts", *rows]))
    (plan := tmp_path / "plan.toml").write_text(
        "version = 1\nalpha = 0.05\nbeta = 0.1\nthreshold = 0.6\nhigher_is_match = false\n"
        '[[claim]]\nerror = "fnmr"\nbound = 0.05\nacceptable = 0.025\nattempts = 10\n'
        '[[claim]]\nerror = "fmr"\nbound = 0.05\nacceptable = 0.025\nattempts = 1\n'
    )
    made = run(path, plan_file=plan, show_ids=True)
    assert "cannot judge the plan" in made.first
    high = made.results["rates"]["fnmr"]["intervals"]["subjects"]["high"]
    assert high == pytest.approx(0.445, 0.01)
    assert made.results["verdicts"][0]["decision"] == "continue"
    assert "P0" in made.page
    assert "trade off" not in made.page
    with pytest.raises(InputError, match="--condition needs"):
        run(path, condition=["sensor"])


def test_a_folder_of_similarities_and_distances_at_an_fmr_beyond_the_data(run, tmp_path):
    frame, folder = example_frame().head(3000), tmp_path / "scores"
    frame = frame.assign(score_b=-frame.score_a)
    folder.mkdir()
    frame[:1500].to_csv(folder / "S001.csv", index=False)
    frame[1500:].to_csv(folder / "S002.csv", index=False)
    with pytest.raises(InputError, match="--distance-for"):
        run(folder, reading={"higher_is_match": True})
    made = run(folder, distance_for=["score_b"], fmr=1e-7)
    assert made.results["systems"][0]["auc"] == made.results["systems"][1]["auc"] > 0.9
    assert "maximum rule is left out" in made.page
    assert "cannot support an FMR of 1e-07" in made.first
    assert "Set to accept" not in made.page
    hashes = sorted(hashlib.sha256(f.read_bytes()).hexdigest() + "\n" for f in folder.iterdir())
    assert hashlib.sha256("".join(hashes).encode()).hexdigest() in made.page
    assert "S001" not in made.page + str(made.results)


def test_decisions_of_genuine_attempts_alone(run, tmp_path):
    rows = [f"P{i},P{i},match" for i in range(30)]
    header = "reference_subject,probe_subject,decision"
    (path := tmp_path / "decisions.csv").write_text("\n".join([header, *rows]))
    made = run(path, max_attempts=1)
    upper = made.results["rates"]["fnmr"]["intervals"]["upper"]["high"]
    assert upper == pytest.approx(0.0950, abs=1e-4)
    assert re.search("genuine attempts.* 0 of 30", made.page)
    assert "With no FMR" in made.first


def test_embeddings_over_all_pairs_and_over_a_list(run, tmp_path):
    rng, who = np.random.default_rng(0), np.arange(20).repeat(3)
    vectors = rng.normal(size=(20, 8))[who] + rng.normal(0, 0.7, (60, 8))
    np.save(path := tmp_path / "faces.npy", vectors)
    (subjects := tmp_path / "subjects.txt").write_text("".join(f"p{i}\n" for i in who))
    pairs = np.transpose(np.triu_indices(60, 1))
    np.savetxt(listed := tmp_path / "pairs.txt", pairs[:500], "%d")
    for chosen, more in ((pairs, {}), (pairs[:500], {"pairs_file": listed})):
        embeddings = {"subjects_file": subjects, "embedding_metric": "euclidean", **more}
        point = run(path, **embeddings, threshold=3.5).results["at_threshold"]
        near = np.linalg.norm(vectors[chosen[:, 0]] - vectors[chosen[:, 1]], axis=1) <= 3.5
        same = who[chosen[:, 0]] == who[chosen[:, 1]]
        assert point["false_matches"] == np.sum(near & ~same)
        assert point["false_non_matches"] == np.sum(~near & same)


def test_folds(run, tmp_path):
    table = pd.DataFrame({"label": ["genuine", "impostor"] * 20, "part": np.arange(40) // 10})
    table["score"] = np.where(table.label == "genuine", 2, 0) + np.arange(40) / 100
    table.loc[1, "score"] = 2.2  # the one error, whichever folds choose the threshold
    table.to_csv(path := tmp_path / "pairs.csv", index=False)
    made = run(path, folds="part")
    assert made.results["folds"]["accuracy"] == pytest.approx(39 / 40)
    assert "Mean accuracy" in made.first


def test_bssr1_four_matchers(run, outside):
    names = ("finger-left", "finger-right", "face-C", "face-G")
    first, *others = (outside / "bssr1" / f"{name}.csv" for name in names)
    made = run(first, compare_file=others, search=True)
    counts = [errors_at(made.results, name, 0.001) for name in names]
    assert counts == [(87, 253), (52, 256), (83, 266), (115, 266)]
    assert "finger-right is clearly the best" in made.first
    assert re.search(r"face-C: .*-1", made.first)  # its failure code
    assert made.results["searches"]["ranks"][0]["hits"] == 446
    assert made.results["fusions"][-1]["high"] < 0


@pytest.mark.parametrize(
    ("name", "threshold", "expected"),
    [
        ("dev-4col.txt", -0.0048305, (35, 520, 26, 390)),
        ("scores-cmc-4col.txt", -2557.37803062, (152, 1900, 8, 100)),
        ("dev-1.txt", -0.008025286, (31, 495, 28, 451)),
    ],
)
def test_bob_files(run, outside, name, threshold, expected):
    made = run(outside / "bob" / name, threshold=threshold)
    fields = ("false_matches", "n_impostor", "false_non_matches", "n_genuine")
    assert tuple(made.results["at_threshold"][field] for field in fields) == expected
    assert ("no subject IDs" in made.first) == ("FRR" in made.first) == (name == "dev-1.txt")


def test_bob_development_and_evaluation(run, outside):
    development, evaluation = (outside / "bob" / f"{x}-4col.txt" for x in ("dev", "test"))
    shared = bool({*read_scores(development).subjects} & {*read_scores(evaluation).subjects})
    made = run(development, evaluation_file=evaluation, fmr=0.01, shared_subjects=shared)
    point = made.results["evaluation"]["transfer"]["point"]
    assert (point["false_matches"], point["false_non_matches"]) == (0, 71)


def test_asvspoof_verifier_and_detector(run, outside):
    path = outside / "asvspoof5" / "dev_scores_label.csv"
    reading = {"labels": {1: "genuine", 2: "impostor", 0: "attack"}, "score": ["asv_score"]}
    reading["columns"] = {"mated": "sasv_label"}
    made = run(path, reading=reading, fmr=0.01, detector="cm_score", costs={"p_target": 0.05})
    assert made.results["rates"]["iapar"]["errors"] == 8439
    assert made.results["costs"]["dcf"]["cost"] == pytest.approx(0.06731, abs=1e-5)
    assert [row["errors"] for row in made.results["detector"]["table"]] == [1114, 12]
    assert "IAPAR" in made.first


def test_a_detector_alone(run, tmp_path):
    rows = [f"genuine,{i}" for i in range(90, 190)] + [f"attack,{i}" for i in range(100)]
    (path := tmp_path / "pad.csv").write_text("\n".join(["label,score", *rows]))
    for options in ({"apcer": 0.05}, {"detector": "score", "threshold": 95}):
        made = run(path, **options)
        assert [row["errors"] for row in made.results["detector"]["table"]] == [5, 5]
        assert "lets through 5% of attacks" in made.first
    with pytest.raises(InputError, match="omit --apcer"):
        run(path, apcer=0.05, threshold=95)


def test_a_claim_about_a_detector_is_never_judged_on_the_matchers_scores(run, tmp_path):
    leads = {"genuine": 100, "impostor": 10, "attack": 0}
    rows = [f"{kind},{i + lead},{i + lead}" for kind, lead in leads.items() for i in range(50)]
    (path := tmp_path / "both.csv").write_text("\n".join(["label,matcher,pad", *rows]))
    options = {"reading": {"score": ["matcher"]}, "detector": "pad", "independent": True}
    with pytest.raises(InputError, match="use biolit decide"):
        run(path, threshold=60, bounds={"apcer": 0.5}, **options)


def test_pyeer_files(run, outside):
    files = [outside / "pyeer" / f"exp1_{x}.txt" for x in ("true", "false")]
    made = run(files[0], reading={"impostor": files[1]}, independent=True)
    genuine, impostor = (np.sort(np.loadtxt(file, usecols=-1)) for file in files)
    cuts = np.unique(np.r_[genuine, impostor])
    fnmr = genuine.searchsorted(cuts) / genuine.size
    fmr = 1 - impostor.searchsorted(cuts) / impostor.size
    assert made.results["systems"][0]["eer"]["rate"] == pytest.approx(np.interp(0, fnmr - fmr, fmr))
    assert made.results["at_fmr"][0]["interval"]
    assert "taken as independent" in made.first


def test_voxceleb(run):
    if chapters.missing_extra(chapters.find(["14"])[0]):
        pytest.skip("needs the voxceleb extra")
    a, b = map(real.voxceleb_file, ("resnetse34v2", "resnetse34l"))
    made = run(a, compare_file=b, groups_file=a.with_name("vox1_meta.csv"), by=["Gender"])
    assert errors_at(made.results, a.stem, 0.01)[0] == 13_083
    assert errors_at(made.results, b.stem, 0.001)[0] == 95_472
    assert made.results["fusions"][0]["estimates"][0] == 59_229 / 275_488
    assert "(worse)" in made.page
    assert "id10" not in made.page
