"""Presentation of results: text, tables, charts, figures and exports."""
