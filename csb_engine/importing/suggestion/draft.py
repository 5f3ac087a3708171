"""Accumulate a specification, together with the guesses in it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

from csb_engine.importing.results import OpenChoice
from csb_engine.importing.spec import ImportOptions, ImportSpec, override_spec
from csb_engine.importing.suggestion.profiles import ColumnProfile, count_groups, profile_columns
from csb_engine.importing.table import NumberedRow, SourceTable

_MAX_OPTION_COUNT = 6


def make_role_option(**columns: ColumnProfile | Sequence[ColumnProfile]) -> dict[str, Any]:
    """Return the option that assigns columns to roles."""
    lists = {role: [c] if isinstance(c, ColumnProfile) else c for role, c in columns.items()}
    headers = {role: [column.header for column in group] for role, group in lists.items()}
    return {"columns": {role: h if len(h) > 1 else "".join(h) for role, h in headers.items()}}


def list_option_headers(option: ImportOptions) -> tuple[str, ...]:
    groups = [*option.get("columns", {}).values(), *option.get("exclude", ())]
    return tuple(h for group in groups for h in ([group] if isinstance(group, str) else group))


class SpecDraft:
    """Hold the user's specification as ``user_spec``, and the one being proposed as ``spec``."""

    def __init__(
        self, table: SourceTable, rows: Sequence[NumberedRow], user_spec: ImportSpec
    ) -> None:
        resolved = {
            role: [header and table.headers[table.find_column(header)] for header in headers]
            for role, headers in user_spec.columns.items()
        }
        self.user_spec = self.spec = user_spec.with_options({"columns": resolved})
        self.table, self.rows, self.profiles = table, rows, profile_columns(table.headers, rows)
        self.has_role_headers = False
        self.open_choices: list[OpenChoice] = []

    def update(self, option: ImportOptions) -> None:
        self.spec = self.spec.with_options(option)

    def adopt_roles(self, option: ImportOptions) -> None:
        """Treat the roles that the headers name as the user's, unless the user assigned others."""
        base = ImportSpec().with_options(option)
        self.user_spec = self.spec = override_spec(base, self.user_spec.to_options())
        self.has_role_headers = True

    def choose(
        self, question: str, options: Iterable[ImportOptions], is_certain: bool = False
    ) -> None:
        """Apply the first of ``options``, if any, and record a guess unless ``is_certain``."""
        distinct = tuple({repr(option): option for option in options}.values())[:_MAX_OPTION_COUNT]
        if not distinct:
            return
        self.update(distinct[0])
        if not is_certain:
            self.open_choices.append(
                OpenChoice(question, distinct, list_option_headers(distinct[0]))
            )

    def choose_exclusion(
        self, question: str, column: ColumnProfile, cells: Sequence[str], *others: ImportOptions
    ) -> None:
        """Propose to skip the rows with ``cells``, unless the user has said to keep every row."""
        kept = [row for row, cell in zip(self.rows, column.cells, strict=True) if cell not in cells]
        if self.user_spec.exclude != {} and 0 < len(kept) < len(self.rows):
            previous = (self.spec.exclude or {}).get(column.header, ())
            option = {"exclude": {column.header: [*previous, *cells]}}
            self.choose(question, [option, *others, {"exclude": {}}])
            self.rows, self.profiles = kept, profile_columns(self.table.headers, kept)

    def is_open(self, *roles: str) -> bool:
        """Return whether the user has left all of ``roles`` to be proposed."""
        return not self.user_spec.headers and self.user_spec.columns.keys().isdisjoint(roles)

    def get_column(self, header: str) -> ColumnProfile:
        return self.profiles[self.table.headers.index(header)]

    def get_columns(self, *roles: str) -> list[ColumnProfile]:
        headers = (header for role in roles for header in self.spec.columns.get(role, ()))
        return [self.get_column(header) for header in headers if header]

    def get_unused(self, *kinds: str) -> list[ColumnProfile]:
        """Return the columns with no role that are not empty, of ``kinds`` if any are given."""
        used = {header for headers in self.spec.columns.values() for header in headers}
        unused = (c for c in self.profiles if c.header not in used and any(c.cells))
        return [column for column in unused if not kinds or column.kind in kinds]

    def get_unconfirmed(self, role: str) -> list[ColumnProfile]:
        """Return the unused columns that the user has not ruled out for ``role``."""
        uniform_headers = self.user_spec.uniform_headers
        return [c for c in self.get_unused() if self.is_open(role) or c.header in uniform_headers]

    def divides_arms(self, column: ColumnProfile) -> bool:
        """Return whether ``column`` varies within an arm."""
        names = self.get_columns("name")
        return count_groups(*names, column) > max(1, count_groups(*names))

    def is_monotonic(self, columns: Sequence[ColumnProfile], order: Sequence[int] = ()) -> bool:
        """Return whether ``columns`` never fall within an arm, in ``order`` or the file's."""
        names = self.get_columns("name")
        last_values: dict[tuple[str, ...], float] = {}
        for index, column in product(order or range(len(self.rows)), columns):
            key = (column.header, *(name.cells[index] for name in names))
            if column.values[index] < last_values.get(key, -math.inf):
                return False
            last_values[key] = column.values[index]
        return True

    @property
    def has_repeated_names(self) -> bool:
        return count_groups(*self.get_columns("name")) < len(self.rows)
