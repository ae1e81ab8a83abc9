"""From the graph to a better embedder: pairs, negatives, batches and validation."""
