"""Showing the library: a page with its passage marked, a drawn graph, and HTML for notebooks."""
