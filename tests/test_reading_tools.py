"""Files as other tools write them, which a reader could take for something else."""

import numpy as np
import pandas as pd
import pytest

from biolit import InputError, Scores, identify, rates_by_group, read_scores
from tests.test_reading import save, scratch  # noqa: F401
from tests.test_reading_cases import counts
from tests.test_reading_kinds import LONG, all_pairs, expected, headless, trials


@pytest.mark.parametrize("symmetric", [True, False])
@pytest.mark.parametrize("named", [True, False])
def test_a_failed_sample_does_not_hide_a_matrix_of_samples_against_themselves(symmetric, named):
    *_, matrix = all_pairs(10)
    matrix += 0 if symmetric else np.random.default_rng(0).normal(0, 0.05, matrix.shape)
    np.fill_diagonal(matrix, 1)
    matrix[4] = matrix[:, 4] = 0
    names = [f"{100 + i // 3}_{i % 3}" if named else f"s{i}" for i in range(30)]
    with pytest.raises(InputError, match="--as-is self"):
        read_scores(pd.DataFrame(matrix, names, names))


@pytest.mark.parametrize("related", [True, False])
def test_names_with_a_suffix_are_samples_only_if_the_scores_say_so(related):
    rng, who = np.random.default_rng(0), np.arange(30) // 3
    mates = who[:, None] == who if related else np.eye(30)
    matrix = rng.poisson(7 + 80 * mates + 200 * np.eye(30))
    names = [f"site{i // 3}-{i % 3}" for i in range(30)]
    table = pd.DataFrame(matrix, names, names)
    if related:
        with pytest.raises(InputError, match="--subject-pattern"):
            read_scores(table)
        assert len(read_scores(table, subject_pattern=r"(.*)-").genuine) == 60
    else:
        assert len(read_scores(table).genuine) == 30


