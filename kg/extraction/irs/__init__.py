"""The profile for tax forms, their instruction booklets and publications."""
