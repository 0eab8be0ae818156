import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from synth_engine.errors import InputError
from synth_engine.evaluation.groups import group
from synth_engine.evaluation.risk import measure_risk
from synth_engine.margins.records import Records
from synth_engine.margins.variables import Variable


def test_measures_match_synthpop(synthpop):
    truth, synthetic, expected = synthpop
    for case in expected["disclosure"]:
        found = {}
        for measure in measure_risk(truth, synthetic, case["keys"], case["target"]).measures:
            found |= {measure.name: measure.percent, measure.true_name: measure.true_percent}
            assert f"{measure.percent:.2f}%" in measure.meaning
        assert found == pytest.approx(case["percent"], rel=1e-9)


@pytest.mark.parametrize(
    ("keys", "target", "cause"),
    [([], "sex", "at least one key"), (["sex"], "sex", "both"), (["sex"], "pay", "no variable")],
)
def test_a_senseless_question_is_refused(adult_rows, keys, target, cause):
    with pytest.raises(InputError, match=cause):
        measure_risk(adult_rows(1, 50), adult_rows(51, 99), keys, target)


@given(width=st.integers(1, 14), size=st.sampled_from([2, 256]), seed=st.integers(0, 99))
def test_groups_equal_distinct_rows_even_past_64_bits(width, size, seed):
    levels = tuple(map(str, range(size)))
    variables = tuple(Variable(name=f"v{axis}", levels=levels) for axis in range(width))
    codes = np.random.default_rng(seed).choice([0, size - 1], (width, 60)).astype(np.uint8)
    truth, synthetic = (Records(variables, part.copy()) for part in np.split(codes, [25], axis=1))
    groups = group(truth, synthetic, tuple(range(width)))
    distinct, expected = np.unique(codes.T, axis=0, return_inverse=True)
    assert [*groups.true, *groups.synthetic] == expected.tolist()
    assert groups.size == len(distinct)
