"""Rates, EER, AUC and d′, against hand values, brute force, SciPy and published counts."""

import re
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import mannwhitneyu

from biolit import InputError, Scores, det_curve
from biolit.scores import selection

tied = st.lists(st.integers(-4, 4).map(lambda x: x / 2), min_size=1, max_size=12)
either = st.sampled_from([1, -1])


def oriented(genuine, impostor, sign=1):
    """The same similarities, or their negatives as distances."""
    return Scores.from_arrays(
        sign * np.array(genuine), sign * np.array(impostor), higher_is_match=sign > 0
    )


def exact_curve(genuine, impostor):
    return [
        (
            Fraction(sum(x >= t for x in impostor), len(impostor)),
            Fraction(sum(x < t for x in genuine), len(genuine)),
        )
        for t in [*sorted({*genuine, *impostor}), np.inf]
    ]


@pytest.mark.parametrize(
    ("genuine", "impostor", "rate"),
    [([1, 1], [1, 1], 0.5), ([1, 1, 1, 0], [0, 0, 0, 1], 0.25), ([2, 4, 5], [1, 3], 1 / 3)],
)
def test_eer_by_hand(genuine, impostor, rate):
    assert Scores.from_arrays(genuine, impostor).eer().rate == pytest.approx(rate)


@pytest.mark.parametrize(
    ("genuine", "impostor", "target", "rates"),
    [
        ([2.5, 5], [1, 2, 3, 4], 0.45, (0.25, 0.5)),
        ([3.5, 5], [1, 2, 3, 4], 0.25, (0.25, 0)),
        ([2, 3], [1, 4], 0, (0, 1)),
        ([3, 4], [1, 2], 0.001, (0, 0)),
        ([200], range(100), 0.29, (0.29, 0)),
    ],
)
def test_at_fmr_by_hand(genuine, impostor, target, rates):
    point = Scores.from_arrays(genuine, impostor).at_fmr(target)
    assert (point.fmr, point.fnmr) == rates


@given(tied, tied, either, st.integers(0, 20))
def test_at_fnmr_against_brute_force(genuine, impostor, sign, twentieths):
    point = oriented(genuine, impostor, sign).at_fnmr(twentieths / 20)
    allowed = [p for p in exact_curve(genuine, impostor) if p[1] <= Fraction(twentieths, 20)]
    assert (point.fmr, point.fnmr) == tuple(map(float, allowed[-1]))


@given(st.data(), st.sampled_from([32, 64]), either, st.sampled_from([0, 0.3, 0.5, 1]))
def test_a_printed_threshold_typed_back_gives_the_same_counts(data, width, sign, target):
    top = {32: 2.0**127, 64: 1e300}[width]
    values = st.lists(st.floats(-top, top, width=width), min_size=1, max_size=5)
    scores = oriented(*(np.array(data.draw(values), f"float{width}") for _ in "gi"), sign)
    aimed = scores.at_fmr(target), scores.at_fnmr(target)
    assert max(aimed[0].fmr, aimed[1].fnmr) <= target
    for found in (*aimed, scores.eer(), scores.min_dcf()):
        printed = re.search(r"threshold (\S+?)[:.]?( |$)", str(found))[1]
        typed, exact = scores.at_threshold(float(printed)), scores.at_threshold(found.threshold)
        assert (typed.fmr, typed.fnmr) == (exact.fmr, exact.fnmr)


@pytest.mark.parametrize(
    ("genuine", "impostor", "text"),
    [
        ([19], [18], "19"),
        ([0.31274], [0.31249], "0.3125"),
        ([1], [0], "1"),
        ([-1e-5], [-2e-5], "-0.00001"),
    ],
)
def test_a_printed_threshold_is_short(genuine, impostor, text):
    assert oriented(genuine, impostor).at_fmr(0).threshold_text == text


@pytest.mark.parametrize("threshold", [0.7, np.float64(0.7), np.float32(0.7)])
def test_single_precision_scores_match_in_their_own_precision(threshold):
    scores = Scores.from_arrays(np.float32([0.7, 0.9]), np.float32([0.1, 0.7]))
    point = scores.at_threshold(threshold)
    assert (point.false_non_matches, point.false_matches) == (0, 1)
    assert [scores.errors(rate, threshold).total_errors for rate in ("fnmr", "fmr")] == [0, 1]
    curve = det_curve(scores)
    assert [scores.at_threshold(t).fmr for t in curve.threshold] == curve.fmr.tolist()


