"""Formatting of tables as LaTeX and Markdown, with all text escaped."""

from __future__ import annotations

import re
from collections.abc import Callable

from csb_engine.reporting.tables.text_table import TextTable
from csb_engine.utils.validation import make_constraint_error

_PLUS_MINUS = " ± "
_GREEK_LETTER_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_LATEX_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    # After the end of a row, LaTeX would read these as the start of an option.
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {sign: f"${sign}$" for sign in "<>|"}
    | {
        letter: f"$\\{name}$"
        for letter, name in zip(
            "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK_LETTER_NAMES.split(), strict=True
        )
    }
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": r"\textasciigrave{}",
        "±": r"$\pm$",
        "−": "$-$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
        "√": r"$\surd$",
        "∞": r"$\infty$",
    }
)


def _collapse_whitespace(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _escape_latex(text: str) -> str:
    # LaTeX would typeset two hyphens as one dash.
    return re.sub("-(?=-)", "-{}", _collapse_whitespace(text).translate(_LATEX_ESCAPES))


def format_latex_table(table: TextTable) -> str:
    """Return a ``tabular`` for the booktabs package, with numbers aligned on their ±."""
    split_flags = [
        column.is_numeric and any(_PLUS_MINUS in row[column_index] for row in table.rows)
        for column_index, column in enumerate(table.columns)
    ]

    def format_cell(text: str, is_split: bool) -> str:
        if not is_split:
            return _escape_latex(text)
        if _PLUS_MINUS in text:
            return " & ".join(map(_escape_latex, text.split(_PLUS_MINUS, 1)))
        return rf"\multicolumn{{2}}{{c}}{{{_escape_latex(text)}}}"

    header, *rows = (
        " & ".join(map(format_cell, line, split_flags)) + r" \\"
        for line in table.get_rows_with_header()
    )
    column_specification = "".join(
        r"r@{${}\pm{}$}l" if is_split else "r" if column.is_numeric else "l"
        for column, is_split in zip(table.columns, split_flags, strict=True)
    )
    lines = [r"% Needs \usepackage{booktabs}."]
    if table.note:
        lines.append(f"% For the caption: {_escape_latex(table.note)}")
    lines += [
        rf"\begin{{tabular}}{{@{{}}{column_specification}@{{}}}}",
        r"\toprule",
        header,
        r"\midrule",
    ]
    return "\n".join([*lines, *rows, r"\bottomrule", r"\end{tabular}", ""])


def _escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]|~$&]|<(?! )", r"\\\g<0>", _collapse_whitespace(text))


def format_markdown_table(table: TextTable) -> str:
    """Return a pipe table, followed by its note."""
    header, *rows = (
        [_escape_markdown(cell) for cell in line] for line in table.get_rows_with_header()
    )
    alignment_row = ["---:" if column.is_numeric else ":---" for column in table.columns]
    text = "".join(f"| {' | '.join(cells)} |\n" for cells in (header, alignment_row, *rows))
    return f"{text}\n{_escape_markdown(table.note)}\n" if table.note else text


_TABLE_FORMATTERS: dict[str, Callable[[TextTable], str]] = {
    "latex": format_latex_table,
    "markdown": format_markdown_table,
}
MARKUP_FORMATS = {"latex": "LaTeX", "markdown": "Markdown"}
MARKUP_SUFFIXES = {"latex": "tex", "markdown": "md"}


def check_markup_format(markup_format: str, field: str = "format") -> None:
    if markup_format not in MARKUP_FORMATS:
        raise make_constraint_error(field, " or ".join(MARKUP_FORMATS), markup_format)


def format_table(table: TextTable, markup_format: str) -> str:
    check_markup_format(markup_format)
    return _TABLE_FORMATTERS[markup_format](table)
