"""The PDF reader: pages of styled lines, then blocks in reading order."""
