"""The command line: thin, over Library."""
