"""`kg serve`: a JSON API, and one page over it."""
