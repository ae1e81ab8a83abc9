"""The rules that find edges in any kind of document, and the data that families build a graph from."""
