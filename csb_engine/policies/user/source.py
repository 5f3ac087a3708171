"""Executes a policy file and the sibling modules that it imports, and locates their errors."""

from __future__ import annotations

import builtins
import hashlib
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from csb_engine.utils.errors import InputError, add_error_context

SourceLocation = tuple[str | None, int | None]  # a file path and a line number


def read_optional_bytes(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def get_traceback_locations(error: BaseException) -> list[SourceLocation]:
    frames = traceback.walk_tb(error.__traceback__)
    return [(frame.f_code.co_filename, line_number) for frame, line_number in frames]


class PolicySource:
    """The contents of a policy's files at the time of one load.

    Sibling modules are imported here, because ``sys.modules`` would keep an edited helper's old
    code and would confuse helpers of the same name in different directories.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.contents: dict[Path, bytes | None] = {}  # None for a file that was not found
        self.modules: dict[str, ModuleType] = {}  # by path

    def execute(self) -> ModuleType:
        self.contents[self.path] = None
        with add_error_context(self.path):
            code = self.contents[self.path] = self.path.read_bytes()
        try:
            return self._execute_module(self.path, code)
        except (Exception, SystemExit) as error:
            raise InputError(self.describe_error(error)) from error

    def _execute_module(self, path: Path, code: bytes) -> ModuleType:
        module = self.modules[str(path)] = ModuleType(f"csb_policy_{path.stem}")
        sys.modules[module.__name__] = module  # dataclasses and numba look it up there
        module_builtins = vars(builtins) | {"__import__": self._import_module}
        vars(module).update(__file__=str(path), __builtins__=module_builtins)
        exec(compile(code, str(path), "exec", dont_inherit=True), vars(module))
        return module

    def _import_module(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        if level == 0 and name not in sys.stdlib_module_names:
            path = self.path.parent / f"{name}.py"
            if path not in self.contents:
                self.contents[path] = read_optional_bytes(path)
            if (code := self.contents[path]) is not None:
                return self.modules.get(str(path)) or self._execute_module(path, code)
        return builtins.__import__(name, globals, locals, fromlist, level)

    @property
    def hash(self) -> str:
        """The SHA-256 of the concatenated files, with line endings normalised to LF."""
        code = b"".join(filter(None, self.contents.values()))
        return hashlib.sha256(code.replace(b"\r\n", b"\n")).hexdigest()

    @property
    def is_modified(self) -> bool:
        """Whether a file has changed. A missing one has not, as some editors delete it to save."""
        return any(
            read_optional_bytes(path) not in (None, code)
            for path, code in list(self.contents.items())
        )

    def format_location(self, *locations: SourceLocation) -> str:
        """Format the last of ``locations`` that is in a user's file, or else the policy's file."""
        for file, line_number in reversed(locations):
            if file and file in self.modules and line_number:
                return f"{Path(file).name}, line {line_number}"
        return self.path.name

    def describe_error(self, error: BaseException) -> str:
        locations, cause = get_traceback_locations(error), str(error)
        if isinstance(error, SyntaxError):
            locations, cause = [*locations, (error.filename, error.lineno)], error.msg
        description = ": ".join(filter(None, [type(error).__name__, cause[:300].rstrip(".")]))
        return f"{self.format_location(*locations)}: {description}."
