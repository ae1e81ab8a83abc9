"""Call transcripts: readers for captions and for minutes, which yield turns, and one profile."""