def test_labels_where_genuine_scores_belong():
    labels, values = [1, 1, 1, 0, 0], [0.9, 0.7, 0.8, 0.3, 0.2]
    for arrays in ((labels, values), (values * 4, labels * 4)):
        with pytest.raises(InputError, match="from_labels"):
            Scores.from_arrays(*arrays)
    for same in (
        labels,
        np.equal(labels, 1),
        [1, 1, 1, -1, -1],
        ["genuine"] * 3 + ["impostor"] * 2,
    ):
        scores = Scores.from_labels(same, values)
        assert (scores.genuine.score.tolist(), scores.eer().rate) == (values[:3], 0)


def test_a_frame_reads_back():
    scores = Scores.from_labels(
        ["genuine", "impostor", "attack", "genuine"],
        [0.9, 0.1, 0.5, np.nan],
        reference_subject=["007", "7", "7", "NA"],
        probe_subject=["007", "NA", "7", "NA"],
        columns={"attack_type": ["", "", "mask", ""]},
    )
    frame = scores.to_frame()
    assert frame["reference_subject"].tolist() == ["007", "NA", "7", "7"]
    assert frame["mated"].tolist() == ["genuine", "genuine", "impostor", "attack"]
    assert Scores.from_frame(frame).at_threshold(0.4) == scores.at_threshold(0.4)


def test_decisions_take_no_threshold():
    scores = replace(Scores.from_arrays([1, 1, 0], [0, 0, 0, 1]), decisions=True)
    for threshold in (None, -3, 7):
        assert str(scores.at_threshold(threshold)).startswith("As decided: FMR 0.25 (1 of 4), FNMR")
        assert scores.errors("fnmr", threshold).total_errors == 1
    with pytest.raises(InputError, match="own decisions"):
        scores.at_fmr(0.1)


def test_a_score_near_the_largest_float_is_a_failure_code_or_a_clear_error():
    lowest, impostor = np.finfo(float).min, [0.1, 0.2, 0.3]
    with pytest.raises(InputError, match="missing="):
        Scores.from_arrays([0.8, 0.9], [lowest, *impostor])
    point = Scores.from_arrays([0.8, 0.9], [lowest, *impostor], missing=lowest).at_fmr(0)
    assert point.impostor_failures == 1
    scores = Scores.from_arrays([0.8, 0.9], [-1e300, *impostor])
    assert scores.d_prime() == pytest.approx(0.25 / np.sqrt(3 / 32))
    assert (scores.eer().rate, scores.min_dcf().cost, scores.cllr().minimum) == (0, 0, 0)


def test_too_few_impostors_are_pointed_out():
    point = Scores.from_arrays([3, 4], [1, 2]).at_fmr(0.001)
    assert "2 impostor comparisons cannot support an FMR of 0.001" in str(point)
    assert Scores.from_arrays([9000], range(3000)).at_fmr(0.001).supported


def test_reversed_polarity_stops_unless_stated():
    with pytest.raises(InputError, match="higher_is_match=False"):
        Scores.from_arrays([1, 2], [3, 4])
    assert Scores.from_arrays([1, 2], [3, 4], higher_is_match=True).eer().rate == 1
    assert Scores.from_arrays([1, 2], [3, 4], higher_is_match=False).eer().rate == 0


@given(tied, tied)
def test_polarity_is_questioned_just_when_the_auc_is_under_a_half(genuine, impostor):
    genuine, impostor = np.add(genuine, 10), np.add(impostor, 10)  # or they could be labels
    if np.sign(np.subtract.outer(genuine, impostor)).sum() < 0:
        with pytest.raises(InputError, match="distances"):
            Scores.from_arrays(genuine, impostor)
    else:
        assert Scores.from_arrays(genuine, impostor).higher_is_match


