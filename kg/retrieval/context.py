"""Hits as one block of text for a prompt: numbered, cited, and within a budget."""

from collections.abc import Callable
from pathlib import Path

from kg.errors import QueryError
from kg.family import family_of
from kg.schema import Chunk, HeldBack, Hit, Results
from kg.store.index import Index


class Context(str):
    """The text. Its [n] is `hits[n - 1]`."""

    hits: list[Hit]
    # These are as the search gave them.
    held_back: list[HeldBack]
    confidence: float
    likely_answered: bool
    notes: list[str]


def as_context(index: Index, hits: Results, budget: int, count: Callable[[str], int]) -> Context:
    """The best hits that fit, whole. The best file comes first, and each file's hits in its own order."""
    kept, left, costs = [], budget, [count(_quoted(len(hits), hit) + "\n\n") for hit in hits]
    if min(costs, default=budget) > budget:
        raise QueryError(f"No hit fits in {budget} tokens; the best needs a budget of {costs[0]}.")
    doubt = [hits.doubt] if hits.doubt and min(costs) + count(hits.doubt + "\n\n") <= budget else []
    left -= sum(count(text + "\n\n") for text in doubt)
    for hit, cost in zip(hits, costs, strict=True):
        if cost <= left:
            kept.append(hit)
            left -= cost
    files = list(dict.fromkeys(hit.source for hit in kept))
    kept.sort(key=lambda hit: (files.index(hit.source), (index.chunk(hit.chunk_ids[0]) or Chunk("")).position))
    context = Context("\n\n".join([*(_quoted(number, hit) for number, hit in enumerate(kept, 1)), *doubt]))
    context.hits, context.held_back, context.notes = kept, hits.held_back, hits.notes
    context.confidence, context.likely_answered = hits.confidence, hits.likely_answered
    return context


def _quoted(number: int, hit: Hit) -> str:
    """Every line of a document is marked as a quote, so that none can pass for a citation or for the prompt."""
    place = " ".join(" > ".join([citation(hit), *hit.breadcrumb[1:]]).split())
    twins = f" ({' '.join(also_in(hit).split())})" if hit.also_in else ""
    return "\n> ".join([f"[{number}] {place}{twins}", *hit.text.splitlines()])


def also_in(hit: Hit, most: int = 10) -> str:
    """The other places that have a hit's passage, or "" if there are none."""
    more = [f"and {hit.also_in_count - most:,} more"] if hit.also_in_count > most else []
    places = (_place_of(twin, hit) for twin in hit.also_in[:most])
    return f"Also in: {'; '.join([*places, *more])}" if hit.also_in else ""


def _place_of(twin: Hit, hit: Hit) -> str:
    """An identical file has the same citation, but for its folder."""
    place = twin.source if twin.source != hit.source and citation(twin) == citation(hit) else citation(twin)
    return f"{place}, under “{twin.title}”" if twin.title and twin.title != hit.title else place


def citation(item: Chunk | Hit) -> str:
    """Where a chunk or hit stands: "Form 1099-DIV (2024-01), recipient instructions, f1099div.pdf, p. 5"."""
    facts = item.metadata if isinstance(item, Hit) else item.attributes
    return ", ".join(filter(None, family_of(item).citation(item, facts, Path(item.source).name)))
