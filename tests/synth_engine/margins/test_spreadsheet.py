import pytest

from synth_engine.margins.spreadsheet import harmless, is_formula


@pytest.mark.parametrize("text", ["=1+1", "@SUM(A1)", "+cmd|x", "-1+1", "-A1", " =1", "\t1", "＝1"])
def test_a_formula_is_made_text_once(text):
    assert is_formula(text)
    assert harmless(text) == harmless(harmless(text)) == f"'{text}"


@pytest.mark.parametrize(
    "text", ["-8", "<=50K", "- 50000.", "-1.5e-3", "+3", "-", "--", "a=b", "a;-8"]
)
def test_other_text_stays_as_it_is(text):
    assert harmless(text) == text


@pytest.mark.parametrize("start", ["a;", "a\t", "a\n", "a\r\n", "-8;b;"])
@pytest.mark.parametrize("formula", ["=1+1", ' "@A1"'])
def test_no_formula_hides_behind_another_separator(start, formula):
    assert harmless(start + formula) == harmless(harmless(start + formula)) == f"{start}'{formula}"
