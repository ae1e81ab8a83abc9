"""The command line, the web page and the MCP server: thin, over Library."""
