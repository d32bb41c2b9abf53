"""Thresholds chosen on one set and judged on another, against bob's figures and brute force."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from scipy.stats import binomtest

from biolit import InputError, Scores, expected_performance, fold_accuracy, read_scores, transfer
from tests.score_populations import Normal
from tests.test_operating_point import failing
from tests.test_scores import either, oriented, tied


@pytest.fixture(scope="module")
def bob(outside):
    return [read_scores(outside / "bob" / f"{name}-4col.txt") for name in ("dev", "test")]


def test_bobs_counts(bob):
    options = {"shared_subjects": True, "rng": 0}
    at_eer, at_fmr = transfer(*bob, **options), transfer(*bob, fmr=0.01, **options)
    assert (at_eer.point.false_matches, at_eer.point.false_non_matches) == (13, 24)
    assert (at_fmr.point.false_matches, at_fmr.point.false_non_matches) == (0, 71)
    assert at_eer.low < at_eer.hter == (13 / 520 + 24 / 390) / 2 < at_eer.high


def test_the_curve_is_bobs(bob):
    """From bob.measure 6.1.1: epc(..., 11), without its two ends."""
    theirs = [
        0.092308,
        0.052244,
        0.040385,
        0.040385,
        0.047115,
        0.048397,
        0.054167,
        0.054167,
        0.091026,
    ]
    found = expected_performance(*bob, weights=np.arange(1, 10) / 10, shared_subjects=True, rng=0)
    assert list(found.to_frame().hter) == pytest.approx(theirs, abs=1e-6)


@given(tied, tied, either)
def test_each_threshold_of_the_curve_is_the_cheapest(genuine, impostor, sign):
    scores = oriented(genuine, impostor, sign)
    points = [scores.at_threshold(sign * t) for t in [*genuine, *impostor, np.inf]]
    for row in (
        expected_performance(scores, scores, weights=[0, 0.3, 0.5, 1]).to_frame().itertuples()
    ):
        cost = [row.weight * x.fmr + (1 - row.weight) * x.fnmr for x in (row, *points)]
        assert cost[0] == pytest.approx(min(cost))
        assert np.isnan(row.low)


def test_shared_subjects_are_refused_unless_told():
    scores = failing(3, 20)
    with pytest.raises(InputError, match=r"share 20 subjects.*shared_subjects=True"):
        transfer(scores, scores)
    assert "share 20 subject IDs" in str(transfer(scores, scores, shared_subjects=True))
    assert not transfer(scores, replace(scores, subjects=scores.subjects + "x")).notes
    with pytest.raises(InputError, match="the other distances"):
        transfer(scores, replace(scores, higher_is_match=False))


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_the_interval_is_clopper_and_pearsons_when_only_goats_err(kind):
    development = Scores.from_arrays([9, 9], [8.7, 0])
    evaluation = failing(6, 60, attempts=5)
    # These scores are just past the threshold in their own precision.
    threshold = development.at_fmr(0).threshold
    score = np.where(evaluation.genuine.score > 0, threshold, -9).astype(kind)
    others = replace(evaluation.impostor, score=evaluation.impostor.score.astype(kind))
    evaluation = replace(
        evaluation, genuine=replace(evaluation.genuine, score=score), impostor=others
    )
    found = transfer(development, evaluation, fmr=0, n_resamples=20_000, rng=0)
    exact = binomtest(6, 60).proportion_ci()
    assert found.hter == 0.05
    assert (2 * found.low, 2 * found.high) == pytest.approx(exact, rel=0.04)


def test_the_interval_covers():
    rng, population = np.random.default_rng(0), Normal(rho=0.9, lambs=0.3)
    development, truth = Scores.from_arrays([3], [2]), population.truth("hter")
    found = [
        transfer(development, population.draw(rng), n_resamples=199, rng=rng) for _ in range(200)
    ]
    assert np.mean([x.low <= truth <= x.high for x in found]) >= 0.93


def in_folds(fold):
    rng = np.random.default_rng(0)
    mated = np.arange(fold.size) % 2 == 0
    score = rng.normal(2 * mated)
    reference = np.arange(fold.size) // 10
    probe = np.where(mated, reference, reference ^ 1)
    scores = Scores.from_labels(mated, score, reference_subject=reference, probe_subject=probe)
    rows = {"genuine": mated, "impostor": ~mated}
    rows = {k: replace(getattr(scores, k), columns={"fold": fold[v]}) for k, v in rows.items()}
    return replace(scores, **rows), mated, score


def test_mean_accuracy_against_a_plain_loop():
    fold = np.repeat(np.arange(1.0, 11), [100] * 9 + [300])
    scores, mated, score = in_folds(fold)
    plain = []
    for k in range(1, 11):
        values = np.sort(score[fold != k])[::-1]
        between = (values[1:] + values[:-1]) / 2
        right = (score >= between[:, None]) == mated
        plain += [right[right[:, fold != k].sum(axis=1).argmax(), fold == k].mean()]
    found = fold_accuracy(scores, rng=0)
    assert list(found.to_frame().accuracy) == pytest.approx(plain)
    assert list(found.folds) == [str(k) for k in range(1, 11)]
    assert found.standard_error == pytest.approx(np.std(plain, ddof=1) / np.sqrt(10))
    assert found.low < found.accuracy == pytest.approx(np.mean(plain))
    assert 0.04 < found.high - found.low < 0.07  # the binomial interval is 0.042 wide


@pytest.mark.parametrize(
    ("fold", "name", "message"),
    [
        (np.arange(200) // 2 % 5, "fold", "fold 0 and the other folds share 20 subjects"),
        (np.arange(200) // 100, "split", "no column 'split'"),
        (np.zeros(200), "fold", "the number of folds must be"),
        (np.repeat([1, np.nan], 100), "fold", "have no fold"),
    ],
)
def test_folds_that_cannot_be_used_are_refused(fold, name, message):
    with pytest.raises(InputError, match=message):
        fold_accuracy(in_folds(fold)[0], name)


def test_folds_of_attacks_alone_are_refused():
    attacks = Scores.from_labels(["attack"] * 2, [1, 2], columns={"fold": [1, 2]})
    with pytest.raises(InputError, match="needs genuine scores"):
        fold_accuracy(attacks)
