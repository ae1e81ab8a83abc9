"""Generated text: concepts, summaries and answers, and the gate that all of it passes."""

from kg.concepts.claims import Verdict, check_claim

__all__ = ["Verdict", "check_claim"]
