"""The gateway over Streamable HTTP, for many agents at once."""
