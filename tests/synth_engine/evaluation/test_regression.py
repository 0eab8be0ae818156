from itertools import product
from math import log

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog
from statsmodels.discrete.discrete_model import Logit

from benchmarks.cases import coded
from synth_engine.errors import InputError
from synth_engine.evaluation import regression
from synth_engine.evaluation.logistic import fit_logistic
from synth_engine.evaluation.regression import Regression, compare_regression
from synth_engine.margins.records import Records


def check(true, synthetic, predictors):
    """Each file maps the predictors' one-letter levels to its counts of yes and no."""
    true, synthetic = (
        [
            (*levels, outcome)
            for levels, counts in file.items()
            for outcome, count in zip(["yes", "no"], counts, strict=True)
            for _ in range(count)
        ]
        for file in (true, synthetic)
    )
    both = coded(pd.DataFrame(true + synthetic, columns=[*predictors, "y"]))
    truth, drawn = (
        Records(both.variables, codes.copy())
        for codes in (both.codes[:, : len(true)], both.codes[:, len(true) :])
    )
    result = compare_regression(truth, drawn, "y", predictors)
    assert Regression.model_validate_json(result.model_dump_json()) == result
    return result, {term.name: term for term in result.terms}


def test_fits_and_overlap_match_synthpop(synthpop):
    truth, synthetic, expected = synthpop
    expected = expected["logistic"]
    result = compare_regression(truth, synthetic, "income", expected["predictors"])
    terms = result.terms
    assert result.outcome == expected["outcome"]
    assert [term.name.replace(": ", "") for term in terms[1:]] == expected["terms"][1:]
    assert [t.true.coefficient for t in terms] == pytest.approx(expected["original_coef"], abs=1e-6)
    assert [t.synthetic.coefficient for t in terms] == pytest.approx(
        expected["synthetic_coef"], abs=1e-6
    )
    # R takes its errors from the step before its last, so they agree less closely.
    assert [term.true.error for term in terms] == pytest.approx(expected["original_se"], rel=1e-3)
    assert [term.overlap for term in terms] == pytest.approx(expected["ci_overlap"], abs=1e-3)
    assert result.mean_overlap == pytest.approx(expected["mean_ci_overlap"], abs=1e-4)


@given(st.lists(st.tuples(st.integers(1, 40), st.integers(1, 40)), min_size=6, max_size=6))
def test_the_fit_on_groups_equals_a_fit_on_every_row(counts):
    file = dict(zip(["ap", "aq", "bp", "bq", "cp", "cq"], counts, strict=True))
    rows = [
        (int(person < yes), 1, x == "b", x == "c", z == "q")
        for (x, z), (yes, no) in file.items()
        for person in range(yes + no)
    ]
    rows = np.array(rows, dtype=float)
    plain = Logit(rows[:, 0], rows[:, 1:]).fit(disp=False)
    terms = check(file, file, ["x", "z"])[0].terms
    assert [term.true.coefficient for term in terms] == pytest.approx(plain.params, abs=1e-6)
    assert [term.true.error for term in terms] == pytest.approx(plain.bse, abs=1e-6)


def test_separation_and_empty_levels_are_explained_and_left_out_of_the_mean():
    true = {"a": (10, 20), "b": (30, 10), "c": (9, 0), "d": (5, 5)}
    result, terms = check(true, {"a": (10, 20), "b": (30, 10), "c": (4, 4), "e": (3, 3)}, ["x"])
    assert terms["x: b"].true.coefficient == pytest.approx(log(6))
    assert terms["x: c"].problem.startswith("Separation: every true record")
    assert terms["x: c"].synthetic.coefficient == pytest.approx(log(2))
    assert terms["x: d"].problem == "Empty level: no synthetic record has it."
    assert terms["x: e"].problem == "Empty level: no true record has it."
    assert (result.compared, result.mean_overlap) == (2, pytest.approx(1))


def test_a_one_sided_level_is_not_taken_as_the_reference():
    file = {"a": (0, 20), "b": (30, 10), "c": (10, 10)}
    result, terms = check(file, file, ["x"])
    assert result.references == ("x: b",)
    assert terms["x: c"].true.coefficient == pytest.approx(-log(3))


def test_separation_by_a_combination_is_explained():
    true = {"ap": (10, 10), "aq": (0, 15), "bp": (15, 0), "bq": (10, 10)}
    _, terms = check(true, dict.fromkeys(true, (5, 5)), ["x", "z"])
    assert "combination of predictors" in terms["x: b"].problem
    assert terms["z: q"].true is None
    assert terms["Intercept"].true.coefficient == pytest.approx(0, abs=1e-6)


@given(st.lists(st.tuples(*[st.sampled_from([0, 0, 1, 200])] * 2), min_size=8, max_size=8))
def test_a_coefficient_is_estimated_exactly_when_linear_programming_finds_it_bounded(counts):
    design = np.array([(1, *levels) for levels in product([0.0, 1.0], repeat=3)])
    yes, no = np.array(counts).T
    # Moving the coefficients in a direction that meets these limits never worsens the fit.
    limits = np.vstack([-design[yes > 0], design[no > 0], np.zeros(4)])
    unbounded = [
        any(
            linprog(sign * along, limits, np.zeros(len(limits)), bounds=(-1, 1)).fun < -1e-7
            for sign in (1, -1)
        )
        for along in np.eye(4)
    ]
    assert np.isnan(fit_logistic(design, yes, yes + no).errors).tolist() == unbounded


def test_a_predictor_that_repeats_another_is_dropped_from_both_fits():
    true = {"ap": (10, 20), "bq": (20, 10)}
    _, terms = check(true, {**true, "aq": (1, 2)}, ["x", "z"])
    assert terms["z: q"].problem.startswith("Redundant")
    assert terms["x: b"].overlap == pytest.approx(1)


def test_with_nothing_to_compare_there_is_no_mean():
    file = {"a": (0, 20), "b": (30, 0)}
    assert check(file, file, ["x"])[0].mean_overlap is None


@pytest.mark.parametrize(
    ("predictors", "event", "cause"),
    [
        ([], None, "at least one predictor"),
        (["income"], None, "both the outcome"),
        (["sex", "sex"], None, "twice"),
        (["sex"], ["rich"], "no level “rich”"),
        (["sex"], ["<=50K", ">50K"], "nothing to predict"),
        (["workclass", "race"], None, "too large"),
    ],
)
def test_a_senseless_model_is_refused(adult_rows, predictors, event, cause, monkeypatch):
    monkeypatch.setattr(regression, "MOST_TERMS", 10)
    with pytest.raises(InputError, match=cause):
        compare_regression(adult_rows(1, 99), adult_rows(100, 199), "income", predictors, event)
