"""The console and the chat WebSocket."""
