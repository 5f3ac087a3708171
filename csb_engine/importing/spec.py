"""Define the specification that says how a table is read."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import tomli_w

from csb_engine.model.objective import check_reward_range
from csb_engine.utils import limits
from csb_engine.utils.atomic_write import write_atomically
from csb_engine.utils.errors import InputError, add_error_context, format_suggestion

TableLayout = Literal["observations", "histogram", "tallies", "means", "prices"]
# Fields of an ImportSpec, as keyword arguments.
ImportOptions = Mapping[str, Any]

OUTCOME_ROLES = ("reward", "mean", "successes", "failures")
COST_ROLES = ("cost", "total_cost")
# The values of cost_per for a running total: over all rows, and over each arm's rows.
CUMULATIVE_COSTS = ("cumulative", "cumulative-by-arm")
SIZE_ROLES = ("trials", "count", "weight")
TRIAL_ROLES = ("item", "segment", "error", "accepted", "id")
# An exported table has these columns when an arm needs them.
EXPORT_ROLES = ("counted", "included", "modified", "stated_count")
ROLES = ("name", *COST_ROLES, *OUTCOME_ROLES, *SIZE_ROLES, "sd", "maximum", *TRIAL_ROLES)
_LOCATION_FIELDS = ("encoding", "delimiter", "decimal_mark", "header_row", "sheet", "record_path")
# The fields that describe the columns of a role.
_DEPENDENT_FIELDS = {"name": ["uniform_headers"], "reward": ["arm_names"], "error": ["ok_words"]}
_DEPENDENT_FIELDS |= {role: ["cost_per"] for role in COST_ROLES}


class ImportSpec(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """Specify how to read a table. A field that is None is left for the import to propose.

    Attributes:
        headers: The headers of the table that the specification was made for. If set, ``columns``
            is complete, and no further role is proposed.
        encoding: The text encoding.
        delimiter: The character between the cells of delimited text.
        decimal_mark: The decimal mark. Without one, an ambiguous number is an error.
        sheet: The title of a worksheet, or the number of a Markdown table.
        header_row: The row number of the header, or 0 if there is none.
        record_path: The keys that lead to the records in JSON; ``*`` is every key or element.
        transpose: Whether rows and columns are swapped before roles apply.
        pivot: The headers of a metric column and a value column, which become a column a metric.
        layout: What one row is.
        wide: Whether each ``reward`` column is an arm.
        cost_row: The first cell of the row that holds the costs of a wide table.
        arm_names: The arm of each ``reward`` column of a wide table.
        levels: The reward of each ``count`` or ``weight`` column.
        scale: ``"percent"`` divides plain rewards, means and standard deviations by 100.
        reward_range: The bounds of means, and the two rewards of a tally.
        cost_per: The number of trials that a ``cost`` is for, or the header of a column of them.
            ``"cumulative"`` and ``"cumulative-by-arm"`` read a running total.
        lower_is_better: Whether the rewards are the negated values.
        blank: Whether a blank outcome is 0, or its row is skipped. Otherwise it is an error.
        missing_words: The cells that count as blank numbers, in lower case.
        free_words: The cells that are a cost of 0, in lower case.
        ok_words: The cells of the ``error`` column that mean no error, in lower case.
        confirmed: The questions without options that the user has accepted.
        uniform_headers: The unused columns that did not vary within an arm. If one does in a
            later table, it may mark errors or variants, and is asked about.
        columns: The headers for each role. Several for ``name`` are joined.
        outcomes: The reward for each word, in lower case. NaN marks a trial that failed to run.
        where: The cells that a row must have to be kept, by header.
        exclude: The cells for which a row is skipped, by header.
        keep_last: Of the rows that are equal under these headers, only the last is kept.
    """

    headers: tuple[str, ...] = ()
    encoding: str | None = None
    delimiter: Annotated[str, msgspec.Meta(pattern=r"^[\t -!#-~]\Z")] | None = None
    decimal_mark: Literal[".", ","] | None = None
    sheet: str | None = None
    header_row: Annotated[int, msgspec.Meta(ge=0, le=1000)] | None = None
    record_path: tuple[str, ...] | None = None
    transpose: bool | None = None
    pivot: Annotated[tuple[str, ...], msgspec.Meta(max_length=2)] | None = None
    layout: TableLayout | None = None
    wide: bool | None = None
    cost_row: str | None = None
    arm_names: tuple[str, ...] = ()
    levels: tuple[float, ...] = ()
    scale: Literal["fraction", "percent"] | None = None
    reward_range: tuple[float, float] | None = None
    cost_per: Annotated[int, msgspec.Meta(ge=1, le=10**15)] | str | None = None
    lower_is_better: bool | None = None
    blank: Literal["zero", "skip"] | None = None
    missing_words: tuple[str, ...] = ()
    free_words: tuple[str, ...] = ()
    ok_words: tuple[str, ...] | None = None
    confirmed: tuple[str, ...] = ()
    uniform_headers: tuple[str, ...] = ()
    columns: dict[str, tuple[str, ...]] = {}
    outcomes: dict[str, float] = {}
    where: dict[str, tuple[str, ...]] = {}
    exclude: dict[str, tuple[str, ...]] | None = None
    keep_last: tuple[str, ...] | None = None

    def with_options(self, options: ImportOptions) -> ImportSpec:
        """Return a validated copy with ``options`` applied.

        Args:
            options: Fields by name. None is ignored, a single header or cell needs no list, and
                ``columns``, ``outcomes``, ``where`` and ``exclude`` are merged key by key.

        Returns:
            The new specification.

        Raises:
            InputError: If a key or a value is invalid.
        """
        fields = merge_options(self.to_options(), options)
        for key, value in fields.items():
            if key not in self.__struct_fields__:
                hint = format_suggestion(key, self.__struct_fields__)
                raise InputError(f"Unknown import option “{key}”. {hint}", key)
            fields[key] = _normalise_option(key, value)
        try:
            spec = msgspec.convert(fields, ImportSpec)
        except msgspec.ValidationError as error:
            field = str(error).partition("`$.")[2].split("[")[0].rstrip("`")
            raise InputError(f"Invalid import option {field}: {error}.", field) from error
        check_reward_range(spec.reward_range)
        for role in spec.columns.keys() - {*ROLES, *EXPORT_ROLES}:
            raise InputError(f"“{role}” is not a role. {format_suggestion(role, ROLES)}", "columns")
        if any(abs(x) > limits.MAX_MAGNITUDE for x in (*spec.outcomes.values(), *spec.levels)):
            raise InputError(f"Outcomes must be within ±{limits.MAX_MAGNITUDE:g}.", "outcomes")
        return spec

    def to_options(self) -> dict[str, Any]:
        """Return the fields that are set, as keyword arguments of ``read_arms``."""
        return dict(msgspec.to_builtins(self))

    def to_toml(self) -> str:
        """Return the specification as a TOML document."""
        return tomli_w.dumps(self.to_options())

    @classmethod
    def from_toml(cls, text: str) -> ImportSpec:
        """Parse the output of ``to_toml``.

        Args:
            text: A TOML document.

        Raises:
            InputError: If ``text`` is not a valid specification.
        """
        try:
            return cls().with_options(tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"The specification is not valid TOML: {error}.", "spec") from error

    def save(self, path: str | Path) -> None:
        """Write the specification as TOML.

        Args:
            path: A new ``.toml`` file, or an earlier specification to replace.

        Raises:
            InputError: If ``path`` does not end in .toml, or is a file of another kind.
        """
        if (path := Path(path)).suffix.lower() != ".toml":
            raise InputError(f"Cannot write {path}: the name must end in .toml.", "save_spec")
        try:
            if path.exists():
                self.load(path)
        except InputError as error:
            raise InputError(
                f"Cannot replace {path}, which is not a specification.", "save_spec"
            ) from error
        with write_atomically(path) as stream:
            stream.write(self.to_toml().encode())

    @classmethod
    def load(cls, path: str | Path) -> ImportSpec:
        """Read a saved specification.

        Args:
            path: A TOML file that ``save`` or ``--save-spec`` wrote.

        Raises:
            InputError: If the file cannot be read or is not a valid specification.
        """
        with add_error_context(path), Path(path).open(encoding="utf-8-sig", errors="replace") as f:
            return cls.from_toml(f.read(2**20))


def merge_options(base: ImportOptions, overrides: ImportOptions) -> dict[str, Any]:
    """Apply ``overrides`` to ``base``. An empty ``exclude`` replaces, and other tables merge."""
    merged = dict(base)
    for key, value in overrides.items():
        is_table = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        if is_table and (value or key != "exclude"):
            merged[key] = {**base[key], **value}
        elif value is not None:
            merged[key] = value
    return merged


def omit_fields(spec: ImportSpec, *fields: str) -> ImportSpec:
    """Return ``spec`` with ``fields`` at their defaults."""
    return msgspec.structs.replace(spec, **{key: getattr(ImportSpec(), key) for key in fields})


def override_spec(base: ImportSpec, options: ImportOptions) -> ImportSpec:
    """Apply ``options`` to ``base``, less the fields of ``base`` that they make obsolete."""
    overrides = ImportSpec().with_options(options)
    if overrides.wide is not None and overrides.wide != bool(base.wide):
        base = omit_fields(base, *set(base.__struct_fields__) - {*_LOCATION_FIELDS})
    for role, headers in overrides.columns.items():
        if headers != base.columns.get(role, ()):
            base = omit_fields(base, "layout", *_DEPENDENT_FIELDS.get(role, ()))
    assigned = {role for role, headers in overrides.columns.items() if headers}
    replaced = {r for group in (OUTCOME_ROLES, COST_ROLES) if assigned & {*group} for r in group}
    columns = {role: headers for role, headers in base.columns.items() if role not in replaced}
    return msgspec.structs.replace(base, columns=columns).with_options(overrides.to_options())


def normalise_word(cell: str) -> str:
    """Return ``cell`` in lower case with single spaces, as the word fields hold it."""
    return " ".join(cell.split()).lower()


def _normalise_option(key: str, value: Any) -> Any:
    """Expand the short forms of an option. Invalid types are left for msgspec to report."""
    if key == "record_path" and isinstance(value, str):
        return value.split(".") if value else []
    if key in ("keep_last", "missing_words") and isinstance(value, str):
        value = [value]
    if key == "missing_words" and isinstance(value, list | tuple):
        return [normalise_word(str(word)) for word in value]
    if key == "cost_per" and isinstance(value, str) and value.isdecimal():
        return int(value[:20])
    if not isinstance(value, Mapping):
        return value
    if key == "outcomes":
        # Dictionaries that share one NaN object compare equal.
        return {normalise_word(str(w)): x if x == x else math.nan for w, x in value.items()}
    lists = {name: [cells] if isinstance(cells, str) else cells for name, cells in value.items()}
    if key == "columns":
        return {"error" if r == "failed" else r: [] if h == [""] else h for r, h in lists.items()}
    return lists
