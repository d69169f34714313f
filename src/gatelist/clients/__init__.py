"""Coding agents: their hooks, wiring and formats."""
