"""The profile for research papers."""
