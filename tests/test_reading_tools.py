"""Files as other tools write them, which a reader could take for something else."""

import numpy as np
import pandas as pd
import pytest

from biolit import InputError, Scores, read_scores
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
