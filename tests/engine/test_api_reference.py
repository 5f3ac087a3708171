"""The public API is completely documented, and its reference page is current."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import pytest

GENERATOR_PATH = Path(__file__).parents[2] / "docs" / "api_reference.py"


@pytest.fixture(scope="module")
def generator():
    return SimpleNamespace(**runpy.run_path(str(GENERATOR_PATH)))


@pytest.fixture(scope="module")
def public_objects(generator):
    return generator.load_public_objects()


def get_documented_names(member):
    sections = member.docstring.parse("google", warnings=False)
    return {
        item.name.lstrip("*")
        for section in sections
        if section.kind.value in ("parameters", "attributes")
        for item in section.value
    }


def test_every_public_name_parameter_and_field_is_documented(generator, public_objects):
    undocumented = []
    for parent in public_objects:
        for member in (parent, *generator.get_public_members(parent)):
            if not member.docstring:
                undocumented.append(member.path)
                continue
            expected = set()
            if member.is_function:
                expected = {parameter.name for parameter in generator.get_parameters(member)}
            elif member.is_class:
                expected = {
                    name
                    for name, field in member.attributes.items()
                    if not name.startswith("_") and "property" not in field.labels
                }
            missing = expected - get_documented_names(member)
            undocumented += [f"{member.path}: {name}" for name in sorted(missing)]
    assert undocumented == []


def test_the_reference_page_matches_the_docstrings(generator, public_objects):
    assert generator.OUTPUT_PATH.read_text("utf-8") == generator.render_reference(public_objects)
