"""The MCP server that stands in front of the project's servers and skills."""
