"""MCP's eras and wire forms. Nothing here knows of agents or policies."""
