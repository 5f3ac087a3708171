"""Generate ``api.md`` from the docstrings of the public API: ``uv run docs/api_reference.py``."""

import ast
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import griffe

import csb_engine

OUTPUT_PATH = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# API reference

These names are the public API of `csb_engine`; the modules beneath them may change.
[The command and the API](command.md#python) has examples. This page is generated from the
docstrings by `uv run docs/api_reference.py`.

| Constant | Value |
|---|---|
| `PRESETS` | The presets' names, as a tuple. |
| `__version__` | The release's version, as a string. |
"""
# Classes that public functions return, and that callers never construct.
RETURNED_CLASS_NAMES = (
    "ArmImport",
    "DecisionCriteria",
    "LogEntry",
    "OutcomeRow",
    "Recommendation",
    "RecordingResult",
    "RemainingEffort",
    "TrialBatch",
    "Verdict",
    "DecisionSummary",
    "ArmSummary",
)
# The other classes are plain values, whose methods only the engine calls.
CLASSES_WITH_PUBLIC_METHODS = (
    "Decision",
    "Frontier",
    "ImportSpec",
    "Replay",
    "RunnerControl",
    "Strategy",
    "Study",
)
_SECTION_TITLES = {"parameters": "Parameter", "attributes": "Attribute"}


def load_public_objects() -> list[griffe.Object]:
    """Return the exported functions, the exported classes, and then the returned classes."""
    package = griffe.load(
        "csb_engine", search_paths=[Path(csb_engine.__file__).parents[1]], docstring_parser="google"
    )
    exported = [package[name].final_target for name in sorted(csb_engine.__all__)]
    classes = {
        member.name: member
        for module in _walk_modules(package)
        for member in module.members.values()
        if not member.is_alias and member.is_class
    }
    return [
        *(member for member in exported if member.is_function),
        *(member for member in exported if member.is_class),
        *(classes[name] for name in RETURNED_CLASS_NAMES),
    ]


def _walk_modules(module: griffe.Module) -> Iterator[griffe.Module]:
    yield module
    for member in module.members.values():
        if not member.is_alias and member.is_module:
            yield from _walk_modules(member)


def get_public_members(parent: griffe.Object) -> list[griffe.Object]:
    """Return the public methods and properties of a class in source order, with inherited ones."""
    if not parent.is_class:
        return []
    owners = [parent, *reversed(parent.mro())] if parent.name == "Decision" else [parent]
    return [
        member
        for owner in owners
        for name, member in owner.members.items()
        if not name.startswith("_")
        if "property" in member.labels
        or (member.is_function and parent.name in CLASSES_WITH_PUBLIC_METHODS)
    ]


def get_parameters(function: griffe.Function) -> list[griffe.Parameter]:
    """Return the parameters that a caller passes."""
    return [p for p in function.parameters if p.name not in ("self", "cls")]


def _format_signature(function: griffe.Function) -> str:
    """Return the parameter list with defaults, and without annotations."""
    definition = ast.parse(inspect.cleandoc(f"\n{function.source}")).body[0]
    for node in ast.walk(definition.args):
        if isinstance(node, ast.arg):
            node.annotation = None
    return re.sub(r"^(self|cls)(, )?", "", ast.unparse(definition.args))


def _format_text(text: str) -> str:
    return text.replace("``", "`")


def _format_cell(text: str) -> str:
    return " ".join(_format_text(text).split()).replace("|", "\\|")


def _format_docstring(member: griffe.Object) -> Iterator[str]:
    """Yield a Markdown paragraph or table for each section of the docstring."""
    options = {"returns_multiple_items": False, "returns_named_value": False, "warnings": False}
    for section in member.docstring.parse("google", **options):
        kind = section.kind.value
        if kind in _SECTION_TITLES:
            rows = (
                f"| `{item.name}` | {_format_cell(item.description)} |" for item in section.value
            )
            yield "\n".join([f"| {_SECTION_TITLES[kind]} | Description |", "|---|---|", *rows])
        elif kind == "returns":
            yield f"**Returns:** {_format_cell(section.value[0].description)}"
        elif kind == "raises":
            for item in section.value:
                yield f"**Raises `{item.annotation}`:** {_format_cell(item.description)}"
        else:
            yield _format_text(section.value)


def _format_object(member: griffe.Object, heading: str, prefix: str = "") -> Iterator[str]:
    yield f"{heading} `{prefix}{member.name}`"
    if member.is_function:
        yield f"```python\n{prefix}{member.name}({_format_signature(member)})\n```"
    yield from _format_docstring(member)
    children = get_public_members(member)
    if properties := [child for child in children if not child.is_function]:
        rows = (f"| `{p.name}` | {_format_cell(p.docstring.value)} |" for p in properties)
        yield "\n".join(["| Property | Description |", "|---|---|", *rows])
    for method in (child for child in children if child.is_function):
        yield from _format_object(method, f"{heading}#", f"{member.name}.")


def render_reference(public_objects: list[griffe.Object]) -> str:
    """Return the text of ``api.md``."""
    blocks = (block for member in public_objects for block in _format_object(member, "##"))
    return INTRODUCTION + "\n" + "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    OUTPUT_PATH.write_text(render_reference(load_public_objects()), "utf-8")
