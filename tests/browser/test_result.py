from playwright.sync_api import expect

from tests.builders import runs
from tests.builders.jobs import run_jobs


def test_an_officer_runs_a_submission_and_looks_into_the_result(
    officer, reviewer, series, visit, accessible
):
    submission = runs.signed_survey(officer, reviewer, series)
    page = visit(reviewer)

    def work():
        expect(page.get_by_role("progressbar")).to_be_visible()
        run_jobs()
        expect(page.get_by_role("progressbar")).to_have_count(0)

    page.goto(f"/submissions/{submission.pk}/result/")
    work()
    expect(page.get_by_text("mean S_pMSE")).to_be_visible()
    accessible(page)
    squares = page.locator("figure.chart").last.locator(".nsewdrag")
    side = squares.bounding_box()["height"] / 4
    squares.click(position={"x": 10, "y": 1.5 * side}, force=True)
    expect(page.get_by_role("heading", level=1)).to_have_text("area × shift")
    accessible(page)

    page.get_by_role("link", name="Regression").click()
    page.get_by_label("Outcome").select_option(label="car")
    page.get_by_role("button", name="Choose predictors").click()
    page.get_by_label("yes", exact=True).check()
    page.get_by_label("area").check()
    page.get_by_role("button", name="Fit the regression").click()
    work()
    expect(page.locator(".ytick").last).to_contain_text("area: ")
    accessible(page)

    page.get_by_role("link", name="Not kept").click()
    page.get_by_label("Add area × shift × pay").check()
    accessible(page)
    page.get_by_role("button", name="Add to the next plan").click()
    expect(page.get_by_text("area × shift × pay").first).to_be_visible()
