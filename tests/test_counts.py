from collections import Counter, defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from biolit import ErrorCounts, InputError, Scores, rate_interval
from biolit.kinds import MATED
from biolit.scores import counting, pairs
from biolit.scores.comparisons import Comparisons

ERRORS = ("fmr", "fnmr", "far", "frr")
ROW = st.tuples(
    *[st.integers(0, 4)] * 2, st.sampled_from([0, 1, 2, np.nan]), *[st.integers(0, 2)] * 2
)


def build(rows, *, ids=True, higher_is_match=True):
    reference, probe, score, transaction, time = map(np.array, zip(*rows, strict=True))
    who = (reference, probe) if ids else (None, None)
    every = Comparisons(score * 1.0, *who, (reference * 5 + probe) * 3 + transaction, time * 1.0)
    subjects = np.array(list("01234"), object) if ids else None
    return Scores(every[reference == probe], every[reference != probe], subjects, higher_is_match)


def by_loop(rows, error, higher_is_match=True):
    units, table = defaultdict(list), defaultdict(lambda: np.zeros(2, int))
    for row, (i, j, score, transaction, _) in enumerate(rows):
        if (i == j) == (error in MATED) and (error in ("far", "frr") or not np.isnan(score)):
            unit = transaction if error in ("far", "frr") else row
            units[str(i), str(j), unit].append(score >= 1 if higher_is_match else score <= 1)
    for (i, j, _), matched in units.items():
        table[i, j] += any(matched) != (error in MATED), 1
    return {pair: tuple(counts) for pair, counts in sorted(table.items())}


def summary(counts):
    arrays = [*counts.by_subject(), *counts.by_arrival(), *counts.tally(), counts.subjects]
    return [array.tolist() for array in arrays], counts.total_attempts, counts.n_pairs


@given(st.lists(ROW, min_size=1, max_size=40), st.sampled_from(ERRORS), st.booleans())
def test_counts_equal_a_plain_loop(rows, error, higher):
    expected, scores = by_loop(rows, error, higher), build(rows, higher_is_match=higher)
    if not expected:
        with pytest.raises(InputError, match="there are none"):
            scores.errors(error, 1)
        return
    counts = scores.errors(error, 1)
    names = zip(counts.subjects[counts.reference], counts.subjects[counts.probe], strict=True)
    values = zip(counts.errors, counts.attempts, strict=True)
    assert list(zip(names, values, strict=True)) == list(expected.items())
    assert counts.rate == pytest.approx(getattr(scores.at_threshold(1), error))
    involved = [np.sum([v for k, v in expected.items() if s in k], 0) for s in counts.subjects]
    assert np.array_equal(np.transpose(counts.by_subject()), involved)
    bare = build(rows, ids=False, higher_is_match=higher).errors(error, 1)
    assert (bare.total_errors, bare.total_attempts) == (counts.total_errors, counts.total_attempts)


