"""The index, reading a query, ranking, expansion along edges, and merging chunks into hits."""
