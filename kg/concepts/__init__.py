"""Concepts that are assembled from their sources' own sentences, and the local check of a claim."""

from kg.concepts.claims import Verdict, check_claim

__all__ = ["Verdict", "check_claim"]
