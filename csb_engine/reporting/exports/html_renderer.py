"""Rendering of the HTML templates in ``resources/``, with every value escaped."""

from __future__ import annotations

import base64
from functools import cache
from typing import TYPE_CHECKING

from csb_engine.reporting.charts.model import Chart
from csb_engine.utils.paths import RESOURCES_DIRECTORY
from csb_engine.utils.version import PRODUCT_NAME, VERSION

if TYPE_CHECKING:
    import jinja2

_FIGURE_WIDTH_CM = 10.5


def _render_base64_svg(chart: Chart, width_cm: float = _FIGURE_WIDTH_CM) -> str:
    from csb_engine.reporting.figures.figure_renderer import render_figure
    from csb_engine.reporting.figures.page_size import PageSize

    svg = render_figure([chart], "svg", PageSize.from_charts([chart], width_cm))
    return base64.b64encode(svg).decode()


@cache
def _get_template_environment() -> jinja2.Environment:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(RESOURCES_DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["base64_svg"] = _render_base64_svg
    environment.globals["product"] = f"{PRODUCT_NAME} {VERSION}"
    return environment


def render_html(template_name: str, **context: object) -> str:
    """Return the template ``template_name`` rendered with the variables in ``context``.

    The macros in ``report-macros.html`` take a ``TextTable`` or a ``Chart`` from ``context``.
    """
    return _get_template_environment().get_template(template_name).render(context)
