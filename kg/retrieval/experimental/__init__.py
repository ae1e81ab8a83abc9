"""Options that are off by default, since none has been measured to help."""
