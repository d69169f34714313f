"""Connections to MCP servers, on raw messages. Nothing here knows of agents or policies."""
