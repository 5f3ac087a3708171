"""A fitted strategy, which can be saved, loaded and applied."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from csb_engine.utils.atomic_write import write_atomically
from csb_engine.utils.errors import InputError, add_error_context
from csb_engine.utils.validation import make_constraint_error

AnswerT = TypeVar("AnswerT")
StrategyKind = Literal["single", "mix", "routing", "cascade"]
STRATEGY_KINDS: tuple[StrategyKind, ...] = ("single", "mix", "routing", "cascade")
NO_SEGMENT = ""
_FORMAT_VERSION = 1


class _FileHeader(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Strategy:
    """A rule that assigns arms to items. Get one from a ``Frontier`` or from ``load``.

    Attributes:
        kind: "single", "mix", "routing" or "cascade".
        weights: The probability of each arm, by name. Routing uses it for a segment that was not
            seen: it is the cheapest mix with the same mean reward. It is empty for a cascade.
        segment_weights: For routing, the probability of each arm in each segment that was seen.
            Items without a segment are under "".
        cascade: For a cascade, the arms in the order in which they are tried.

    Raises:
        InputError: The fields do not match ``kind``, or some weights are not probabilities.
    """

    kind: StrategyKind
    weights: dict[str, float] = field(default_factory=dict)
    segment_weights: dict[str, dict[str, float]] = field(default_factory=dict)
    cascade: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.cascade) != (self.kind == "cascade"):
            constraint = "a list of arms for a cascade, and otherwise empty"
            raise make_constraint_error("cascade", constraint, self.cascade)
        for weights in () if self.cascade else (self.weights, *self.segment_weights.values()):
            if (
                not math.isclose(sum(weights.values()), 1, abs_tol=1e-6)
                or min(weights.values()) < 0
            ):
                raise make_constraint_error("weights", "probabilities that sum to 1", weights)

    @property
    def arm_names(self) -> tuple[str, ...]:
        """The names of all arms that the strategy can use."""
        groups = (self.cascade, *self.segment_weights.values(), self.weights)
        return tuple(dict.fromkeys(name for group in groups for name in group))

    def select_arm(self, segment: object = None, rng: random.Random | None = None) -> str:
        """Draw the arm for one item.

        Args:
            segment: The item's segment, compared as text, or None if it has none. Only routing
                uses it. A segment that was not seen gets ``weights``.
            rng: The source of randomness. By default it is that of the ``random`` module.

        Returns:
            The arm's name.

        Raises:
            InputError: The strategy is a cascade, which ``run_cascade`` applies.
        """
        if self.cascade:
            raise InputError("A cascade tries several arms in turn. Call run_cascade.", "kind")
        key = NO_SEGMENT if segment is None else str(segment)
        weights = self.segment_weights.get(key, self.weights)
        return (rng or random).choices(list(weights), list(weights.values()))[0]

    def run_cascade(
        self, get_answer: Callable[[str], AnswerT], is_accepted: Callable[[AnswerT], object]
    ) -> tuple[str, AnswerT]:
        """Try the cascade's arms on one item until an answer is accepted.

        Args:
            get_answer: Runs the arm with the given name, and returns its answer.
            is_accepted: The production check. It is not called on the last arm's answer.

        Returns:
            The name of the last arm that was tried, and its answer.

        Raises:
            InputError: The strategy is not a cascade, so ``select_arm`` applies it.
        """
        if not self.cascade:
            raise InputError(f"A {self.kind} strategy uses one arm. Call select_arm.", "kind")
        for name in self.cascade[:-1]:
            if is_accepted(answer := get_answer(name)):
                return name, answer
        return self.cascade[-1], get_answer(self.cascade[-1])

    def to_json(self) -> str:
        """Serialise the strategy.

        Returns:
            A JSON object with the attributes, and ``format``, the version of this layout.
        """
        document = {"format": _FORMAT_VERSION, **msgspec.to_builtins(self)}
        return msgspec.json.format(msgspec.json.encode(document)).decode() + "\n"

    def save(self, path: str | Path) -> None:
        """Write ``to_json()`` to a file, replacing any that exists.

        Args:
            path: The file.

        Raises:
            InputError: ``path`` cannot be written.
        """
        with write_atomically(Path(path)) as stream:
            stream.write(self.to_json().encode())

    @staticmethod
    def load(path: str | Path) -> Strategy:
        """Read a strategy that ``save`` or an export wrote.

        Args:
            path: The JSON file.

        Returns:
            The strategy.

        Raises:
            InputError: The file is missing, is not a strategy, or is of a newer format.
        """
        with add_error_context(path):
            content = Path(path).read_bytes()
            try:
                version = msgspec.json.decode(content, type=_FileHeader).format
                if version != _FORMAT_VERSION:
                    raise make_constraint_error("format", str(_FORMAT_VERSION), version)
                return msgspec.json.decode(content, type=Strategy)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise InputError(f"Invalid strategy: {error}.") from error