def test_mirrored_pairs_that_differ_in_their_last_digits_count_once():
    t, right, matrix = all_pairs()
    noise = np.random.default_rng(0).normal(0, 6e-8, matrix.shape)
    assert counts(read_scores(t.assign(score=np.float32(matrix + noise).ravel()))) == right
    assert counts(Scores.from_matrix(np.float32(matrix + noise), np.arange(18) // 3)) == right


def test_the_row_numbers_of_a_shuffled_table_are_no_names():
    t = trials(n=10).sample(frac=1, random_state=0)
    assert counts(read_scores(save(t[LONG].to_csv(header=False)))) == expected(t)
    as_r_writes = t[LONG].to_csv(sep=" ", index_label=False)
    assert counts(read_scores(save(as_r_writes))) == expected(t)
    t = trials(n=10, ids="{}").sample(frac=1, random_state=0)
    with pytest.raises(InputError, match=r"--format bob4.*--format kaldi"):
        read_scores(save(t[LONG].to_csv(header=False)))
    assert counts(read_scores("x.csv", format="kaldi")) == expected(t)


def test_columns_of_numbers_are_not_bobs_if_the_classes_then_score_alike():
    t, rng = trials(n=20, ids="{}", attempts=3), np.random.default_rng(0)
    t = t.sample(frac=1, random_state=0).assign(number=rng.integers(2, 9, len(t)))
    t["time"], t["whole"] = rng.integers(5, 90, len(t)), (t.score * 100).round().astype(int)
    for columns in ([LONG[0], "number", LONG[1], "score"], [*LONG[:2], "whole", "time"]):
        with pytest.raises(InputError, match="score alike"):
            read_scores(headless(t[columns]), higher_is_match=True)
    assert counts(read_scores(headless(t[[*LONG[:2], "number", "score"]]))) == expected(t)


def test_a_probe_called_an_attack_is_no_subject():
    t = trials()
    fake = t[t.mated == 1].assign(probe_subject=["attack", "attack/print"] * 6)
    scores = read_scores(headless(pd.concat([t, fake])[[*LONG[:2], "probe_sample", "score"]]))
    assert (counts(scores), len(scores.attack), len(scores.subjects)) == (expected(t), 12, 6)


def test_a_pivot_is_read_by_its_ids():
    t = trials(n=12, ids="{}", attempts=1)
    table = t.pivot(index=LONG[0], columns=LONG[1], values="score")
    mixed = table.set_axis(table.columns.astype(int), axis=1).sort_index(axis=1)
    assert counts(Scores.from_matrix(mixed)) == expected(t)
    with pytest.raises(InputError, match="differ in IDs"):
        Scores.from_matrix(table.iloc[1:, :-1])
    table.add_prefix("u").add_prefix("u", axis=0).to_parquet("x.parquet")
    assert counts(read_scores("x.parquet", matrix=True)) == expected(t)
    with pytest.raises(InputError, match="'All' is a summary"):
        read_scores(save(t.pivot_table("score", *LONG[:2], margins=True).to_csv()))


def test_masked_scores_are_failures_to_acquire():
    score = np.ma.masked_less([0.9, -1, 0.1, 0.2], 0)
    assert counts(Scores.from_labels(np.c_[[1, 1, 0, 0]], score)) == (0, 1, 0, 2)
    assert counts(Scores.from_arrays(score[:2], score[2:])) == (0, 1, 0, 2)
    assert counts(Scores.from_matrix(score.reshape(2, 2))) == (1, 2, 0, 1)


def test_numpys_files_of_whole_numbers_hold_ids():
    t = trials(ids="{}")
    np.savetxt("x", t[LONG].astype(float))
    assert counts(read_scores("x")) == expected(t)
    _, right, matrix = all_pairs()
    np.save("x.npy", matrix)
    np.save("ids.npy", np.arange(18) // 3)
    assert counts(read_scores("x.npy", key="ids.npy")) == right


def test_a_list_of_trials_gives_the_subjects_of_scores_by_position():
    t = trials()
    assert counts(read_scores(t.score.to_numpy(), key=headless(t[LONG[:2]]))) == expected(t)


def test_return_codes_can_be_classed_one_by_one():
    t = trials().assign(status=lambda t: np.where(t.index % 7, 200, 400))
    t["score"] = t.score.mask(t.status == 400, 0)
    with pytest.raises(InputError, match="scored or failure"):
        read_scores(t[[*LONG, "status"]])
    scores = read_scores(t[[*LONG, "status"]], labels={200: "scored", 400: "failure"})
    assert counts(scores) == expected(t[t.status == 200])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: pd.concat([t.assign(algorithm="A"), t.assign(algorithm="B")]), "--where"),
        (lambda t: pd.DataFrame({"genuine": t.score, "impostor": t.score}), "--impostor"),
        (lambda t: t.assign(label=t[LONG[0]]), r"--column mated=\)"),
        (lambda t: pd.concat([t, t[LONG[:2]].add(".0").assign(score=0.3)]), "'1' and '1.0'"),
    ],
)
def test_a_table_of_another_shape_stops_with_its_remedy(change, message):
    with pytest.raises(InputError, match=message):
        read_scores(change(trials(ids="{}")[LONG]))


def test_the_names_of_nists_face_harness_are_known():
    t = trials()[["reference_sample", "probe_sample", "score"]]
    t.columns = ["enrollTempl", "verifTempl", "simScore"]
    assert counts(read_scores(t, subject_pattern="(.*)/")) == expected(trials())


def numbered_in_two_folders(first):
    """Each subject's probe 1 shares a name with the enrolment, and scores ``first`` on average."""
    rng = np.random.default_rng(0)
    rows = [
        (f"s{a}/enrol/1.png", f"s{b}/probe/{j}.png", rng.normal() + (a == b) * mean)
        for a in range(40)
        for b in range(40)
        for j, mean in enumerate((first, 4, 4), 1)
    ]
    return pd.DataFrame(rows, columns=["reference", "probe", "score"])


@pytest.mark.parametrize("first", [1, 4])
def test_samples_that_only_share_a_name_and_do_not_score_best_are_counted(first):
    scores = read_scores(numbered_in_two_folders(first), subject_pattern=r"^(s\d+)/")
    assert len(scores.genuine) == 120


