"""Text that a spreadsheet would run as a formula when it opens a CSV."""

import re

# A spreadsheet that splits on semicolons or tabs ignores the quotes of a comma-separated file, so
# a cell can begin after either, or after a line break.
_CELL = re.compile(r"[^;\t\r\n]+")
_OPENS_FORMULA = re.compile(r'[\s"]*[=+\-@＝＋－＠]')
# A signed number or a row of dashes can call nothing and refer to nothing.
_INERT = re.compile(r" *[+-][\d .,]*(?:\d[eE][+-]?\d+|%)? *| *-+ *")


def is_formula(text: str) -> bool:
    """True for `=1+1` and `a;@SUM(A1)`, and false for `-8` and `<=50K`."""
    return harmless(text) != text


def harmless(text: str) -> str:
    text = _CELL.sub(_as_text, text)
    return f"'{text}" if text.startswith(("\t", "\r")) else text


def _as_text(found: re.Match[str]) -> str:
    cell = found[0]
    return f"'{cell}" if _OPENS_FORMULA.match(cell) and not _INERT.fullmatch(cell) else cell
