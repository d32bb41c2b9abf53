from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from biolit import ErrorCounts, InputError, Scores, rate_interval, rates_by_group, read_scores
from biolit.inference import group_differences
from biolit.inference.groups import NOT_LISTED
from biolit.plots.subjects import plot_concentration, plot_groups, plot_zoo
from biolit.scores.comparisons import Comparisons
from tests.validation.groups import DESIGNS, draw, findings, simulated

MATRIX = np.random.default_rng(0).normal(size=(30, 30)) + 2 * np.eye(30)
IDS = np.array([f"{i:03}" for i in range(30)])
SCORES = Scores.from_matrix(MATRIX, IDS)
SITES = pd.DataFrame({"subject": IDS, "site": ["a"] * 15 + ["$x^$"] * 10 + ["c"] * 5})


def test_each_group_equals_its_own_block_of_the_matrix():
    result = rates_by_group(SCORES, SITES, threshold=1.5)
    for row in result.table.itertuples():
        who = np.flatnonzero(SITES.site == row.group)
        alone = Scores.from_matrix(MATRIX[np.ix_(who, who)]).errors(row.error, 1.5)
        interval = rate_interval(alone)
        assert (row.subjects, row.errors, row.attempts) == (
            who.size,
            interval.errors,
            interval.attempts,
        )
        assert (row.low, row.high) == pytest.approx((interval.low, interval.high))
    assert (len(result.table), len(result.across)) == (6, 3)
    for row in result.across.itertuples():
        block = np.ix_(SITES.site == row.group, SITES.site == row.other)
        matched = np.r_[MATRIX[block], MATRIX.T[block]] >= 1.5
        assert (row.errors, row.attempts) == (matched.sum(), matched.size)
        assert row.low <= row.rate < row.high


def one_attempt_each(*groups):
    """Each group is its numbers of subjects who fail and who match."""
    score = np.repeat([0.0, 1] * len(groups), np.ravel(groups))
    who, ids = np.arange(score.size), np.arange(score.size).astype(str).astype(object)
    labels = pd.Series(np.repeat(list("abcd")[: len(groups)], np.sum(groups, axis=1)), ids)
    rows = Comparisons(score, who, who)
    return rates_by_group(Scores(rows, rows[:0], ids), labels, threshold=0.5)


@pytest.mark.parametrize(("x", "y", "size"), [(1, 5, 8), (0, 3, 20), (4, 10, 30), (6, 15, 200)])
def test_one_attempt_each_in_two_equal_groups_is_fishers_test(x, y, size):
    exact = stats.fisher_exact([[x, size - x], [y, size - y]]).pvalue
    if size >= 50:  # ties count half
        exact -= stats.hypergeom.pmf(x, 2 * size, x + y, size)
    found = one_attempt_each((x, size - x), (y, size - y)).pvalue
    assert found == pytest.approx(exact, abs=4 * np.sqrt(exact / 1999))


def test_level_and_power_by_simulation(monkeypatch):
    monkeypatch.setattr(group_differences, "N_RESAMPLES", 200)
    rng = np.random.default_rng(0)
    for design in DESIGNS[1], DESIGNS[3]:
        *ours, pearson = findings(simulated(design, 150, rng))
        assert max(ours) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 150) < pearson
    assert findings(simulated(DESIGNS[0], 20, rng, shift=0.5)).min() > 0.5


def test_only_the_group_that_differs_is_named_and_marked():
    four = one_attempt_each((10, 190), (120, 80), (12, 188), (9, 191))
    assert four.table.differs.tolist() == ["", "higher", "", ""]
    assert (four.table.pvalue < 0.05).tolist() == [False, True, False, False]
    assert "It is higher than the rest for b (p ≤ 0.0005)" in str(four)
    diamonds = plot_groups(four).lines[0]
    assert (diamonds.get_marker(), diamonds.get_xdata().tolist()) == ("D", [0.6])
    low = one_attempt_each((60, 140), (62, 138), (4, 196), (58, 142))
    assert low.table.differs.tolist() == ["", "", "lower", ""]
    assert "(a). It is higher for a (" in str(one_attempt_each((60, 40), (20, 180)))
    plt.close("all")


def test_groups_too_large_to_deal_whole_are_still_told_apart():
    scores, groups = draw([3000, 3000, 3000, 30], [2] * 4, 0.15, np.random.default_rng(0), 0.2)
    table = rates_by_group(scores, groups, threshold=0).table
    assert table.query("differs != ''").group.tolist() == ["1", "1"]