def test_samples_that_share_a_name_and_score_only_somewhat_better_raise_a_question():
    table, pattern = numbered_in_two_folders(7), r"^(s\d+)/"
    with pytest.raises(InputError, match="--as-is self"):
        read_scores(table, subject_pattern=pattern)
    assert len(read_scores(table, subject_pattern=pattern, as_is="self").genuine) == 120
    assert len(read_scores(numbered_in_two_folders(30), subject_pattern=pattern).genuine) == 80


@pytest.mark.parametrize("shift", [-2, 0, 2])
@pytest.mark.parametrize("n", [2, 3, 30])
def test_a_gallery_against_other_probes_never_loses_its_diagonal(n, shift):
    who = np.arange(n).repeat(2)
    for seed in range(10):
        noise = np.random.default_rng(seed).normal(size=(2 * n, 2 * n))
        matrix = noise + 6 * (who[:, None] == who) + shift * np.eye(2 * n)
        try:
            found = len(Scores.from_matrix(matrix, who).genuine)
        except InputError as error:
            found = str(error).partition(".")[0]
        asked = ["Genuine pairs whose two samples have the same name score best"] * (shift >= 0)
        assert found in [4 * n, *asked]


def test_ratings_that_tie_at_the_top_are_no_samples_against_themselves():
    ratings = np.repeat([5, 4, 3, 2, 1], [10, 25, 15, 30, 20])
    assert len(Scores.from_labels(np.arange(100) < 50, ratings).genuine) == 50


def test_further_columns_beside_labels_stay_as_they_were_given():
    labels, scores = np.array([1, 0, 1, 0]), np.array([0.9, 0.1, 0.8, 0.2], np.longdouble)
    columns = {
        "masked": np.array([True, False, False, True]),
        "score": np.array(["1.1", "none", "1.10", "1,000"]),
        "row": np.arange(4).astype("M8[D]"),
    }
    found = Scores.from_labels(labels, scores, columns=columns)
    assert found.genuine.score.tolist() == [0.9, 0.8]
    for name, values in columns.items():
        np.testing.assert_array_equal(found.genuine.columns[name], values[::2], strict=True)
        np.testing.assert_array_equal(found.impostor.columns[name], values[1::2], strict=True)


@pytest.mark.parametrize("kind", [float, bytes, int])
def test_ids_of_any_type_match_the_same_ids_in_groups_and_in_a_gallery(kind):
    ids, rng = np.arange(12).astype(kind), np.random.default_rng(0)
    matrix = Scores.from_matrix(rng.normal(2 * np.eye(12)), ids)
    embedded = Scores.from_embeddings(rng.normal(size=(24, 3)), ids.repeat(2))
    for scores in (matrix, embedded):
        assert {*scores.subjects} == {*map(str, range(12))}
        groups = pd.Series(list("ab") * 6, ids)
        assert rates_by_group(scores, groups, threshold=0.5).not_listed == 0
    assert identify(matrix, gallery=ids[:8]).n_non_mated == 4


def test_a_few_numbered_lines_of_whole_scores_are_read():
    genuine, impostor = save("1 80\n2 91\n3 77\n", "g.txt"), save("1 20\n2 31\n3 7\n", "i.txt")
    assert read_scores(genuine, impostor=impostor).genuine.score.tolist() == [80, 91, 77]


def test_scores_that_were_sorted_are_not_paired_with_their_labels_by_position():
    labels = pd.Series(np.arange(40) % 2, name="label")
    scores = pd.Series(np.random.default_rng(0).normal(3 * labels), name="score")
    right, mixed = sorted(scores[labels == 1]), scores.sort_values()
    with pytest.raises(InputError, match="different orders"):
        Scores.from_labels(labels, mixed)
    assert sorted(Scores.from_labels(labels[mixed.index], mixed).genuine.score) == right
    labels.to_csv("key.csv")
    mixed.to_csv("scores.csv")
    with pytest.raises(InputError, match="row numbers are out of order"):
        read_scores("scores.csv", key="key.csv")
    labels[mixed.index].to_csv("key.csv")
    assert sorted(read_scores("scores.csv", key="key.csv").genuine.score) == right
