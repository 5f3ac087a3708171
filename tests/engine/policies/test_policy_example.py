import re
import shutil
from pathlib import Path
from subprocess import run

import csb_engine as csb

PAGE = (Path(__file__).parents[3] / "docs/new-policy.md").read_text("utf-8")


def get_code_blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def test_manual_example_writes_its_figures_and_table(tmp_path, monkeypatch, capsys):
    ucb1, tuned, widths, *script = get_code_blocks("python")
    files = {"ucb1.py": ucb1, "tuned.py": tuned, "widths.py": widths}
    files |= {"study.toml": get_code_blocks("toml")[0], "paper.tex": get_code_blocks("latex")[0]}
    for name, text in files.items():
        (tmp_path / name).write_text(text, "utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(script), {})
    assert "tuned, c = 0.25" in capsys.readouterr().out
    assert re.search(r"^Ours +& ", Path("regrets.tex").read_text("utf-8"), re.MULTILINE)
    assert all(Path(f"{name}.pdf").read_bytes()[:4] == b"%PDF" for name in ("regret", "horizon"))
    if shutil.which("pdflatex"):
        latex = run(["pdflatex", "-interaction=nonstopmode", "paper"], capture_output=True)
        assert latex.returncode == 0, latex.stdout
        assert b"Overfull" not in latex.stdout


def test_manual_uses_only_the_public_api():
    assert {*re.findall(r"(?<![\w.])csb\.(\w+)", PAGE)} <= {*csb.__all__}
    assert "csb_engine." not in PAGE
