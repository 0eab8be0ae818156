"""Renders every Django form in the site's style."""

from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

WIDGET_CLASSES: dict[type[forms.Widget] | tuple[type[forms.Widget], ...], str] = {
    forms.RadioSelect: "",
    forms.CheckboxInput: "govuk-checkboxes__input",
    forms.Textarea: "govuk-textarea",
    forms.Select: "govuk-select",
    forms.FileInput: "govuk-file-upload",
    (forms.NumberInput, forms.DateInput): "govuk-input govuk-input--width-10",
    forms.Widget: "govuk-input",
}


class StyledField(forms.BoundField):
    @property
    def kind(self) -> str:
        """Which of the three layouts in ui/field.html the field takes, if not the plain one."""
        widget = self.field.widget
        if isinstance(widget, forms.RadioSelect):
            return "checkboxes" if widget.allow_multiple_selected else "radios"
        return "checkbox" if isinstance(widget, forms.CheckboxInput) else "plain"

    @property
    def options(self) -> SafeString:
        """Radios or checkboxes, joined here because a template for each of hundreds is slow."""
        items = format_html_join(
            "",
            '<div class="govuk-{kind}__item">'
            '<input class="govuk-{kind}__input" type="{type}" name="{name}" value="{value}" '
            'id="{id}"{checked}{disabled}>'
            '<label class="govuk-label govuk-{kind}__label" for="{id}">{label}</label></div>',
            (
                option.data
                | {
                    "kind": self.kind,
                    "id": option.id_for_label,
                    "checked": " checked" if option.data["selected"] else "",
                    "disabled": " disabled" if option.data["attrs"].get("disabled") else "",
                }
                for option in self.subwidgets
            ),
        )
        return format_html('<div class="govuk-{0} govuk-{0}--small">{1}</div>', self.kind, items)

    def build_widget_attrs(self, attrs: Any, widget: forms.Widget | None = None) -> Any:
        widget = widget or self.field.widget
        style = next(name for kind, name in WIDGET_CLASSES.items() if isinstance(widget, kind))
        attrs = super().build_widget_attrs(attrs, widget)
        if isinstance(widget, forms.Textarea):
            attrs["rows"] = 4
        return attrs | {"class": f"{style} {widget.attrs.get('class', '')}".strip()}


class Renderer(TemplatesSetting):
    form_template_name = "ui/form.html"
    field_template_name = "ui/field.html"
    bound_field_class = StyledField
