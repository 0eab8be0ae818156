"""Every page that some role can open: accessible, and whole on a narrow screen."""

from tests.addresses import busy_site, routes
from tests.builders.extracts import upload
from tests.cmweb.test_access import EXPECTED

ROLES = ["anonymous", "reviewer", "officer", "auditor", "administrator"]
# As wide as a 1280-pixel window at 400% zoom.
NARROW = {"width": 320, "height": 700}
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"


def test_every_page_is_accessible_and_fits_a_narrow_screen(
    request, visit, as_user, accessible, officer, reviewer, administrator, series
):
    address = busy_site(
        officer, reviewer, administrator, upload(officer, series), sensitive=["job"]
    )
    left, checked, too_wide = set(routes()), [], []
    for role in ROLES:
        user = None if role == "anonymous" else request.getfixturevalue(role)
        page, client = visit(user), as_user(user)
        page.set_viewport_size(NARROW)
        for name in sorted(name for name in left if role in EXPECTED[name]):
            response = client.head(address(name))
            response = client.get(address(name)) if response.status_code == 405 else response
            if response.status_code != 200 or "text/html" not in response["Content-Type"]:
                continue
            left.remove(name)
            checked.append(name)
            page.goto(address(name))
            accessible(page)
            if page.evaluate(OVERFLOW) > 0:
                too_wide.append(name)
    assert {"plans:margins", "reviews:overview", "runs:tables", "releases:approve"} < set(checked)
    assert too_wide == []