@given(tied, tied, either, st.integers(0, 20))
def test_at_fmr_against_brute_force(genuine, impostor, sign, twentieths):
    scores, curve = oriented(genuine, impostor, sign), exact_curve(genuine, impostor)
    point = scores.at_fmr(twentieths / 20)
    fmr, fnmr = next(p for p in curve if p[0] <= Fraction(twentieths, 20))
    assert (point.fmr, point.fnmr) == (float(fmr), float(fnmr))
    assert scores.at_threshold(point.threshold).false_matches == point.false_matches
    if twentieths < 20:
        assert scores.at_threshold(np.nextafter(point.threshold, -sign * np.inf)).fmr > point.target


@given(tied, tied, either)
def test_eer_and_auc_against_brute_force(genuine, impostor, sign):
    scores = oriented(genuine, impostor, sign)
    steps = pairwise(exact_curve(genuine, impostor))
    (a, b), (c, d) = next((p, q) for p, q in steps if q[0] <= q[1])
    assert scores.eer().rate == pytest.approx(float(a + (c - a) * (a - b) / (a - b - c + d)))
    if c == d:
        point = scores.at_threshold(scores.eer().threshold)
        assert point.fmr == point.fnmr
    wins = (1 + np.sign(np.subtract.outer(genuine, impostor))) / 2
    assert scores.auc() == pytest.approx(wins.mean())


SHAPES = {
    "smooth": lambda x: x,
    "whole numbers": np.round,
    "mostly zero": lambda x: np.maximum(x - 1.5, 0),
    "decisions": lambda x: (x > 2) * 1.0,
    "sorted": np.sort,
    "mostly missing": lambda x: np.where(np.arange(x.size) % 20_000, np.nan, x),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("sign", "sizes"), [(1, (5000, 300_000)), (-1, (200_000, 150_000))])
def test_selection_on_many_scores_against_a_full_sort(shape, sign, sizes):
    rng = np.random.default_rng(0)
    both = [SHAPES[shape](rng.normal(mean, 1, n)) for mean, n in zip((3, 0), sizes, strict=True)]
    scores = oriented(*both, sign)
    genuine, impostor = (np.sort(x[~np.isnan(x)]) for x in both)
    cuts = np.r_[np.unique(np.r_[genuine, impostor]), np.inf]
    fmr = (impostor.size - impostor.searchsorted(cuts)) / impostor.size
    fnmr = genuine.searchsorted(cuts) / genuine.size
    for target in (0, 1e-5, 0.001, 0.3, 0.999):
        point, first = scores.at_fmr(target), np.argmax(fmr <= target)
        assert (point.fmr, point.fnmr) == (fmr[first], fnmr[first])
    assert scores.eer().rate == pytest.approx(np.interp(0, fnmr - fmr, fmr))
    wins = mannwhitneyu(genuine, impostor, method="asymptotic").statistic
    assert scores.auc() == pytest.approx(wins / genuine.size / impostor.size, abs=1e-12)
    spread = np.sqrt((genuine.var() + impostor.var()) / 2)
    if spread:
        assert scores.d_prime() == pytest.approx((genuine.mean() - impostor.mean()) / spread)


def test_a_misleading_sample_changes_no_result(monkeypatch):
    scores = oriented([9.0], np.arange(100_000.0))
    monkeypatch.setattr(selection, "sketch", lambda *_: np.arange(50_000.0, 60_000))
    assert [scores.at_fmr(x).false_matches for x in (0.001, 0.45, 0.9)] == [100, 45_000, 90_000]


@pytest.mark.parametrize("shuffled", [False, True])
def test_ranks_are_exact_among_the_best_and_close_beyond(shuffled):
    n = 2_000_000
    score = np.random.default_rng(0).permutation(n) if shuffled else np.arange(n)
    ranks = np.linspace(0, n - 1, 500).astype(int)
    missed = selection.ranked(score.astype(float), n, -1, ranks) + ranks
    assert not missed[ranks < selection.EXACT].any()
    assert np.abs(missed).max() < 0.2 * np.sqrt(selection.EXACT)


def test_d_prime_of_scores_that_do_not_vary():
    assert oriented([0.1] * 3, [0.1] * 7).d_prime() == 0
    assert oriented([0.3] * 3, [0.1] * 7).d_prime() == np.inf


def test_failures_to_acquire_count_in_frr_and_not_in_fnmr():
    point = Scores.from_arrays([5, 1, np.nan, -1], [0, 4, -1], missing=-1).at_threshold(3)
    assert (point.fnmr, point.fmr, point.frr, point.far) == (1 / 2, 1 / 2, 3 / 4, 1 / 3)
    assert (point.failures_to_acquire, point.fta) == (3, 2 / 4)
    assert "FRR 0.75 (3 of 4)" in str(point)


