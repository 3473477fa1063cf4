"""Results in a real notebook, run by a real kernel."""

import re

import nbformat
from nbclient import NotebookClient

NOTEBOOK_CELLS = [
    "import fourfold as ff; ff.from_counts(tp=950, fp=2, fn=50, tn=1998)",
    "ff.evaluate(list('aabbcc'), list('abbbcc'), name='<i>model</i>')",
    "ff.compare([1, 0], {'old': [1, 1], 'new': [1, 0]})",
    "ff.tune([1, 1, 0, 0], [4, 3, 2, 1])",
]


def test_a_result_shows_as_its_answer_and_a_table_and_styles_nothing_else(tmp_path):
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(c) for c in NOTEBOOK_CELLS]
    )
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [cell.outputs[-1]["data"]["text/html"] for cell in notebook.cells]
    assert '<p class="lead">The filter stops 95.0% of spam' in shown[0]
    assert "&lt;i&gt;model&lt;/i&gt; gets 83.3% of the items right" in shown[1]
    for html in shown:
        assert "<table" in html
        assert len(html) < 10_000
        assert not re.search("<(script|svg|h1)", html)
        style = re.sub(r"/\*.*?\*/", "", re.search("<style>(.*)</style>", html, re.DOTALL)[1])
        selectors = [s.strip() for rule in re.findall(r"([^{}]+){", style) for s in rule.split(",")]
        assert {selector.split()[0] for selector in selectors} == {".fourfold-result"}
        assert set(re.findall(r"(?:color|background): ([^;]+)", style)) == {"inherit"}
