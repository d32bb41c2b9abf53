"""The paired comparison of two systems."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, permutation_test, studentized_range

from biolit import InputError, Scores, compare, fnmr_at_fmr_interval, fuse, rank_systems
from biolit.inference.metrics import METRICS
from tests.score_populations import Normal, Rounded, normal_truth
from tests.test_operating_point import failing
from tests.validation.operating_point import false_alarms


@pytest.fixture(scope="module")
def pair():
    a, b = Normal(attempts=(1,), gap=3).draw_systems(np.random.default_rng(0), 2)
    return replace(a, name="a"), replace(b, name="b")


@pytest.mark.parametrize("worse", [1, 4, 6, 8])
@pytest.mark.parametrize("attempts", [1, 20])
def test_subjects_who_differ_one_way_give_mcnemars_mid_p(worse, attempts):
    a, b = failing(3 + worse, 40, attempts), failing(3, 40, attempts)
    found = compare(a, b, fmr=0.1, n_resamples=20_000, rng=0)
    exact = binomtest(0, worse).pvalue / 2  # the outcome seen counts half
    assert found.pvalue == pytest.approx(exact, abs=6 * np.sqrt(exact / 20_000))
    assert found.difference == pytest.approx(worse / 40)
    assert (found.low > 0) == (found.pvalue <= 0.05)


def test_equal_systems_are_found_to_differ_about_as_often_as_stated():
    """At a level of 20%, 400 runs can tell a test that is half as bold, or half as bold again."""
    population, rng = Normal(attempts=(5,), gap=3.5, partners=30), np.random.default_rng(0)
    found = false_alarms(population, ["fnmr_at_fmr", "eer"], 400, rng, confidence_level=0.8)
    assert found == pytest.approx(0.2, abs=3 * 0.02)


def test_tied_scores_make_no_more_false_findings():
    """Taking the gap that ties leave between two FMRs as evidence gives 20% and 8% here."""
    population = Rounded(Normal(attempts=(3,), gap=2.5, partners=30), 0.5)
    found = false_alarms(population, ["fnmr_at_fmr", "fmr_at_fnmr"], 400, np.random.default_rng(0))
    assert found.max() <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)


def test_an_fnmr_that_equals_its_target_is_within_it_in_every_swap():
    """Both targets allow 5 errors in 100, but only the first can be lost to rounding."""
    a, b = Normal(attempts=(1,), gap=2).draw_systems(np.random.default_rng(0), 2, [0, 0.5])
    on, off = (compare(a, b, metric="fmr_at_fnmr", fnmr=x, rng=0) for x in (0.05, 0.055))
    assert on.pvalue == off.pvalue


def test_few_subjects_and_an_unsupported_target_make_no_false_findings():
    population, rng = Normal(8, partners=7, gap=3), np.random.default_rng(0)
    assert false_alarms(population, ["fnmr_at_fmr", "min_dcf"], 150, rng).max() <= 0.06


@pytest.mark.parametrize("metric", METRICS)
def test_a_better_system_is_found_by_every_metric(metric):
    worse, better = Normal(gap=2).draw_systems(np.random.default_rng(0), 2, [0, 1.5])
    found = compare(worse, better, metric=metric, fnmr=0.1, n_resamples=500, rng=0)
    truth = [normal_truth(gap, metric, fnmr=0.1) for gap in (2, 3.5)]
    assert found.better == "the second system"
    assert found.low < truth[0] - truth[1] < found.high
    assert found.low * found.high > 0


def test_a_linear_metric_against_scipys_paired_permutation_test():
    a, b = Normal(14, partners=13, gap=1).draw_systems(np.random.default_rng(0), 2, [0, 0.3])
    b = replace(b, impostor=a.impostor)
    losses = [np.bincount(x.genuine.reference, np.logaddexp(0, -x.genuine.score)) for x in (a, b)]
    exact = permutation_test(
        [losses[0] - losses[1]], np.mean, permutation_type="samples", n_resamples=np.inf
    ).pvalue
    found = compare(a, b, metric="cllr", n_resamples=50_000, rng=0)
    assert found.pvalue == pytest.approx(exact, abs=4 * np.sqrt(exact / 50_000))


def test_pairing_finds_what_overlapping_intervals_miss():
    a, b = replace(failing(30, 100), name="old"), replace(failing(20, 100), name="new")
    one, other = (fnmr_at_fmr_interval(x, fmr=0.1, rng=0) for x in (a, b))
    assert one.low < other.high
    assert "new is better" in str(compare(a, b, fmr=0.1, rng=0))


def test_independent_comparisons_are_paired_too():
    a, b = (Scores(x.genuine, x.impostor) for x in (failing(30, 100), failing(20, 100)))
    with pytest.raises(InputError, match="independent=True"):
        compare(a, b)
    assert compare(a, b, fmr=0.1, rng=0, independent=True).pvalue < 0.01


@pytest.mark.parametrize("independent", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_a_system_does_not_differ_from_itself(pair, metric, independent):
    found = compare(pair[0], pair[0], metric=metric, n_resamples=100, independent=independent)
    assert (found.difference, found.low, found.high, found.pvalue) == (0, 0, 0, 1)


def test_nor_does_one_whose_cllr_is_large(pair):
    loud = replace(pair[0], impostor=replace(pair[0].impostor, score=99 * pair[0].impostor.score))
    assert compare(loud, loud, metric="cllr").pvalue == 1


def test_different_systems_with_no_errors_may_still_differ():
    a, b = Normal(attempts=(1,), gap=12).draw_systems(np.random.default_rng(0), 2)
    found = compare(a, b, n_resamples=20_000, rng=0)
    unseen = binomtest(0, 100).proportion_ci().high
    assert (found.low, found.high) == pytest.approx((-unseen, unseen), rel=0.08)


def test_neither_the_order_of_systems_nor_of_rows_matters(pair):
    a, b = pair
    turned = replace(b, genuine=b.genuine[::-1], impostor=b.impostor[::-1])
    forward, backward = compare(a, b, rng=0), compare(turned, a, rng=0)
    assert forward == compare(a, turned, rng=0)
    assert (forward.low, forward.high) == pytest.approx((-backward.high, -backward.low), abs=0.01)
    assert forward.pvalue == pytest.approx(backward.pvalue, abs=0.03)
    assert np.array_equal(fuse([a, turned]).impostor.score, a.impostor.score + b.impostor.score)


@pytest.mark.parametrize("metric", METRICS)
def test_withholding_hard_comparisons_gains_nothing(pair, metric):
    a = pair[0]
    lost = replace(a.genuine, score=np.where(a.genuine.score < 3, np.nan, a.genuine.score))
    shy, options = replace(a, genuine=lost, name="shy"), {"metric": metric, "fnmr": 0.1, "rng": 0}
    found = compare(a, shy, n_resamples=200, **options)
    assert found.better == ("a" if found.difference else None)
    assert rank_systems([a, shy], n_resamples=200, **options).best == "a"
    assert "failures to acquire, counted as rejected" in str(found)
    assert metric != "fnmr_at_fmr" or found.estimates[1] == shy.at_fmr(0.01).frr


def test_a_ranking_sets_apart_only_the_worse_systems():
    gains = {"poor": -1, "one": 0, "weak": -0.7, "two": 0, "three": 0}
    systems = Normal(gap=3.5).draw_systems(np.random.default_rng(0), 5, list(gains.values()))
    found = rank_systems(dict(zip(gains, systems, strict=True)), metric="auc", rng=0)
    frame = found.to_frame()
    assert set(found.tied) == {"one", "two", "three"} == set(frame.system[frame.tied])
    assert list(frame.estimate) == sorted((x.auc() for x in systems), reverse=True)
    assert list(frame.difference) == list(frame.estimate - frame.estimate.max())


def test_many_equal_systems_are_seldom_set_apart():
    rng, population = np.random.default_rng(0), Normal(gap=3.5, partners=20)
    adjusted = plain = 0
    for _ in range(40):
        systems = dict(zip("abcdefgh", population.draw_systems(rng, 8), strict=True))
        found = rank_systems(systems, n_resamples=199, rng=rng)
        best, worst = (systems[name] for name in found.table.system.iloc[[0, -1]])
        adjusted += len(found.tied) < 8
        plain += compare(best, worst, n_resamples=199, rng=rng).pvalue < 0.05
    assert adjusted <= 5
    assert plain > 10


@pytest.mark.parametrize("k", [3, 6])
def test_the_adjustment_is_tukeys(k):
    """Six subjects differ, all one way, so the difference is √6 standard errors of McNemar's."""
    systems = [failing(3, 40)] + [failing(9, 40)] * (k - 1)
    found = rank_systems(systems, fmr=0.1, n_resamples=20_000, rng=0).table.pvalue[1]
    assert found == pytest.approx(studentized_range.sf(np.sqrt(12), k, 39), rel=0.1)


def test_systems_without_ids_are_ranked_but_not_told_apart():
    found = rank_systems([Scores(x.genuine, x.impostor) for x in (failing(9, 40), failing(1, 30))])
    assert found.tied == ("score 2", "score 1")
    assert found.to_frame()[["low", "high", "pvalue"]].isna().all(axis=None)


def test_different_comparisons_are_refused(pair):
    a, b = pair
    for other, message in [
        (replace(b, impostor=b.impostor[1:]), "9,900 and 9,899 impostor comparisons"),
        (replace(b, genuine=b.genuine[np.zeros(100, int)]), "differ in subjects or samples"),
        (replace(b, subjects=b.subjects + "x"), "different subject IDs"),
        ([1, 2], "must be Scores"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(a, other)


def test_rows_that_cannot_be_paired_are_refused(pair):
    repeated = failing(3, 10, attempts=2)
    with pytest.raises(InputError, match="repeated attempts"):
        fuse([repeated, replace(repeated, genuine=repeated.genuine[::-1])])
    each_sorted = [Scores.from_arrays(np.sort(x.genuine.score), x.impostor.score) for x in pair]
    with pytest.raises(InputError, match="genuine scores are sorted"):
        fuse(each_sorted)
