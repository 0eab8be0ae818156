"""Template tags that every page has."""

from itertools import zip_longest
from numbers import Real
from typing import Any

from django import template
from django.conf import settings
from django.urls import reverse
from django.utils.html import format_html, format_html_join, json_script
from django.utils.safestring import SafeString

from cmweb.ui.charts import Chart

register = template.Library()

TONES = {"good": "green", "bad": "red", "wait": "yellow", "busy": "blue", "plain": "grey"}
# The main menu: each place's words, its URL, and the roles that it is for (none means everyone).
PLACES = [
    ("My work", "dashboard:home", ["officer"]),
    ("Series", "dashboard:series-list", ["officer"]),
    ("Catalogue", "releases:catalogue", []),
    ("Activity log", "activity:log", ["auditor"]),
    ("Sign-off records", "reviews:records", ["auditor"]),
    ("People", "accounts:people", ["administrator"]),
    ("Policies", "plans:policies", ["administrator"]),
    ("Data register", "extracts:register", ["administrator", "auditor"]),
    ("Status", "operations:status", ["administrator"]),
]


@register.inclusion_tag("ui/navigation.html", takes_context=True)
def navigation(context: template.Context) -> dict[str, Any]:
    # The page for a server error is rendered with no request.
    user, path = context.get("user"), getattr(context.get("request"), "path", None)
    return {
        "places": [
            (words, reverse(name), reverse(name) == path)
            for words, name, roles in PLACES
            if not roles or any(getattr(user, f"is_{role}", False) for role in roles)
        ]
    }


@register.simple_tag
def status(words: str, tone: str = "plain") -> SafeString:
    return format_html('<strong class="govuk-tag govuk-tag--{}">{}</strong>', TONES[tone], words)


@register.simple_tag
def agency() -> str:
    return str(settings.AGENCY)


@register.simple_tag
def crumb(words: str, url: str) -> SafeString:
    return format_html(
        '<li class="govuk-breadcrumbs__list-item">'
        '<a class="govuk-breadcrumbs__link" href="{}">{}</a></li>',
        url,
        words,
    )


@register.inclusion_tag("ui/chart.html")
def chart(figure: Chart) -> dict[str, Any]:
    # Joined here because a template loop over a thousand rows takes a tenth of a second.
    rows = format_html_join(
        "",
        '<tr><th scope="row">{}</th>{}</tr>',
        (
            (
                format_html('<a href="{}">{}</a>', link, row[0]) if link else row[0],
                format_html_join("", "<td>{}</td>", ([_readable(cell)] for cell in row[1:])),
            )
            for row, link in zip_longest(figure.rows, figure.links)
        ),
    )
    return {"chart": figure, "payload": json_script(figure.payload), "rows": rows}


@register.inclusion_tag("ui/pages.html", takes_context=True)
def pages(context: template.RequestContext, page: Any) -> dict[str, Any]:
    numbers = page.paginator.get_elided_page_range(page.number, on_each_side=1, on_ends=1)
    return {"page": page, "numbers": numbers, "query": context.request.GET}


def _readable(cell: Any) -> str:
    return f"{cell:,}" if isinstance(cell, Real) else str(cell)
