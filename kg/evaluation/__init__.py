"""Measure a search against questions whose evidence is known, and find what the graph lacks."""
