"""Find the printed text that reached no chunk, so that nothing is lost without a word."""

import re
from collections import Counter

from kg.schema import Chunk, match_key

_LEAST_WORDS = 4


def unplaced_lines(printed: list[tuple[int, str]], chunks: list[Chunk]) -> list[str]:
    """`printed` has each line's page and text. A line that recurs is furniture or a copy, left out on purpose."""
    on_page: dict[int, str] = {}
    for chunk in chunks:
        for page in chunk.pages:
            on_page[page] = f"{on_page.get(page, '')} {chunk.text}"
    wordings = Counter(re.sub(r"\d+", "", text) for _, text in printed)
    suspects = [
        (page, text)
        for page, text in printed
        if text.rstrip("-‐\xad") not in on_page.get(page, "")
        and len(re.findall(r"[^\W\d]{2,}", text)) >= _LEAST_WORDS
        and wordings[re.sub(r"\d+", "", text)] == 1
        and not re.search(r"\(continued|Created \d", text, re.I)
    ]
    keys = {page: match_key(on_page.get(page, "")) for page in {page for page, _ in suspects}}
    # A line may have been cut into cells or labels, so it is enough that its words are all on its page.
    lost = [(page, text) for page, text in suspects if not all(match_key(word) in keys[page] for word in text.split())]
    whole = match_key(" ".join(chunk.text for chunk in chunks)) if lost else ""
    return [f"p. {page}: {text}" for page, text in lost if match_key(text) not in whole]
