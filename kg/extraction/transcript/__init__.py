"""Call transcripts: two readers that yield turns, and one profile."""
