"""Parse the tables of a Markdown document."""

from __future__ import annotations

from markdown_it import MarkdownIt
from markdown_it.token import Token

from csb_engine.importing.formats.document import PREVIEW_ROW_COUNT, TableDocument
from csb_engine.importing.results import OpenChoice
from csb_engine.importing.table import SourceTable, make_batches
from csb_engine.utils.errors import InputError

_OMITTED_TAGS = ("sup", "s", "del")


def open_markdown(text: str) -> TableDocument:
    """Open the tables in ``text``, which are numbered from 1."""
    tables: dict[str, list[tuple[int, list[str]]]] = {}
    omitted_texts: list[str] = []
    paragraphs: list[str] = []
    rows = None
    for token in MarkdownIt("commonmark").enable("table").parse(text):
        if token.tag == "table":
            rows = tables.setdefault(str(len(tables) + 1), []) if token.nesting > 0 else None
        elif rows is not None and token.type == "tr_open" and token.map:
            rows.append((token.map[0] + 1, []))
        elif rows is not None and token.type == "inline":
            rows[-1][1].append(_extract_text(token, omitted_texts))
        elif token.type == "inline":
            paragraphs.append(token.content)
    if not tables:
        raise InputError("The Markdown has no table: each column needs dashes below its header.")

    def load_table(number: str) -> SourceTable:
        (_, header), *body = tables[number]
        batches = list(make_batches(body))
        return SourceTable(tuple(header), batches.__iter__, caption=" ".join(paragraphs))

    question = "Superscripts and struck-out text were dropped. Are they only annotations?"
    return TableDocument(
        load_table,
        "sheet",
        {key: [row for _, row in table[:PREVIEW_ROW_COUNT]] for key, table in tables.items()},
        open_choices=(OpenChoice(question),) if omitted_texts else (),
    )


def _extract_text(cell: Token, omitted_texts: list[str]) -> str:
    """Return a cell's text. An HTML tag becomes a space, so that no two numbers are joined."""
    parts, is_omitted = [], False
    for token in cell.children or []:
        if token.type == "html_inline":
            if token.content.strip("</>").split()[0].lower() in _OMITTED_TAGS:
                is_omitted = not token.content.startswith("</")
            parts.append(" ")
        elif token.type in ("text", "code_inline"):
            (omitted_texts if is_omitted else parts).append(token.content)
    return " ".join("".join(parts).split())
