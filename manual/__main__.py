"""Brings the manual up to date: python -m manual"""

from pathlib import Path
from tempfile import TemporaryDirectory

from manual import files, signatures
from manual.examples import refreshed
from manual.pages import GENERATED, WRITTEN

for path, text in signatures.sources().items():
    path.write_text(text)  # the library's page shows new keywords from the next run on
for path, page in GENERATED.items():
    path.write_text(page())
with TemporaryDirectory() as folder:
    files.write(Path(folder))
    for path in WRITTEN:
        path.write_text(refreshed(path.read_text(), Path(folder)))
