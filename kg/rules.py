"""The version of the rules that derive a library from its files: chunks, edges, search terms and concepts.

It is a digest of those rules' source, so that no change to them can ship without reaching existing libraries.
"""

import functools
import hashlib
from pathlib import Path

SOURCES = ["schema.py", "family.py", "text/*.py", "extraction/**/*.py", "graph/*.py", "families/**/*.py"]
SOURCES += ["ingest/reading.py", "concepts/assembly.py", "concepts/build.py", "concepts/sources.py"]
SOURCES += ["store/copying.py", "store/editions.py", "store/passages.py", "store/relinking.py"]


@functools.cache
def rules_version() -> str:
    digest = hashlib.sha256()
    for pattern in SOURCES:
        for path in sorted(Path(__file__).parent.glob(pattern)):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
