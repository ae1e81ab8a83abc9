"""Time reading a folder's PDFs into chunks, beside pymupdf4llm's reading them into Markdown.

python benchmarks/extraction.py FOLDER
"""

import functools
import gc
import json
import sys
from pathlib import Path

import pymupdf4llm
from timing import seconds

from kg.extraction.chunker import Chunking
from kg.extraction.document import extract
from kg.families import DEFAULT_FAMILIES
from kg.ingest.files import read_source
from kg.ingest.reading import read_outline
from kg.models import DEFAULT_EMBEDDER
from kg.models.cache import exported
from kg.models.runtime import count_tokens, load_tokenizer


def read(source, count):
    return extract(*read_outline(source, DEFAULT_FAMILIES), count, Chunking())


if __name__ == "__main__":
    paths = sorted(Path(sys.argv[1]).glob("*.pdf"))
    count = functools.partial(count_tokens, load_tokenizer(exported(DEFAULT_EMBEDDER, "embed").folder))
    # As in the process that reads files for `add`.
    gc.disable()
    own = sum(seconds(read, read_source(path), count) for path in paths)
    gc.enable()
    peer = sum(seconds(functools.partial(pymupdf4llm.to_markdown, str(path), use_ocr=False)) for path in paths)
    print(json.dumps({"kg_s": round(own, 1), "pymupdf4llm_s": round(peer, 1), "ratio": round(peer / own, 1)}))
