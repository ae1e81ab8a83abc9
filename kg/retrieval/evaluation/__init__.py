"""Measure a search against questions whose evidence is known."""
