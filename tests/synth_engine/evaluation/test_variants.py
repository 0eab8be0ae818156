from synth_engine.evaluation.variants import compare_variants
from synth_engine.margins.policy import Policy
from synth_engine.margins.selection import all_ways


def test_the_default_beats_the_papers_variants_and_adjusting_helps(adult_rows):
    reported = []
    variants = compare_variants(
        adult_rows(1, 10_000), all_ways(6, 2), Policy(), progress=lambda _, d: reported.append(d)
    )
    small_counts, coarsened, adjusted, default = (variant.summary.mean for variant in variants)
    assert default < adjusted < min(small_counts, coarsened)
    assert {variant.summary.tables for variant in variants} == {15}
    assert reported == sorted(reported) and reported[-1] <= 1
