"""Bring files into a store and take them out: find, read, embed, write, link."""