def test_impostor_comparisons_do_not_dilute_the_failures_to_acquire():
    point = Scores.from_arrays([np.nan] * 3 + [2] * 21, [np.nan] + [0] * 167).at_threshold(1)
    assert (point.fta, point.genuine_failures, point.impostor_failures) == (3 / 24, 3, 1)
    assert "failure to acquire 0.125 (3 of 24). 1 impostor comparison had no score" in str(point)


attempts = st.tuples(*[st.integers(0, 2)] * 3, st.sampled_from([0, 1, 2, np.nan]))


@given(st.lists(attempts, min_size=1, max_size=30), either)
def test_a_transaction_is_accepted_if_any_attempt_matches(rows, sign):
    reference, probe, visit, score = map(np.array, zip(*rows, strict=True))
    ids = {"reference": reference, "probe": probe, "transaction": visit}
    point = Scores.build(sign * score, None, higher_is_match=sign > 0, **ids).at_threshold(sign)
    seen, accepted = {row[:3] for row in rows}, {row[:3] for row in rows if row[3] >= 1}
    assert point.false_rejects == sum(a == b for a, b, _ in seen - accepted)
    assert point.false_accepts == sum(a != b for a, b, _ in accepted)
    assert point.genuine_transactions == sum(a == b for a, b, _ in seen)
    assert point.impostor_transactions == sum(a != b for a, b, _ in seen)


def test_a_matrix_keeps_its_ids_as_text():
    scores = Scores.from_matrix([[9, 1], [2, 8]], ["7", "007"])
    assert list(scores.subjects[scores.genuine.reference]) == ["7", "007"]
    assert list(scores.subjects[scores.impostor.probe]) == ["007", "7"]
    assert list(scores.impostor.score) == [1, 2]


def test_one_class_gives_its_own_rate():
    scores = Scores.from_arrays([1, 2], [])
    assert scores.at_threshold(2).fnmr == 0.5
    with pytest.raises(InputError, match="needs impostor scores"):
        scores.eer()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Scores.from_arrays([], []), "both empty"),
        (lambda: Scores.from_arrays(["high"], [1]), "genuine must hold numbers"),
        (lambda: Scores.from_arrays([2], [[1]]), "impostor must be one-dimensional"),
        (lambda: Scores.from_arrays([2], [1, -np.inf]), "missing=-inf"),
        (lambda: Scores.from_arrays([2], [1], higher_is_match="no"), "True or False"),
        (lambda: Scores.from_labels([0.9, 0.1], [1, 0]), "come first"),
        (lambda: Scores.from_labels([0, 1, 2], [1, 2, 3]), "not 0, 1, 2"),
        (
            lambda: Scores.from_labels([1, 0], [1, 2, 3]),
            "score must have one value for each of the 2",
        ),
        (
            lambda: Scores.from_labels([1], [1], probe_subject=["a"]),
            "reference_subject must have one",
        ),
        (
            lambda: Scores.from_labels([1], [1], reference_subject=[7], probe_subject=[8]),
            "two subjects differ",
        ),
        (lambda: oriented([2], [1]).at_threshold(None), "need a threshold"),
        (lambda: Scores.from_matrix([[1, 2]]), "square"),
        (lambda: oriented([2], [1]).at_fmr(5), "target must be a fraction"),
        (lambda: oriented([2], [1]).at_threshold(np.nan), "threshold must be a number"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_log_that_stopped_at_its_first_match_has_no_frr_at_a_stricter_threshold():
    tries = np.random.default_rng(0).random((200, 3))
    who, attempt = np.nonzero(np.c_[np.ones(200), np.cumprod(tries < 0.4, axis=1)[:, :2]])
    scores = Scores.build(tries[who, attempt], None, reference=who, probe=who, transaction=who)
    assert scores.at_threshold(0.4).frr == np.mean(tries.max(axis=1) < 0.4)
    assert np.isnan(scores.at_threshold(0.6).frr)
    assert "FRR" not in str(scores.at_threshold(0.6))
    with pytest.raises(InputError, match="never made"):
        scores.errors("frr", 0.6)
