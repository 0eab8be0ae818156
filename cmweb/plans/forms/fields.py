"""Fields that choose among columns or levels by position, and stay quick with thousands."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

from django import forms
from django.forms.utils import flatatt
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe


class LongSelect(forms.Select):
    """For positions as values. Django's template for each option is too slow for thousands."""

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        chosen = self.format_value(value) or []
        choices: Any = self.choices
        options = "".join(
            f'<option value="{key}"{" selected" * (str(key) in chosen)}>{escape(words)}</option>'
            for key, words in choices
        )
        attributes = flatatt(self.build_attrs(self.attrs, attrs))
        return format_html('<select name="{}"{}>{}</select>', name, attributes, mark_safe(options))


def one_of(
    items: Sequence[Any], words: Iterable[str] | None = None, *, blank: str, **options: Any
) -> forms.Field:
    """Cleans to the chosen item, or to None."""
    return forms.TypedChoiceField(
        choices=[("", blank), *enumerate(items if words is None else words)],
        coerce=lambda position: items[int(position)],
        empty_value=None,
        widget=LongSelect,
        **options,
    )


def some_of(
    items: Sequence[Any], words: Iterable[str] | None = None, **options: Any
) -> forms.Field:
    return forms.TypedMultipleChoiceField(
        choices=list(enumerate(items if words is None else words)),
        coerce=lambda position: items[int(position)],
        widget=forms.CheckboxSelectMultiple,
        **options,
    )


def positions_in(items: Sequence[Any], chosen: Iterable[Any]) -> list[int]:
    """The initial value of a `some_of` field."""
    return [items.index(item) for item in chosen if item in items]
