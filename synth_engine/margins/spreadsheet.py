"""Text that a spreadsheet would run as a formula when it opens a CSV."""

import re

_OPENS_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
# A signed number or a row of dashes can call nothing and refer to nothing.
_INERT = re.compile(r" *[+-][\d .,]*(?:\d[eE][+-]?\d+|%)? *| *-+ *")


def is_formula(text: str) -> bool:
    """True for `=1+1` and `@SUM(A1)`, and false for `-8` and `<=50K`."""
    return bool(_OPENS_FORMULA.match(text)) and not _INERT.fullmatch(text)


def harmless(text: str) -> str:
    return f"'{text}" if is_formula(text) else text
