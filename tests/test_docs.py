"""The vignettes run and support their prose; the manual's examples run."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
VIGNETTES = sorted((ROOT / "vignettes").glob("[0-9]*.py"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NUMBER = re.compile(r"-?\d[\d,]*\.?\d*(?:e[-+]\d+)?")


def assert_shown(printed, page):
    """Each printed line is on the page, its numbers to within their last digits."""

    def parts(line):
        numbers = [float(each.replace(",", "")) for each in NUMBER.findall(line)]
        return NUMBER.sub("#", line).split(), numbers

    shown = list(map(parts, page.splitlines()))
    for line in printed.splitlines():
        words, numbers = parts(line)
        assert (words, pytest.approx(numbers, rel=0.03, abs=0)) in shown, line


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("source", VIGNETTES, ids=lambda path: path.stem)
def test_a_vignette_prints_what_its_page_shows(source, monkeypatch, capsys):
    monkeypatch.chdir(source.parent)
    runpy.run_path(source)
    printed = capsys.readouterr().out
    page = source.with_suffix(".md").read_text(encoding="utf-8")
    assert printed
    assert_shown(printed, page)
    for line in source.read_text(encoding="utf-8").splitlines():
        assert line.startswith("# %%") or line.removeprefix("#").strip() in page


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if "```python" in page.read_text(encoding="utf-8")],
    ids=lambda path: path.stem,
)
def test_the_examples_of_a_page_print_what_it_shows(
    page, capsys, monkeypatch, tmp_path
):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", text, re.DOTALL)), {})
    assert_shown(capsys.readouterr().out, text)
