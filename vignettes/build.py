"""Run each vignette, or those named, and write its Markdown and figures beside it."""

import shutil
import sys
from pathlib import Path

import jupytext
from nbconvert import MarkdownExporter
from nbconvert.preprocessors import ExecutePreprocessor
from nbconvert.writers import FilesWriter

HERE = Path(__file__).parent

for source in sorted(HERE.glob("[0-9]*.py")):
    if all(word in source.name for word in sys.argv[1:]):
        notebook = jupytext.read(source)
        runner = ExecutePreprocessor(kernel_name="python3", timeout=600)
        runner.preprocess(notebook, {"metadata": {"path": HERE}})
        figures = f"figures/{source.stem}"
        shutil.rmtree(HERE / figures, ignore_errors=True)
        resources = {"unique_key": "cell", "output_files_dir": figures}
        text, resources = MarkdownExporter().from_notebook_node(notebook, resources)
        FilesWriter(build_directory=str(HERE)).write(text, resources, source.stem)
