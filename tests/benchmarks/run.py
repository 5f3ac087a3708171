"""Run the benchmarks: ``uv run tests/benchmarks/run.py [SECTION ...]``, by default all sections."""

import importlib
import sys

SECTIONS = (
    "engine",
    "policy",
    "sizes",
    "growth",
    "files",
    "window",
    "import",
    "decide",
    "items",
    "runner",
    "frontier",
    "coverage",
)

if __name__ == "__main__":
    if unknown_sections := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(
            f"SECTION must be one of {', '.join(SECTIONS)}, got {', '.join(unknown_sections)}."
        )
    for section in sys.argv[1:] or SECTIONS:
        module = importlib.import_module(f"bench_{section}")
        header = "Benchmark", *getattr(module, "COLUMNS", ["Measured"])
        print(f"\n## {section}\n\n| {' | '.join(header)} |\n{'|---' * len(header)}|")
        for cells in module.run_benchmarks():
            print(f"| {' | '.join(cells)} |", flush=True)
