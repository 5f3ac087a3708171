"""Writing of the report with a trailing checksum, which detects later edits."""

from __future__ import annotations

import hashlib
from pathlib import Path

from csb_engine.simulation.results import SimulationResults
from csb_engine.utils.atomic_write import OutputExistsError, check_replaceable, write_atomically
from csb_engine.utils.errors import add_error_context
from csb_engine.utils.version import PRODUCT_NAME


def _make_checksum_line(html: bytes) -> bytes:
    return f"<!-- {PRODUCT_NAME} report, SHA-256 {hashlib.sha256(html).hexdigest()} -->\n".encode()


def render_report_with_checksum(results: SimulationResults, baseline_index: int = 0) -> bytes:
    from csb_engine.reporting.exports.html_report import render_report_html

    html = render_report_html(results, baseline_index).encode()
    return html + _make_checksum_line(html)


def _is_unchanged_report(path: Path) -> bool:
    content = path.read_bytes()
    return content.endswith(_make_checksum_line(content[: -len(_make_checksum_line(b""))]))


def check_report_target(path: Path, overwrite: bool) -> None:
    """Raise ``OutputExistsError`` if ``path`` is not an unedited report, unless ``overwrite``."""
    with add_error_context(f"Cannot write {path}"):
        check_replaceable(path)
        if overwrite or not path.exists() or _is_unchanged_report(path):
            return
    raise OutputExistsError(
        f"{path} already exists, and is not an unedited report from an earlier run."
    )


def write_report(
    results: SimulationResults, path: Path, overwrite: bool, baseline_index: int = 0
) -> None:
    content = render_report_with_checksum(results, baseline_index)
    check_report_target(path, overwrite)
    with write_atomically(path) as stream:
        stream.write(content)
