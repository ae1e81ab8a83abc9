"""Tools for text that every stage shares: sentences, search terms, figures, tables and the numbers of fields."""
