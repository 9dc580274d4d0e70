"""The report, in text, HTML and LaTeX."""

import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from scopstats import load_dataset, scop, stepwise
from scopstats.report.render.numbers import p_text


def test_content():
    fit = scop("compressive_strength ~ .**2", load_dataset("concrete"), order=False)
    text = str(fit)
    assert text == repr(fit) == str(fit.summary())
    assert text.startswith("SCOP selection: compressive_strength ~ .**2\n")
    for phrase in (
        "44 (8 linear, 8 squares, 28 interactions)",
        "Bonferroni at 0.05, sharpened by 999 permutations",
        "Stopped: the best remaining term",
        "(parent)",
        "centred",
        "allow for the search",
    ):
        assert phrase in text
    row = next(line for line in text.splitlines() if line.startswith("cement "))
    expected = fit.table.loc[
        "cement",
        ["estimate", "std_error", "ci_low", "ci_high", "p_search", "p_bennett"],
    ]
    assert list(map(float, row.split()[1:])) == pytest.approx(
        list(expected), rel=0.05, abs=0
    )


def test_long_names_fit_and_are_not_cut(df):
    names = {"a": "a" * 70, "b": "a long name with spaces " * 3 + "\nand a break"}
    df["y"] += df.a * df.b
    fit = stepwise("y ~ .**2", df.rename(columns=names))
    for model in (fit, fit.refit("gam"), fit.refit("index")):
        assert max(map(len, str(model).splitlines())) <= 88
        assert "a" * 70 in re.sub(r"\s", "", str(model))


@pytest.mark.parametrize(
    ("p", "text"),
    [
        (0.5, "0.500"),
        (0.00123, "0.0012"),
        (4e-5, "4.0e-05"),
        (3.1e-41, "3.1e-41"),
        (0, "< 1e-300"),
    ],
)
def test_no_p_value_prints_as_zero(p, text):
    assert p_text(p) == text


def test_users_text_stays_text(df):
    name = r"<b>&%$_#{}~^\input"
    df["y"] += 3 * (df.g == "q")
    data = df.rename(columns={"a": name}).replace({"g": {"q": "q<script>"}})
    summary = stepwise("y ~ .", data).summary()
    page = ElementTree.fromstring(summary.as_html())
    assert not {"b", "script"} & {element.tag for element in page.iter()}
    assert {f"`{name}`", "g[q<script>]"} <= set(page.itertext())
    escaped = (
        r"\textless{}b\textgreater{}\&\%\$\_\#\{\}"
        r"\textasciitilde{}\textasciicircum{}\textbackslash{}input"
    )
    assert escaped in summary.as_latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(df, tmp_path):
    names = {"a": r"größe & <b> 50% $_#{}~^\x", "g": "[Δλ] – “q”"}
    fit = stepwise("y ~ .", df.rename(columns=names), rule="fixed", alpha=1)
    models = (fit, fit.refit("index"), fit.refit("gam"), fit.explain("b"))
    body = "".join(model.summary().as_latex() for model in models)
    page = r"\documentclass{article}\begin{document}" + body + r"\end{document}"
    (tmp_path / "report.tex").write_text(page, encoding="utf-8")
    command = ["pdflatex", "-interaction=batchmode", "report.tex"]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0


def test_a_search_loads_no_slow_library():
    script = (
        "import sys, scopstats as s; s.scop('y ~ .', s.load_dataset('cement')).params;"
        "slow = {'statsmodels', 'pygam', 'matplotlib', 'tqdm', 'dask', 'sklearn'};"
        "print(*slow & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b""
