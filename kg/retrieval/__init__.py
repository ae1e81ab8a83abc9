"""Reading a query, ranking, expansion along edges, merging chunks into hits, and looking up the graph."""
