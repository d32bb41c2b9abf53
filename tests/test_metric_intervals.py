"""The subject bootstrap, and the interval of every metric."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.stats import beta

from biolit import InputError, Scores, compare, fnmr_at_fmr_interval, metric_interval
from biolit.inference.metrics import METRICS, metric_named
from biolit.inference.operating_point import fnmr_intervals
from biolit.scores.subject_bootstrap import Resampler, bootstrap
from biolit.scores.weighted import Weighted, cuts_at
from tests import populations
from tests.score_populations import SIMULATED, Counted, Normal
from tests.test_operating_point import failing
from tests.test_scores import either, oriented, tied
from tests.validation.operating_point import SETTINGS, coverage


@pytest.fixture(scope="module")
def scores():
    return Normal(400, gap=3, partners=50).draw(np.random.default_rng(0))


@pytest.mark.parametrize(
    ("subjects", "first", "whole"), [(50, 20, False), (50, 20, True), (np.array([20, 30]), 1, True)]
)
def test_weights_give_a_binomial_or_a_beta_share(subjects, first, whole):
    share = bootstrap(lambda w: w[:, :first].sum(1) / w.sum(1), subjects, 20_000, 0, whole=whole)
    assert share.shape == (20_000,)
    assert share.mean() == pytest.approx(0.4, abs=0.002)
    assert share.var() == pytest.approx(0.24 / 50 if whole else beta.var(20, 30), rel=0.04)


@pytest.mark.parametrize("name", METRICS)
def test_each_statistic_agrees_with_the_exact_metric(scores, name):
    metric = metric_named(name, **SETTINGS)
    exact = metric.exact(scores)
    resampler = Resampler(scores, rng=0)
    rungs = metric.rungs([exact], scores.impostor.acquired, resampler)
    system = Weighted(scores, resampler, metric.loss or cuts_at(scores, rungs))
    found = metric.sign * metric.statistic(system.fmr[None], system.fnmr[None])[0]
    assert found == pytest.approx(exact, abs=0.02 * min(exact, 1 - exact))


@pytest.mark.parametrize("name", METRICS)
def test_limits_against_drawing_subjects_and_starting_again(scores, name):
    rng, metric, plain = np.random.default_rng(0), metric_named(name, **SETTINGS), []
    genuine, impostor = scores.genuine, scores.impostor
    for _ in range(300):
        w = rng.multinomial(400, np.full(400, 1 / 400))
        drawn = impostor.score.repeat(w[impostor.reference] * w[impostor.probe])
        plain += [metric.exact(oriented(genuine.score.repeat(w[genuine.reference]), drawn))]
    low, high = np.quantile(plain, [0.025, 0.975])
    found = metric_interval(scores, name, rng=0, **SETTINGS)
    good, bad = (
        metric.sign * x / (high - low) for x in (found.low - low, found.high - high)[:: metric.sign]
    )
    assert abs(good) < 0.25
    assert -0.15 < bad < (2 if name == "auc" else 0.6)  # the pseudo-subjects move this end outwards


@pytest.mark.parametrize("name", ["strong subject effects", "3 impostors"])
def test_every_metric_covers(name):
    assert coverage(SIMULATED[name], METRICS, 100, np.random.default_rng(0)).min() >= 0.93


def test_intervals_cover_on_the_populations_of_the_verdicts():
    genuine, impostor = populations.genuine(0.05), [*populations.impostor(0.01).values()]
    rng, pairs = np.random.default_rng(0), zip(genuine.values(), impostor[::7], strict=False)
    assert np.mean([coverage(Counted(*pair), ["eer"], 10, rng) for pair in pairs]) >= 0.93


@pytest.mark.parametrize("name", METRICS)
def test_distances_and_single_precision_change_nothing(scores, name):
    def changed(sign, kind):
        rows = {k: getattr(scores, k) for k in ("genuine", "impostor")}
        rows = {
            k: replace(r, score=sign * r.score.astype("f4").astype(kind)) for k, r in rows.items()
        }
        return replace(scores, higher_is_match=sign > 0, **rows)

    one, other = (
        metric_interval(changed(*x), name, n_resamples=200, rng=0) for x in ((1, "f8"), (-1, "f4"))
    )
    assert (one.low, one.high) == pytest.approx((other.low, other.high))


@settings(max_examples=25)
@given(tied, tied, either)
def test_tiny_tied_sets_give_sane_limits(genuine, impostor, sign):
    scores, options = oriented(genuine, impostor, sign), {"independent": True, "n_resamples": 100}
    for name in METRICS:
        found = metric_interval(scores, name, rng=0, **options)
        assert 0 <= found.low <= found.estimate <= found.high <= (np.inf if name == "cllr" else 1)
        paired = compare(scores, oriented(genuine, impostor, -sign), metric=name, rng=0, **options)
        assert paired.low <= paired.difference <= paired.high


def test_a_flawless_test_is_open_and_wider_if_subjects_may_retry():
    once, again = (metric_interval(failing(0, 100), "eer", rng=0, max_attempts=m) for m in (1, 10))
    assert (once.low, once.estimate) == (0, 0)
    assert once.high == pytest.approx(beta.ppf(0.975, 1, 100), rel=0.1)
    assert again.high > 5 * once.high


def test_one_pass_gives_each_interval(scores):
    together = fnmr_intervals(scores, [0.1, 0.001], Resampler(scores, rng=0))
    for found in together:
        alone = fnmr_at_fmr_interval(scores, fmr=found.fmr, rng=0)
        assert (found.low, found.high) == pytest.approx((alone.low, alone.high), rel=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "accuracy"}, "metric must be one of eer, auc"),
        ({"metric": "min_dcf", "cost_miss": 0}, "cost_miss must be a positive"),
        (
            {"metric": "eer", "max_attempts": 3},
            "max_attempts must be a whole number of at least 10",
        ),
        ({"metric": "eer", "scores": Scores.from_arrays([2, 3], [1])}, "independent=True"),
        ({"metric": "eer", "scores": [1, 2]}, "must be Scores"),
    ],
)
def test_refusals(scores, options, message):
    with pytest.raises(InputError, match=message):
        metric_interval(**{"scores": scores} | options)
