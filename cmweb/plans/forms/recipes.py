"""A recipe as a file."""

from typing import Any

from django import forms

from synth_engine.errors import InputError
from synth_engine.extract.recipe import Recipe
from synth_engine.extract.recipe_file import load_recipe


class RecipeFileField(forms.FileField):
    def clean(self, data: Any, initial: Any = None) -> Recipe | None:
        file = super().clean(data, initial)
        try:
            return load_recipe(file.read()) if file else None
        except InputError as error:
            raise forms.ValidationError(str(error)) from None


class ImportForm(forms.Form):
    recipe = RecipeFileField(
        label="Recipe file",
        help_text="It replaces this plan’s roles, levels and impossible combinations.",
    )
