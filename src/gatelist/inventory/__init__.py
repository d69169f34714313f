"""What exists: skills, plugins, native tools and MCP servers. It knows nothing of agents."""
