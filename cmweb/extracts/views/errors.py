from collections.abc import Iterator
from contextlib import contextmanager

from django.forms import BaseForm

from synth_engine.errors import InputError


@contextmanager
def errors_on(form: BaseForm, field: str | None = None) -> Iterator[None]:
    """Puts an action's refusal on the form, so that what was typed is not lost."""
    try:
        yield
    except InputError as error:
        form.add_error(field, str(error))