@given(st.lists(ROW, min_size=1, max_size=40), st.sampled_from(ERRORS), st.randoms())
def test_row_order_chunks_and_unlisted_pairs_change_nothing(rows, error, random):
    rows = [(0, 0, 1, 0, 1), (0, 1, 0, 0, 1), *rows]
    whole = build(rows).errors(error, 1)
    random.shuffle(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(counting, "CHUNK", 3)
        patch.setattr(pairs, "MOST_LISTED", 0)
        compact = build(rows).errors(error, 1)
    assert compact._store.listed.errors.all()
    assert summary(compact) == summary(whole)


def test_a_million_subjects_with_many_transactions_do_not_overflow_the_keys():
    n = 2**20
    ids = np.array([0, 0, n // 2, n - 1, n - 1], np.int32)
    rows = Comparisons(np.array([0, 2, 0, 2, 2.0]), ids, n - 1 - ids, np.array([5, 5, 1, 2**25, 3]))
    parts = list(counting.pairs_of(rows, n, 1, error="far", higher_is_match=True))
    assert np.hstack(parts).T.tolist() == [
        [0, n - 1, 1, 1],
        [n // 2, n // 2 - 1, 0, 1],
        [n - 1, 0, 2, 2],
    ]


@pytest.mark.parametrize("method", ["subjects", "iso", "bootstrap"])
def test_unlisted_pairs_give_the_same_interval_for_all_against_all(method, monkeypatch):
    scores = Scores.from_matrix(
        np.random.default_rng(0).normal(size=(60, 60)), higher_is_match=True
    )
    whole = rate_interval(scores.errors("fmr", 2), method=method, rng=0)
    monkeypatch.setattr(pairs, "MOST_LISTED", 100)
    compact = rate_interval(scores.errors("fmr", 2), method=method, rng=0)
    assert (compact.low, compact.high) == pytest.approx((whole.low, whole.high))


def test_the_fit_recovers_rho_whether_or_not_clean_pairs_are_listed(monkeypatch):
    rng = np.random.default_rng(0)
    errors, who = rng.binomial(20, rng.beta(0.2, 3.8, 5000)), np.arange(5000)  # rho 1 / (4 + 1)
    whole = ErrorCounts.from_arrays(errors, 20, reference=who).fit()
    assert (whole.delta, whole.rho) == pytest.approx((0.05, 0.2), rel=0.1)
    monkeypatch.setattr(pairs, "MOST_LISTED", 0)
    assert ErrorCounts.from_arrays(errors, 20, reference=who).fit().rho == whole.rho


def test_frame_by_hand():
    frame = pd.DataFrame(
        {
            "reference_subject": ["7", "007", "NA", "7"],
            "probe_subject": ["007", "NA", "7", "007"],
            "errors": [1, 0, 2, 1],
            "attempts": [2, 3, 4, 5],
            "time": pd.to_datetime(["2020-01-03", "2020-01-02", "2020-01-04", "2020-01-05"]),
        }
    )
    counts = ErrorCounts.from_frame(frame)
    assert counts.subjects.tolist() == ["007", "7", "NA"]
    assert np.array_equal(counts.by_arrival(), [[0, 0, 4], [0, 3, 11]])
    as_text = ErrorCounts.from_frame(frame.astype({"time": str}))
    assert np.array_equal(as_text.arrival, counts.arrival)
    assert str(counts) == "4 errors in 14 attempts (FMR 0.286), from 3 pairs of 3 subjects."


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": ["a", "a"], "probe": ["a", "b"]}, "position 1 is an impostor pair"),
        ({"reference": ["a", "b"], "error": "fmr"}, "position 0 is a genuine pair"),
        ({"reference": ["a", None]}, "ID is missing"),
        ({"reference": ["a", ""]}, "ID is missing"),
        ({"reference": ["a"]}, "reference must have one value for each"),
        ({"time": [1, np.nan]}, "time holds NaN"),
        ({"time": ["2020-01-31", "1/2/2020"]}, "dates such as 2025-01-31, not '1/2/2020'"),
        ({"error": "eer"}, "error must be one of"),
    ],
)
def test_bad_tables_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        ErrorCounts.from_arrays([0, 1], 2, **options)


@given(st.lists(ROW, min_size=1, max_size=40), st.sampled_from(["fmr", "fnmr"]))
def test_each_look_is_the_table_of_the_subjects_who_had_come_by_then(rows, error):
    rows = [(0, 0, 1, 0, 1), (0, 1, 0, 0, 1), *rows]
    whole = build(rows).errors(error, 1)
    came = dict(zip(whole.subjects, whole.arrival, strict=True))
    expected = []
    for time in sorted(set(came.values())):
        table = by_loop(rows, error)
        table = {k: v for k, v in table.items() if max(came[k[0]], came[k[1]]) <= time}
        expected += [table] * (bool(table) and table not in expected)
    totals = [
        [sum((v for k, v in table.items() if s in k), np.zeros(2)) for s in whole.subjects]
        for table in expected
    ]
    assert np.array_equal([np.transpose(look) for look in whole.looks()], totals)


def test_a_simulated_table_with_only_its_errors_listed_equals_the_whole_one():
    wrong = np.random.default_rng(0).binomial(3, 0.1, (12, 12))
    i, j = np.nonzero(~np.eye(12, dtype=bool))
    ids = np.array([f"{k:02}" for k in range(12)])
    whole = ErrorCounts.from_arrays(wrong[i, j], 3, reference=ids[i], probe=ids[j])
    i, j = i[wrong[i, j] > 0], j[wrong[i, j] > 0]
    short = ErrorCounts.of_meetings(i, j, wrong[i, j], 3, np.full(12, 22), 2 * np.arange(12))
    assert summary(short)[0][:-1] == summary(whole)[0][:-1]
    both = (wrong + wrong.T)[np.triu_indices(12, 1)]
    for counts in (short, whole):
        assert (counts.pair_size, counts.n_meetings) == pytest.approx((6, 66))
        assert counts.pair_squares() == pytest.approx(66 * both.var())


@pytest.mark.parametrize(
    ("errors", "attempts", "retried"),
    [
        ([0, 1, 0, 3], [1, 2, 1, 3], True),
        ([0, 2, 0, 4], [5, 7, 5, 8], True),  # five visits, each with retries
        ([1, 2], [2, 3], True),
        ([0, 0, 1], [1, 1, 1], False),
        ([0, 2, 1], [4, 4, 4], False),
        ([0, 0, 1], [1, 5, 6], False),
        ([0, 1, 1], [3, 4, 3], False),
    ],
)
def test_retrying_is_seen_in_the_counts(errors, attempts, retried):
    assert ErrorCounts.from_arrays(errors, attempts).retried == retried


@pytest.mark.parametrize("column", ["errors", "attempts", "reference", "probe"])
def test_a_column_that_lacks_the_clean_pairs_is_refused(monkeypatch, column):
    monkeypatch.setattr(pairs, "MOST_LISTED", 0)
    counts = ErrorCounts.from_arrays([1, 0], 1, reference=["a", "b"], probe=["b", "c"])
    with pytest.raises(InputError, match="use tally"):
        getattr(counts, column)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=12, max_size=12))
def test_each_row_of_a_matrix_is_tallied_on_its_own(entries):
    errors, attempts = np.reshape(np.transpose(entries), (2, 3, 4))
    found = np.stack(pairs.distinct(errors, attempts), -1)
    for k, row in enumerate(found):
        assert {(x, m): n for x, m, n in row if n} == Counter(entries[4 * k : 4 * k + 4])
