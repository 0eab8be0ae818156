import pytest

from benchmarks.cases import coded, read
from synth_engine.margins.records import Records
from tests.data import ADULT, reference

REFERENCE = reference("adult_reference_values")


@pytest.fixture(scope="session")
def adult_rows():
    columns = ["sex", "race", "relationship", "workclass", "marital-status", "income"]
    adult = coded(read(ADULT)[columns])
    return lambda first, last: Records(adult.variables, adult.codes[:, first - 1 : last].copy())


@pytest.fixture(params=REFERENCE["comparisons"], ids=["equal sizes", "unequal sizes"])
def synthpop(request, adult_rows):
    """Two slices of Adult, and what synthpop makes of them."""
    truth = adult_rows(*REFERENCE["original_rows"])
    return truth, adult_rows(*request.param["stand_in_synthetic_rows"]), request.param
