"""Our own agent loop."""
