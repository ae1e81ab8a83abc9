"""FalkorDB, which holds the truth, and the SQLite snapshot that is copied from it. The only Cypher and SQL."""
