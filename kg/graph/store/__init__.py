"""FalkorDB, which holds the truth: embedded for a folder, a server for a URL."""
