import pandas as pd
import pytest

import synth_engine

FRAME = pd.DataFrame([["a", 1], ["a", 2], ["b", 1], ["b", 2], ["b", 2]] * 20)


def test_columns_are_named_as_pandas_names_them():
    frame = FRAME.assign(**{"two  words": FRAME[0], "lists": [[1]] * 100})
    assert list(synth_engine.recode(frame, columns=frame.columns[:3])) == ["0", "1", "two words"]
    assert list(synth_engine.recode(frame, columns="two  words")) == ["two words"]
    assert len(synth_engine.compare_risk(FRAME, FRAME, keys=0, target=1)) == 3


def test_a_name_that_was_made_harmless_is_still_matched():
    frame = FRAME.set_axis(["=a", "b"], axis=1)
    assert synth_engine.compare(frame, synth_engine.recode(frame))["S_pMSE"].tolist() == [0]


def test_the_suggested_text_is_a_recipe():
    recipe = synth_engine.suggest(FRAME).replace('"a"', '{ name = "first", values = ["a"] }')
    assert set(synth_engine.recode(FRAME, recipe=recipe)["0"]) == {"first", "b"}


def test_no_column_is_left_out_in_silence():
    with pytest.warns(UserWarning, match="leaves out ill. suggest"):
        synth_engine.coarsen(FRAME.assign(ill=[True] * 3 + [False] * 97))


def test_records_made_at_another_limit_are_not_taken_for_anothers():
    frame = pd.DataFrame({"x": [*"ab" * 12, *"cde" * 50]})
    with pytest.raises(synth_engine.InputError, match="the limit that made them"):
        synth_engine.compare(frame, synth_engine.recode(frame, limit=20))


def test_a_series_is_no_extract():
    with pytest.raises(synth_engine.InputError, match="not a Series"):
        synth_engine.coarsen(FRAME[0])
