"""Every page that some role can open: accessible, and whole on a narrow screen."""

import os

from tests.addresses import busy_site, routes
from tests.builders.extracts import upload
from tests.cmweb.test_access import EXPECTED

ROLES = ["anonymous", "reviewer", "officer", "auditor", "administrator"]
# As wide as a 1280-pixel window at 400% zoom.
NARROW = {"width": 320, "height": 700}
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def test_every_page_is_accessible_and_fits_a_narrow_screen(
    request, visit, as_user, accessible, tmp_path, officer, reviewer, administrator, series
):
    address = busy_site(officer, reviewer, administrator, upload(officer, series), sensitive=["job"])
    left, checked, too_wide = set(routes()), [], []
    for role in ROLES:
        user = None if role == "anonymous" else request.getfixturevalue(role)
        page, client = visit(user), as_user(user)
        wide = page.viewport_size
        for name in sorted(name for name in left if role in EXPECTED[name]):
            response = client.head(address(name))
            response = client.get(address(name)) if response.status_code == 405 else response
            if response.status_code != 200 or "text/html" not in response["Content-Type"]:
                continue
            left.remove(name)
            checked.append(name)
            page.set_viewport_size(NARROW)
            page.goto(address(name))
            accessible(page)
            if page.evaluate(OVERFLOW) > 0:
                too_wide.append(name)
            if gallery := os.environ.get("GALLERY"):
                page.screenshot(path=f"{gallery}/narrow-{name}.png", full_page=True)
                page.set_viewport_size(wide)
                page.reload()
                page.wait_for_timeout(50)
                while page.locator("figure.chart:not([data-drawn])").count():
                    page.wait_for_timeout(100)
                page.screenshot(path=f"{gallery}/wide-{name}.png", full_page=True)
    assert {"plans:margins", "reviews:overview", "runs:tables", "releases:approve"} < set(checked)
    assert too_wide == []
