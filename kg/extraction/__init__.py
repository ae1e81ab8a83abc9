"""File formats to blocks, and an outline to chunks. Nothing here knows any kind of document."""
