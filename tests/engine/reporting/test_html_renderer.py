"""The report templates escape every value, in elements and in attributes."""

from html.parser import HTMLParser

from csb_engine.reporting.charts.model import Chart
from csb_engine.reporting.exports.html_renderer import render_html
from csb_engine.reporting.tables.text_table import TableColumn, TextTable

MARKUP = """"'><marquee>&amp; {{ 1 + 1 }}"""


class ValueCollector(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.values = set(), []

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.values += [(name, value) for name, value in attributes if value == MARKUP]

    def handle_data(self, data):
        self.values += [(self.lasttag, MARKUP)] * data.count(MARKUP)


def test_markup_in_any_value_is_parsed_back_as_text():
    text_names = "title", "generated_on", "headline", "guarantee", "progress", "data_source"
    collector = ValueCollector()
    collector.feed(
        render_html(
            "decision-report.html",
            **dict.fromkeys(text_names, MARKUP),
            recommendation=MARKUP,
            cost_chart=Chart("costs", MARKUP),
            frontier=None,
            warnings=[MARKUP],
            assumptions=[MARKUP],
            charts=[Chart("key", MARKUP, placeholder_text="empty")],
            arms_table=TextTable((TableColumn(MARKUP, MARKUP),), ((MARKUP,),), MARKUP),
        )
    )
    assert "marquee" not in collector.tags
    assert sorted(name for name, _ in collector.values) == sorted(
        ["title", "title", "h1", "alt", "th", "td", "li", *["p"] * 8]
    )
