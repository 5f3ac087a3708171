"""The location of the packaged resources."""

from pathlib import Path

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# The directory is inside an installed package, and at the root of a source checkout.
RESOURCES_DIRECTORY = (
    _PACKAGE_DIRECTORY if (_PACKAGE_DIRECTORY / "resources").is_dir() else _PACKAGE_DIRECTORY.parent
) / "resources"