def test_numbers_are_banded_and_capitals_make_no_group():
    ages = rates_by_group(SCORES, pd.Series(np.arange(30) * 2 + 8, IDS)).table
    bands = ages.query("error == 'fnmr'").set_index("group").subjects.to_dict()
    assert bands == {"8 to 22": 8, "24 to 36": 7, "38 to 52": 8, "54 to 66": 7}
    sexes = rates_by_group(SCORES, pd.Series(["M", "m", "M ", "F", "F", "f"] * 5, IDS)).table
    assert sexes.query("error == 'fnmr'").set_index("group").subjects.to_dict() == {
        "F": 15,
        "M": 15,
    }
    with pytest.raises(InputError, match="holds numbers, and also 'unknown'"):
        rates_by_group(SCORES, pd.Series(["unknown", *range(29)], IDS))


def test_subjects_without_a_group_are_kept_and_counted():
    groups = SITES.iloc[3:].assign(site=lambda t: t.site.mask(t.index == 3))
    result = rates_by_group(SCORES, groups, fmr=0.05)
    assert result.not_listed == 4
    assert f"4, shown as {NOT_LISTED}" in str(result)
    within = result.table.groupby("error").attempts.sum()
    assert (within.fnmr, within.fmr + result.across.attempts.sum()) == (30, 870)
    assert result.threshold == SCORES.at_fmr(0.05).threshold


def test_one_group_crossed_attributes_and_failures_to_acquire():
    assert np.isnan(rates_by_group(SCORES, dict.fromkeys(IDS, "all")).pvalue)
    crossed = rates_by_group(SCORES, SITES.assign(odd=SITES.index % 2), by=["site", "odd"])
    assert {"a, 0", "c, 1"} < set(crossed.table.group)
    lost = Scores.from_matrix(np.where(np.arange(30) == 0, np.nan, MATRIX), IDS)
    attempts = rates_by_group(lost, SITES).table.groupby("error").attempts.sum()
    assert (attempts.fnmr, attempts.frr) == (29, 30)


def test_a_retry_log_has_no_frr_by_group_at_a_stricter_threshold_than_its_own():
    log = read_scores(Path(__file__).with_name("cases") / "retry-log.csv")
    groups = dict.fromkeys(log.subjects, "all")
    own, strict = (
        rates_by_group(log, groups, threshold=t, max_attempts=3).table.set_index("error")
        for t in (0.4, 0.6)
    )
    assert (own.errors.frr, own.attempts.frr) == (1, 40)
    assert strict.index.tolist() == ["fnmr"]


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        ("sites.csv", "use read_groups"),
        (SITES.assign(age="old"), "by must name"),
        (SITES.assign(subject=range(30)), "none of the scores' subjects"),
        (pd.concat([SITES, SITES[:1].assign(site="z")]), "more than one group"),
    ],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(InputError, match=message):
        rates_by_group(SCORES, groups)


@pytest.mark.parametrize("threshold", [1.5, -99, 99])
def test_plots_show_the_numbers_and_no_ids_unless_asked(threshold):
    genuine, impostor = (SCORES.errors(error, threshold) for error in ("fnmr", "fmr"))
    zoo = plot_zoo(genuine, impostor)
    matched = (threshold <= MATRIX) & ~np.eye(30, dtype=bool)
    own = (matched.sum(0) + matched.sum(1)) / 58, MATRIX.diagonal() < threshold
    assert set(map(tuple, zoo.collections[0].get_offsets().tolist())) == set(zip(*own, strict=True))
    assert not zoo.texts
    assert {text.get_text() for text in plot_zoo(genuine, impostor, label=1).texts} & set(IDS)
    result = rates_by_group(SCORES, SITES, threshold=threshold)
    ax = plot_groups(result, "fmr")
    highs = [segment[1, 0] for segment in ax.collections[0].get_segments()]
    assert sorted(highs) == sorted(result.table.query("error == 'fmr'").high)
    ax.figure.canvas.draw()
    plt.close("all")


def test_concentration_by_hand():
    counts = ErrorCounts.from_arrays([6, 2, 2] + [0] * 7, 9, reference=range(10))
    assert (
        plot_concentration([counts])
        .get_title(plt.rcParams["axes.titlelocation"])
        .endswith("60% of the FNMR")
    )
    plt.close("all")
